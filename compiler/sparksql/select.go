package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// scope is what one SELECT has shown so far.
type scope struct {
	outer    *scope
	tables   []*table
	stars    []*star
	items    []*expr
	metadata []string // the qualifier of each use of _metadata, or ""

	columns    []column
	used       []string // the columns that were read without a qualifier
	groupKeys  []string
	spelledOut bool // the engine's star would not be Spark's

	combined          bool  // after the first part of a set operation
	sorting           bool  // inside an expression of ORDER BY, and outside aggregates
	selecting         bool  // inside the select list
	having            bool  // inside HAVING, and outside aggregates
	filter            *expr // for each aggregate, inside PIVOT
	sortsByExpression bool
	generator         bool // the select list has one

	timeWindow *expr
	windowUses []*columnName
}

func (p *parser) selection() rows {
	at, start := p.offset(), p.next
	var from *fragment
	afterFrom := 0
	if p.sees("from") {
		from = p.from()
	} else if index, found := p.outline.froms[start]; found && p.typing != nil {
		p.next = index // the select list needs the types of its columns
		from = p.from()
		p.next, afterFrom = start, p.next
	}
	head := cat("SELECT ")
	switch {
	case !p.accept("select"):
		p.scope.items = []*expr{p.newStar(at, nil)}
	case p.acceptOne("distinct", "all") == "distinct":
		head = cat("SELECT DISTINCT ")
		fallthrough
	default:
		p.scope.selecting = true
		for more := true; more; more = p.accept(",") {
			p.scope.items = append(p.scope.items, p.selectItem()...)
		}
		p.scope.selecting = false
	}
	if afterFrom > 0 {
		p.next = afterFrom
	} else if from == nil && p.sees("from") {
		p.outline.froms[start] = p.next
		from = p.from()
	}
	where, groups := p.condition("where"), p.groupBy()
	if window := p.scope.timeWindow; window != nil && where != nil { // a row without a time is in no window
		where = cat(where, " AND ", window, " IS NOT NULL")
	} else if window != nil {
		where = cat("\nWHERE ", window, " IS NOT NULL")
	}
	p.scope.having = true
	having := p.condition("having")
	p.scope.having = false
	return rows{cat(head, mapped(p.scope.items, p.column), from, where, groups, having, p.windowsAndQualify()).from(at), p.resultColumns(p.scope.items)}
}

func (p *parser) condition(keyword string) *fragment {
	at := p.offset()
	if !p.accept(keyword) {
		return nil
	}
	return cat("\n", strings.ToUpper(keyword), " ", p.value()).from(at)
}

func (p *parser) windowsAndQualify() *fragment {
	var windows, qualify *fragment
	for {
		switch {
		case windows == nil && p.accept("window"):
			windows = cat("\nWINDOW ", list(p, func() *fragment {
				name := p.name()
				p.expect("as")
				return cat(quote(name), " AS ", p.window())
			}))
		case qualify == nil && p.sees("qualify"):
			p.needsDuckDB(p.offset(), "QUALIFY")
			qualify = p.condition("qualify")
		default:
			return cat(windows, qualify)
		}
	}
}

// selectItem returns several columns for a generator.
func (p *parser) selectItem() []*expr {
	if p.sees("from") && !isOneOf(p.peek(1), ",", "from", "as") {
		p.unexpected("a column")
	}
	if p.seesGenerator() {
		at := p.offset()
		p.needsDuckDB(at, "a generator in a select list")
		g := p.generator(false)
		if p.scope.generator && g.multiplies() {
			p.fail(at, "a select list can hold only one generator").WithHint("use LATERAL VIEW for each")
		}
		p.scope.generator = p.scope.generator || g.multiplies()
		var names []string
		if p.accept("as") || p.sees("(") || p.peek(0).IsName() && !p.seesClause() {
			names = oneOrBracketed(p, p.name)
		}
		return p.generated(g, names)
	}
	if star := p.star(); star != nil {
		return []*expr{star}
	}
	return []*expr{p.namedValue()}
}

// namedValue reads an expression and its alias, if it has one.
func (p *parser) namedValue() *expr {
	e := p.value()
	return e.as(p.alias())
}

// column writes an item of a select list under the name that Spark gives it.
func (p *parser) column(e *expr) *fragment {
	if e = e.stored(); e.alias == "" && (e.kind == starKind || e.plain && !e.renamed) {
		return e.sql
	}
	return cat(e, " AS ", quote(e.aliasOr(e.defaultName())))
}

func dotted(parts []string) string { return strings.Join(mapped(parts, sqlscan.QuoteName), ".") }

// closeScope asks for _metadata where the SELECT uses it, and writes the stars.
func (p *parser) closeScope() {
	p.bindTimeWindow()
	for _, t := range p.scope.tables {
		t.Metadata = t.isFiles() && slices.ContainsFunc(p.scope.metadata, t.answersTo)
	}
	for _, s := range p.scope.stars {
		s.sql.set(p.starText(s))
	}
}

func (p *parser) groupBy() *fragment {
	at := p.offset()
	if !p.accept("group", "by") {
		return nil
	}
	var keys *fragment
	if p.sees("all") && !p.peek(1).Is("(") {
		p.next++
		keys = p.allKeys()
	} else {
		keys = cat(list(p, p.groupingElement))
	}
	switch {
	case p.accept("with", "rollup"):
		keys = cat("ROLLUP (", keys, ")")
	case p.accept("with", "cube"):
		keys = cat("CUBE (", keys, ")")
	case p.sees("grouping", "sets"):
		keys = p.groupingElement()
	}
	return cat("\nGROUP BY ", keys).from(at)
}

func (p *parser) allKeys() *fragment {
	if p.dialect == DuckDB {
		return cat("ALL")
	}
	var keys []string
	for i, item := range p.scope.items {
		if item.kind == starKind {
			p.needsDuckDB(item.at, "GROUP BY ALL after *")
		}
		if !item.aggregate {
			keys = append(keys, strconv.Itoa(i+1))
		}
	}
	if keys == nil {
		return cat("()")
	}
	return join(keys, ", ")
}

func (p *parser) groupingElement() *fragment {
	defer p.nest()()
	switch {
	case p.accept("grouping", "sets"):
		return cat("GROUPING SETS (", bracketed(p, p.groupingElement), ")")
	case p.sees("rollup", "("), p.sees("cube", "("):
		return cat(strings.ToUpper(p.take().Text), " (", bracketed(p, p.groupingElement), ")")
	case p.accept("(", ")"):
		return cat("()")
	case p.sees("(") && !p.seesSubquery() && isOneOf(p.token(p.closers[p.next]+1), ",", ")"):
		return cat("(", bracketed(p, p.groupKey), ")")
	}
	return p.groupKey()
}

func (p *parser) groupKey() *fragment {
	key := p.value().stored()
	p.scope.groupKeys = append(p.scope.groupKeys, key.field)
	return key.sql
}
