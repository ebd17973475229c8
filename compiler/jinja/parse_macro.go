package jinja

import "xform/compiler/value"

// header is what the opening tag of a definition says.
type header struct {
	name      string
	adapter   string
	languages []string
	signature
}

// header parses the opening tag of a macro, test, materialization, snapshot or docs block.
func (p *parser) header(tag string) header {
	h := header{name: p.name()}
	switch tag {
	case "macro", "test", "data_test":
		h.signature = p.signature()
	case "materialization":
		p.materializationOptions(&h)
	}
	return h
}

func (p *parser) signature() signature {
	var s signature
	p.expect("(")
	for p.more(len(s.params) == 0, ")") {
		at := p.token.at
		param := p.parameter(p.name())
		if len(s.params) > 0 && param.slot <= s.params[len(s.params)-1].slot {
			throw(p.errorAt(at, "the parameter '%s' is listed twice", param.name))
		}
		if p.accept(":") {
			p.skipType()
		}
		if before := p.cost; p.accept("=") {
			param.fallback = p.expression()
			s.cost += p.cost - before
		} else if len(s.params) > 0 && s.params[len(s.params)-1].fallback != nil {
			throw(p.errorAt(at, "the parameter '%s' needs a default, because the one before it has one", param.name))
		}
		s.params = append(s.params, param)
	}
	return s
}

func (p *parser) parameter(name string) parameter {
	return parameter{name: name, slot: p.declare(name).slot}
}

// skipType reads an annotation such as Dict[str, int], which means nothing at run time.
func (p *parser) skipType() {
	p.nest()
	p.name()
	if p.accept("[") {
		for first := true; p.more(first, "]"); first = false {
			p.skipType()
		}
	}
	p.nesting--
}

func (p *parser) materializationOptions(h *header) {
	h.adapter, h.languages = "default", []string{"sql"}
	param := p.parameter("supported_languages")
	param.fallback = &listExpr{items: []expr{&constant{"sql"}}}
	for p.accept(",") {
		at := p.token.at
		switch option := p.name(); option {
		case "default":
		case "adapter":
			p.expect("=")
			adapter, ok := literalOrMissing(p.expression()).(string)
			if !ok {
				throw(p.errorAt(at, "the adapter must be a quoted name"))
			}
			h.adapter = adapter
		case "supported_languages":
			p.expect("=")
			param.fallback, h.languages = p.expression(), nil
			languages, _ := value.AsSlice(literalOrMissing(param.fallback))
			for _, language := range languages {
				h.languages = append(h.languages, value.Str(language))
			}
		default:
			throw(p.errorAt(at, "a materialization has no option '%s'", option).
				WithHint("the options are default, adapter='name' and supported_languages=[...]"))
		}
	}
	h.params = []parameter{param}
}

// definition parses a macro from its name to its end tag, into the parser's unit.
func (p *parser) definition(tag string) signature {
	s := p.header(tag).signature
	// A macro takes extra arguments or a call block only if its body mentions them.
	implicit := func(name string) *variable {
		if p.visible[name] != nil {
			return &variable{}
		}
		return p.declare(name)
	}
	varargs, kwargs, caller := implicit("varargs"), implicit("kwargs"), implicit("caller")
	p.unit.body, _ = p.block("end" + tag)
	p.unit.slots = p.slots
	s.varargs, s.kwargs, s.caller = ifRead(varargs), ifRead(kwargs), ifRead(caller)
	return s
}

func ifRead(v *variable) *variable {
	if v.read {
		return v
	}
	return nil
}

// hiddenDefinition checks and drops a definition inside a template, where dbt gives it no name.
func (p *parser) hiddenDefinition(tag string) {
	p.unit.locals = append(p.unit.locals, p.token.text)
	inner := parser{lexer: p.lexer, unit: &unit{origin: p.origin}, nesting: p.nesting, open: p.open}
	inner.definition(tag)
	p.lexer = inner.lexer
}
