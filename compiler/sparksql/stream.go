package sparksql

import "cmp"

// streams is the streamed reads whose rows reach a point of a query.
type streams []*table

// need records the first step that cannot be taken one batch at a time.
func (s streams) need(step string) {
	for _, t := range s {
		t.Stateful = cmp.Or(t.Stateful, step)
	}
}

// with returns the reads of both, each once.
func (s streams) with(others streams) streams {
	seen := map[*table]bool{}
	var all streams
	for _, t := range append(s[:len(s):len(s)], others...) {
		if !seen[t] {
			seen[t], all = true, append(all, t)
		}
	}
	return all
}

// streamsOf calls read, and returns the streams that it added to the SELECT.
func (p *parser) streamsOf(read func()) streams {
	earlier := p.scope.streams
	p.scope.streams = nil
	read()
	added := p.scope.streams
	p.scope.streams = earlier.with(added)
	return added
}

// joinStreams notes a join whose result for a batch depends on the other batches.
func joinStreams(side string, left, right streams) {
	switch {
	case left != nil && right != nil:
		left.with(right).need("a join of two streams")
	case side == "full", side == "right":
		left.need("the optional side of an outer join")
	}
	if side != "inner" && side != "right" {
		right.need("the optional side of a join")
	}
}

// nestedQuery reads a subquery in an expression, which must see all of its rows at once.
func (p *parser) nestedQuery(at int, k kind, before *fragment, label *fragment, operands ...*expr) *expr {
	outer := p.scope.streams
	var sql *fragment
	p.streamsOf(func() { sql = p.subquery() }).need("a subquery in an expression")
	p.scope.streams = outer
	e := derive(at, k, cat("(", before, sql, ")"), label, operands...)
	e.costly = true
	return e
}
