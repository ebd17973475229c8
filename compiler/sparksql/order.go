package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// A NULL inside a struct or an array is the smallest value in Spark and the largest in DuckDB. So
// those are ordered by a key that says of each part whether it is there.

func (p *parser) needsKey(e *expr) bool { return p.typing != nil && e.matches("struct|array") }

// orderKey returns a value that DuckDB orders as Spark orders e.
func (p *parser) orderKey(e *expr) *expr {
	p.outline.needsTypes = p.outline.needsTypes || e.matches("unknown|struct|array")
	row := func(parts ...*expr) *expr {
		keys := mapped(parts, func(part *expr) *fragment { return cat(part, " IS NOT NULL, ", p.orderKey(part)) })
		return derive(e.at, unknownKind, cat("row(", keys, ")"), e.label, parts...)
	}
	switch {
	case !p.needsKey(e):
		return e
	case e.kind == arrayKind:
		return p.each(e.at, e, func(element *expr) *expr { return row(element) })
	case e.fields != nil:
		return row(e.fields...)
	}
	return p.withFields(e, func(fields []*expr) *expr { return row(fields...) })
}

// orderNested translates the functions that pick or sort by a struct or an array.
func (p *parser) orderNested(c *call) *expr {
	if c.name == "greatest" || c.name == "least" {
		c.args = p.unified(c.args)
	}
	if p.typing == nil || len(c.args) == 0 {
		return nil
	}
	first := c.args[0]
	switch c.name {
	case "min_by", "max_by":
		c.args = append(c.args[:len(c.args)-1:len(c.args)-1], p.orderKey(c.args[len(c.args)-1]))
	case "min", "max":
		if len(c.args) == 1 && p.needsKey(first) {
			c.name, c.args, c.distinct = c.name+"_by", []*expr{first, p.orderKey(first)}, false
		}
	case "greatest", "least":
		if slices.ContainsFunc(c.args, p.needsKey) {
			return p.apply(c.at, map[string]string{"greatest": "array_max", "least": "array_min"}[c.name], p.apply(c.at, "array", c.args...))
		}
	default:
		element := p.typeOf(first).part(0)
		if first.kind != arrayKind || element.kind != structKind && element.kind != arrayKind || len(c.args) > 1 && c.name != "sort_array" {
			return nil
		}
		// Each element is put behind its key, and taken out again afterwards.
		c.args = slices.Clone(c.args)
		c.args[0] = p.each(c.at, first, func(element *expr) *expr {
			return p.apply(c.at, "_where_present", element, p.structOf(c.at, []*expr{p.orderKey(element).as("key"), element.as("element")}))
		})
		if c.name == "sort_array" && len(c.args) == 1 {
			c.args = append(c.args, boolean(true))
		}
		ordered := p.fromLibrary(c)
		if ordered.kind == arrayKind {
			return p.each(c.at, ordered, func(pair *expr) *expr { return p.fieldAt(pair, 1) })
		}
		return p.fieldAt(ordered, 1)
	}
	return nil
}

// resultSortKey reads a key of a query's ORDER BY. Inside an expression Spark prefers a result's
// alias to a column of that name, and DuckDB the column.
func (p *parser) resultSortKey(results []column) *fragment {
	if p.sees("all") && !p.peek(1).Is("(") {
		p.needsDuckDB(p.offset(), "ORDER BY ALL")
		p.next++
		p.outline.needsTypes = true
		direction := p.direction()
		if !slices.ContainsFunc(results, func(c column) bool { return p.needsKey(c.value) }) {
			return cat("ALL", direction)
		}
		keys := make([]*fragment, len(results))
		for i := range results {
			keys[i] = cat(p.resultKey(results[i], strconv.Itoa(i+1)), direction)
		}
		return cat(keys)
	}
	at, token, after := p.offset(), p.peek(0), p.peek(1)
	alone := after.Kind == sqlscan.End || isOneOf(after, ",", ")", ";", "asc", "desc", "nulls", "limit", "offset")
	p.outline.needsTypes = true
	if n, _ := strconv.Atoi(token.Text); alone && n > 0 && n <= len(results) {
		return cat(p.resultKey(results[n-1], p.take().Text), p.direction()).from(at)
	}
	if i := slices.IndexFunc(results, func(c column) bool { return strings.EqualFold(c.name, token.Value()) }); alone && token.IsName() && i >= 0 {
		return cat(p.resultKey(results[i], quote(p.name())), p.direction()).from(at)
	}
	p.scope.sorting = !(alone && token.IsName()) && !p.scope.combined && p.dialect == DuckDB
	defer func() { p.scope.sorting = false }()
	p.scope.sortsByExpression = true
	return p.sortKey()
}

// resultKey returns the key for a column of the result, which is otherwise written as given.
func (p *parser) resultKey(c column, written string) *fragment {
	switch {
	case !p.needsKey(c.value) && (c.value.kind != stringKind || p.typeOf(c.value).native == nil): // an ENUM sorts as text
		return cat(written)
	case p.scope.combined:
		p.scope.sortsByExpression = true
		return p.orderKey(p.read(c.value.at, c, c.name)).sql
	}
	return p.orderKey(p.ofType(c.value, p.typeOf(c.value))).sql
}

func (p *parser) sortKey() *fragment { return cat(p.orderKey(p.value()), p.direction()) }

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
