package jinja

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// RenderNative renders a value from a YAML file. Output that is one expression and nothing else
// keeps its type, and the filters as_bool, as_number and as_native read a string as a literal.
func (t *Template) RenderNative(g Globals, o Options) (any, error) {
	s := newState(o)
	var result any
	err := s.guard(func() {
		f := s.enter(&t.unit, g)
		s.native = &nativeOutput{out: f.out}
		f.runToEnd(&t.body)
		if s.native.parts == 1 {
			result = nativeValue(s.native.last)
		} else {
			result = f.out.Text().Body
		}
	})
	return result, err
}

// nativeOutput watches what is written to the outermost output.
type nativeOutput struct {
	out   *diag.Builder
	parts int
	last  any
}

func (n *nativeOutput) observe(out *diag.Builder, v any) {
	if out == n.out {
		n.parts++
		n.last = v
	}
}

// marked is a string that one of the as_ filters has marked for conversion.
type marked struct{ text, filter string }

func (m marked) PlainString() string { return m.text }

func (marked) TypeName() string { return "str" }

// markFilter does nothing outside a native template's own text, as in dbt.
func markFilter(v any, a Args) any {
	a.Accept()
	if s := a.state; s.native == nil || s.top.caller != nil && !s.top.inline {
		return v
	}
	return marked{a.state.str(v), a.Name}
}

func nativeValue(v any) any {
	m, ok := v.(marked)
	if !ok || m.filter == "as_text" {
		return plain(v)
	}
	result := pythonLiteral(m.text)
	_, isBool := result.(bool)
	if m.filter == "as_bool" && !isBool {
		throw(problem("could not convert the value '%s' into a bool", m.text).
			WithHint("as_bool takes True or False, with a capital letter"))
	}
	if m.filter == "as_number" && (isBool || !value.IsNumber(result)) {
		Raise("could not convert the value '%s' into a number", m.text)
	}
	return result
}

// pythonLiteral is Python's ast.literal_eval. Text that is no literal stays as it is.
func pythonLiteral(text string) any {
	p := newParser(strings.TrimSpace(text), &unit{})
	p.pythonOnly = true
	var e expr
	if p.guard(func() { e = p.bareExpression() }) != nil {
		return text
	}
	return Or(literalOrMissing(e), text)
}
