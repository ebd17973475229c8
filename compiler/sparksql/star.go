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
}

// star reads * or name.*, or returns nil.
func (p *parser) star() *expr {
	at, ahead := p.offset(), 0
	var qualifier []string
	for ; p.peek(ahead).IsName() && p.peek(ahead+1).Is("."); ahead += 2 {
		qualifier = append(qualifier, p.peek(ahead).Value())
	}
	if !p.peek(ahead).Is("*") {
		return nil
	}
	p.next += ahead + 1
	return p.newStar(at, qualifier)
}

func (p *parser) newStar(at int, qualifier []string) *expr {
	s := &star{sql: cat("*").from(at), qualifier: qualifier}
	if p.sees("except", "(") && !p.seesQuery(p.next+2) {
		p.needsDuckDB(p.offset(), "* EXCEPT")
		p.next++
		s.except = bracketed(p, p.dottedName)
	}
	e := &expr{sql: s.sql, label: cat("*"), kind: starKind, at: at}
	var spelledOut bool
	if p.typing != nil {
		e.expansion, spelledOut = p.expandStar(at, s)
	}
	if spelledOut {
		e.sql = cat(mapped(e.expansion, p.column))
	} else {
		p.scope.stars = append(p.scope.stars, s)
	}
	return e
}

// expandStar returns what a star stands for, and whether the engine's star would give anything else.
func (p *parser) expandStar(at int, s *star) (values []*expr, differs bool) {
	table := strings.Join(p.scope.withoutSchema(s.qualifier, s.qualifier), ".")
	if table != "" && !slices.ContainsFunc(p.scope.columns, func(c column) bool { return c.belongsTo(table) }) {
		whole := p.reference(at, s.qualifier)
		for _, f := range p.typeOf(whole).fields {
			if !slices.ContainsFunc(s.except, func(name []string) bool { return strings.EqualFold(name[len(name)-1], f.name) }) {
				values = append(values, p.member(whole, f.name).as(f.name))
			}
		}
		return values, whole.kind == structKind
	}
	columns := listed(p.scope.columns, table)
	if table != "" { // its columns of USING come first
		plain := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.qualified })
		columns = append(slices.DeleteFunc(columns, func(c column) bool { return !c.qualified }), plain...)
	}
	for _, name := range s.except {
		owner := strings.Join(p.scope.withoutSchema(name[:len(name)-1], name[:len(name)-1]), ".")
		if p.scope.find(owner, name[len(name)-1]) < 0 && p.scope.spelledOut {
			p.fail(at, "there is no column %s to leave out", strings.Join(name, "."))
		}
		columns = slices.DeleteFunc(columns, func(c column) bool {
			return strings.EqualFold(c.name, name[len(name)-1]) && (owner == "" || c.belongsTo(owner) || c.merged && p.scope.isMergedFrom(c, owner))
		})
	}
	return p.readAll(at, columns), p.scope.spelledOut
}

// isMergedFrom reports whether a column of USING has the values of a relation's own.
func (s *scope) isMergedFrom(c column, table string) bool {
	return c.value.sql.String() == dotted([]string{table, c.name})
}

// listed returns the columns of a relation's star, or with "" those of all.
func listed(columns []column, table string) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.unlisted || !c.belongsTo(table) })
}

func (p *parser) readAll(at int, columns []column) []*expr {
	seen := map[string]bool{}
	return mapped(columns, func(c column) *expr {
		key := strings.ToLower(dotted([]string{c.table, c.name}))
		if seen[key] && !c.merged && p.scope.spelledOut {
			p.fail(at, "a subquery has two columns named %s", c.name).WithHint("rename one of them")
		}
		seen[key] = true
		return p.readQualified(at, c)
	})
}

// selectAll returns a subquery of a part of FROM, and takes its columns, which begin at start, out of scope.
func (p *parser) selectAll(at int, from *fragment, start int) rows {
	values := p.readAll(at, listed(p.scope.columns[start:], ""))
	p.scope.columns = p.scope.columns[:start]
	list := cat("*")
	if p.scope.spelledOut {
		list = cat(mapped(values, p.column))
	}
	return rows{cat("(SELECT ", list, " FROM ", from, ")"), p.resultColumns(values)}
}

func (p *parser) starText(s *star) string {
	qualifier := p.scope.withoutSchema(s.qualifier, s.qualifier)
	hidden := mapped(s.except, dotted)
	for _, t := range p.scope.tables {
		if t.Metadata && t.answersTo(strings.Join(qualifier, ".")) && !containsName(hidden, quote(metadataColumn)) {
			hidden = append(hidden, quote(metadataColumn))
		}
	}
	text := "*"
	if len(qualifier) > 0 {
		text = dotted(qualifier) + ".*"
	}
	if len(hidden) > 0 {
		text += " EXCLUDE (" + strings.Join(hidden, ", ") + ")"
	}
	return text
}
