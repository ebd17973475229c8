package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

func (p *parser) primary() *expr {
	at, token := p.offset(), p.peek(0)
	switch {
	case p.expanding != nil && p.accept("$"):
		n, _ := strconv.Atoi(p.take().Text)
		return p.expanding.args[n-1]
	case token.Kind == sqlscan.Number:
		return p.number("")
	case p.seesSubquery():
		query := p.subquery()
		e := p.nestedQuery(at, unknownKind, query.sql, cat("scalarsubquery()"))
		if len(query.columns) == 1 {
			return p.variable(e.ofKind(query.columns[0].value.kind), p.typeOf(query.columns[0].value))
		}
		return p.variable(e, &dataType{kind: unknownKind})
	case p.sees("("):
		members := bracketed(p, p.namedValue)
		if len(members) == 1 {
			return members[0]
		}
		row := p.structOf(at, members)
		row.members = members
		return row
	case p.sees("exists", "(") && p.seesQuery(p.next+2):
		p.next++
		return p.nestedQuery(at, boolKind, cat("EXISTS ", p.subquery().sql), cat("exists()"))
	case p.sees("case") && !isOneOf(p.peek(1), ",", ")", ".", "from", "as"):
		return p.conditional()
	case p.sees("$", "{"):
		p.stop(at, "the parameter ${%s} has no value", p.peek(2).Text)
	}
	if e := p.literal(); e != nil {
		e.at = at
		e.sql = cat(e).from(at)
		return e
	}
	if !token.IsName() || isOneOf(token, "select", "where", "when", "then", "else", "and", "or") || p.sees("from") && p.peek(1).IsName() && !isOneOf(p.peek(1), "from", "as") {
		p.unexpected("an expression")
	}
	parts := p.tableName()
	switch {
	case p.sees("("):
		return p.call(at, parts)
	case len(parts) == 1 && isOneOf(token, "current_date", "current_timestamp", "current_user", "session_user"):
		name := strings.ToLower(token.Text)
		return p.apply(at, name).labelled(name, "()")
	}
	return p.reference(at, parts)
}

// nestedQuery returns an expression that holds a subquery.
func (p *parser) nestedQuery(at int, k kind, sql, label *fragment, operands ...*expr) *expr {
	e := derive(at, k, cat("(", sql, ")"), label, operands...)
	if e.costly = true; k == boolKind {
		e.sql.standIn = "BOOLEAN"
	}
	return e
}

// reference writes a column, a lambda's parameter or a field of one.
func (p *parser) reference(at int, parts []string) *expr {
	if e := p.resolve(at, parts[0]); e != nil {
		return p.members(e, parts[1:])
	}
	switch i := slices.IndexFunc(parts, func(part string) bool { return strings.EqualFold(part, metadataColumn) }); i {
	case 0:
		p.scope.metadata = append(p.scope.metadata, "")
	case 1:
		p.scope.metadata = append(p.scope.metadata, parts[0])
	}
	p.outline.needsTypes = p.outline.needsTypes || len(parts) > 1 // it may name the fields of an array's structs
	if p.typing != nil {
		if e, rest := p.lookUp(at, parts); e != nil && (!strings.EqualFold(parts[0], "window") || !p.outline.hasTimeWindow) {
			return p.members(e, rest)
		}
	}
	last := parts[len(parts)-1]
	e := &expr{sql: cat(dotted(parts)).from(at), label: cat(last), kind: unknownKind, at: at, field: last, plain: true}
	if strings.EqualFold(parts[0], "window") {
		return p.windowUse(e, parts)
	}
	e.sql.unresolved = true
	if len(parts) > 2 {
		p.qualified = append(p.qualified, &columnName{e.sql, parts})
	}
	return e
}

func (p *parser) members(e *expr, names []string) *expr {
	for _, name := range names {
		e = p.member(e, name)
		e.field = name
	}
	return e
}

// resolve returns what a name stands for if it is not a column, or nil.
func (p *parser) resolve(at int, name string) *expr {
	for _, l := range slices.Backward(p.lambdas) {
		if i := slices.IndexFunc(l.names, func(other string) bool { return strings.EqualFold(name, other) }); i >= 0 {
			e := &expr{sql: l.parameters[i], label: cat("namedlambdavariable()"), kind: unknownKind, at: at, field: name}
			if i >= len(l.types) {
				return e
			}
			return p.variable(e, l.types[i])
		}
	}
	if p.scope.sorting {
		for _, item := range p.scope.items {
			if strings.EqualFold(item.alias, name) && !item.volatile && !p.scope.generator && !p.scope.readsAlias(name) {
				return item
			}
		}
	}
	return nil
}

// readsAlias reports whether a name also names a table of the SELECT.
func (s *scope) readsAlias(name string) bool {
	return slices.ContainsFunc(s.tables, func(t *table) bool { return t.answersTo(name) })
}

func (p *parser) conditional() *expr {
	at := p.offset()
	p.expect("case")
	var subject *expr
	if !p.sees("when") {
		subject = p.value()
	}
	var tests, results []*expr
	for more := true; more; more = p.sees("when") {
		p.expect("when")
		test := p.value()
		if subject != nil && !subject.volatile {
			test = p.binary(test.at, "=", subject, test)
		}
		p.expect("then")
		tests, results = append(tests, test), append(results, p.value())
	}
	if p.accept("else") {
		results = append(results, p.value())
	}
	p.expect("end")
	if subject == nil || !subject.volatile {
		return p.choice(at, nil, tests, results)
	}
	e := p.choice(at, cat(" ", subject), tests, results)
	e.volatile = true
	return e
}

// choice writes a CASE. A result without a test is the ELSE.
func (p *parser) choice(at int, subject *fragment, tests, results []*expr) *expr {
	sql, label := cat("(CASE", subject), cat("CASE")
	unified := p.unified(results)
	for i, result := range results {
		if i < len(tests) {
			sql.add(cat(" WHEN ", tests[i], " THEN ", unified[i]))
			label.add(cat(" WHEN ", tests[i].label, " THEN ", result.label))
		} else {
			sql.add(cat(" ELSE ", unified[i]))
			label.add(cat(" ELSE ", result.label))
		}
	}
	sql.add(cat(" END)"))
	return derive(at, commonKind(unified), sql, cat(label, " END"), slices.Concat(tests, results)...)
}

// lambda is a function as an argument. The definition that takes it fills in its parameters.
type lambda struct {
	names      []string
	parameters []*fragment
	types      []*dataType
	body       *expr
}

func (p *parser) seesLambda() bool {
	arrow := p.next + 1
	if p.sees("(") {
		arrow = p.closers[p.next] + 1
	}
	return p.token(arrow).Is("-") && p.token(arrow+1).Is(">")
}

func (p *parser) lambda(types []*dataType) *expr {
	at := p.offset()
	l := &lambda{names: oneOrBracketed(p, p.name), types: types}
	l.parameters = mapped(l.names, func(name string) *fragment { return cat(quote(name)) })
	p.expect("-", ">")
	p.lambdas = append(p.lambdas, l)
	body := p.value()
	p.lambdas = p.lambdas[:len(p.lambdas)-1]
	label := cat("lambdafunction(", body.label, strings.Repeat(", namedlambdavariable()", len(l.names)), ")")
	return l.with(at, body, label)
}

// function returns a lambda of one parameter, whose body the translator writes.
func (p *parser) function(at int, t *dataType, body func(parameter *expr) *expr) *expr {
	return p.functionOf(at, []*dataType{t}, func(parameters []*expr) *expr { return body(parameters[0]) })
}

func (p *parser) functionOf(at int, types []*dataType, body func(parameters []*expr) *expr) *expr {
	l := &lambda{parameters: mapped(types, func(*dataType) *fragment { return cat("_e") })}
	p.lambdas = append(p.lambdas, l)
	defer func() { p.lambdas = p.lambdas[:len(p.lambdas)-1] }()
	label, parameters := cat("namedlambdavariable()"), make([]*expr, len(types))
	for i, t := range types {
		parameters[i] = p.variable(&expr{sql: l.parameters[i], label: label, kind: unknownKind, at: at, plain: true}, t)
	}
	return l.with(at, body(parameters), label)
}

func (l *lambda) with(at int, body *expr, label *fragment) *expr {
	e := derive(at, kind("lambda"+strconv.Itoa(len(l.parameters))), body.sql, label, body)
	e.lambda, l.body = l, body
	return e
}

// each converts every element of an array.
func (p *parser) each(at int, array *expr, convert func(element *expr) *expr) *expr {
	return p.apply(at, "transform", array, p.function(at, p.typeOf(array).part(0), convert))
}

// let gives body a name for a value, which is computed once.
func (p *parser) let(value *expr, body func(named *expr) *expr) *expr {
	return p.apply(value.at, "_let", value, p.function(value.at, p.typeOf(value), body))
}
