// Package review tries a change to a project in a scratch database, and writes up what it does
// for a pull request.
package review

import (
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/state"
	"xform/testsuite"
)

// Review is what a change does.
type Review struct {
	Base, Commit string
	// Production is the name of the target that is compared with, if there is one.
	Production string
	// Prefix leads from the repository's root to the project.
	Prefix string
	// Rows is how many rows of data each sample may show.
	Rows int
	// Redact masks secrets.
	Redact func(string) string

	// Errors stopped the review, and leave the fields below incomplete.
	Errors diag.List
	// BaseProblem says why there was no base to compare with, so that every node is new.
	BaseProblem string

	Graph   *graph.Graph
	Changes state.Changes
	Removed []*graph.Node
	// Selected holds the changed nodes and those that depend on them.
	Selected []*graph.Node
	// Results are those of the first build, which is from nothing.
	Results    []*graph.Result
	Increments []*Increment
	Diffs      []Diff
	// Columns are those whose values may move.
	Columns []lineage.Ref
}

// Increment is the run of an incremental model's other branch.
type Increment struct {
	Node *graph.Node
	// OverProduction is set if it ran over a copy of production's table, and not over its own.
	OverProduction bool
	// NeedsRefresh is set if other logic built production's rows.
	NeedsRefresh bool
	// Results are the model's and its tests'.
	Results []*graph.Result
}

// Diff is how a node's rows differ from production's. Neither field is set if production lacks it.
type Diff struct {
	Node       *graph.Node
	Difference *testsuite.Difference
	Err        error
	// Moved names the columns whose values differ.
	Moved []string
}

// finding is an error or a result, in the form that all reports share.
type finding struct {
	name, kind string
	pos        diag.Pos
	status     graph.Status
	text       string
	seconds    float64
	sample     *graph.Rows
}

func (r *Review) findings() (all []finding) {
	for _, message := range r.Errors {
		all = append(all, finding{name: "project", kind: "project", pos: message.Pos, status: graph.Error, text: r.errorText(message)})
	}
	for _, result := range r.Results {
		all = append(all, r.finding(result, ""))
	}
	for _, increment := range r.Increments {
		for _, result := range increment.Results {
			all = append(all, r.finding(result, " (incremental run)"))
		}
	}
	return all
}

func (r *Review) finding(result *graph.Result, suffix string) finding {
	f := finding{
		name: r.Redact(name(result.Node)) + suffix, kind: string(result.Node.Kind), pos: result.Node.Pos, status: result.Status,
		text: r.Redact(result.Message), seconds: result.Finished.Sub(result.Started).Seconds(),
	}
	if result.Err != nil {
		message := diag.Wrap(result.Node.Pos, result.Err)
		f.pos, f.text = message.Pos, r.errorText(message)
	}
	// A unit test's rows come from the project's files.
	if sample := result.Sample; sample != nil && result.Node.Kind == graph.UnitTest {
		f.sample = sample
	} else if sample != nil && r.Rows > 0 {
		f.sample = &graph.Rows{Fields: sample.Fields, Values: sample.Values[:min(r.Rows, len(sample.Values))]}
	}
	return f
}

// errorText keeps back the values that the engine quotes from rows, unless rows are wanted.
func (r *Review) errorText(message *diag.Message) string {
	shown := *message
	kind, detail, _ := strings.Cut(message.Text, " Error: ")
	if r.Rows == 0 && slices.ContainsFunc([]string{"Conversion", "Constraint", "Invalid Input", "Out of Range"}, func(name string) bool { return strings.HasSuffix(kind, name) }) {
		detail, _, _ = strings.Cut(detail, "\n")
		values := regexp.MustCompile(`['"].*['"]|['"].*|-?\b\d[\d.e+-]*`)
		shown.Text, shown.Hint = kind+" Error: "+values.ReplaceAllString(detail, "…"), "values are left out; --rows shows them"
	}
	return r.Redact(shown.Error())
}

// Failed reports whether anything failed.
func (r *Review) Failed() bool {
	return slices.ContainsFunc(r.findings(), func(f finding) bool { return f.status.Failed() })
}

func name(node *graph.Node) string {
	switch {
	case node.Kind == graph.Source:
		return node.SourceName + "." + node.Name
	case node.Kind == graph.Model && node.Version != nil:
		return strings.TrimPrefix(node.ID, "model."+node.Package+".")
	}
	return node.Name
}

// FindRemoved notes the nodes that base has and the change does not.
func (r *Review) FindRemoved(base *graph.Graph) {
	for _, node := range base.Nodes {
		if r.Graph.Node(node.ID) == nil {
			r.Removed = append(r.Removed, node)
		}
	}
}

// TraceColumns notes the columns that the change may reach. It starts from those of each changed
// node that differ from production, or from all of them where that is not known.
func (r *Review) TraceColumns(columns *lineage.Graph) {
	diffs := map[*graph.Node]Diff{}
	for _, diff := range r.Diffs {
		diffs[diff.Node] = diff
	}
	var changed []lineage.Ref
	for _, node := range r.Selected {
		table := columns.Table(node.ID)
		if _, modified := r.Changes[node]; !modified || table == nil {
			continue
		}
		for _, column := range table.Columns {
			if diffs[node].moves(column.Name) {
				changed = append(changed, lineage.Ref{Node: node.ID, Column: column.Name})
			}
		}
	}
	seen := map[lineage.Ref]bool{}
	for _, ref := range slices.Concat(changed, columns.Affected(changed)) {
		if !seen[ref] {
			seen[ref], r.Columns = true, append(r.Columns, ref)
		}
	}
}

func (d Diff) moves(column string) bool {
	return d.Difference == nil || d.Difference.RowsDiffer() && d.Moved == nil || slices.Contains(d.Moved, column) ||
		graph.FindField(d.Difference.AddedColumns, column) >= 0 ||
		slices.ContainsFunc(d.Difference.RetypedColumns, func(c testsuite.Retyping) bool { return c.Column == column })
}
