package unchanged

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// A table of up to smallCells is always hashed. A larger one is hashed where that takes a small
// share of the work at stake, and otherwise has a version that only the seal can vouch for.
const (
	smallCells     = 1_000_000
	smallRows      = 20_000 // are few enough whatever the columns, which saves counting those
	secondsPerCell = 8e-9
	affordable     = 0.25
)

const relationPrefix = "relation:"

// unhashed starts a version that says nothing of a table's rows.
const unhashed = "?"

// relationState is what a relation holds. As a fact it is believed only within its epoch.
type relationState struct {
	Relation [3]string `json:"relation"`
	Epoch    string    `json:"epoch"`
	Version  string    `json:"version,omitempty"`
	Hashed   bool      `json:"hashed,omitempty"` // the version is that of its rows
	Rows     int       `json:"rows,omitempty"`
	SQL      string    `json:"sql,omitempty"` // of a view
	// Stamp, where the engine has them, vouches for the state in place of the epoch.
	Stamp string `json:"stamp,omitempty"`
}

// knowledge is a state learnt in this run. Its lock keeps two readers from hashing one thing.
type knowledge struct {
	sync.Mutex
	state  *relationState
	learnt int // on the clock of writes
}

func (p *Prover) knowledgeOf(key graph.Relation) *knowledge {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[key] == nil {
		p.known[key] = &knowledge{}
	}
	return p.known[key]
}

// sealed reports whether the seal speaks for a relation: it covers the target's own file.
func (p *Prover) sealed(key graph.Relation) bool {
	return key.Database == graph.FoldName(p.engine.Database())
}

func relationKey(key graph.Relation) string { return relationPrefix + key.SQL() }

func (r *reading) state(stored graph.Stored) (relationState, error) {
	key := stored.Relation.Key()
	k := r.knowledgeOf(key)
	k.Lock()
	defer k.Unlock()
	if k.state != nil && !r.writes.Since(key, k.learnt) {
		return *k.state, nil
	}
	now := r.writes.Now()
	var last relationState
	if r.facts.Get(relationKey(key), &last) && last.Epoch == r.epoch && r.sealed(key) && !r.writes.Since(key, 0) {
		k.state, k.learnt = &last, 0
		return last, nil
	}
	state, err := r.stampedState(stored)
	if !errors.Is(err, engine.ErrNoStamps) {
		if err == nil {
			k.state, k.learnt = &state, now
		}
		return state, err
	}
	if stored.IsView {
		state.SQL, err = r.conn.ViewSQL(r.ctx, stored.Relation)
	} else {
		state, err = r.tableState(stored.Relation, nil, last)
	}
	if err == nil {
		k.state, k.learnt = &state, now
	}
	return state, err
}

// tableState hashes a table if that is worth it, or was for a table of this size last time.
func (r *reading) tableState(table graph.Relation, rows *int, last relationState) (state relationState, err error) {
	if state, err = r.stampedState(graph.Stored{Relation: table}); !errors.Is(err, engine.ErrNoStamps) {
		if rows != nil {
			state.Rows = *rows
		}
		return state, err
	}
	var size engine.Size
	if rows != nil && *rows <= smallRows {
		size.Rows = *rows
	} else if size, err = r.conn.Measure(r.ctx, table); err != nil {
		return state, err
	}
	state.Rows = size.Rows
	cells := size.Rows * size.Columns
	if cells <= smallCells || float64(cells)*secondsPerCell <= r.worth*affordable || last.Hashed && size.Rows <= 2*last.Rows {
		state.Version, err = r.conn.Digest(r.ctx, table, size)
		if state.Hashed = err == nil; !errors.Is(err, engine.ErrForeign) {
			return state, err
		}
	}
	state.Version = unhashed + hash(r.invocation, fmt.Sprint(r.writes.Now()))
	return state, nil
}

// Wrote notes that xform has committed a change to a relation.
func (p *Prover) Wrote(relation graph.Relation) { p.writes.Relation(relation) }

// MadeView notes the query of a view that xform has just written.
func (p *Prover) MadeView(view graph.Relation, query string) {
	p.learn(view, relationState{SQL: sqlscan.Normalize(query)}, p.writes.Now())
}

// ViewIs reports whether a view is known to be the one that xform made of query.
func (p *Prover) ViewIs(ctx context.Context, conn engine.Conn, view graph.Relation, query string) bool {
	stored, _ := conn.Lookup(ctx, view) // an error is a doubt like any other
	if stored == nil || !stored.IsView {
		return false
	}
	state, err := p.newReading(ctx, conn, 0).state(*stored)
	return err == nil && state.SQL == sqlscan.Normalize(query)
}

func (p *Prover) learn(relation graph.Relation, state relationState, since int) {
	k := p.knowledgeOf(relation.Key())
	k.Lock()
	defer k.Unlock()
	k.state, k.learnt = &state, since
}

// settleRelations leaves only those facts in this epoch that are true at its end.
func (p *Prover) settleRelations() {
	if p.writes.Now() > 0 {
		for _, key := range p.facts.Keys(relationPrefix) {
			var fact relationState
			p.facts.Get(key, &fact)
			if p.writes.Since(graph.Relation{Database: fact.Relation[0], Schema: fact.Relation[1], Name: fact.Relation[2]}, 0) {
				fact.Epoch = ""
				p.facts.Put(key, fact)
			}
		}
	}
	for key, k := range p.known {
		if k.state != nil && !p.writes.Since(key, k.learnt) {
			k.state.Relation, k.state.Epoch = [3]string{key.Database, key.Schema, key.Name}, p.epoch
			if k.state.Stamp != "" {
				k.state.Epoch = ""
			}
			p.facts.Put(relationKey(key), k.state)
		}
	}
}
