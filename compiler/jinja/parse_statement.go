package jinja

import (
	"slices"
	"strings"

	"xform/compiler/diag"
)

const tagNames = "if elif else endif for endfor set endset do call endcall filter endfilter with endwith " +
	"macro endmacro raw endraw break continue print block endblock"

// statements parses up to the end of the text or to one of the tags in ends,
// whose name it returns with the rest of that tag unread.
func (p *parser) statements(ends ...string) (b body, end string) {
	outerCost := p.cost
	p.cost = 1
	for end == "" {
		tag := nextTag(p.text, p.at)
		if tag < 0 {
			p.addText(&b, p.text[p.at:], p.at)
			break
		}
		p.addText(&b, textBefore(p.text, p.at, tag), p.at)
		switch p.text[tag+1] {
		case '#':
			p.at = p.skipComment(tag)
		case '{':
			p.beginTag(tag, "}}")
			b.statements = append(b.statements, p.output())
		default:
			end = p.tag(&b, tag, ends)
		}
	}
	b.cost, p.cost = p.cost, outerCost
	return b, end
}

func (p *parser) addText(b *body, text string, at int) {
	if text != "" {
		b.statements = append(b.statements, &textStatement{normalizeNewlines(text), at})
	}
}

// tag adds the statement at an offset to b, or returns its name if it is one of ends.
func (p *parser) tag(b *body, at int, ends []string) string {
	if name, _ := tagName(p.text, at); name == "raw" {
		text, start, end := p.rawBlock(at)
		p.addText(b, text, start)
		p.at = end
		return ""
	}
	p.beginTag(at, "%}")
	if p.token.kind != tokenName {
		panic(p.unexpected("the name of a tag"))
	}
	name := p.token
	if slices.Contains(ends, name.text) {
		p.advance()
		return name.text
	}
	p.nest()
	p.open = append(p.open, openTag{name.text, at})
	if s := p.statement(name); s != nil {
		b.statements = append(b.statements, s)
	}
	p.endTag()
	p.open = p.open[:len(p.open)-1]
	p.nesting--
	return ""
}

// block ends the current tag and parses the body that follows it.
func (p *parser) block(ends ...string) (body, string) {
	p.accept(":")
	p.endTag()
	b, end := p.statements(ends...)
	if end == "" {
		opener := p.open[len(p.open)-1]
		throw(p.unclosed(opener.name, opener.at))
	}
	return b, end
}

// scopedBlock is block with variables of its own.
func (p *parser) scopedBlock(end string) *scopeStatement {
	outer := p.openScope()
	b, _ := p.block(end)
	return &scopeStatement{body: b, slots: p.closeScope(outer)}
}

func (p *parser) statement(name token) statement {
	p.advance()
	switch name.text {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "do":
		e := p.tuple(p.expression)
		if s := asReturn(e); s != nil {
			return s
		}
		return &doStatement{e}
	case "print":
		return p.output()
	case "call":
		return p.callStatement()
	case "filter":
		at := p.tagStart
		filters := p.blockFilters(p.filter(nil, p.token.at))
		return &captureStatement{filters: filters, block: p.scopedBlock("endfilter"), at: at}
	case "with":
		return p.withStatement()
	case "block":
		blockName := p.name()
		p.accept("scoped")
		s := p.scopedBlock("endblock")
		p.accept(blockName)
		return s
	case "break", "continue":
		if p.loops == 0 {
			throw(p.errorAt(name.at, "'%s' is only allowed inside a loop", name.text))
		}
		if name.text == "break" {
			return flowBreak
		}
		return flowContinue
	case "macro", "test", "materialization", "docs":
		p.hiddenDefinition(name.text)
		return nil
	}
	panic(thrown{p.unknownTag(name)})
}

func (p *parser) unknownTag(name token) *diag.Message {
	enclosing := p.open[:len(p.open)-1]
	switch word := name.text; {
	case word == "import" || word == "from" || word == "include" || word == "extends":
		return p.errorAt(name.at, "'%s' is not supported: a template cannot load another", word).
			WithHint("put what is shared in a macro; macros need no import")
	case !strings.HasPrefix(word, "end") && word != "else" && word != "elif":
		message := p.errorAt(name.at, "unknown tag '%s'", word)
		if p.is("(") || p.is(".") {
			return message.WithHint("to call it, write {%% do %s... %%} or {{ %s... }}", word, word)
		}
		return message.WithSuggestion(word, strings.Fields(tagNames))
	case len(enclosing) == 0:
		return p.errorAt(name.at, "unexpected '%s': no block is open here", word)
	}
	opener := enclosing[len(enclosing)-1]
	return p.errorAt(name.at, "unexpected '%s'", name.text).
		WithNote(p.pos(opener.at), "the '%s' block is still open; it starts", opener.name).
		WithHint("that block ends with {%% end%s %%}", opener.name)
}

func (p *parser) output() statement {
	at := p.token.at
	e := p.tuple(p.expression)
	p.endTag()
	if s := asReturn(e); s != nil {
		return s
	}
	return &outputStatement{value: e, at: at, constant: !p.dynamic}
}

// asReturn turns a lone return(x) into a statement, which is far cheaper than unwinding.
func asReturn(e expr) statement {
	call, ok := e.(*callExpr)
	if !ok || call.name != "return" || len(call.positional) != 1 || !call.onlyPositional() {
		return nil
	}
	if callee, ok := call.callee.(*nameExpr); !ok || callee.variable != nil {
		return nil
	}
	return &returnStatement{call.positional[0], call.at}
}

func (p *parser) ifStatement() statement {
	s := &ifStatement{}
	p.branches++
	end := "elif"
	for end == "elif" {
		b := branch{condition: p.tuple(p.or)}
		b.body, end = p.block("elif", "else", "endif")
		s.branches = append(s.branches, b)
	}
	if end == "else" {
		s.otherwise, _ = p.block("endif")
	}
	p.branches--
	return s
}

func (p *parser) forStatement() statement {
	s := &forStatement{}
	names := p.target(false)
	p.expect("in")
	s.at = p.token.at
	s.items = p.tuple(p.or)
	whole := p.openScope()
	if p.accept("if") {
		// The condition has its own variables, since loop.last runs it ahead of the body.
		outer, before := p.openScope(), p.cost
		s.candidate = p.declareTarget(names)
		s.condition = p.expression()
		s.conditionCost = p.cost - before
		p.closeScope(outer)
	}
	s.recursive = p.accept("recursive")

	outer := p.openScope()
	loopVariable := p.declare("loop")
	s.target = p.declareTarget(names)
	p.loops++
	var end string
	s.body, end = p.block("else", "endfor")
	p.loops--
	s.bodySlots = p.closeScope(outer)
	if loopVariable.read {
		s.loop = loopVariable
	}
	if end == "else" {
		s.otherwise = p.scopedBlock("endfor")
	}
	s.slots = p.closeScope(whole)
	return s
}

// target parses the left side of an assignment. Its names are declared after the right side.
func (p *parser) target(allowAttribute bool) target {
	whole := target{at: p.token.at}
	for {
		part := p.simpleTarget(allowAttribute)
		if whole.parts == nil && !p.is(",") {
			return part
		}
		whole.parts = append(whole.parts, part)
		if !p.accept(",") || p.is(")") || p.is("in") || p.is("=") {
			return whole
		}
	}
}

func (p *parser) simpleTarget(allowAttribute bool) target {
	at := p.token.at
	if p.accept("(") {
		p.nest()
		inner := p.target(allowAttribute)
		p.expect(")")
		p.nesting--
		return inner
	}
	t := target{name: p.name(), at: at}
	if _, reserved := namedConstant(t.name); reserved {
		throw(p.errorAt(at, "cannot assign to '%s'", t.name))
	}
	if allowAttribute && p.accept(".") {
		t.namespace = p.variable(t.name, at)
		t.name = p.name()
	}
	if p.is("[") {
		throw(p.errorAt(p.token.at, "cannot assign to an item").WithHint("write {%% do %s.update({key: value}) %%}", t.name))
	}
	return t
}

func (p *parser) setStatement() statement {
	names := p.target(true)
	if p.accept("=") {
		e := p.tuple(p.expression)
		return &setStatement{p.declareTarget(names), e}
	}
	if p.token.kind != tokenEnd && !p.is("|") && !p.is(":") {
		panic(p.unexpected("'='"))
	}
	s := &captureStatement{at: names.at, filters: p.blockFilters()}
	s.block = p.scopedBlock("endset")
	names = p.declareTarget(names)
	s.target = &names
	return s
}

func (p *parser) blockFilters(filters ...*filterExpr) []*filterExpr {
	for p.is("|") {
		p.operator()
		filters = append(filters, p.filter(nil, p.token.at))
	}
	return filters
}

func (p *parser) withStatement() statement {
	var assignments []*setStatement
	for p.token.kind != tokenEnd && !p.is(":") {
		if len(assignments) > 0 {
			p.expect(",")
		}
		names := p.target(false)
		p.expect("=")
		assignments = append(assignments, &setStatement{names, p.expression()})
	}
	outer := p.openScope()
	first := make([]statement, len(assignments))
	for i, assignment := range assignments {
		assignment.target = p.declareTarget(assignment.target)
		first[i] = assignment
	}
	b, _ := p.block("endwith")
	b.statements = slices.Concat(first, b.statements)
	return &scopeStatement{body: b, slots: p.closeScope(outer)}
}

func (p *parser) callStatement() statement {
	s := &callStatement{}
	outer := p.openScope()
	if p.is("(") {
		s.signature = p.signature()
	}
	// The call itself is outside the block, so it must not see the block's parameters.
	hidden := slices.Clone(p.declared[p.current.declared:])
	for _, v := range hidden {
		p.visible[v.name] = v.outer
	}
	at := p.token.at
	call, ok := p.expression().(*callExpr)
	if !ok {
		throw(p.errorAt(at, "a 'call' block needs a call").WithHint("write {%% call name(...) %%}"))
	}
	for _, v := range hidden {
		p.visible[v.name] = v
	}
	loops := p.loops
	p.loops = 0
	s.call = call
	s.body, _ = p.block("endcall")
	s.slots, p.loops = p.closeScope(outer), loops
	return s
}
