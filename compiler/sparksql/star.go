package sparksql

import (
	"slices"
	"strings"
)

// star is a * whose SQL is written when its SELECT has been read.
type star struct {
	sql       *fragment
	qualifier []string
	except    [][]string
	listed    bool // it stands in the select list, not in a call
}

// star reads * or name.*, or returns nil.
func (p *parser) star(listed bool) *expr {
	at, ahead := p.offset(), 0
	var qualifier []string
	for ; p.peek(ahead).IsName() && p.peek(ahead+1).Is("."); ahead += 2 {
		qualifier = append(qualifier, p.peek(ahead).Value())
	}
	if !p.peek(ahead).Is("*") {
		return nil
	}
	p.next += ahead + 1
	return p.newStar(at, qualifier, listed)
}

func (p *parser) newStar(at int, qualifier []string, listed bool) *expr {
	s := &star{sql: cat("*").from(at), qualifier: qualifier, listed: listed}
	if p.sees("except", "(") && !p.seesQuery(p.next+2) {
		p.needsDuckDB(p.offset(), "* EXCEPT")
		p.next++
		s.except = bracketed(p, p.dottedName)
	}
	p.scope.stars = append(p.scope.stars, s)
	return &expr{sql: s.sql, label: cat("*"), kind: starKind, at: at}
}

func (p *parser) starText(s *star) string {
	qualifier := s.qualifier
	for _, t := range p.scope.tables {
		if n := t.qualifies(qualifier); n > 0 {
			qualifier = qualifier[n-1:]
		}
	}
	whole := len(qualifier) == 0 && s.listed && p.dialect == DuckDB
	if whole && p.scope.unordered {
		p.fail(s.sql.place-1, "* is not supported after NATURAL JOIN, or after USING inside the right side of a join").
			WithHint("name the columns, or write JOIN ... USING (...) first")
	}
	if whole {
		s.except = slices.DeleteFunc(s.except, p.scope.goesWithKey(s))
	}
	hidden := mapped(s.except, dotted)
	hide := func(name ...string) {
		if !slices.ContainsFunc(hidden, func(other string) bool { return strings.EqualFold(other, dotted(name)) }) {
			hidden = append(hidden, dotted(name))
		}
	}
	excepts := func(column string, parts int) bool {
		return slices.ContainsFunc(s.except, func(name []string) bool { return len(name) >= parts && strings.EqualFold(name[len(name)-1], column) })
	}
	for _, t := range p.scope.tables {
		if t.Metadata && t.answersTo(strings.Join(qualifier, ".")) {
			hide(metadataColumn)
		}
	}
	text := "*"
	if len(qualifier) > 0 {
		text = dotted(qualifier) + ".*"
	} else if whole {
		for _, twin := range p.scope.merged {
			if excepts(twin[1], 2) && twin[0] != "" {
				hide(twin...) // DuckDB would show it in the other's place
			}
		}
		for _, key := range slices.Backward(p.scope.joinKeys) {
			if !excepts(key, 1) {
				text = quote(key) + ", " + text
				hide(key)
			}
		}
	}
	if len(hidden) > 0 {
		text += " EXCLUDE (" + strings.Join(hidden, ", ") + ")"
	}
	return text
}

// goesWithKey returns a test for a later table's column that has the name of a column of USING.
// Moving that one to the front already leaves it out.
func (sc *scope) goesWithKey(s *star) func(name []string) bool {
	has := func(names []string, name string) bool {
		return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	}
	later := func(name []string) bool { return len(name) == 2 && has(sc.unmerged, name[0]) }
	moved := slices.DeleteFunc(slices.Clone(sc.joinKeys), func(key string) bool {
		return slices.ContainsFunc(s.except, func(name []string) bool { return !later(name) && strings.EqualFold(name[len(name)-1], key) })
	})
	return func(name []string) bool { return later(name) && has(moved, name[1]) }
}
