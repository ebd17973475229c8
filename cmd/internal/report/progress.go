package report

import (
	"fmt"
	"strings"
	"time"

	"xform/compiler/graph"
)

// slowAfter is how long a node runs before a line says that it has started.
const slowAfter = 2 * time.Second

func (r *Reporter) started(node *graph.Node) {
	if r.JSON {
		r.write(line{level: Info, event: "LogStartLine", text: "START " + label(node), node: node})
		return
	}
	r.running[node] = time.AfterFunc(slowAfter, func() { r.Note(fmt.Sprintf("%-6s %s", "...", label(node))) })
}

func (r *Reporter) finished(result *graph.Result) {
	if timer := r.running[result.Node]; timer != nil {
		timer.Stop()
		delete(r.running, result.Node)
	}
	text := r.badge(result.Status) + " " + label(result.Node)
	switch {
	case result.Status == graph.Skipped || result.Node.Kind == graph.Source && result.Err == nil:
		text += ": " + result.Message
	case result.Unchanged:
		text += ", unchanged"
	case result.Failures != nil && *result.Failures != 0 && result.Node.Kind == graph.Test:
		text += ", " + Count(*result.Failures, "failure")
	case result.RowsAffected != nil && result.Status == graph.Success:
		text += ", " + Count(*result.RowsAffected, "row")
	}
	text += expectations(result)
	if r.Why && result.Reason != "" {
		text += ": " + result.Reason
	}
	if took := result.Finished.Sub(result.Started); took >= 10*time.Millisecond {
		text += fmt.Sprintf(" (%.2fs)", took.Seconds())
	}
	event := map[graph.Kind]string{
		graph.Model: "LogModelResult", graph.Seed: "LogSeedResult", graph.Snapshot: "LogSnapshotResult", graph.Source: "LogFreshnessResult",
		graph.Test: "LogTestResult", graph.UnitTest: "LogTestResult", graph.Operation: "LogHookEndLine",
	}[result.Node.Kind]
	if result.Status == graph.Skipped {
		event = "SkippingDetails"
	}
	r.write(line{level: Info, event: event, text: text, node: result.Node, result: result})
	if r.JSON {
		r.write(line{level: Debug, event: "NodeFinished", text: "Finished running node " + result.Node.ID, node: result.Node, result: result})
	}
}

// label says what a node is, such as "table main.orders".
func label(node *graph.Node) string {
	switch {
	case node.Builds() && node.Writes():
		return string(node.Config.Materialized) + " " + node.Relation.String()
	case node.Kind == graph.Source:
		return "source " + node.SourceName + "." + node.Name
	}
	return strings.ReplaceAll(string(node.Kind), "_", " ") + " " + node.Name
}

func (r *Reporter) badge(status graph.Status) string {
	word, color := strings.ToUpper(string(status)), "33"
	switch status {
	case graph.Success:
		word, color = "OK", "32"
	case graph.Pass:
		color = "32"
	case graph.Skipped:
		word = "SKIP"
	case graph.Fail, graph.Error:
		color = "31"
	case graph.RuntimeError, graph.PartialSuccess:
		word, color = "ERROR", "31"
	}
	return r.paint(color, fmt.Sprintf("%-6s", word))
}

func (r *Reporter) paint(color, word string) string {
	if r.Color && !r.JSON {
		return "\x1b[" + color + "m" + word + "\x1b[0m"
	}
	return word
}

// Count returns "1 row" or "2 rows".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
