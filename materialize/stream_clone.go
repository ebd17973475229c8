package materialize

import (
	"context"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/ledger"
	"xform/materialize/strategy"
)

// cloneStream gives a copied streaming table the progress, the side tables and the quarantine of
// its original, so that it goes on from there.
func (b *build) cloneStream(ctx context.Context, original graph.Relation, theirs ledger.Record) error {
	last := b.ledger.Get(b.node.Relation).Stream
	if b.record.Stream = theirs.Stream; theirs.Stream == nil {
		return b.dropSides(ctx, last, nil)
	}
	copies := map[graph.Relation]graph.Relation{}
	for _, key := range theirs.Stream.Sides {
		copies[ledger.SideTable(b.node.Relation, key)] = ledger.SideTable(original, key)
	}
	if quarantine, quarantines := b.node.Quarantine(); quarantines && theirs.Quarantine {
		there, _ := (&graph.Node{Relation: original}).Quarantine()
		existing, err := b.conn.Lookup(ctx, quarantine)
		if existing != nil {
			err = b.spareForeignQuarantine(ctx, *existing)
		}
		if err != nil {
			return err
		}
		if stored, _ := b.conn.Lookup(ctx, there); stored != nil { // a missing one is made by the next build
			copies[quarantine], b.record.Quarantine = there, true
		}
	}
	job := strategy.Job{Node: b.node, Syntax: b.engine.Syntax()}
	for here, there := range copies {
		if err := Execute(ctx, b.conn, strategy.AppendSide(job, strategy.Side{Target: here}, diag.Plain("select * from "+there.SQL()))); err != nil {
			return err
		}
	}
	if err := b.dropSides(ctx, last, theirs.Stream); err != nil {
		return err
	}
	return b.conn.Mark(ctx, b.node.Relation)
}

// outlastsClone reports whether a table that exists here stays even in a full refresh by clone: it
// is a protected streaming table, or one whose progress is in such a table.
func (b *build) outlastsClone(ctx context.Context, node *graph.Node, seen map[*graph.Node]bool) bool {
	stream := node.Config.Stream
	if seen[node] || stream == nil && (node == b.node || !node.Inlined() && node.Config.Materialized != graph.View) {
		return false
	}
	if seen[node] = true; stream != nil {
		if stored, _ := b.conn.Lookup(ctx, node.Relation); stored == nil || stream.Protected { // the clone meets any error again
			return stored != nil
		}
	}
	return slices.ContainsFunc(b.Graph.Parents(node), func(parent *graph.Node) bool { return b.outlastsClone(ctx, parent, seen) })
}
