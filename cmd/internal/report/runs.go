package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"xform/compiler/graph"
	"xform/materialize/history"
)

func headed(names ...string) *graph.Rows {
	rows := &graph.Rows{}
	for _, name := range names {
		rows.Fields = append(rows.Fields, graph.Field{Name: name})
	}
	return rows
}

// Runs lists runs, a line for each.
func Runs(runs []*history.Run) string {
	table := headed("run", "started", "took", "command", "status", "passed", "warned", "failed", "skipped")
	for _, run := range runs {
		c := run.Counts
		table.Values = append(table.Values, []any{
			fmt.Sprintf("%.8s", run.ID), run.Started.Local().Format(time.DateTime), between(run.Started, run.Finished), origin(run),
			cmp.Or(string(run.Status), "running"), c.Passed, c.Warned, c.Failed, c.Skipped,
		})
	}
	return Table(table)
}

func origin(run *history.Run) string {
	text := run.Command
	if run.Schedule != "" {
		text += " (" + run.Schedule + ")"
	}
	if run.Attempt > 0 {
		text += fmt.Sprint(", attempt ", run.Attempt+1)
	}
	return text
}

func between(start, end time.Time) string {
	if start.IsZero() || end.IsZero() {
		return ""
	}
	return end.Sub(start).Round(time.Millisecond).String()
}

// Run shows one run: its faults, what it built, and its expectations.
func Run(run *history.Run) string {
	parts := []string{Runs([]*history.Run{run})}
	fault := func(what string, f history.Fault) {
		lines := strings.Split(strings.TrimPrefix(f.Where+": ", ": ")+f.Message, "\n")
		for i, line := range lines {
			lines[i] = escaped(line)
		}
		parts = append(parts, what+"\n"+strings.Join(lines, "\n"))
	}
	if run.Message != "" {
		fault("ERROR", run.Fault)
	}
	nodes, expectations := headed("node", "status", "took", "rows"), headed("table", "expectation", "action", "passed", "failed")
	for _, node := range run.Nodes {
		name := string(node.Kind) + " " + node.Name
		if node.Message != "" && node.Status != graph.Skipped {
			fault(strings.ToUpper(string(node.Status))+" "+escaped(name), node.Fault)
		}
		var rows any = ""
		if count := cmp.Or(node.Rows, node.Failures); count != nil {
			rows = *count
		}
		nodes.Values = append(nodes.Values, []any{name, string(node.Status), between(node.Started, node.Finished), rows})
		for _, tally := range node.Tallies {
			expectations.Values = append(expectations.Values, []any{node.Name, tally.Name, string(tally.Action), tally.Passed, tally.Failed})
		}
	}
	for _, table := range []*graph.Rows{nodes, expectations} {
		if len(table.Values) > 0 {
			parts = append(parts, Table(table))
		}
	}
	if run.Counts.Unchanged > 0 {
		parts = append(parts, Count(run.Counts.Unchanged, "node")+" needed no work.")
	}
	return strings.Join(parts, "\n\n")
}
