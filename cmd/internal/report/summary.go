package report

import (
	"fmt"
	"strings"
	"time"

	"xform/compiler/graph"
)

// Problems explains each result that failed or warned.
func (r *Reporter) Problems(g *graph.Graph, results []*graph.Result) {
	built := map[string]*graph.Result{}
	for _, result := range results {
		built[result.Node.ID] = result
	}
	for _, result := range results {
		level, event := Error, "RunResultError"
		if result.Status == graph.Warn {
			level, event = Warn, "RunResultWarning"
		} else if !result.Status.Failed() {
			continue
		}
		text := "\n" + r.badge(result.Status) + " " + label(result.Node) + "\n"
		if result.Err != nil && len(result.Done) == 0 {
			text += result.Err.Error()
		} else {
			text += strings.TrimPrefix(result.Node.Pos.String()+": ", ": ") + result.Message
		}
		if sample := result.Sample; sample != nil && len(sample.Values) > 0 {
			text += "\n" + indent(Table(sample))
			if result.Node.Kind == graph.Test {
				text += "\n  hint: " + howToSeeRows(g, result, built)
			}
		}
		r.write(line{level: level, event: event, text: text, node: result.Node})
	}
}

func howToSeeRows(g *graph.Graph, test *graph.Result, built map[string]*graph.Result) string {
	stored := fmt.Sprintf("xform show --limit -1 --inline 'from %s'", test.Node.Relation)
	if test.Stored {
		return "see all the rows with `" + stored + "`"
	}
	for _, parent := range g.Parents(test.Node) {
		if result := built[parent.ID]; result != nil && result.Status.Failed() {
			return fmt.Sprintf("to see all the rows, run `xform build --select %s --store-failures`, then `%s`", parent.Name, stored)
		}
	}
	return fmt.Sprintf("see all the rows with `xform show --limit -1 --select %s`", test.Node.Name)
}

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }

// Totals ends a run with the line that dbt ends with, which scripts look for.
func (r *Reporter) Totals(results []*graph.Result, took time.Duration) {
	counts, unchanged := map[graph.Status]int{}, 0
	for _, result := range results {
		if result.Unchanged {
			unchanged++
		}
		if result.Status.Failed() {
			counts[graph.Error]++
		} else {
			counts[result.Status]++
		}
	}
	text := fmt.Sprintf("\nFinished in %.2fs", took.Seconds())
	if unchanged > 0 {
		text += fmt.Sprintf("; %d unchanged", unchanged)
	}
	text += fmt.Sprintf(".\nDone. PASS=%d WARN=%d ERROR=%d SKIP=%d NO-OP=%d TOTAL=%d",
		counts[graph.Success]+counts[graph.Pass], counts[graph.Warn], counts[graph.Error], counts[graph.Skipped], counts[graph.NoOp], len(results))
	r.write(line{level: Info, event: "StatsLine", text: text})
}
