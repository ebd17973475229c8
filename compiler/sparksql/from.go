package sparksql

import (
	"slices"
	"strconv"
	"strings"
)

func (p *parser) from() *fragment {
	at := p.offset()
	p.expect("from")
	relations := []*fragment{p.joins()}
	for p.accept(",") {
		relations = append(relations, p.joins())
		p.scope.unmerged = append(p.scope.unmerged, p.scope.lastAlias)
	}
	return cat("\nFROM ", relations).from(at)
}

func (p *parser) joins() *fragment {
	defer p.nest()()
	sql := cat(p.relation())
	for {
		at := p.offset()
		switch {
		case p.accept("lateral", "view"):
			sql.add(p.lateralView().from(at))
		case p.sees("pivot", "("):
			sql = cat("(SELECT * FROM ", sql, p.pivot(), ")", p.tableAlias("", nil)).from(at)
		case p.sees("unpivot"):
			sql = cat("(SELECT * FROM ", sql, p.unpivot(), ")", p.tableAlias("", nil)).from(at)
		default:
			join := p.join()
			if join == nil {
				return sql
			}
			sql.add(join.from(at))
		}
	}
}

func (p *parser) join() *fragment {
	at, start := p.offset(), p.next
	natural := p.accept("natural")
	side := p.acceptOne("inner", "cross", "left", "right", "full")
	filter := p.acceptOne("outer", "semi", "anti")
	if p.next == start && !p.sees("join") {
		return nil
	}
	p.expect("join")
	if filter == "semi" || filter == "anti" {
		p.needsDuckDB(at, strings.ToUpper(filter)+" JOIN")
		side = filter
	}
	if side == "" || side == "cross" {
		side = "inner"
	}
	earlier := p.scope.joinKeys
	right := p.relation()
	p.scope.unordered = p.scope.unordered || natural || side != filter && !slices.Equal(p.scope.joinKeys, earlier)
	if p.scope.joinKeys = earlier; !p.sees("using") {
		p.scope.unmerged = append(p.scope.unmerged, p.scope.lastAlias)
	} else {
		p.scope.unmerged = nil
	}
	keyword := strings.ToUpper(side) + " JOIN "
	switch {
	case natural:
		return cat("\nNATURAL ", keyword, right)
	case p.accept("on"):
		return cat("\n", keyword, right, " ON ", p.value())
	case p.accept("using"):
		keys := bracketed(p, p.name)
		for _, key := range keys {
			p.scope.merged = append(p.scope.merged, []string{p.scope.lastAlias, key})
		}
		p.scope.joinKeys = slices.Concat(keys, slices.DeleteFunc(earlier, func(key string) bool {
			return slices.ContainsFunc(keys, func(other string) bool { return strings.EqualFold(key, other) })
		}))
		return cat("\n", keyword, right, " USING (", join(mapped(keys, quote), ", "), ")")
	case side == "inner":
		return cat("\nCROSS JOIN ", right)
	}
	return cat("\n", keyword, right, " ON TRUE")
}

func (p *parser) relation() *fragment {
	at := p.offset()
	lateral := ""
	if p.accept("lateral") {
		lateral = "LATERAL "
	}
	switch {
	case p.sees("(", "values") && p.seesSubquery() && p.valuesFillBrackets():
		p.next++
		inner := p.relation()
		p.expect(")")
		return cat("(SELECT * FROM ", inner, ")", p.tableAlias("", nil)).from(at)
	case p.seesSubquery():
		return cat(lateral, p.subquery(), p.tableAlias("", nil)).from(at)
	case p.accept("("):
		inner := p.joins()
		joined := len(inner.parts) > 1
		p.expect(")")
		if alias := p.tableAlias("", nil); alias != nil {
			return cat("(SELECT * FROM ", inner, ")", alias).from(at)
		} else if joined {
			return cat("(", inner, ")")
		}
		return inner
	case p.sees("values") && p.seesQuery(p.next):
		rows, columns := p.values()
		return cat(rows, p.tableAlias(p.freshAlias(), columns)).from(at)
	case p.seesGenerator():
		g := p.generator(false)
		alias := p.alias()
		var names []string
		if p.sees("(") {
			names = bracketed(p, p.name)
		}
		return p.generatedTable(g, alias, names).from(at)
	case p.sees("range", "("):
		return p.numbers().from(at)
	}
	return p.table()
}

// valuesFillBrackets reports whether the parentheses ahead hold VALUES and at most an alias.
func (p *parser) valuesFillBrackets() bool {
	for i := p.next + 1; i < p.closers[p.next]; i++ {
		if p.token(i).Is("(") {
			i = p.closers[i]
		} else if isOneOf(p.token(i), "union", "intersect", "except", "minus", "order", "limit") {
			return false
		}
	}
	return true
}

// freshAlias names a relation that has no name.
func (p *parser) freshAlias() string { return "_t" + strconv.Itoa(p.next) }

// tableAlias reads what may follow a relation, and falls back on the given name and columns.
func (p *parser) tableAlias(name string, columns *fragment) *fragment {
	name, columns = p.readAlias(name, columns)
	if name == "" {
		return nil
	}
	return cat(" AS ", quote(name), columns)
}

func (p *parser) readAlias(name string, columns *fragment) (string, *fragment) {
	p.relationClauses()
	if alias := p.alias(); alias != "" {
		name = alias
		if given := p.columnAliases(); given != nil {
			columns = given
		}
	}
	p.relationClauses()
	p.scope.lastAlias = name
	return name, columns
}

func (p *parser) relationClauses() {
	switch {
	case p.sees("tablesample"):
		p.stop(p.offset(), "TABLESAMPLE is not supported; filter on rand(), or use LIMIT")
	case p.sees("watermark") && p.seesClause():
		p.stop(p.offset(), "WATERMARK is not supported; aggregate in a materialized view")
	}
}

// numbers reads range([start,] end[, step[, partitions]]).
func (p *parser) numbers() *fragment {
	at := p.offset()
	p.next++
	args := bracketed(p, p.value)
	if len(args) == 1 {
		args = []*expr{integer(0), args[0]}
	}
	if len(args) == 2 {
		args = append(args, integer(1))
	}
	return cat(p.apply(at, "_range", args[:3]...), p.tableAlias("range", cat(`("id")`)))
}

func (p *parser) lateralView() *fragment {
	outer := p.accept("outer")
	if !p.seesGenerator() {
		p.unexpected("a generator, such as explode")
	}
	g := p.generator(outer)
	var alias string
	var names []string
	if !p.sees("as") && p.peek(0).IsName() && !p.seesClause() {
		alias = p.name()
	}
	if p.accept("as") || p.peek(0).IsName() && !p.seesClause() {
		names = list(p, p.name)
	}
	return cat("\nCROSS JOIN ", p.generatedTable(g, alias, names))
}
