package unchanged

import (
	"context"

	"xform/compiler/graph"
	"xform/materialize/engine"
)

// stampedState is what a relation holds, on an engine that keeps versions. While its stamp is the
// one on record, so is its state: the run that wrote it may have called that version otherwise.
func (r *reading) stampedState(stored graph.Stored) (state relationState, err error) {
	stamp, err := r.conn.Stamp(r.ctx, stored)
	if err != nil || r.facts.Get(relationKey(stored.Relation.Key()), &state) && state.Stamp == stamp.ID {
		return state, err
	}
	if state = (relationState{Stamp: stamp.ID}); stored.IsView {
		state.SQL, err = r.conn.ViewSQL(r.ctx, stored.Relation)
	} else {
		state.Version, state.Rows = stamp.ID, stamp.Rows
	}
	return state, err
}

// confirmStamps gives what the run has published its lasting stamp.
func (p *Prover) confirmStamps(ctx context.Context, conn engine.Conn) {
	for key, stamp := range conn.Confirm(ctx) {
		if k := p.known[key]; k != nil && k.state != nil {
			k.state.Stamp, k.state.Rows = stamp.ID, stamp.Rows
		}
	}
}
