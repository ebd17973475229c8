// Package unchanged proves that running a node again would change nothing. In doubt it says run.
//
// Each input has a version: a hash of a table's rows, of a file's bytes, or of a view's SQL and
// the versions of what that reads. A run records, for each model and each passed test, the
// versions that it saw. Hashing is spared while the database file is provably as xform left it.
package unchanged

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/ledger"
)

// Prover holds one run's proofs. It is safe for concurrent use.
type Prover struct {
	engine engine.Engine
	facts  *ledger.Facts
	writes *engine.Writes
	// environment covers whatever changes the meaning of all SQL: the program, the settings, the zone.
	environment string
	invocation  string
	sealFile    string
	// epoch names a stretch of time in which only xform has written the database.
	epoch string

	mu      sync.Mutex
	known   map[graph.Relation]*knowledge
	files   map[string]*knowledge
	pending []claim

	stretches map[graph.Relation]stretch

	defining    sync.Mutex
	definitions *definitions
}

// Options configures a Prover.
type Options struct {
	Environment string
	Invocation  string
	// SealFile is where the state of the closed database file is kept, since it cannot be inside.
	SealFile string
	// Seal is the engine's seal from before the run wrote anything.
	Seal string
}

// seal is the content of the seal file.
type seal struct {
	Seal  string `json:"seal"`
	Epoch string `json:"epoch"`
}

// New returns a prover over the facts of earlier runs.
func New(target engine.Engine, facts *ledger.Facts, options Options) *Prover {
	p := &Prover{
		engine: target, facts: facts, writes: target.Writes(), environment: options.Environment, invocation: options.Invocation,
		sealFile: options.SealFile, epoch: hash(options.Invocation), known: map[graph.Relation]*knowledge{}, files: map[string]*knowledge{},
		stretches: map[graph.Relation]stretch{},
	}
	var last seal
	if text, err := os.ReadFile(options.SealFile); err == nil && json.Unmarshal(text, &last) == nil && last.Seal == options.Seal && last.Seal != "" {
		p.epoch = last.Epoch
	}
	return p
}

// claim is a fact that holds unless something that it read was written meanwhile.
type claim struct {
	key     string
	fact    any
	reading *reading
	// own is the relation that the claim's node itself wrote, at the time published.
	own       graph.Relation
	published int
	// vetted is set where users' SQL is known not to have written meanwhile.
	vetted bool
}

// written reports whether since holds for any relation that the claim rests on.
func (c *claim) written(since func(graph.Relation, int) bool) bool {
	for relation := range c.reading.versions {
		time := c.reading.started
		if relation == c.own {
			time = c.published
		}
		if since(relation, time) {
			return true
		}
	}
	return false
}

func (p *Prover) undisturbed(c *claim) bool {
	_, defined := p.writes.ByUsers()
	return defined <= c.reading.started && !c.written(p.writes.Since)
}

// Settle turns the run's claims into facts. Nothing may write after it but the ledger.
func (p *Prover) Settle(ctx context.Context, conn engine.Conn) {
	for _, c := range p.pending {
		holds := c.vetted && !c.written(p.writes.BuiltSince) || p.undisturbed(&c)
		for pattern, version := range c.reading.patterns {
			holds = holds && p.newReading(ctx, conn, 0).fileVersion(pattern) == version
		}
		if holds {
			p.facts.Put(c.key, c.fact)
		} else {
			p.facts.Put(c.key, nil)
		}
	}
	p.pending = nil
	p.confirmStamps(ctx, conn)
	p.settleRelations()
	p.settleStretches()
	p.settleDefinitions()
}

// Seal records the state of the database file, once all the facts are in it. A seal that cannot
// be written only costs the next run time.
func (p *Prover) Seal(ctx context.Context) {
	text, err := json.Marshal(seal{Seal: p.engine.Seal(ctx, true), Epoch: p.epoch})
	if err == nil && p.sealFile != "" && os.MkdirAll(filepath.Dir(p.sealFile), 0o777) == nil {
		_ = os.WriteFile(p.sealFile, text, 0o666)
	}
}

func (p *Prover) claim(c claim) {
	// What a later hook writes changes the versions, and not what these versions gave.
	c.vetted = p.writes.Quiet() && p.undisturbed(&c)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = append(p.pending, c)
}

func hash(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = append(append(text, part...), 0)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
