package sparksql

import (
	"strconv"
	"strings"
)

func (p *parser) from() *fragment {
	at := p.offset()
	p.expect("from")
	// A comma binds as tightly as JOIN does, which it does not in the engines.
	return cat("\nFROM ", join(list(p, func() *fragment { return p.joins(0) }), "\nCROSS JOIN ")).from(at)
}

// joins reads a relation and what is joined to it. USING looks among the columns from left on.
func (p *parser) joins(left int) *fragment {
	defer p.nest()()
	start := len(p.scope.columns)
	sql := cat(p.relation())
	for {
		at := p.offset()
		switch {
		case p.accept("lateral", "view"):
			sql.add(p.lateralView().from(at))
		case p.sees("pivot", "("):
			sql = cat(p.aliased(p.pivot(sql, start), relationAlias{})).from(at)
		case p.sees("unpivot"):
			sql = cat(p.aliased(p.unpivot(sql, start), relationAlias{})).from(at)
		default:
			join := p.join(left)
			if join == nil {
				return sql
			}
			sql.add(join.from(at))
		}
	}
}

// join reads a join to the relations whose columns begin at left, or returns nil.
func (p *parser) join(left int) *fragment {
	at, start := p.offset(), p.next
	natural := p.accept("natural")
	side := p.acceptOne("inner", "cross", "left", "right", "full")
	filter := p.acceptOne("outer", "semi", "anti")
	if p.next == start && !p.sees("join") {
		return nil
	}
	p.expect("join")
	right := len(p.scope.columns)
	relation := p.relation()
	if filter == "semi" || filter == "anti" {
		p.needsDuckDB(at, strings.ToUpper(filter)+" JOIN")
		side = filter
		width := len(p.scope.columns) - right
		defer func() { p.scope.columns = p.scope.columns[:len(p.scope.columns)-width] }()
	}
	if side == "" || side == "cross" {
		side = "inner"
	}
	head := cat(strings.ToUpper(side), " JOIN ", relation)
	p.outline.needsTypes = p.outline.needsTypes || natural || p.sees("using")
	switch {
	case natural && p.typing != nil:
		return cat("\n", head, " ON ", p.joinUsing(at, side, p.scope.sharedNames(left, right), left, right))
	case natural:
		return cat("\nNATURAL ", head)
	case p.accept("on"):
		return cat("\n", head, " ON ", p.value())
	case p.typing != nil && p.accept("using"):
		return cat("\n", head, " ON ", p.joinUsing(at, side, bracketed(p, p.name), left, right))
	case p.accept("using"):
		return cat("\n", head, " USING ", nameList(bracketed(p, p.name)))
	case side == "inner":
		return cat("\nCROSS JOIN ", relation)
	}
	return cat("\n", head, " ON TRUE")
}

func (p *parser) relation() *fragment {
	at, start := p.offset(), len(p.scope.columns)
	lateral := ""
	if p.accept("lateral") {
		lateral = "LATERAL "
	}
	switch {
	case p.sees("(", "values") && p.seesSubquery() && p.valuesFillBrackets():
		p.next++
		inner := p.relation()
		p.expect(")")
		return p.aliased(p.selectAll(at, inner, start), relationAlias{}).from(at)
	case p.seesSubquery():
		return cat(lateral, p.aliased(p.subquery(), relationAlias{})).from(at)
	case p.accept("("):
		inner := p.joins(start)
		joined := len(inner.parts) > 1
		p.expect(")")
		if p.sees("as") || p.peek(0).IsName() && !p.seesClause() {
			return p.aliased(p.selectAll(at, inner, start), relationAlias{}).from(at)
		} else if joined {
			return cat("(", inner, ")")
		}
		return inner
	case p.sees("values") && p.seesQuery(p.next):
		table, names := p.values()
		return p.aliased(table, relationAlias{p.freshAlias(), names}).from(at)
	case p.seesGenerator():
		g := p.generator(false)
		return p.generatedTable(g, p.alias(), p.columnAliases()).from(at)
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

// relationAlias is the name of a relation, and perhaps those of its columns.
type relationAlias struct {
	name    string
	columns []string
}

func (a relationAlias) sql() string {
	if a.name == "" {
		return ""
	}
	return " AS " + quote(a.name) + nameList(a.columns)
}

// aliased reads what may follow a relation, and puts its columns in scope.
func (p *parser) aliased(relation rows, fallback relationAlias) *fragment {
	if fallback.name == "" && p.typing != nil {
		fallback.name = p.freshAlias() // a join may need to name its columns
	}
	alias := p.readAlias(fallback)
	p.addRelation(alias, relation.columns)
	return cat(relation.sql, alias.sql())
}

func (p *parser) readAlias(alias relationAlias) relationAlias {
	p.relationClauses()
	if name := p.alias(); name != "" {
		alias.name = name
		if given := p.columnAliases(); given != nil {
			alias.columns = given
		}
	}
	p.relationClauses()
	return alias
}

func (p *parser) relationClauses() {
	switch {
	case p.sees("tablesample"):
		p.stop(p.offset(), "TABLESAMPLE is not supported; filter on rand(), or use LIMIT")
	case p.sees("watermark") && p.seesClause():
		// It has no effect: a flow that aggregates is recomputed, and takes late rows in.
		p.next++
		types := p.typing
		p.typing = nil // its relation's columns are not in scope yet
		defer func() { p.typing = types }()
		if p.value(); p.accept("as") {
			p.stop(p.offset(), "WATERMARK cannot name a new column; select it in a view first")
		}
		p.expect("delay", "of")
		p.value()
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
	numbers := rows{p.apply(at, "_range", args[:3]...).sql, []column{columnOf("id", simpleType("bigint"))}}
	return p.aliased(numbers, relationAlias{"range", []string{"id"}})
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
