package trino

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// confined returns a statement as a scratch target sends it: with a ledger of its own, and only if
// it writes nothing else. Every statement passes through it.
func (c *conn) confined(sql diag.Text) (diag.Text, error) {
	if c.target.Cluster.Scratch == nil {
		return sql, nil
	}
	sql = c.withScratchLedger(sql)
	if !c.staysInScratch(parse(sql, false)) {
		refusal := sql.ErrorAt(0, "this statement was not run: %v", engine.ErrConfined)
		refusal.Cause = engine.ErrConfined
		return sql, refusal
	}
	return sql, nil
}

// staysInScratch says no to every statement that it does not know.
func (c *conn) staysInScratch(s statement) bool {
	names := slices.Collect(sqlscan.DottedNames(s.Body))
	owned := func(name []sqlscan.Token) bool {
		return len(name) == 1 && strings.HasPrefix(name[0].Value(), scratchPrefix) || c.target.Cluster.Scratch.Owns(c.relationOf(name).Schema)
	}
	switch {
	case s.onlyReads(), s.is("set", "reset", "use", "prepare", "deallocate"), s.verb == "explain" && !s.mentions("analyze"):
		return true
	case s.verb == "alter" && s.next(0).Is("rename") && s.next(1).Is("to"):
		return owned(s.subject) && c.target.Cluster.Scratch.Owns(c.relationOf(names[len(names)-1]).Schema)
	case s.subject != nil:
		return owned(s.subject) && !(s.is("create", "alter") && setsLocation(s))
	case s.verb == "create" && len(names) > 2 && names[1][0].Is("schema"):
		last := names[len(names)-1]
		return !s.mentions("with") && !s.mentions("authorization") && c.target.Cluster.Scratch.Owns(last[len(last)-1].Value())
	case s.verb == "analyze" && len(names) > 1:
		return owned(names[1])
	case s.verb == "comment" && len(names) > 3 && names[2][0].Is("column"):
		return owned(names[3][:len(names[3])-1])
	}
	return s.verb == "comment" && len(names) > 3 && owned(names[3])
}

// setsLocation reports a property that puts a table's files where another's may be.
func setsLocation(s statement) bool {
	for i, token := range s.after {
		if token.Is("as") {
			break
		}
		if strings.HasSuffix(strings.ToLower(token.Value()), "location") && s.next(i+1).Is("=") {
			return true
		}
	}
	return false
}

// withScratchLedger renames the ledger's schema in the catalogs that the target writes, where a
// statement names its tables or asks the catalog about them.
func (c *conn) withScratchLedger(sql diag.Text) diag.Text {
	if !strings.Contains(sql.Body, graph.LedgerSchema) {
		return sql
	}
	scratch := c.target.Cluster.Scratch
	asks, places := false, map[int]bool{}
	for name := range sqlscan.DottedNames(sql.Body) {
		if len(name) > 1 && slices.Contains(scratch.Databases, strings.ToLower(name[0].Value())) {
			asks, places[name[1].Start] = asks || name[1].Is("information_schema"), true
		}
	}
	var out diag.Builder
	done := 0
	for token := range sqlscan.Tokens(sql.Body) {
		if token.Value() != graph.LedgerSchema || !places[token.Start] && (!asks || token.Kind != sqlscan.String) {
			continue
		}
		out.Append(sql.Slice(done, token.Start))
		out.Generated(strings.Replace(token.Text, graph.LedgerSchema, scratch.Schema(graph.LedgerSchema), 1), sql.ErrorAt(token.Start, "").Pos)
		done = token.End()
	}
	out.Append(sql.Slice(done, len(sql.Body)))
	return out.Text()
}
