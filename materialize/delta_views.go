package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/delta"
	"xform/materialize/engine"
	"xform/materialize/strategy"
)

// noteDeltaReads records the Delta tables that the node's query reads.
func (b *build) noteDeltaReads(ctx context.Context, query diag.Text) (err error) {
	paths, reads := delta.Reads(query.Body)
	if b.record.DeltaReads = paths; reads && b.node.Config.Materialized == graph.View {
		query, err = graph.KeepExpected(b.node, query, b.scope(b.conn).Describer(ctx))
		b.record.DeltaView = query.Body
	}
	return err
}

// renewDeltaViews points the views that the selected nodes read at the files that their Delta
// tables have now. A view that cannot be renewed says so itself when it is read.
func (r *Runner) renewDeltaViews(ctx context.Context) {
	if !r.ledger.HasDeltaViews() || r.engine.Lake() == nil {
		return
	}
	seen := map[*graph.Node]bool{}
	for pending := append([]*graph.Node(nil), r.Selected...); len(pending) > 0; pending = pending[1:] {
		for _, parent := range r.Graph.Parents(pending[0]) {
			if seen[parent] {
				continue
			}
			if seen[parent] = true; parent.Inlined() || parent.Config.Materialized == graph.View {
				pending = append(pending, parent)
			}
			if query := r.ledger.Get(parent.Relation).DeltaView; query != "" {
				_ = r.withConn(ctx, func(conn engine.Conn) error { return r.renewDeltaView(ctx, conn, parent, query) })
			}
		}
	}
}

// renewDeltaView makes a node's view again from its query, unless something else has taken its name.
func (r *Runner) renewDeltaView(ctx context.Context, conn engine.Conn, node *graph.Node, query string) error {
	stored, err := conn.ViewSQL(ctx, node.Relation)
	if err != nil || !delta.Expanded(stored) {
		return err
	}
	if !r.engine.Lake().Current(ctx, conn, query, stored) {
		return r.makeDeltaView(ctx, conn, node, query)
	}
	r.prover.MadeView(node.Relation, query)
	return nil
}

func (r *Runner) makeDeltaView(ctx context.Context, conn engine.Conn, node *graph.Node, query string) error {
	if err := Execute(ctx, conn, strategy.ViewFiles(strategy.Job{Node: node, Syntax: r.engine.Syntax(), Target: node.Relation}, query)); err != nil {
		return err
	}
	r.prover.Wrote(node.Relation)
	r.prover.MadeView(node.Relation, query)
	return nil
}
