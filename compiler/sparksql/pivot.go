package sparksql

import (
	"slices"
	"strings"
)

// pivotValue is one entry of PIVOT's IN.
type pivotValue struct {
	cells []*expr
	name  string
}

// pivot reads PIVOT (aggregates FOR columns IN (values)) after a part of FROM whose columns begin at start.
func (p *parser) pivot(from *fragment, start int) rows {
	at, s := p.offset(), p.scope
	p.needsDuckDB(at, "PIVOT")
	p.expect("pivot", "(")
	p.outline.needsTypes = true
	source := p.selectAll(at, from, start)
	p.scope = &scope{outer: s.outer, columns: source.columns}
	defer func() { p.scope = s }()
	first := p.next
	aggregates := list(p, p.namedValue)
	p.expect("for")
	keys := oneOrBracketed(p, func() *expr { return p.reference(p.offset(), p.dottedName()) })
	p.expect("in")
	values := bracketed(p, func() pivotValue {
		v := pivotValue{cells: oneOrBracketed(p, p.value)}
		if len(v.cells) != len(keys) {
			p.stop(v.cells[0].at, "PIVOT has %d columns after FOR, and this has %d values", len(keys), len(v.cells))
		}
		v.name = strings.Join(mapped(v.cells, func(e *expr) string { return p.constantOf(e, "a value of PIVOT") }), ", ")
		if len(v.cells) > 1 {
			v.name = "{" + v.name + "}"
		}
		if alias := p.alias(); alias != "" {
			v.name = alias
		}
		return v
	})
	p.expect(")")
	if p.typing == nil {
		return rows{sql: cat("(SELECT * FROM ", source.sql, "\nPIVOT (", mapped(aggregates, p.column), " FOR (", keys, ") IN (",
			mapped(values, func(v pivotValue) *fragment { return cat("(", v.cells, ") AS ", quote(v.name)) }), ")))")}
	}

	// DuckDB's PIVOT takes only bare aggregates, so each is read again with a filter for each value.
	groups := p.readAll(at, slices.DeleteFunc(slices.Clone(source.columns), func(c column) bool { return containsName(p.scope.used, c.name) }))
	items, end := slices.Clone(groups), p.next
	emptyIsNull := !slices.ContainsFunc(aggregates, func(e *expr) bool { return !e.matches("bool|int|double|decimal") })
	for _, v := range values {
		p.scope.filter = p.pivotTest(keys, v.cells)
		p.next = first
		for _, cell := range list(p, p.namedValue) {
			name := v.name
			if len(aggregates) > 1 {
				name += "_" + cell.aliasOr(cell.defaultName())
			}
			if emptyIsNull {
				cell = p.apply(at, "_where_any", p.scope.filter, cell)
			}
			items = append(items, cell.as(name))
		}
	}
	p.next = end
	sql := cat("(SELECT ", mapped(items, p.column), " FROM ", source.sql)
	if len(groups) > 0 {
		sql.add(cat(" GROUP BY ", mapped(groups, (*expr).stored)))
	}
	return rows{cat(sql, ")"), p.resultColumns(items)}
}

func (p *parser) pivotTest(keys, cells []*expr) *expr {
	tests := make([]*expr, len(keys))
	for i, key := range keys {
		tests[i] = p.binary(cells[i].at, "<=>", key, p.converted(cells[i], p.typeOf(key)))
	}
	return derive(cells[0].at, boolKind, cat("(", join(tests, " AND "), ")"), cat("pivot"), tests...)
}

// unpivot reads UNPIVOT [INCLUDE NULLS] (values FOR name IN (columns)), as pivot does.
func (p *parser) unpivot(from *fragment, start int) rows {
	at := p.offset()
	p.needsDuckDB(at, "UNPIVOT")
	p.expect("unpivot")
	nulls := ""
	if p.accept("include", "nulls") {
		nulls = "INCLUDE NULLS "
	}
	p.accept("exclude", "nulls")
	p.expect("(")
	values := oneOrBracketed(p, p.name)
	p.expect("for")
	name := p.name()
	p.expect("in")
	var sets [][]string
	written := bracketed(p, func() *fragment {
		at := p.offset()
		set := oneOrBracketed(p, func() string {
			parts := p.dottedName()
			return parts[len(parts)-1]
		})
		sets = append(sets, set)
		if alias := p.alias(); alias != "" {
			return cat(nameList(set), " AS ", quote(alias)).from(at)
		}
		return cat(nameList(set)).from(at)
	})
	p.expect(")")

	p.outline.needsTypes = true
	source := p.selectAll(at, from, start)
	all := slices.Concat(sets...)
	columns := slices.DeleteFunc(slices.Clone(source.columns), func(c column) bool { return containsName(all, c.name) })
	columns = append(columns, columnOf(name, simpleType("string")))
	types := make([]*dataType, len(source.columns))
	for i, value := range values {
		var places []int
		for _, set := range sets {
			if place := findColumn(source.columns, "", set[min(i, len(set)-1)]); place >= 0 {
				places = append(places, place)
			}
		}
		cells := mapped(places, func(place int) *expr { return source.columns[place].value })
		common := p.commonType(cells)
		if common == nil {
			p.refuseMix(cells)
			common = p.typeOf(cells[0])
		}
		for _, place := range places {
			types[place] = common
		}
		columns = append(columns, columnOf(value, common))
	}
	source = p.inTypes(at, source, types)
	return rows{cat("(SELECT * FROM (", source.sql, ")\nUNPIVOT ", nulls, "(", nameList(values), " FOR ", quote(name), " IN (", written, ")))"), columns}
}
