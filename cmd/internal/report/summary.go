package report

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// Problems explains each result that failed or warned.
func (r *Reporter) Problems(g *graph.Graph, results []*graph.Result) {
	r.endBoard()
	built := map[string]*graph.Result{}
	for _, result := range results {
		built[result.Node.ID] = result
	}
	for _, result := range results {
		for _, alert := range result.Alerts {
			if result.Status == graph.Success {
				r.write(line{level: Warn, event: "RunResultWarning", text: "\n" + r.badge(graph.Warn) + " " + label(result.Node) + "\n" + alert, node: result.Node})
			}
		}
		level, event := Error, "RunResultError"
		if result.Status == graph.Warn {
			level, event = Warn, "RunResultWarning"
		} else if !result.Status.Failed() {
			continue
		}
		text := "\n" + r.badge(result.Status) + " " + label(result.Node) + "\n"
		if result.Err != nil && len(result.Done) == 0 {
			text += r.explain(result.Err)
		} else {
			text += strings.TrimPrefix(r.place(result.Node.Pos).String()+": ", ": ")
			if level == Warn {
				text += "warning: "
			}
			text += result.Message
		}
		if sample := result.Sample; sample != nil && len(sample.Values) > 0 {
			text += "\n" + indent(Table(sample))
			if result.Node.Kind == graph.Test {
				text += "\n  hint: " + howToSeeRows(g, result, built, r.whereFlags())
			}
		}
		r.write(line{level: level, event: event, text: text, node: result.Node})
	}
}

func howToSeeRows(g *graph.Graph, test *graph.Result, built map[string]*graph.Result, where string) string {
	stored := "xform show --limit -1 --inline " + ShellWord("select * from "+shortSQL(test.Node.Relation)) + where
	if test.Stored {
		return "see all the rows with `" + stored + "`"
	}
	for _, parent := range g.Parents(test.Node) {
		if result := built[parent.ID]; result != nil && result.Status.Failed() {
			return fmt.Sprintf("to see all the rows, run `xform build --select %s --store-failures%s`, then `%s`", selectorWord(parent), where, stored)
		}
	}
	return fmt.Sprintf("see all the rows with `xform show --limit -1 --select %s%s`", selectorWord(test.Node), where)
}

// shortSQL names a relation with no more quotes than it needs.
func shortSQL(relation graph.Relation) string {
	if sqlscan.IsPlainName(relation.Schema) && sqlscan.IsPlainName(relation.Name) {
		return relation.String()
	}
	return graph.Relation{Schema: relation.Schema, Name: relation.Name}.SQL()
}

// selectorWord selects a node by name, with a wildcard for each character that would end the name.
func selectorWord(node *graph.Node) string {
	return ShellWord(strings.NewReplacer(" ", "?", ",", "?", ":", "?", "[", "?", "]", "?").Replace(node.Name))
}

// ShellWord quotes text if a shell would not pass it on as it is.
func ShellWord(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-/", r)
	}) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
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
		} else if len(result.Alerts) > 0 {
			counts[graph.Warn]++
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
