package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// cte is a query that WITH has named.
type cte struct {
	name    string
	renamed []string
	columns []column
}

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

func (p *parser) subquery() rows { return p.subqueryOf(nil) }

// subqueryOf reads a query in parentheses. If it is recursive, its first part gives self its columns.
func (p *parser) subqueryOf(self *cte) rows {
	p.expect("(")
	result := p.query(self)
	p.expect(")")
	return rows{cat("(", result.sql, ")"), result.columns}
}

func (p *parser) query(self *cte) rows {
	defer p.nest()()
	outer, ctes := p.scope, len(p.ctes)
	p.scope = &scope{outer: outer}
	with, body := p.with(), p.setOperations(self)
	organization := p.organization(body.columns)
	if p.typing != nil && p.scope.combined && p.scope.sortsByExpression {
		body.sql = cat("SELECT * FROM (", body.sql, ")")
	}
	p.closeScope()
	p.scope, p.ctes = outer, p.ctes[:ctes]
	return rows{cat(with, body.sql, organization), body.columns}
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
		at, named := p.offset(), &cte{name: p.name()}
		if !p.seesSubquery() {
			named.renamed = p.columnAliases()
		}
		p.accept("as")
		var self *cte
		if recursive {
			self, p.ctes = named, append(p.ctes, named)
		}
		body := p.subqueryOf(self)
		named.setColumns(body.columns)
		p.ctes = append(p.ctes, named)
		return cat(quote(named.name), nameList(named.renamed), " AS ", body.sql).from(at)
	}), "\n")
}

func (c *cte) setColumns(columns []column) {
	c.columns = slices.Clone(columns)
	for i := range min(len(columns), len(c.renamed)) {
		c.columns[i].name = c.renamed[i]
	}
}

// findCTE returns the innermost CTE of a name, or nil.
func (p *parser) findCTE(name string) *cte {
	for _, c := range slices.Backward(p.ctes) {
		if strings.EqualFold(c.name, name) {
			return c
		}
	}
	return nil
}

func (p *parser) columnAliases() []string {
	if !p.sees("(") {
		return nil
	}
	return bracketed(p, p.name)
}

func nameList(names []string) string {
	if names == nil {
		return ""
	}
	return "(" + sqlscan.QuoteNames(names) + ")"
}

// setOperations leaves precedence to the engine, whose rule is Spark's.
func (p *parser) setOperations(self *cte) rows {
	start, selects := p.offset(), p.sees("select") || p.sees("from")
	terms := []rows{p.queryTerm()}
	if self != nil {
		self.setColumns(terms[0].columns)
	}
	operators := []*fragment{nil}
	for {
		at := p.offset()
		operator := strings.ToUpper(p.acceptOne("union", "intersect", "except", "minus"))
		if operator == "" {
			break
		}
		if operator == "MINUS" {
			operator = "EXCEPT"
		}
		if p.acceptOne("all", "distinct") == "all" {
			operator += " ALL"
		}
		p.closeScope()
		p.scope, p.outline.needsTypes = &scope{outer: p.scope.outer, combined: true}, true
		operators, terms = append(operators, cat("\n", operator, "\n").from(at)), append(terms, p.queryTerm())
	}
	result := terms[0]
	if len(terms) > 1 {
		types := p.combinedTypes(terms)
		result = rows{cat(), slices.Clone(result.columns)}
		for i, term := range terms {
			result.sql.add(cat(operators[i], p.inTypes(start, term, types).sql))
		}
		for i, t := range types {
			if t != nil && t.kind != intervalKind {
				result.columns[i] = columnOf(result.columns[i].name, t)
			}
		}
	}
	if p.typing != nil && (len(terms) > 1 || !selects) { // what follows sees only the result
		p.closeScope()
		p.scope = &scope{outer: p.scope.outer, combined: true, columns: result.columns}
	}
	return result
}

func (p *parser) queryTerm() rows {
	at := p.offset()
	switch {
	case p.sees("("):
		return p.subquery()
	case p.sees("values"):
		table, names := p.values()
		return rows{cat("SELECT * FROM ", table.sql, relationAlias{"values", names}.sql()).from(at), table.columns}
	case p.accept("table"):
		sql := cat("SELECT * FROM ", p.relation()).from(at)
		return rows{sql, p.scope.columns}
	case p.sees("select"), p.sees("from"):
		return p.selection()
	}
	p.unexpected("a query, such as SELECT")
	return rows{}
}

// values returns an inline table and the default names of its columns.
func (p *parser) values() (table rows, names []string) {
	p.expect("values")
	all := list(p, func() []*expr { return oneOrBracketed(p, p.namedValue) })
	for i, cell := range all[0] {
		names = append(names, cell.aliasOr("col"+strconv.Itoa(i+1)))
	}
	p.outline.needsTypes = true
	if p.typing != nil && !slices.ContainsFunc(all, func(row []*expr) bool { return len(row) != len(names) }) {
		for i, name := range names {
			cells := p.inCommonType(mapped(all, func(row []*expr) *expr { return row[i] }))
			for j, cell := range cells {
				all[j][i] = cell
			}
			typical := max(0, slices.IndexFunc(cells, func(e *expr) bool { return e.kind != nullKind }))
			table.columns = append(table.columns, column{name: name, value: cells[typical]})
		}
	}
	table.sql = cat("(VALUES ", mapped(all, func(row []*expr) *fragment { return cat("(", row, ")") }), ")")
	return table, names
}

// organization reads what follows a query's body. Clauses that only place rows in a cluster's
// partitions are dropped.
func (p *parser) organization(results []column) *fragment {
	sql := cat()
	for {
		at := p.offset()
		switch {
		case p.accept("order", "by"), p.accept("sort", "by"):
			sql.add(cat("\nORDER BY ", list(p, func() *fragment { return p.resultSortKey(results) })).from(at))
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
