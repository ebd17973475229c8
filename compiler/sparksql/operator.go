package sparksql

import (
	"slices"
	"strings"
)

// value reads an expression.
func (p *parser) value() *expr {
	defer p.nest()()
	return p.logical("or", func() *expr { return p.logical("and", p.negation) })
}

// logical writes a chain flat, since generated filters have thousands of terms.
func (p *parser) logical(keyword string, operand func() *expr) *expr {
	terms := []*expr{operand()}
	label, operator := terms[0].label, " "+strings.ToUpper(keyword)+" "
	for p.accept(keyword) {
		term := operand()
		terms, label = append(terms, term), cat("(", label, operator, term.label, ")")
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return derive(terms[0].at, boolKind, cat("(", join(terms, operator), ")"), label, terms...)
}

func (p *parser) negation() *expr {
	at := p.offset()
	if p.acceptOne("not", "!") == "" {
		return p.predicate()
	}
	defer p.nest()()
	return not(at, p.negation())
}

func not(at int, e *expr) *expr {
	if e.opposite != nil {
		return derive(at, boolKind, e.opposite, cat("(NOT ", e.label, ")"), e)
	}
	return derive(at, boolKind, cat("(NOT ", e, ")"), cat("(NOT ", e.label, ")"), e)
}

func (p *parser) predicate() *expr {
	left := p.comparison()
	at := p.offset()
	if p.accept("is") {
		return p.is(at, left)
	}
	negated := isOneOf(p.peek(0), "not", "!") && isOneOf(p.peek(1), "between", "in", "like", "ilike", "rlike", "regexp")
	if negated {
		p.next++
	}
	var e *expr
	switch keyword := p.acceptOne("between", "in", "like", "ilike", "rlike", "regexp"); keyword {
	case "":
		return left
	case "between":
		low := p.comparison()
		p.expect("and")
		high := p.comparison()
		e = p.between(at, left, low, high).labelled("between(", labels([]*expr{left, low, high}), ")")
	case "in":
		e = p.in(at, left)
	case "like", "ilike":
		e = p.like(at, keyword, left)
	default:
		pattern := p.comparison()
		e = p.apply(at, "rlike", left, pattern).labelled("RLIKE(", left.label, ", ", pattern.label, ")")
	}
	if negated {
		return not(at, e)
	}
	return e
}

func (p *parser) between(at int, value, low, high *expr) *expr {
	switch {
	case p.typing == nil:
		return p.apply(at, "_between", p.comparable(value, low, high)...)
	case p.comparedType(value, low) == nil && p.comparedType(value, high) == nil:
		return p.apply(at, "_between", value, low, high)
	}
	return p.apply(at, "_within", value, low, high)
}

func (p *parser) is(at int, left *expr) *expr {
	negated := p.accept("not")
	keyword := " IS "
	if negated {
		keyword = " IS NOT "
	}
	var e *expr
	switch what := p.acceptOne("null", "unknown", "true", "false", "distinct"); what {
	case "null", "unknown":
		return derive(at, boolKind, cat("(", left, keyword, "NULL)"), cat("(", left.label, keyword, "NULL)"), left)
	case "true", "false":
		e = p.binary(at, "<=>", left, boolean(what == "true"))
	case "distinct":
		p.expect("from")
		e, negated = p.binary(at, "<=>", left, p.comparison()), !negated
	default:
		p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	if negated {
		return not(at, e)
	}
	return e
}

func (p *parser) in(at int, left *expr) *expr {
	if p.seesSubquery() {
		return p.inQuery(at, left)
	}
	choices := bracketed(p, p.value)
	all := append([]*expr{left}, choices...)
	if p.noteOperands(left); p.typing != nil {
		all = p.candidates(all)
	} else {
		all = p.comparable(all...)
	}
	return derive(at, boolKind, cat("(", all[0], " IN (", all[1:], "))"), cat("(", left.label, " IN (", labels(choices), "))"), all...)
}

func (p *parser) inQuery(at int, left *expr) *expr {
	p.noteOperands(left)
	query, values := p.subquery(), []*expr{left}
	if left.members != nil {
		values = slices.Clone(left.members)
	}
	if len(values) == len(query.columns) {
		types := make([]*dataType, len(values))
		for i, value := range values {
			if other := query.columns[i].value; !value.matches("int|decimal") || !other.matches("int|decimal") {
				types[i] = p.commonType([]*expr{value, other})
				values[i] = p.converted(value, types[i])
			}
		}
		query = p.inTypes(at, query, types)
	}
	e := p.nestedQuery(at, boolKind, cat("(", values, ") IN (", query.sql, ")"), cat("(", left.label, " IN (listquery()))"), left)
	switch {
	case left.kind == nullKind && !p.ansi: // even if the subquery has no rows
		e.sql = cat("(CASE WHEN FALSE THEN ", e, " END)")
	case left.kind != nullKind && p.scope.selecting: // there Spark gives false for NULL, with NOT or without
		e.sql, e.opposite = cat("coalesce(", e, ", FALSE)"), cat("coalesce(NOT ", e, ", FALSE)")
	}
	return e
}

func (p *parser) like(at int, keyword string, left *expr) *expr {
	if p.peek(1).Is("(") && isOneOf(p.peek(0), "any", "some", "all") {
		operator := " OR "
		if p.take().Is("all") {
			operator = " AND "
		}
		negated := p.token(p.next - 3).Is("not")
		if negated { // NOT applies to each pattern, and the caller negates the whole
			operator = map[string]string{" OR ": " AND ", " AND ": " OR "}[operator]
		}
		tests := bracketed(p, func() *expr { return p.apply(at, keyword, left, p.value()) })
		return derive(at, boolKind, cat("(", join(tests, operator), ")"), cat(keyword, "any(", left.label, ")"), tests...)
	}
	args := []*expr{left, p.comparison()}
	if p.accept("escape") {
		args = append(args, text(p.stringValue()))
	}
	e := p.apply(at, keyword, args...)
	if keyword == "like" {
		return e.labelled(left.label, " LIKE ", args[1].label)
	}
	return e.labelled("ilike(", labels(args[:2]), ")")
}

// positional writes (a, b) without the names of its fields, which DuckDB would compare.
func (e *expr) positional() *expr {
	if e.members == nil {
		return e
	}
	return derive(e.at, structKind, cat("(", e.members, ")"), e.label, e)
}

// comparable reads strings as the type of what they are compared with, as Spark does.
func (p *parser) comparable(operands ...*expr) []*expr {
	if p.noteOperands(operands...); p.typing != nil {
		return p.compared(operands[0], operands[1])
	}
	typed := slices.DeleteFunc(slices.Clone(operands), func(e *expr) bool { return e.kind == unknownKind || e.kind == stringKind })
	target := commonKind(typed)
	column := slices.IndexFunc(operands, func(e *expr) bool { return e.kind == unknownKind && !e.costly })
	return mapped(operands, func(e *expr) *expr {
		if e.kind == stringKind && column >= 0 && len(typed) == 0 && p.dialect == Trino {
			return p.apply(e.at, "_text_beside", e, operands[column])
		}
		if !e.matches("unknown|string|double") {
			return e.positional()
		}
		return p.apply(e.at, "_compared_with", e, text(string(target)))
	})
}

func (p *parser) comparison() *expr { return p.operators(0) }

// operatorLevels lists the binary operators from the loosest. Longer spellings come first.
func operatorLevels() [7][]string {
	return [...][]string{
		{"<=>", "<=", ">=", "<>", "!=", "==", "!>", "!<", "=", "<", ">"},
		{"|"}, {"^"}, {"&"}, {"<<", ">>>", ">>"}, {"+", "-", "||"}, {"*", "/", "%", "div"},
	}
}

func (p *parser) operators(level int) *expr {
	levels := operatorLevels()
	if level == len(levels) {
		return p.unary()
	}
	left := p.operators(level + 1)
	for length := 0; ; length++ {
		p.limitChain(length)
		at := p.offset()
		if p.acceptOperator("|>") {
			p.stop(at, "the pipe syntax |> is not supported; write a SELECT")
		}
		operator := p.acceptOne(levels[level]...)
		if operator == "" {
			return left
		}
		left = p.binary(at, operator, left, p.operators(level+1))
	}
}

func (p *parser) binary(at int, operator string, left, right *expr) *expr {
	switch operator {
	case "==":
		return p.binary(at, "=", left, right)
	case "!>":
		return p.binary(at, "<=", left, right)
	case "!<":
		return p.binary(at, ">=", left, right)
	case "!=", "<>":
		return not(at, p.binary(at, "=", left, right))
	case "||":
		return p.settled(p.apply(at, "concat", left, right)).labelled("concat(", left.label, ", ", right.label, ")")
	}
	label := cat("(", left.label, " ", operator, " ", right.label, ")")
	switch operator {
	case "<=>":
		operator = "IS NOT DISTINCT FROM"
		fallthrough
	case "=", "<", ">", "<=", ">=":
		both := p.comparable(left, right)
		if strings.ContainsAny(operator, "<>") {
			both = mapped(both, p.orderKey)
		}
		return derive(at, boolKind, cat("(", both[0], " ", operator, " ", both[1], ")"), label, both...)
	}
	return p.settled(p.apply(at, operator, left, right)).labelled(label)
}

func (p *parser) unary() *expr {
	at := p.offset()
	if p.sees("-") && p.seesNumber(1) {
		p.next++
		return p.postfix(p.number("-"))
	}
	operator := p.acceptOne("-", "+", "~")
	if operator == "" {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	operand := p.unary()
	if operator == "~" {
		return p.apply(at, operator, operand).labelled(operator, operand.label)
	}
	return p.apply(at, operator, operand).labelled("(", operator, " ", operand.label, ")")
}

func (p *parser) postfix(e *expr) *expr {
	for length := 0; ; length++ {
		p.limitChain(length)
		at := p.offset()
		e = p.settled(e)
		switch {
		case p.accept("["):
			index := p.value()
			p.expect("]")
			e = p.apply(at, "_subscript", e, index).labelled(e.label, "[", index.label, "]")
		case p.sees(".") && p.peek(1).IsName():
			p.next++
			e = p.member(e, p.name())
		case p.acceptOperator("::"):
			e = p.namedCast(at, e, p.dataType(), false)
		case p.acceptOperator("?::"):
			e = p.namedCast(at, e, p.dataType(), true)
		case p.accept(":"):
			e = p.extraction(at, e)
		case p.sees("collate") && p.peek(1).IsName():
			if p.next += 2; !p.peek(-1).Is("utf8_binary") {
				p.fail(at, "COLLATE %s is not supported", p.peek(-1).Text).WithHint("compare lower() of the strings")
			}
		default:
			return e
		}
	}
}

func (p *parser) member(e *expr, name string) *expr {
	t := p.typeOf(e)
	if t.kind == arrayKind {
		return p.each(e.at, e, func(element *expr) *expr { return p.member(element, name) }).labelled(e.label, ".", name)
	}
	member := p.apply(e.at, "_member", e, raw(quote(name)), text(name)).labelled(e.label, ".", name)
	if i := slices.IndexFunc(t.fields, func(f field) bool { return strings.EqualFold(f.name, name) }); i >= 0 {
		return p.variable(member, t.part(i))
	}
	if t.kind != mapKind && t.kind != variantKind && t.kind != unknownKind && t.kind != nullKind {
		p.fail(e.at, "%s has no field %s; its type is %s", e.label, name, t.label).
			WithSuggestion(name, mapped(t.fields, func(f field) string { return f.name }))
		return null()
	}
	return p.settled(member)
}
