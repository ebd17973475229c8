package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// report returns a Markdown table of the targets, and how and on what they were measured.
func (b *bench) report() string {
	titles := columnTitles()
	lines := []string{tableRow(titles), tableRow(slices.Repeat([]string{"---"}, len(titles)))}
	for _, t := range targets() {
		if row, known := t.row(b.taken); known {
			lines = append(lines, tableRow(row))
		}
	}
	lines = append(lines, "")
	for _, note := range slices.Concat(b.problems(), b.method()) {
		lines = append(lines, "- "+note)
	}
	return strings.Join(lines, "\n") + "\n"
}

// problems gives each reason for a missing time once.
func (b *bench) problems() (notes []string) {
	for k, m := range b.taken {
		if m.problem != "" {
			notes = append(notes, fmt.Sprintf("Not measured: %s: %s", k.tool, m.problem))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

func (b *bench) method() []string {
	notes := []string{fmt.Sprintf("Wall time on %s. xform's is the median of %d; the peers and the full refresh run once.", hardware(), b.runs)}
	if len(b.tools) > 1 && len(b.faults) == 0 {
		notes = append(notes, "After each build timed above, the peer's relations equal xform's in columns, types and rows.")
	}
	notes = append(notes, "Cold builds, `parse`, `compile` and `check` start with no database, artifact or cache. \"Nothing changed\" is timed from the third build on, unless said below.")
	for _, t := range b.tools {
		if t.problem != "" {
			continue
		}
		note := t.name + ": " + t.version + "."
		if t.replays != "" {
			note += fmt.Sprintf(" It sends the statements in the log of %s's cold build, less the catalog look-ups, on %d connections.", t.replays, threads())
		}
		if t.commands["compile"] != nil {
			note += fmt.Sprintf(" It compiles with `%s` and builds with `%s`.", strings.Join(t.commands["compile"], " "), strings.Join(t.commands["build"], " "))
		}
		if t.note != "" {
			note += " " + t.note
		}
		if t.forgetful && !b.third {
			note += " It runs every node every time, so its second build stands for its third."
		}
		notes = append(notes, note)
	}
	return notes
}

func tableRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

func formatTime(d time.Duration) string {
	switch {
	case d == 0:
		return ""
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}
