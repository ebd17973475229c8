package jinja

import (
	"slices"
	"strings"
)

// tuple parses one item, or several with commas between them.
func (p *parser) tuple(item func() expr) expr {
	first := item()
	if !p.is(",") {
		return first
	}
	items := []expr{first}
	for p.accept(",") && p.token.kind != tokenEnd && !p.is(")") {
		items = append(items, item())
	}
	return &tupleExpr{items}
}

func (p *parser) expression() expr {
	p.nest()
	unknown := len(p.unknown)
	e := p.or()
	for p.is("if") {
		p.operator()
		conditional := &conditionalExpr{then: e, condition: p.or()}
		if p.accept("else") {
			conditional.otherwise = p.expression()
		}
		e, p.unknown = conditional, p.unknown[:unknown]
	}
	p.nesting--
	return e
}

func (p *parser) or() expr {
	e := p.and()
	for p.is("or") {
		p.operator()
		e = &logicalExpr{left: e, right: p.and(), stopAt: true}
	}
	return e
}

func (p *parser) and() expr {
	e := p.not()
	for p.is("and") {
		p.operator()
		e = &logicalExpr{left: e, right: p.not()}
	}
	return e
}

func (p *parser) not() expr {
	if !p.accept("not") {
		return p.comparison()
	}
	p.nest()
	e := &notExpr{p.not()}
	p.nesting--
	return e
}

func (p *parser) comparison() expr {
	first := p.sum()
	var links []comparisonLink
	for {
		op, ok := comparisonOperator(p.token.text)
		if !ok {
			break
		}
		at := p.operator()
		if op == opNotIn {
			p.expect("in")
		}
		links = append(links, comparisonLink{op, p.sum(), at})
	}
	if links == nil {
		return first
	}
	return &comparisonExpr{first, links}
}

func (p *parser) binary(left expr, right func() expr) expr {
	op := arithmeticOperator(p.token.text)
	at := p.operator()
	return &arithmeticExpr{op, left, right(), at}
}

func (p *parser) sum() expr {
	e := p.concatenation()
	for p.is("+") || p.is("-") {
		e = p.binary(e, p.concatenation)
	}
	return e
}

func (p *parser) concatenation() expr {
	first := p.term()
	if !p.is("~") {
		return first
	}
	e := &concatExpr{parts: []expr{first}, at: p.token.at}
	for p.accept("~") {
		e.parts = append(e.parts, p.term())
	}
	return e
}

func (p *parser) term() expr {
	e := p.power()
	for p.is("*") || p.is("/") || p.is("//") || p.is("%") && !strings.HasPrefix(p.text[p.at:], "}") {
		e = p.binary(e, p.power)
	}
	return e
}

func (p *parser) power() expr {
	e := p.filtered()
	for p.is("**") {
		e = p.binary(e, p.filtered)
	}
	return e
}

func (p *parser) filtered() expr {
	e := p.signed()
	for {
		switch p.token.text {
		case "|":
			p.operator()
			e = p.filter(e, p.token.at)
		case "is":
			p.operator()
			e = p.test(e)
		case "(":
			e = p.call(e)
		default:
			return e
		}
	}
}

func (p *parser) signed() expr {
	if !p.is("-") && !p.is("+") {
		return p.postfix(p.primary())
	}
	p.nest()
	e := &signExpr{negative: p.is("-"), at: p.operator()}
	e.operand = p.signed()
	p.nesting--
	if number, ok := e.operand.(*constant); ok {
		if folded, ok := applySign(number.value, e.negative); ok {
			return &constant{folded}
		}
	}
	return e
}

func namedConstant(name string) (any, bool) {
	switch name {
	case "true", "True":
		return true, true
	case "false", "False":
		return false, true
	}
	return nil, name == "none" || name == "None"
}

func (p *parser) primary() expr {
	t := p.token
	switch t.kind {
	case tokenName:
		p.advance()
		if v, ok := namedConstant(t.text); ok && (!p.pythonOnly || t.text[0] < 'a') {
			return &constant{v}
		}
		return p.variable(t.text, t.at)
	case tokenString:
		var parts []string
		for ; p.token.kind == tokenString; p.advance() {
			parts = append(parts, p.unquote(p.token))
		}
		return &constant{strings.Join(parts, "")}
	case tokenInt:
		n, ok := parseInt(t.text, 0)
		if leadingZero := len(t.text) > 1 && t.text[0] == '0' && isDigit(t.text[1]); !ok || leadingZero && n != 0 {
			throw(p.errorAt(t.at, "this integer is too long or starts with a zero"))
		}
		p.advance()
		return &constant{n}
	case tokenFloat:
		f, _ := parseFloat(t.text)
		p.advance()
		return &constant{f}
	}
	return p.bracketed()
}

func (p *parser) variable(name string, at int) *nameExpr {
	e := &nameExpr{name: name, variable: p.resolve(name), at: at}
	if e.variable == nil {
		p.unit.globals = append(p.unit.globals, name)
	}
	p.dynamic = true
	return e
}

func (p *parser) bracketed() expr {
	switch at := p.token.at; {
	case p.accept("("):
		if p.accept(")") {
			return &tupleExpr{}
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		list := &listExpr{}
		for p.more(len(list.items) == 0, "]") {
			list.items = append(list.items, p.expression())
		}
		return list
	case p.is("{") && strings.HasPrefix(p.text[at:], "{{"), p.is("{") && strings.HasPrefix(p.text[at:], "{%"):
		throw(p.errorAt(at, "a tag cannot be inside another tag").
			WithHint("write the expression without braces, and join strings with ~"))
	case p.accept("{"):
		dict := &dictExpr{at: at}
		for p.more(len(dict.pairs) == 0, "}") {
			key := p.expression()
			p.expect(":")
			dict.pairs = append(dict.pairs, key, p.expression())
		}
		return dict
	}
	panic(p.unexpected("an expression"))
}

func (p *parser) postfix(e expr) expr {
	for {
		switch p.token.text {
		case ".":
			e = p.attribute(e)
		case "[":
			e = p.subscript(e)
		case "(":
			e = p.call(e)
		default:
			return e
		}
	}
}

func (p *parser) attribute(object expr) expr {
	p.operator()
	at := p.token.at
	if p.token.kind == tokenInt {
		return &itemExpr{object, p.primary(), at}
	}
	e := &attributeExpr{object: object, name: p.name(), at: at}
	e.path = e.name
	if root, ok := object.(*nameExpr); ok && root.variable == nil {
		e.path, e.global = root.name+"."+e.name, true
		p.unit.globals = append(p.unit.globals, e.path)
	}
	return e
}

func (p *parser) subscript(object expr) expr {
	at := p.operator()
	bound := func() expr {
		if p.is(":") || p.is("]") {
			return &constant{}
		}
		return p.expression()
	}
	var start expr = &constant{}
	if !p.is(":") {
		start = p.tuple(p.expression)
	}
	if !p.accept(":") {
		p.expect("]")
		return &itemExpr{object, start, at}
	}
	e := &sliceExpr{object: object, start: start, stop: bound(), step: &constant{}, at: at}
	if p.accept(":") {
		e.step = bound()
	}
	p.expect("]")
	return e
}

func (p *parser) call(callee expr) expr {
	e := &callExpr{callee: callee, at: p.token.at}
	global := false
	switch callee := callee.(type) {
	case *nameExpr:
		e.name, e.at, global = callee.name, callee.at, callee.variable == nil
	case *attributeExpr:
		e.name, e.at, e.method, global = callee.path, callee.at, callee, callee.global
		if global {
			e.at = callee.object.(*nameExpr).at
		}
	}
	if global {
		p.unit.calls = append(p.unit.calls, e)
	}
	p.dynamic = true
	e.arguments = p.arguments()
	return e
}

func (p *parser) atKeyword() bool {
	rest := p.text[skipSpace(p.text, p.at):]
	return p.token.kind == tokenName && strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "==")
}

// arguments parses a list in parentheses, if one comes next.
func (p *parser) arguments() (list arguments) {
	if !p.is("(") {
		return list
	}
	p.operator()
	for first := true; p.more(first, ")"); first = false {
		switch at := p.token.at; {
		case list.spreadKeywords == nil && p.accept("**"):
			list.spreadKeywords = p.expression()
		case list.spread == nil && p.accept("*"):
			list.spread = p.expression()
		case p.atKeyword():
			name := p.name()
			if slices.ContainsFunc(list.keywords, func(k keyword) bool { return k.name == name }) {
				throw(p.errorAt(at, "the argument '%s' is given twice", name))
			}
			p.operator()
			list.keywords = append(list.keywords, keyword{name, p.expression()})
		case !list.onlyPositional():
			throw(p.errorAt(at, "an argument without a name cannot follow one with a name"))
		default:
			list.positional = append(list.positional, p.expression())
		}
	}
	list.shareConstants()
	return list
}

func (p *parser) dottedName() string {
	name := p.name()
	for p.is(".") {
		p.operator()
		name += "." + p.name()
	}
	return name
}

func (p *parser) filter(subject expr, at int) *filterExpr {
	e := &filterExpr{subject: subject, name: p.dottedName(), at: at}
	if e.apply = filterNamed(e.name); e.apply == nil {
		e.apply = p.deferUnknown("filter", e.name, at)
	}
	p.dynamic = p.dynamic || strings.HasPrefix(e.name, "as_")
	e.arguments = p.arguments()
	return e
}

func (p *parser) test(subject expr) expr {
	negated := p.accept("not")
	e := &filterExpr{subject: subject, at: p.token.at}
	e.name = p.dottedName()
	if e.apply = testNamed(e.name); e.apply == nil {
		e.apply = p.deferUnknown("test", e.name, e.at)
	}
	switch t := p.token; {
	case t.text == "(":
		e.arguments = p.arguments()
	case t.text == "else" || t.text == "or" || t.text == "and" || t.text == "if":
	case t.kind != tokenOperator && t.kind != tokenEnd || t.text == "[" || t.text == "{":
		e.positional = []expr{p.postfix(p.primary())}
		e.shareConstants()
	}
	if negated {
		return &notExpr{e}
	}
	return e
}

func (p *parser) deferUnknown(kind, name string, at int) method {
	unknown := &unknownName{kind, name, p.pos(at)}
	if p.branches == 0 {
		p.unknown = append(p.unknown, unknown)
	}
	return func(any, Args) any { panic(thrown{unknown.message()}) }
}
