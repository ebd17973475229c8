package unchanged

import (
	"fmt"

	"xform/compiler/graph"
)

const stretchPrefix = "stretch:"

// stretch is a time in which a table has only been appended to. As a fact it is believed only
// within its epoch.
type stretch struct {
	Relation [3]string `json:"relation"`
	Epoch    string    `json:"epoch"`
	Name     string    `json:"name"`
	// since is when, on the clock of writes, it last held.
	since int
}

// stretchOf returns the stretch that a table is still in, if any. The caller holds the lock.
func (p *Prover) stretchOf(key graph.Relation) (s stretch, holds bool) {
	if s, holds = p.stretches[key]; !holds {
		holds = p.facts.Get(stretchPrefix+key.SQL(), &s) && s.Epoch == p.epoch && p.sealed(key)
	}
	return s, holds && !p.writes.Since(key, s.since)
}

// Stretch returns a text that is the same again only if xform has done nothing but append to a
// table, and nothing else has written it. It returns "" if the table may have been written after
// began, when the caller took its view of the database.
func (p *Prover) Stretch(table graph.Relation, began int) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := table.Key()
	if !p.writes.Quiet() || p.writes.Since(key, began) {
		return ""
	}
	s, holds := p.stretchOf(key)
	if !holds {
		s = stretch{Relation: [3]string{key.Database, key.Schema, key.Name}, Epoch: p.epoch, Name: hash(p.invocation, fmt.Sprint(began)), since: began}
	}
	p.stretches[key] = s
	return s.Name
}

// Appended is Wrote for a change that left all earlier rows as they were.
func (p *Prover) Appended(table graph.Relation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key, before := table.Key(), p.writes.Now()
	s, holds := p.stretchOf(key)
	p.Wrote(table)
	s.since = p.writes.Now()
	if byUsers, _ := p.writes.ByUsers(); holds && byUsers <= before {
		p.stretches[key] = s
	}
}

// settleStretches leaves only those stretches in this epoch that last to its end.
func (p *Prover) settleStretches() {
	for key, s := range p.stretches {
		p.facts.Put(stretchPrefix+key.SQL(), s)
	}
	for _, name := range p.facts.Keys(stretchPrefix) {
		var s stretch
		p.facts.Get(name, &s)
		if _, holds := p.stretchOf(graph.Relation{Database: s.Relation[0], Schema: s.Relation[1], Name: s.Relation[2]}); !holds {
			p.facts.Put(name, nil)
		}
	}
}
