package unchanged

import (
	"context"
	"fmt"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Trial is the evidence on one data test.
type Trial struct {
	// Reason says why the test must run. It is empty where it passed on these very inputs.
	Reason string

	test    *graph.Node
	reading *reading
	key     string
}

func testKey(test *graph.Node) string { return "test:" + test.Relation.Schema + ":" + test.ID }

// Try compares a test of published data with its last pass.
func (p *Prover) Try(ctx context.Context, conn engine.Conn, test *graph.Node, query string) *Trial {
	check := test.Check
	t := &Trial{test: test, reading: p.newReading(ctx, conn, 0)}
	policy := fmt.Sprintf(";select %s\n, 0 %s\n, 0 %s\n, %d, %t", check.FailCalc, check.WarnIf, check.ErrorIf, check.Limit, check.WarnOnly)
	t.key = hash(p.environment, conn.Settings(), sqlscan.Normalize(query), policy, combined(t.reading.inputs(query+"\n"+policy)))
	var passed string
	switch {
	case t.reading.doubt != "":
		t.Reason = t.reading.doubt
	case !p.facts.Get(testKey(test), &passed) || passed != t.key:
		t.Reason = "it has not passed with this SQL on these rows"
	}
	return t
}

// Rows returns the size of the test's largest input, or -1 if that is not known.
func (t *Trial) Rows() int { return t.reading.rows }

// Passed records that the test found no failing row.
func (t *Trial) Passed() { t.PassedBefore(graph.Relation{}, t.reading.started, t.reading.started) }

// PassedBefore is Passed for a test that ran inside the transaction that wrote own. That began
// and committed at the given times on the clock of writes.
func (t *Trial) PassedBefore(own graph.Relation, began, committed int) {
	if t.reading.doubt == "" {
		t.reading.started = began
		t.reading.claim(claim{key: testKey(t.test), fact: t.key, reading: t.reading, own: own.Key(), published: committed})
	}
}

// Failed forgets the test's last pass.
func (p *Prover) Failed(test *graph.Node) { p.facts.Put(testKey(test), nil) }
