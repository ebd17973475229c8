// Package jinja interprets Jinja2 templates, with the tags and filters that dbt adds.
//
// A template is parsed once into a tree whose variables are already numbered slots, and is then
// rendered by walking that tree. As in text/template, an error inside the parser or the
// interpreter unwinds by panic and becomes an ordinary error before it leaves the package.
package jinja

import (
	"context"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// Globals supplies the names that a template does not define itself. If it also has
// a method Names() []string, a misspelt name gets a suggestion.
type Globals interface {
	Lookup(name string) (any, bool)
}

// Options are the settings of one render.
type Options struct {
	Lenient bool            // attributes, items and calls of an undefined value are undefined too
	Context context.Context // ends the render when it is done; may be nil
}

// Template is a parsed template or expression. Many goroutines may render it at once.
type Template struct {
	unit
	expression expr // set by ParseExpression
}

// unit is a template or a macro: a body with its own variables.
type unit struct {
	origin
	macro   string // the name of a macro, for call chains
	body    body
	slots   int
	globals []string // as mentioned, with repeats
	calls   []*callExpr
	locals  []string // macros that the body defines, and which dbt hides
}

// origin turns offsets in the parsed text into places.
type origin struct {
	start diag.Pos
	fixed bool // the text is not in the file as it is, so every place is start
}

func (o origin) pos(offset int) diag.Pos {
	if o.fixed {
		return o.start
	}
	return o.start.Add(offset)
}

// HasTags reports whether text has any Jinja in it.
func HasTags(text string) bool { return nextTag(text, 0) >= 0 }

// Parse parses a whole file. As in Jinja, one newline at its end is dropped.
func Parse(file *diag.File) (*Template, error) {
	return parseTemplate(file.Text, origin{start: file.At(0)})
}

// ParseAt parses a string from a setting. Every place in it is reported as pos.
func ParseAt(text string, pos diag.Pos) (*Template, error) {
	return parseTemplate(text, origin{start: pos, fixed: true})
}

// ParseExpression parses an expression without braces. Every place in it is reported as pos.
func ParseExpression(text string, pos diag.Pos) (*Template, error) {
	t := &Template{unit: unit{origin: origin{start: pos, fixed: true}}}
	p := newParser(text, &t.unit)
	if err := p.guard(func() { t.expression = p.bareExpression() }); err != nil {
		return nil, err
	}
	t.body = body{statements: []statement{&outputStatement{value: t.expression}}, cost: p.cost}
	return t, nil
}

// Render returns the template's output, which knows where each part came from.
func (t *Template) Render(g Globals, o Options) (diag.Text, error) {
	s := newState(o)
	var text diag.Text
	err := s.guard(func() { text = s.render(t, g) })
	return text, err
}

// Eval returns the value of a template from ParseExpression.
func (t *Template) Eval(g Globals, o Options) (any, error) {
	if t.expression == nil {
		return t.RenderNative(g, o)
	}
	s := newState(o)
	var result any
	err := s.guard(func() { result = plain(t.expression.eval(s.enter(&t.unit, g))) })
	return result, err
}

func (s *state) render(t *Template, g Globals) diag.Text {
	f := s.enter(&t.unit, g)
	f.runToEnd(&t.body)
	s.leave(f)
	return f.buffer.Text()
}

// Names returns the global names that the template mentions, sorted.
// One that is followed by an attribute is listed as "name.attribute" as well.
func (t *Template) Names() []string { return t.names() }

// Calls returns the calls of a global such as "ref" or "adapter.dispatch" as they are
// written. An argument that is not a literal is Missing. The calls can only be unpacked.
func (t *Template) Calls(name string) []*Call { return t.callsOf(name) }

func (u *unit) names() []string {
	names := slices.Clone(u.globals)
	slices.Sort(names)
	return slices.Compact(names)
}

func (u *unit) callsOf(name string) []*Call {
	var calls []*Call
	for _, site := range u.calls {
		if site.name != name {
			continue
		}
		call := &Call{Name: name, Pos: u.pos(site.at), Kwargs: value.NewDict()}
		for _, argument := range site.positional {
			call.Args = append(call.Args, literalOrMissing(argument))
		}
		for _, keyword := range site.keywords {
			call.Kwargs.Set(keyword.name, literalOrMissing(keyword.value))
		}
		calls = append(calls, call)
	}
	return calls
}

func literalOrMissing(e expr) any {
	if v, ok := literalValue(e); ok {
		return v
	}
	return Missing
}
