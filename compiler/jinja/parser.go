package jinja

import (
	"fmt"
	"strings"

	"xform/compiler/diag"
)

// parser builds the tree of one unit, and resolves its variables on the way.
type parser struct {
	lexer
	scopes
	unit *unit

	nesting    int
	operations int            // in this tag
	cost       int            // steps of the body being parsed
	open       []openTag      // enclosing blocks, outermost first
	loops      int            // enclosing loops that break can reach
	branches   int            // enclosing if blocks
	unknown    []*unknownName // unknown filters and tests that are not under a condition
	dynamic    bool           // this tag has something that Jinja cannot compute while it compiles
	pythonOnly bool           // true, false and none are not constants
}

type openTag struct {
	name string
	at   int
}

func newParser(text string, u *unit) *parser {
	return &parser{lexer: lexer{origin: u.origin, text: text}, unit: u}
}

func parseTemplate(text string, o origin) (*Template, error) {
	t := &Template{unit: unit{origin: o}}
	p := newParser(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"), &t.unit)
	err := p.guard(func() {
		t.body, _ = p.statements()
		p.rejectUnknown()
	})
	if err != nil {
		return nil, err
	}
	t.slots = p.slots
	return t, nil
}

func (p *parser) bareExpression() expr {
	p.advance()
	e := p.tuple(p.expression)
	p.endTag()
	p.rejectUnknown()
	return e
}

// rejectUnknown fails for an unknown filter or test. Under a condition, or in
// a macro, dbt accepts one until it is reached.
func (p *parser) rejectUnknown() {
	if len(p.unknown) > 0 {
		throw(p.unknown[0].message())
	}
}

func (l *lexer) guard(work func()) (err error) {
	defer func() {
		if caught := recover(); caught != nil {
			err = diag.Wrap(l.pos(l.token.at), caughtError(caught))
		}
	}()
	work()
	return nil
}

func (l *lexer) errorAt(offset int, format string, args ...any) *diag.Message {
	return diag.Errorf(l.pos(offset), format, args...)
}

func (l *lexer) unclosed(name string, tag int) *diag.Message {
	return l.errorAt(tag, "this '%s' block is never closed", name).WithHint("end it with {%% end%s %%}", name)
}

// unexpected returns the error for a token that is not the one wanted.
func (p *parser) unexpected(wanted string) thrown {
	found := "'" + p.token.text + "'"
	switch {
	case p.token.text == "":
		found = "the end of the expression"
	case p.token.kind == tokenString:
		found = "a string"
	}
	message := p.errorAt(p.token.at, "expected %s, found %s", wanted, found)
	switch rest := p.text[p.token.at:]; {
	case p.token.text == "for":
		message.Hint = "Jinja has no comprehensions; use the filters map and select, or a {% for %} block"
	case p.token.text == "=":
		message.Hint = "to compare, write '=='"
	case p.token.kind == tokenEnd && wanted != "an expression":
	case strings.HasPrefix(rest, "%}") || strings.HasPrefix(rest, "}") && p.closer != "":
		message.Hint = fmt.Sprintf("this tag must end with %s", p.closer)
	case strings.HasPrefix(rest, "--"):
		message.Hint = "a SQL comment cannot be inside a tag"
	}
	if !p.fixed && strings.Contains(p.text[p.tagStart:p.token.at], "\n") {
		message = message.WithNote(p.pos(p.tagStart), "in the tag that starts")
	}
	return thrown{message}
}

func (p *parser) advance() {
	p.cost++
	p.scan()
}

func (p *parser) is(text string) bool { return p.token.text == text }

func (p *parser) accept(text string) bool {
	if !p.is(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		panic(p.unexpected("'" + text + "'"))
	}
}

func (p *parser) name() string {
	name := p.token.text
	if p.token.kind != tokenName {
		panic(p.unexpected("a name"))
	}
	p.advance()
	return name
}

// more reports whether another item comes before the closing bracket, and skips commas.
func (p *parser) more(first bool, closing string) bool {
	if !first && !p.is(closing) && !p.accept(",") {
		panic(p.unexpected("',' or '" + closing + "'"))
	}
	return !p.accept(closing)
}

func (p *parser) beginTag(tag int, closer string) {
	p.tagStart, p.closer, p.at = tag, closer, skipOpener(p.text, tag)
	p.braces, p.operations, p.dynamic = 0, 0, false
	p.advance()
}

func (p *parser) endTag() {
	if p.token.kind == tokenEnd {
		return
	}
	if p.closer == "" {
		panic(p.unexpected("the end of the expression"))
	}
	panic(p.unexpected("'" + p.closer + "'"))
}

func (p *parser) nest() {
	if p.nesting++; p.nesting > MaxNesting {
		throw(p.errorAt(p.token.at, "this is nested deeper than the limit of %d levels", MaxNesting))
	}
}

// operator moves past an operator and returns its offset.
func (p *parser) operator() int {
	at := p.token.at
	if p.operations++; p.operations > MaxOperations {
		throw(p.errorAt(at, "this tag has more than the limit of %d operations", MaxOperations))
	}
	p.advance()
	return at
}
