package sparksql

import (
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// seesQuery reports whether a query starts at a token, perhaps inside parentheses.
func (p *parser) seesQuery(index int) bool {
	for limit := index + maxDepth; p.token(index).Is("(") && index < limit; index++ {
		if !isOneOf(p.token(p.closers[index]+1), ")", "union", "intersect", "except", "minus", "order", "limit") {
			return false
		}
	}
	first, second := p.token(index), p.token(index+1)
	return isOneOf(first, "select", "with", "from") || first.Is("table") && second.IsName() ||
		first.Is("values") && (second.Kind != sqlscan.Symbol || second.Is("("))
}

func (p *parser) seesSubquery() bool { return p.sees("(") && p.seesQuery(p.next+1) }

func (p *parser) subquery() *fragment {
	p.expect("(")
	sql := p.query()
	p.expect(")")
	return cat("(", sql, ")")
}

func (p *parser) query() *fragment {
	defer p.nest()()
	outer, ctes := p.scope, len(p.ctes)
	p.scope = &scope{}
	sql := cat(p.with(), p.setOperations(), p.organization())
	p.closeScope()
	p.scope, p.ctes = outer, p.ctes[:ctes]
	return sql
}

func (p *parser) with() *fragment {
	if !p.accept("with") {
		return nil
	}
	keyword := "WITH "
	recursive := !p.peek(1).Is("as") && p.accept("recursive")
	if recursive {
		keyword = "WITH RECURSIVE "
	}
	return cat(keyword, list(p, func() *fragment {
		at, name := p.offset(), p.name()
		var columns *fragment
		if !p.seesSubquery() {
			columns = p.columnAliases()
		}
		p.accept("as")
		if recursive {
			p.ctes = append(p.ctes, strings.ToLower(name))
		}
		body := p.subquery()
		p.ctes = append(p.ctes, strings.ToLower(name))
		return cat(quote(name), columns, " AS ", body).from(at)
	}), "\n")
}

func (p *parser) columnAliases() *fragment {
	if !p.sees("(") {
		return nil
	}
	return cat("(", sqlscan.QuoteNames(bracketed(p, p.name)), ")")
}

// setOperations leaves precedence to the engine, whose rule is Spark's.
func (p *parser) setOperations() *fragment {
	sql := cat(p.queryTerm())
	for {
		at := p.offset()
		operator := strings.ToUpper(p.acceptOne("union", "intersect", "except", "minus"))
		switch operator {
		case "":
			return sql
		case "MINUS":
			operator = "EXCEPT"
		}
		if p.acceptOne("all", "distinct") == "all" {
			operator += " ALL"
		}
		p.closeScope()
		p.scope = &scope{combined: true}
		sql.add(cat("\n", operator, "\n", p.queryTerm()).from(at))
	}
}

func (p *parser) queryTerm() *fragment {
	at := p.offset()
	switch {
	case p.sees("("):
		return p.subquery()
	case p.sees("values"):
		rows, columns := p.values()
		return cat("SELECT * FROM ", rows, ` AS "values"`, columns).from(at)
	case p.accept("table"):
		return cat("SELECT * FROM ", p.relation()).from(at)
	case p.sees("select"), p.sees("from"):
		return p.selection()
	}
	p.unexpected("a query, such as SELECT")
	return nil
}

// values returns an inline table and the default names of its columns.
func (p *parser) values() (rows, columns *fragment) {
	p.expect("values")
	var names []string
	all := list(p, func() *fragment {
		row := oneOrBracketed(p, p.namedValue)
		if names == nil {
			for i, cell := range row {
				names = append(names, cell.aliasOr("col"+strconv.Itoa(i+1)))
			}
		}
		return cat("(", row, ")")
	})
	return cat("(VALUES ", all, ")"), cat("(", sqlscan.QuoteNames(names), ")")
}

// organization reads what follows a query's body. Clauses that only place rows in a cluster's
// partitions are dropped.
func (p *parser) organization() *fragment {
	sql := cat()
	for {
		at := p.offset()
		switch {
		case p.accept("order", "by"), p.accept("sort", "by"):
			sql.add(cat("\nORDER BY ", list(p, p.resultSortKey)).from(at))
		case p.accept("cluster", "by"), p.accept("distribute", "by"):
			list(p, p.value)
		default:
			var limit, offset *fragment
			if p.accept("limit") && !p.accept("all") {
				limit = cat("\nLIMIT ", p.value())
			}
			if p.accept("offset") {
				offset = cat("\nOFFSET ", p.value())
			}
			if p.dialect == Trino {
				limit, offset = offset, limit
			}
			return cat(sql, limit, offset).from(at)
		}
	}
}

// resultSortKey reads a key of a query's ORDER BY. Inside an expression Spark prefers a result's
// alias to a column of that name, and DuckDB the column.
func (p *parser) resultSortKey() *fragment {
	if p.sees("all") && !p.peek(1).Is("(") {
		p.needsDuckDB(p.offset(), "ORDER BY ALL")
		p.next++
		return cat("ALL", p.direction())
	}
	after := p.peek(1)
	alone := p.peek(0).IsName() && (after.Kind == sqlscan.End || isOneOf(after, ",", ")", ";", "asc", "desc", "nulls", "limit", "offset"))
	p.scope.sorting = !alone && !p.scope.combined && p.dialect == DuckDB
	defer func() { p.scope.sorting = false }()
	return p.sortKey()
}

func (p *parser) sortKey() *fragment { return cat(p.value().orderKey(), p.direction()) }

// direction reads the order of a key. In Spark, NULL is the smallest value.
func (p *parser) direction() string {
	order, nulls := " ASC", " NULLS FIRST"
	if p.acceptOne("asc", "desc") == "desc" {
		order, nulls = " DESC", " NULLS LAST"
	}
	switch {
	case p.accept("nulls", "first"):
		nulls = " NULLS FIRST"
	case p.accept("nulls", "last"):
		nulls = " NULLS LAST"
	}
	return order + nulls
}
