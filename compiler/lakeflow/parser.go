package lakeflow

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// parser reads the tokens of one statement. After its first error it sees only the end, so that
// no rule needs to check for one.
type parser struct {
	*script
	text   diag.Text
	tokens []sqlscan.Token
	at     int
	failed bool
}

func newParser(s *script, text diag.Text) *parser {
	return &parser{script: s, text: text, tokens: slices.Collect(sqlscan.SparkTokens(text.Body))}
}

func (p *parser) peek() sqlscan.Token { return p.ahead(0) }

func (p *parser) ahead(n int) sqlscan.Token {
	if p.failed || p.at+n >= len(p.tokens) {
		return sqlscan.Token{Kind: sqlscan.End, Start: len(p.text.Body)}
	}
	return p.tokens[p.at+n]
}

func (p *parser) next() sqlscan.Token {
	token := p.peek()
	if token.Kind != sqlscan.End {
		p.at++
	}
	return token
}

func (p *parser) done() bool { return p.peek().Kind == sqlscan.End }

func (p *parser) pos() diag.Pos { return positionOf(p.text, min(p.peek().Start, len(p.text.Body)-1)) }

// sees reports whether the next tokens are those of a phrase, in lower case with spaces between.
func (p *parser) sees(phrase string) bool {
	n := 0
	for word := range strings.SplitSeq(phrase, " ") {
		if !p.ahead(n).Is(word) {
			return false
		}
		n++
	}
	return true
}

// accept passes the first of the phrases that comes next, and reports whether one does.
func (p *parser) accept(phrases ...string) bool {
	at := slices.IndexFunc(phrases, p.sees)
	if at >= 0 {
		p.at += 1 + strings.Count(phrases[at], " ")
	}
	return at >= 0
}

func (p *parser) expect(phrase string) {
	if !p.accept(phrase) {
		p.expected(strings.ToUpper(phrase))
	}
}

// fail ends the statement with a message, unless it has ended already.
func (p *parser) fail(message *diag.Message) {
	if !p.failed {
		p.messages.Add(message)
	}
	p.failed = true
}

func (p *parser) expected(what string) { p.fail(p.mismatch(what)) }

func (p *parser) mismatch(what string) *diag.Message {
	found := "the statement ends"
	if token := p.peek(); token.Kind != sqlscan.End {
		first, _, _ := strings.Cut(token.Text, "\n")
		found = "found " + first
	}
	message := diag.Errorf(p.pos(), "expected %s, but %s", what, found)
	if p.startsStatement(0) {
		message.WithHint("end the statement before it with a semicolon")
	}
	return message
}

// startsStatement reports whether a declaration begins n tokens on.
func (p *parser) startsStatement(n int) bool {
	first, second := p.ahead(n), p.ahead(n+1)
	return first.Is("create") && second.IsAny("or", "streaming", "materialized", "live", "temporary", "private", "flow", "view") ||
		first.Is("apply") && second.Is("changes") || first.Is("auto") && second.Is("cdc")
}

// check keeps an error that leaves the parser able to go on.
func (p *parser) check(err error) {
	if !p.failed {
		p.messages.Add(err)
	}
}

func (p *parser) warn(pos diag.Pos, text, hint string) {
	warning := diag.Warnf(pos, "%s", text).WithHint("%s", hint)
	warning.Event = "PipelineClauseIgnored"
	p.check(warning)
}

func (p *parser) identifier(what string) string {
	if token := p.peek(); !token.IsName() || token.Value() == "" {
		p.expected(what)
	}
	return p.next().Value()
}

func (p *parser) literal(what string) string {
	if p.peek().Kind != sqlscan.String {
		p.expected(what + " in quotes")
	}
	return p.next().Value()
}

// name reads one to three parts, or IDENTIFIER('...') around them.
func (p *parser) name() (name Name) {
	pos := p.pos()
	if p.accept("identifier (") {
		spelled := p.literal("a name")
		for p.accept("| |") {
			spelled += p.literal("a name")
		}
		if p.expect(")"); p.failed || spelled == "" {
			p.fail(diag.Errorf(pos, "this name is empty"))
			return nil
		}
		inner := newParser(p.script, diag.Generated(spelled, pos))
		name = inner.dotted()
		inner.end()
		p.failed = inner.failed
	} else {
		name = p.dotted()
	}
	switch {
	case len(name) > 3:
		p.fail(diag.Errorf(pos, "the name %s has more than three parts", name).WithHint("write catalog.schema.table"))
	case p.sees("-"):
		p.fail(diag.Errorf(p.pos(), "a name with a hyphen needs backticks").WithHint("write `my-name`"))
	}
	if p.failed {
		return nil
	}
	return name
}

func (p *parser) dotted() Name {
	name := Name{p.identifier("a name")}
	for p.accept(".") {
		name = append(name, p.identifier("a name"))
	}
	return name
}

// columnNames reads names with commas between them, in brackets or not.
func (p *parser) columnNames() (names []string) {
	bracketed := p.accept("(")
	for more := true; more; more = p.accept(",") {
		names = append(names, p.identifier("a column's name"))
	}
	if bracketed {
		p.expect(")")
	}
	return names
}

// until passes the tokens up to a closing bracket that they did not open, or to where stop holds
// outside brackets, and returns their text.
func (p *parser) until(what string, stop func() bool) diag.Text {
	first := p.at
	for depth := 0; !p.done(); p.at++ {
		if depth == 0 && (p.peek().Nesting() < 0 || p.at > first && !p.ahead(-1).Is(".") && (p.startsStatement(0) || stop())) {
			break
		}
		depth += p.peek().Nesting()
	}
	if p.failed || p.at == first {
		p.expected(what)
		return diag.Text{}
	}
	return p.text.Slice(p.tokens[first].Start, p.tokens[p.at-1].End())
}

func never() bool { return false }

// bracketed returns the text between the next brackets.
func (p *parser) bracketed(what string) diag.Text {
	p.expect("(")
	text := p.until(what, never)
	p.expect(")")
	return text
}

func (p *parser) end() {
	if !p.done() {
		p.expected("the end of the statement")
	}
}

func (p *parser) refuse(what, hint string) { p.fail(unsupported(p.pos(), what).WithHint("%s", hint)) }
