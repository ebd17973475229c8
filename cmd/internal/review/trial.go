package review

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/compiler/state"
	"xform/materialize"
	"xform/materialize/engine"
	"xform/testsuite"
)

// Trial builds a review's nodes in a scratch database.
type Trial struct {
	*Review
	// Target writes only in Folder, or in a cluster's scratch schemas.
	Target project.Target
	Folder string
	// Options is what all its runs share. Without a production, its Defer holds only sources.
	Options materialize.Options

	files scratchFiles
	tried map[graph.Relation]bool // by key, the relations that it builds
	// leftOut holds the places of the statements that a cluster was not sent.
	leftOut sync.Map
}

// Run builds and tests the selected nodes, compares them with production, and then takes the
// incremental models through their other branch.
func (t *Trial) Run(ctx context.Context) (err error) {
	t.Options.Force, t.Options.SealFile = true, filepath.Join(t.Folder, "seal.json")
	nodes := t.Selected
	if t.Production == "" {
		nodes = WithAncestors(t.Graph, nodes)
	}
	nodes = where(nodes, func(node *graph.Node) bool { return node.Builds() || node.IsTest() })
	if len(nodes) == 0 {
		return nil
	}
	if err := errors.Join(t.Graph.Refusals(nodes...), t.claimOutputs(nodes)); err != nil {
		return err
	}
	// A snapshot cannot be built from nothing: what reads it expects its history.
	if _, err := t.clone(ctx, where(nodes, func(node *graph.Node) bool { return node.Kind == graph.Snapshot })); err != nil {
		return err
	}
	if t.Results, err = t.build(ctx, nodes, false); err != nil {
		return err
	}
	succeeded := map[*graph.Node]bool{}
	for _, result := range t.Results {
		succeeded[result.Node] = result.Status == graph.Success
	}
	built := where(t.Selected, func(node *graph.Node) bool { return succeeded[node] && node.Builds() && node.Writes() })
	if err := t.compare(ctx, built); err != nil {
		return err
	}
	return t.increment(ctx, where(built, func(node *graph.Node) bool { return node.Config.Materialized == graph.Incremental }))
}

func where(nodes []*graph.Node, keep func(*graph.Node) bool) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *graph.Node) bool { return !keep(node) })
}

func setOf(nodes []*graph.Node) map[*graph.Node]bool {
	set := make(map[*graph.Node]bool, len(nodes))
	for _, node := range nodes {
		set[node] = true
	}
	return set
}

// WithAncestors returns nodes and all that they read, in the graph's order.
func WithAncestors(g *graph.Graph, nodes []*graph.Node) []*graph.Node {
	needed, fillers := map[*graph.Node]bool{}, state.Fillers(g)
	for stack := slices.Clone(nodes); len(stack) > 0; {
		node := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; node != nil && !needed[node] {
			needed[node] = true
			stack = append(append(stack, g.Parents(node)...), fillers[node])
		}
	}
	return where(g.Nodes, func(node *graph.Node) bool { return needed[node] })
}

// claimOutputs notes the nodes' relations, and keeps external models from writing over the files
// that production reads.
func (t *Trial) claimOutputs(nodes []*graph.Node) (err error) {
	t.files.folder, t.files.paths, t.tried = filepath.Join(t.Folder, "files"), map[string]string{}, map[graph.Relation]bool{}
	for _, node := range nodes {
		t.tried[node.Relation.Key()] = true
		if external := node.Config.External; external != nil {
			if external.Location, err = t.files.standIn(external.Location, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// withEngine opens the scratch database for one step, so that each starts as a command would.
func (t *Trial) withEngine(use func(engine.Engine) error) error {
	database := materialize.Open(t.Target)
	if t.Target.Cluster != nil {
		return errors.Join(use(lenient{database, t}), database.Close())
	}
	return errors.Join(use(confined{database, t}), database.Close())
}

func (t *Trial) build(ctx context.Context, nodes []*graph.Node, fullRefresh bool) (results []*graph.Result, err error) {
	options := t.Options
	options.Selected, options.Gate, options.AcceptLogicChange, options.FullRefresh = nodes, true, true, fullRefresh
	err = t.withEngine(func(database engine.Engine) error {
		results, err = materialize.New(database, options).Build(ctx)
		return err
	})
	return results, err
}

// clone copies those of nodes that production has as tables, and returns them.
func (t *Trial) clone(ctx context.Context, nodes []*graph.Node) (cloned []*graph.Node, err error) {
	if t.Production == "" || len(nodes) == 0 {
		return nil, nil
	}
	err = t.withEngine(func(database engine.Engine) error {
		conn, err := database.Connect(ctx)
		if err != nil {
			return err
		}
		for _, node := range nodes {
			stored, lookupErr := t.inProduction(ctx, conn, node)
			if err = errors.Join(err, lookupErr); stored != nil && !stored.IsView {
				cloned = append(cloned, node)
			}
		}
		if conn.Release(); err != nil {
			return err
		}
		options := t.Options
		options.Selected, options.FullRefresh, options.Observe = cloned, true, nil
		results, err := materialize.New(database, options).Clone(ctx)
		for _, result := range results {
			err = errors.Join(err, result.Err)
		}
		return err
	})
	return cloned, err
}

func (t *Trial) inProduction(ctx context.Context, conn engine.Conn, node *graph.Node) (*graph.Stored, error) {
	there, known := t.Options.Defer.Relations[node.ID]
	if !known {
		return nil, nil
	}
	return conn.Lookup(ctx, there.Stored)
}

func (t *Trial) compare(ctx context.Context, nodes []*graph.Node) error {
	if t.Production == "" {
		return nil
	}
	return t.withEngine(func(database engine.Engine) error {
		// A view may call what a hook has set up for the run.
		options := t.Options
		options.Observe = nil
		for _, hook := range t.Graph.OnRunStart {
			materialize.New(database, options).Operate(ctx, hook, nil)
		}
		conn, err := database.Connect(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		for _, node := range nodes {
			stored, err := t.inProduction(ctx, conn, node)
			diff := Diff{Node: node, Err: err}
			if stored != nil {
				before := t.Options.Defer.Relations[node.ID].Read
				diff.Difference, diff.Err = testsuite.Diff(ctx, conn, before.SQL(), node.Relation.SQL(), t.Graph.RowKey(node), t.Rows)
				if diff.Err == nil {
					diff.Moved, diff.Err = movedColumns(ctx, conn, before, node.Relation, diff.Difference)
				}
			}
			if diff.Err != nil {
				diff.Difference = nil
			}
			t.Diffs = append(t.Diffs, diff)
		}
		return ctx.Err()
	})
}

// movedColumns returns the columns in which two relations differ, or nil if whole rows do. Without
// a key it compares each column's values apart from their rows.
func movedColumns(ctx context.Context, conn engine.Conn, before, after graph.Relation, d *testsuite.Difference) (moved []string, err error) {
	if len(d.Key) > 0 && d.Added+d.Removed == 0 {
		for _, column := range d.ChangedColumns {
			moved = append(moved, column.Column)
		}
	}
	if len(d.Key) > 0 || d.RowsBefore != d.RowsAfter || !d.RowsDiffer() {
		return moved, nil
	}
	fields, err := graph.Fields(ctx, conn, after)
	fields = slices.DeleteFunc(fields, func(field graph.Field) bool { return graph.FindField(d.AddedColumns, field.Name) >= 0 })
	if len(fields) == 0 {
		return nil, err
	}
	for _, field := range fields {
		column := "select " + sqlscan.QuoteName(field.Name) + " from "
		if slices.ContainsFunc(d.RetypedColumns, func(r testsuite.Retyping) bool { return r.Column == field.Name }) {
			moved = append(moved, field.Name)
		} else if rows, err := conn.Run(ctx, diag.Plain("select 1 from ("+column+before.SQL()+" except all "+column+after.SQL()+") as r limit 1")); err != nil {
			return nil, err
		} else if len(rows.Values) > 0 {
			moved = append(moved, field.Name)
		}
	}
	return moved, nil
}

// increment runs models over copies of production's tables, and those that it lacks over their own.
func (t *Trial) increment(ctx context.Context, models []*graph.Node) error {
	cloned, err := t.clone(ctx, models)
	if err != nil || len(models) == 0 {
		return err
	}
	copies := setOf(cloned)
	for _, model := range models {
		t.Increments = append(t.Increments, &Increment{Node: model, OverProduction: copies[model]})
	}
	for pending := t.Increments; len(pending) > 0; {
		if err := t.runIncrements(ctx, pending); err != nil {
			return err
		}
		var refreshed []*graph.Node
		var again []*Increment
		for _, increment := range pending {
			switch status := increment.status(); {
			case status.Failed() && increment.OverProduction && increment.NeedsRefresh && refreshes(increment.Node):
				// Production will not take this step, so the one that counts is that after its refresh.
				increment.OverProduction, refreshed = false, append(refreshed, increment.Node)
				again = append(again, increment)
			case status == graph.Skipped:
				again = append(again, increment)
			}
		}
		if len(refreshed) == 0 {
			break
		}
		if _, err := t.build(ctx, refreshed, true); err != nil {
			return err
		}
		pending = again
	}
	return nil
}

// refreshes reports whether a change of logic leads to a full refresh of a model.
func refreshes(model *graph.Node) bool {
	config := model.Config
	return config.Incremental.OnLogicChange != graph.LogicAccept && (config.FullRefresh == nil || *config.FullRefresh)
}

func (i *Increment) status() graph.Status {
	for _, result := range i.Results {
		if result.Node == i.Node {
			return result.Status
		}
	}
	return graph.Skipped
}

func (t *Trial) runIncrements(ctx context.Context, increments []*Increment) error {
	owners := map[string]*Increment{} // by the ID of a model or of one of its tests
	for _, increment := range increments {
		owners[increment.Node.ID], increment.Results = increment, nil
	}
	for _, node := range t.Selected {
		if node.Check != nil && owners[node.Check.Subject] != nil {
			owners[node.ID] = owners[node.Check.Subject]
		}
	}
	results, err := t.build(ctx, where(t.Selected, func(node *graph.Node) bool { return owners[node.ID] != nil }), false)
	for _, result := range results {
		increment := owners[result.Node.ID]
		if increment == nil && result.Status.Failed() {
			increment = increments[0] // a project hook
		}
		if increment != nil {
			increment.Results = append(increment.Results, result)
			increment.NeedsRefresh = increment.NeedsRefresh || result.LogicChanged
		}
	}
	return err
}
