package materialize

import (
	"context"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/ledger"
	"xform/materialize/strategy"
)

// Clone copies the selected nodes from the target that the run defers to. What exists here stays,
// unless FullRefresh is set; a snapshot's history always does.
func (r *Runner) Clone(ctx context.Context) ([]*graph.Result, error) {
	if err := r.Graph.Refusals(r.Selected...); err != nil {
		return nil, err
	}
	if err := r.createSchemas(ctx); err != nil {
		return nil, err
	}
	if err := r.openLedger(ctx); err != nil {
		return nil, err
	}
	var ledgers sync.Map // of the other target, by database
	r.each(ctx, func(ctx context.Context, conn engine.Conn, result *graph.Result) error {
		there, known := r.Defer.Relations[result.Node.ID]
		if result.Status = graph.NoOp; !known {
			result.Message = r.Defer.Origin + " does not have it"
			return nil
		}
		read, _ := ledgers.LoadOrStore(there.Stored.Database, sync.OnceValues(func() (*ledger.Ledger, error) { return ledger.Read(ctx, conn, there.Stored.Database) }))
		theirs, err := read.(func() (*ledger.Ledger, error))()
		if err != nil {
			return err
		}
		b := &build{Runner: r, node: result.Node, conn: conn, result: result}
		return r.retrying(func() error { return b.clone(ctx, there, theirs.Get(there.Stored)) })
	})
	return r.results, r.withConn(ctx, func(conn engine.Conn) error { return r.ledger.Close(context.WithoutCancel(ctx), conn, nil) })
}

func (b *build) clone(ctx context.Context, there Deferred, theirs ledger.Record) error {
	if err := b.survey(ctx); err != nil {
		return err
	}
	irreplaceable := b.node.Kind == graph.Snapshot || b.outlastsClone(ctx, b.node, map[*graph.Node]bool{})
	if b.existing != nil && (!b.FullRefresh || irreplaceable && !b.existing.IsView || there.Stored.Key() == b.node.Relation.Key()) {
		b.result.Message = "it exists already"
		return nil
	}
	original, err := b.conn.Lookup(ctx, there.Stored)
	if err != nil {
		return err
	} else if original == nil {
		return diag.Errorf(b.node.Pos, "cannot clone %s: %s does not exist in %s", b.node.Name, there.Stored, b.Defer.Origin).
			WithHint("build it there, or leave it out with --exclude")
	}
	// A view of another file would fail whenever that is not attached, so its rows are copied.
	copied := graph.Node{ID: b.node.ID, Kind: graph.Model, Name: b.node.Name, Pos: b.node.Pos, Relation: b.node.Relation, Config: graph.Config{Materialized: graph.Table}}
	copied.Config.Properties, copied.Config.InvokerRights = b.node.Config.Properties, b.node.Config.InvokerRights
	if original.IsView && there.Read.Key().Database == b.node.Relation.Key().Database {
		copied.Config.Materialized = graph.View
	}
	candidate, err := b.conn.Begin(ctx, b.node.Relation)
	if err != nil {
		return err
	}
	defer b.conn.Rollback()
	job := strategy.Job{Node: &copied, Syntax: b.engine.Syntax(), Query: diag.Plain("select * from " + there.Read.SQL()), Target: candidate, Existing: b.existing}
	if err := execute(ctx, b.conn, strategy.For(job), b.result); err != nil {
		return err
	}
	b.record.Logic, b.record.Through, b.record.Trial = theirs.Logic, theirs.Through, theirs.Trial
	if b.node.Config.Materialized == graph.Streaming {
		if err := b.cloneStream(ctx, there.Stored, theirs); err != nil {
			return err
		}
	}
	if err := b.ledger.Write(ctx, b.conn, b.record); err != nil {
		return err
	}
	if err := b.conn.Commit(ctx); err != nil {
		return err
	}
	b.ledger.Committed(b.record)
	b.result.Status, b.result.Message = graph.Success, "OK"
	return b.permit(ctx)
}
