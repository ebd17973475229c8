package project

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/yamldoc"
)

// Retention is how much the event log keeps: the newest Runs runs of the last Days days.
type Retention struct{ Days, Runs int }

const maxRetentionDays = 36500

func (p *Project) readRetention(r *reader) {
	block := r.setting(p.Root, "history")
	r.only(block, "days", "runs")
	p.Retention = Retention{
		Days: r.whole(block.Get("days"), 90, 1, maxRetentionDays),
		Runs: r.whole(block.Get("runs"), 1000, 1, 1_000_000),
	}
}

// only refuses the keys of a mapping that are not among known.
func (r *reader) only(node *yamldoc.Node, known ...string) {
	for _, entry := range r.entries(node) {
		if !slices.Contains(known, entry.Key) {
			r.fail(entry.Pos(), "the key '%s' is unknown here", entry.Key).hint("the keys are %s", strings.Join(known, ", ")).suggest(entry.Key, known)
		}
	}
}

// whole returns a whole number within bounds, or the fallback where there is none.
func (r *reader) whole(node *yamldoc.Node, fallback, least, most int) int {
	if node.IsNull() {
		return fallback
	}
	n, err := strconv.Atoi(r.text(node))
	if err != nil || n < least || n > most {
		r.fail(node.Pos(), "expected a whole number from %d to %d here", least, most)
		return fallback
	}
	return n
}
