package materialize

import (
	"context"

	"xform/compiler/graph"
	"xform/compiler/state"
	"xform/materialize/engine"
	"xform/materialize/ledger"
)

// Unbuilt returns how a graph differs from what was last built in the target, whose schema is
// given. It creates no database.
func Unbuilt(ctx context.Context, target engine.Engine, schema string, outline *state.Outline) (state.Changes, error) {
	if !target.Exists() {
		return outline.Unbuilt(state.Database{Facts: ledger.Empty().Facts}), nil
	}
	conn, err := target.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	own, err := ledger.Read(ctx, conn, target.Database())
	if err != nil {
		return nil, err
	}
	builders, err := buildersOf(ctx, conn, outline.Graph(), target.Database(), own)
	if err != nil {
		return nil, err
	}
	for node := range builders {
		if stored, err := conn.Lookup(ctx, node.Relation); err != nil {
			return nil, err
		} else if stored == nil {
			delete(builders, node)
		}
	}
	return outline.Unbuilt(state.Database{Facts: own.Facts, Schema: schema, Builders: builders}), nil
}

// Prefetch opens the target's database, if there is one, and reads its catalog. Whatever uses the
// database next meets any error again.
func Prefetch(ctx context.Context, target engine.Engine) {
	if conn, err := target.Connect(ctx); err == nil {
		defer conn.Release()
		if target.Exists() {
			_, _ = conn.Lookup(ctx, graph.Relation{Schema: graph.LedgerSchema, Name: "format"})
		}
	}
}

// buildersOf gives, for each node that has a relation, the invocation that last wrote it. own is
// the ledger of the named database.
func buildersOf(ctx context.Context, conn engine.Conn, g *graph.Graph, database string, own *ledger.Ledger) (_ map[*graph.Node]string, err error) {
	builders, ledgers := map[*graph.Node]string{}, map[string]*ledger.Ledger{graph.FoldName(database): own}
	for _, node := range g.Nodes {
		if !node.Builds() || !node.Writes() {
			continue
		}
		key := node.Relation.Key()
		if ledgers[key.Database] == nil {
			if ledgers[key.Database], err = ledger.Read(ctx, conn, key.Database); err != nil {
				return nil, err
			}
		}
		builders[node] = ledgers[key.Database].Get(key).Invocation
	}
	return builders, nil
}

// recordState adds to the ledger's facts what the run has built and tested. A trial run adds
// nothing, so whatever it wrote counts as modified.
func (r *Runner) recordState(ctx context.Context, conn engine.Conn) error {
	if r.Outline == nil || r.Empty {
		return nil
	}
	builders, err := buildersOf(ctx, conn, r.Graph, r.engine.Database(), r.ledger)
	if err == nil {
		r.Outline.Record(state.Database{Facts: r.ledger.Facts, Schema: r.Schema, Builders: builders}, r.results, r.deferredNodes())
	}
	return err
}
