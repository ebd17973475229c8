package site

import (
	"cmp"
	"slices"
	"time"

	"xform/compiler/graph"
	"xform/materialize/history"
)

type run struct {
	ID      string       `json:"id"`
	Command string       `json:"command"`
	Status  graph.Status `json:"status"`
	Started int64        `json:"started"`
	Ms      float64      `json:"ms"`
	history.Counts
	Summary string `json:"summary,omitempty"`
}

// outcome is the latest that is known of a node.
type outcome struct {
	Status    graph.Status `json:"status"`
	Unchanged bool         `json:"unchanged,omitempty"`
	Earlier   bool         `json:"earlier,omitempty"` // than the last run
	Ms        float64      `json:"ms,omitempty"`
	Rows      *int         `json:"rows,omitempty"`
	Failures  *int         `json:"failures,omitempty"`
	Summary   string       `json:"summary,omitempty"`
}

// span is a node's time in the last run.
type span struct {
	Node     int     `json:"node"`
	Start    float64 `json:"start"`
	Ms       float64 `json:"ms"`
	Critical bool    `json:"critical,omitempty"`
}

// record is what one run did to a node.
type record struct {
	run int
	*history.Node
}

func milliseconds(from, to time.Time) float64 {
	if from.IsZero() || to.Before(from) {
		return 0
	}
	return float64(to.Sub(from).Microseconds()) / 1000
}

// pastRuns returns the runs that have ended, oldest first. The journal knows more of its own.
func (b *builder) pastRuns() []*history.Run {
	runs := slices.Clone(b.Log)
	for _, progress := range b.Journal {
		if !progress.Live {
			runs = append(slices.DeleteFunc(runs, func(logged *history.Run) bool { return logged.ID == progress.ID }), &progress.Run)
		}
	}
	slices.SortFunc(runs, func(a, b *history.Run) int { return a.Started.Compare(b.Started) })
	return runs[max(0, len(runs)-MaxRuns):]
}

func (b *builder) addRuns() {
	runs := b.pastRuns()
	if len(runs) == 0 {
		return
	}
	records, lastVague := map[*resource][]record{}, -1
	for i, past := range runs {
		if past.Counts.Unchanged > 0 && !slices.ContainsFunc(past.Nodes, func(node history.Node) bool { return node.Unchanged }) {
			lastVague = i
		}
		b.site.Runs = append(b.site.Runs, run{
			past.ID, past.Command, past.Status, past.Started.UnixMilli(), milliseconds(past.Started, past.Finished), past.Counts, b.said(past.Fault),
		})
		for j := range past.Nodes {
			node := past.Nodes[j]
			if r := b.resource(node.ID); r != nil {
				if kind := b.Graph.Node(node.ID).Config.Materialized; (kind == graph.Table || kind == graph.SeedTable) && !node.Status.Failed() {
					node.TableRows = cmp.Or(node.TableRows, node.Rows) // such a table holds just what was written
				}
				records[r] = append(records[r], record{i, &node})
			}
		}
	}
	b.site.Charts = projectCharts(b.site.Runs, runs)
	charts := slices.Clone(b.site.Charts)
	for _, r := range b.site.Nodes {
		for _, record := range records[r] {
			if record.Status.Failed() && record.run < lastVague {
				r.Last = nil // the log does not name unchanged nodes, so it may have passed since
				continue
			}
			b.noteOutcome(r, record, record.run < len(runs)-1)
		}
		if r.Kind != graph.Test && r.Kind != graph.UnitTest {
			r.Charts = nodeCharts(records[r])
			charts = append(charts, r.Charts...)
		}
	}
	b.site.Plots = b.Plots.draw(charts)
	b.site.Timeline = timeline(b.Graph, runs[len(runs)-1])
}

// said returns a fault's text, which in a page for others quotes no values.
func (b *builder) said(fault history.Fault) string {
	if b.Workbench {
		return b.secrets.maskRendered(nil, fault.Message)
	}
	return b.secrets.maskRendered(nil, fault.Summary)
}

func (b *builder) noteOutcome(r *resource, record record, earlier bool) {
	// The log leaves out passes, so it cannot say whether an earlier verdict still stands.
	if earlier && (r.Kind == graph.Test || r.Kind == graph.UnitTest || record.Status == graph.Skipped) {
		return
	}
	last := &outcome{
		Status: record.Status, Unchanged: record.Unchanged, Earlier: earlier, Ms: milliseconds(record.Started, record.Finished),
		Rows: record.TableRows, Failures: record.Failures, Summary: b.said(record.Fault),
	}
	if r.Withheld && record.Status == graph.Error {
		last.Summary = "" // even an error about its code may quote what the template took from rows
	}
	if record.Unchanged && r.Last != nil {
		last.Rows = cmp.Or(last.Rows, r.Last.Rows)
	}
	r.Last = last
	for _, tally := range record.Tallies {
		if i := slices.IndexFunc(r.Expectations, func(e expectation) bool { return e.Name == tally.Name }); i >= 0 {
			r.Expectations[i].Passed, r.Expectations[i].Failed = &tally.Passed, tally.Failed
		}
	}
}

// timeline returns what worked in a run, by start. A test that ran inside its model's transaction
// is part of that model's time.
func timeline(g *graph.Graph, run *history.Run) (spans []span) {
	worked := map[string]*history.Node{}
	for i, node := range run.Nodes {
		if g.Node(node.ID) != nil && !node.Unchanged && !node.Earlier && !node.Started.IsZero() && node.Status != graph.Skipped && node.Status != graph.NoOp {
			worked[node.ID] = &run.Nodes[i]
		}
	}
	for i, node := range g.Nodes {
		own := worked[node.ID]
		if own == nil || node.IsTest() && slices.ContainsFunc(node.DependsOn, func(id string) bool {
			return worked[id] != nil && worked[id].Finished.After(own.Started)
		}) {
			continue
		}
		spans = append(spans, span{Node: i, Start: milliseconds(run.Started, own.Started), Ms: milliseconds(own.Started, own.Finished)})
	}
	markCriticalPath(g, spans)
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.Start, b.Start) })
	for i := range slices.Backward(spans) {
		spans[i].Start -= spans[0].Start
	}
	return spans
}

// markCriticalPath marks the chain of dependencies that took longest, which no number of workers
// would shorten. It passes through nodes that did not run.
func markCriticalPath(g *graph.Graph, spans []span) {
	type link struct {
		span   *span
		total  float64
		before *link
	}
	links := make([]link, len(g.Nodes))
	for i := range spans {
		links[spans[i].Node].span = &spans[i]
	}
	var end *link
	for i, node := range g.Nodes {
		own := &links[i]
		for _, parent := range g.Parents(node) {
			if other := &links[g.Index(parent)]; other.total > own.total {
				own.total, own.before = other.total, other
			}
		}
		if own.span != nil {
			own.total += own.span.Ms
		}
		if end == nil || own.total > end.total {
			end = own
		}
	}
	for ; end != nil; end = end.before {
		if end.span != nil {
			end.span.Critical = true
		}
	}
}
