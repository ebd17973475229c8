package bind

import (
	"cmp"
	"context"
	"slices"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/sqlscan"
	"xform/materialize"
	"xform/materialize/seed"
	"xform/materialize/strategy"
)

const pivotReason = "the columns of its PIVOT depend on the data; list the values with IN (...)"

// model builds a model or a snapshot from no rows, and then adds no rows to it, as a second run does.
func (w *work) model(ctx context.Context) error {
	if w.takeAsBuilt(ctx) {
		return nil
	}
	config := &w.Node.Config
	if err := w.pass(ctx, false); err != nil {
		return err
	}
	if err := w.finish(ctx); err != nil || w.Fields == nil || w.tracing {
		return err
	}
	alwaysRefreshed := config.FullRefresh != nil && *config.FullRefresh
	if config.Materialized != graph.History && (config.Materialized != graph.Incremental || alwaysRefreshed) {
		return nil
	}
	// The second run may alter the table, whose readers must see the first run's columns.
	if _, err := w.conn.Begin(ctx, w.standIn); err != nil {
		return err
	}
	defer w.conn.Rollback()
	return w.pass(ctx, true)
}

// finish replays the post-hooks, which may alter the table or drop it, and takes its columns.
func (w *work) finish(ctx context.Context) (err error) {
	w.replayAll(ctx, w.Node.Config.PostHooks)
	if w.Fields, err = w.columns(ctx); isMissing(err) {
		return nil
	}
	return err
}

// columns returns those of the stand-in. An empty result names plain types at a quarter of the
// cost of DESCRIBE, but leaves out the members of nested ones and calls JSON VARCHAR.
func (w *work) columns(ctx context.Context) ([]graph.Field, error) {
	if !w.tracing {
		rows, err := w.conn.Run(ctx, diag.Plain("from "+w.standIn.SQL()+" limit 0"))
		nested := []string{"LIST", "ARRAY", "STRUCT", "MAP", "UNION", "UNKNOWN"}
		if err == nil && !slices.ContainsFunc(rows.Fields, func(field graph.Field) bool { return slices.Contains(nested, field.Type) }) {
			return rows.Fields, nil
		}
	}
	return describe(ctx, w.conn, w.standIn)
}

func (w *work) pass(ctx context.Context, extend bool) error {
	query, err := w.render(ctx, extend)
	if err != nil {
		return err
	}
	w.replayAll(ctx, w.Node.Config.PreHooks)
	w.replayHeader(ctx)
	if pinned, dynamic := lineage.PinPivots(query); dynamic {
		// It is not bound: what follows the PIVOT may name columns that only the data gives.
		if _, err := w.parse(ctx, pinned); err != nil {
			_, placed := w.conn.Describe(ctx, pinned)
			return cmp.Or(placed, err)
		}
		return guard{work: w}.refuse(pivotReason)
	}
	return w.write(ctx, withoutRows(query), extend)
}

// render returns the node's one query, and keeps its tree if that is wanted.
func (w *work) render(ctx context.Context, incremental bool) (diag.Text, error) {
	scope := w.scope()
	scope.Incremental, scope.Batch = incremental && w.Node.Kind == graph.Model, w.batch()
	query, err := scope.Compile(ctx, materialize.Flattened(w.Node, w.conn.Syntax()))
	if err != nil {
		return query, err
	}
	if w.refused != "" {
		return query, errUncheckable // the template has swallowed the error
	}
	query, err = materialize.OneQuery(w.Node, query)
	if w.Node.Config.Materialized == graph.Custom && (err != nil || !sqlscan.OnlyReads(query.Body)) {
		return query, guard{work: w}.refuse("its materialization takes something other than a query")
	} else if err != nil {
		return query, err
	}
	if w.query = query; w.tracing {
		pinned, _ := lineage.PinPivots(query)
		if w.unparsed = pinned.Body; !w.asBuilt {
			w.tree, w.parseErr = w.parse(ctx, pinned)
		}
	}
	return query, nil
}

func (w *work) batch() *graph.Batch {
	config := &w.Node.Config
	if config.Materialized != graph.Incremental || config.Incremental.Strategy != graph.Microbatch {
		return nil
	}
	return &graph.Batch{Start: config.Incremental.Begin, End: config.Incremental.Begin.Add(time.Hour)}
}

// write runs the node's own strategy, so that contracts, keys and predicates are bound too.
func (w *work) write(ctx context.Context, query diag.Text, extend bool) error {
	node := *materialize.Flattened(w.Node, w.sandbox.memory.Syntax())
	node.Config.CommentRelation, node.Config.CommentColumns = false, false
	if kind := node.Config.Materialized; kind != graph.History && kind != graph.Incremental {
		// Views would be bound again by each of their readers.
		node.Config.Materialized = graph.Table
	}
	if w.tracing {
		node.Config.Contract, node.Config.CheckTypes, node.Config.Indexes = false, false, nil
	}
	job := strategy.Job{
		Node: &node, Syntax: w.sandbox.memory.Syntax(), Query: query, Target: w.standIn, Extend: extend, Batch: w.batch(),
		Relation: func(id string) string { return w.scope().Ref(w.Graph.Node(id)).SQL },
	}
	if extend {
		job.Existing = &graph.Stored{Relation: w.standIn}
	}
	return materialize.Execute(ctx, w.conn, strategy.For(job))
}

func (w *work) seed(ctx context.Context) error {
	table, err := seed.Read(ctx, w.Node)
	if err != nil {
		return err
	}
	defer table.Close()
	if _, err := w.conn.Run(ctx, diag.Plain(createEmpty(w.standIn, table.Fields))); err != nil {
		return err
	}
	return w.finish(ctx)
}

// script binds statements that run as they are.
func (w *work) script(ctx context.Context) error {
	w.sandbox.mirror(ctx)
	w.replayAll(ctx, w.Node.Config.PreHooks)
	script, err := w.scope().Compile(ctx, w.Node)
	if err != nil {
		return err
	}
	g := guard{work: w, script: true}
	for _, w.query = range sqlscan.Split(script) {
		if _, err := g.Query(ctx, w.query); isMissing(err) {
			// Scripts keep tables of their own from run to run, and tell views from tables.
			return g.refuse("its script needs what only a real run has: %s", diag.Wrap(diag.Pos{}, err).Text)
		} else if err != nil {
			return err
		}
	}
	if w.standIn.Name != "" {
		if w.Fields, err = describe(ctx, w.conn, w.standIn); err != nil {
			return g.refuse("its script does not make %s without the data", w.Node.Relation)
		}
	}
	if w.lapse != "" {
		return g.refuse("%s", w.lapse)
	}
	return nil
}
