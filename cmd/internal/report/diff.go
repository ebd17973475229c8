package report

import (
	"fmt"
	"strings"

	"xform/compiler/graph"
	"xform/testsuite"
)

// DiffWords names the two sides of a difference, and what only one of them has.
type DiffWords struct{ Before, After, Removed, Added string }

// ChangeWords describes a difference as a change over time.
func ChangeWords() DiffWords {
	return DiffWords{Before: "before", After: "after", Removed: "removed", Added: "added"}
}

// DiffSummary says in one line how two relations differ.
func DiffSummary(d *testsuite.Difference, words DiffWords) string {
	var parts []string
	add := func(count int, noun, verb string) {
		if count == 1 {
			parts = append(parts, "1 "+noun+" "+verb)
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss %s", count, noun, verb))
		}
	}
	add(d.Added, "row", words.Added)
	add(d.Removed, "row", words.Removed)
	add(d.Changed, "row", "changed")
	add(len(d.AddedColumns), "column", words.Added)
	add(len(d.RemovedColumns), "column", words.Removed)
	add(len(d.RetypedColumns), "column", "retyped")
	if parts == nil {
		return "no difference"
	}
	return strings.Join(parts, ", ")
}

// Diff lays out the details of a difference, in paragraphs.
func Diff(d *testsuite.Difference, words DiffWords) string {
	lines := []string{fmt.Sprintf("rows: %d %s, %d %s", d.RowsBefore, words.Before, d.RowsAfter, words.After)}
	if len(d.Key) > 0 {
		lines[0] += "; matched by " + printable(strings.Join(d.Key, ", "))
	}
	for _, field := range d.AddedColumns {
		lines = append(lines, fmt.Sprintf("column %s: %s %s", words.Added, printable(field.Name), printable(field.Type)))
	}
	for _, field := range d.RemovedColumns {
		lines = append(lines, fmt.Sprintf("column %s: %s %s", words.Removed, printable(field.Name), printable(field.Type)))
	}
	for _, c := range d.RetypedColumns {
		lines = append(lines, fmt.Sprintf("column retyped: %s is %s %s, %s %s", printable(c.Column), printable(c.Before), words.Before, printable(c.After), words.After))
	}
	for _, c := range d.ChangedColumns {
		lines = append(lines, fmt.Sprintf("%s changed in %d of the rows", printable(c.Column), c.Rows))
	}
	for _, sum := range d.Sums {
		if sum.Differs {
			lines = append(lines, fmt.Sprintf("sum of %s: %s %s, %s %s", printable(sum.Column),
				graph.CellText(sum.Before, ""), words.Before, graph.CellText(sum.After, ""), words.After))
		}
	}
	sample := func(verb string, count int, rows *graph.Rows) {
		if rows != nil {
			lines = append(lines, "", fmt.Sprintf("%s rows (%d):", verb, count), Table(rows))
		}
	}
	sample(words.Added, d.Added, d.AddedSample)
	sample(words.Removed, d.Removed, d.RemovedSample)
	if d.ChangedSample != nil {
		named := graph.Rows{Fields: append([]graph.Field{}, d.ChangedSample.Fields...), Values: d.ChangedSample.Values}
		last := len(named.Fields) - 1
		named.Fields[last-1].Name, named.Fields[last].Name = words.Before, words.After
		sample("changed", d.Changed, &named)
	}
	return strings.Join(lines, "\n")
}
