package unchanged

import (
	"context"

	"xform/compiler/diag"
	"xform/materialize/engine"
)

const definitionsKey = "definitions"

// definitions is the macros and types that users have added to the database.
type definitions struct {
	// Scope is the epoch and the environment, whose attached files may hold macros too.
	Scope  string            `json:"scope"`
	ByName map[string]string `json:"by_name"`

	learnt int
	err    error
}

// Definitions returns the SQL behind users' macros and types, by folded name, as far as it is known.
func (p *Prover) Definitions(ctx context.Context, conn engine.Conn) map[string]string {
	return p.newReading(ctx, conn, 0).userDefinitions()
}

func (r *reading) userDefinitions() map[string]string {
	r.defining.Lock()
	defer r.defining.Unlock()
	if _, defined := r.writes.ByUsers(); r.definitions == nil || r.definitions.learnt < defined {
		d := &definitions{}
		scope := r.epoch + r.environment
		if defined > 0 || r.engine.Attaches() || !r.facts.Get(definitionsKey, d) || d.Scope != scope {
			d = &definitions{Scope: scope, learnt: r.writes.Now()}
			d.ByName, d.err = r.conn.Definitions(r.ctx)
		}
		r.definitions = d
	}
	if err := r.definitions.err; err != nil {
		r.doubtful("%s", diag.Wrap(diag.Pos{}, err).Text)
	}
	return r.definitions.ByName
}

func (p *Prover) settleDefinitions() {
	_, defined := p.writes.ByUsers()
	switch d := p.definitions; {
	case d != nil && d.err == nil && d.ByName != nil && d.learnt >= defined:
		p.facts.Put(definitionsKey, d)
	case d != nil || defined > 0:
		p.facts.Put(definitionsKey, nil)
	}
}
