package sparksql

import (
	"slices"
	"strings"

	"xform/compiler/graph"
)

// column is a column of a relation or of a result. Only a reading with types knows them.
type column struct {
	table, name string
	value       *expr // what gives it, and so its type

	merged    bool // made by USING; its value is written in place of its name
	qualified bool // USING has hidden it from names and stars without its table
	unlisted  bool // no star lists it
}

// rows is a translated query.
type rows struct {
	sql     *fragment
	columns []column
}

func inputColumns(fields []graph.Field) []column {
	return mapped(fields, func(f graph.Field) column { return columnOf(f.Name, engineType(f.Type)) })
}

func columnOf(name string, t *dataType) column {
	return column{name: name, value: &expr{kind: t.kind, typ: t}}
}

// addRelation puts columns in scope under a relation's name, the first of them under new names.
func (p *parser) addRelation(alias relationAlias, columns []column) {
	for i, c := range columns {
		if i < len(alias.columns) {
			c.name = alias.columns[i]
		}
		p.scope.columns = append(p.scope.columns, column{table: alias.name, name: c.name, value: c.value, unlisted: c.unlisted})
	}
}

// resultColumns returns the columns of a select list.
func (p *parser) resultColumns(items []*expr) (columns []column) {
	if p.typing == nil {
		return nil
	}
	for _, item := range items {
		if item.kind == starKind {
			columns = append(columns, p.resultColumns(item.expansion)...)
		} else {
			columns = append(columns, column{name: item.aliasOr(item.defaultName()), value: item.stored()})
		}
	}
	return columns
}

// read returns a use of a column, which is written as the given name.
func (p *parser) read(at int, c column, written ...string) *expr {
	name := written[len(written)-1]
	e := &expr{sql: cat(dotted(written)).from(at), label: cat(name), kind: c.value.kind, at: at, field: name, plain: true}
	if c.merged {
		e.sql, e.renamed = c.value.sql, true
	}
	return p.variable(e, p.typeOf(c.value))
}

// readQualified returns a use of a column under its relation's name.
func (p *parser) readQualified(at int, c column) *expr {
	if c.table == "" {
		return p.read(at, c, c.name)
	}
	return p.read(at, c, c.table, c.name)
}

// lookUp returns the column or the earlier result that a name starts with, and the rest of the name.
func (p *parser) lookUp(at int, parts []string) (*expr, []string) {
	for s := p.scope; s != nil; s = s.outer {
		name := s.withoutSchema(parts[:len(parts)-1], parts)
		if i := s.find(name[0], name[min(1, len(name)-1)]); i >= 0 && len(name) > 1 {
			return p.read(at, s.columns[i], name[:2]...), name[2:]
		}
		item := slices.IndexFunc(s.items, func(e *expr) bool { return strings.EqualFold(e.alias, name[0]) })
		if i := s.find("", name[0]); i >= 0 && (item < 0 || !s.prefersAlias(name[0])) {
			s.used = append(s.used, s.columns[i].name)
			return p.read(at, s.columns[i], name[0]), name[1:]
		}
		if item >= 0 {
			return p.read(at, column{value: s.items[item].stored()}, name[0]), name[1:]
		}
	}
	return nil, nil
}

// find returns the index of a column of a relation, or with "" of any, or -1.
func (s *scope) find(table, name string) int { return findColumn(s.columns, table, name) }

func findColumn(columns []column, table, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) && c.belongsTo(table) })
}

func (c column) belongsTo(table string) bool {
	return table == "" && !c.qualified || table != "" && strings.EqualFold(c.table, table)
}

// prefersAlias reports whether a name that is both a column and a result means the result.
func (s *scope) prefersAlias(name string) bool { return s.having && !containsName(s.groupKeys, name) }

// withoutSchema cuts from a name the schema of the table that its qualifier starts with.
func (s *scope) withoutSchema(qualifier, name []string) []string {
	for _, t := range s.tables {
		if n := t.qualifies(qualifier); n > 0 {
			return name[n-1:]
		}
	}
	return name
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// joinUsing returns the condition for the columns of USING or NATURAL, and puts one column for each
// before the others. The two sides' columns start at left and at right.
func (p *parser) joinUsing(at int, side string, keys []string, left, right int) *fragment {
	s := p.scope
	var tests []*expr
	var merged []column
	for _, key := range keys {
		i, j := findColumn(s.columns[left:right], "", key), findColumn(s.columns[right:], "", key)
		if i < 0 || j < 0 {
			p.stop(at, "the column %s of USING is not on both sides of the join", key)
		}
		first, second := &s.columns[left+i], &s.columns[right+j]
		a, b := p.readQualified(at, *first), p.readQualified(at, *second)
		tests = append(tests, p.binary(at, "=", a, b))
		value := a.stored()
		switch side {
		case "right":
			value = b.stored()
		case "full":
			value = p.apply(at, "coalesce", a, b)
		}
		merged = append(merged, column{name: first.name, value: value, merged: true})
		first.qualified, second.qualified = true, true
	}
	s.columns, s.spelledOut = slices.Insert(s.columns, left, merged...), true
	if tests == nil {
		return cat("TRUE")
	}
	return join(tests, " AND ")
}

// sharedNames returns the columns of a NATURAL JOIN.
func (s *scope) sharedNames(left, right int) (names []string) {
	for _, c := range s.columns[left:right] {
		if !c.qualified && !c.unlisted && findColumn(s.columns[right:], "", c.name) >= 0 {
			names = append(names, c.name)
		}
	}
	return names
}
