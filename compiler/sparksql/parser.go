package sparksql

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

const (
	maxDepth  = 200      // brackets, CASEs and subqueries inside one another
	maxChain  = 1000     // operators in a row, other than AND and OR
	maxOutput = 64 << 20 // bytes of SQL
)

// parser reads Spark SQL and writes an engine's.
type parser struct {
	cursor
	source   diag.Text
	dialect  Dialect
	ansi     bool
	problems diag.List
	depth    int
	outline  *outline
	typing   *typing // nil in a reading without types

	tables    []*table
	ctes      []*cte        // those in scope
	scope     *scope        // the SELECT being read
	lambdas   []*lambda     // those around the expression being read
	qualified []*columnName // names that may start with a table's catalog or schema
	expanding *call         // the call whose library definition is being read
}

// cursor is a place in a list of tokens that ends with an End.
type cursor struct {
	tokens  []sqlscan.Token
	closers []int // for each opening bracket, the index of its partner or of the End
	next    int
	pinned  int // the offset plus one to blame for all of these tokens, or 0
}

// stopped unwinds the parser after an error that it cannot read past.
type stopped struct{}

func parse[T any](text diag.Text, dialect Dialect, read func(*parser) T) (result T, err error) {
	p := &parser{source: text, dialect: dialect &^ ANSI, ansi: dialect&ANSI != 0, scope: &scope{}}
	p.outline = &outline{froms: map[int]int{}, reads: map[int]int{}}
	defer func() {
		if cause := recover(); cause != nil && cause != (stopped{}) {
			panic(cause)
		}
		if err = p.problems.Err(); err != nil {
			result = *new(T)
		}
	}()
	p.load(text.Body)
	result = read(p)
	p.expectEnd()
	return result, nil
}

func (p *parser) load(text string) {
	var open []int
	end := 0
	for s := sqlscan.NewSparkScanner(text); ; {
		token := s.NextOrComment()
		switch {
		case token.Kind == sqlscan.End:
			token.Start = end
			for _, i := range open {
				p.closers[i] = len(p.tokens)
			}
			p.tokens, p.closers = append(p.tokens, token), append(p.closers, 0)
			return
		case token.End() == len(text) && token.Unclosed():
			p.stop(p.offsetOf(token), "this quote or comment is never closed")
		case token.Kind == sqlscan.Comment:
			continue
		case token.Is("("):
			open = append(open, len(p.tokens))
		case token.Is(")") && len(open) > 0:
			p.closers[open[len(open)-1]], open = len(p.tokens), open[:len(open)-1]
		}
		end = token.End()
		p.tokens, p.closers = append(p.tokens, token), append(p.closers, 0)
	}
}

// within reads all of another text, and blames the source offset for it.
func within[T any](p *parser, text string, offset int, read func() T) T {
	outer := p.cursor
	p.cursor = cursor{pinned: offset + 1}
	p.load(text)
	result := read()
	p.expectEnd()
	p.cursor = outer
	return result
}

// fail records an error, and lets the parser go on to find others.
func (p *parser) fail(offset int, format string, args ...any) *diag.Message {
	message := p.source.ErrorAt(offset, format, args...)
	p.problems = append(p.problems, message)
	return message
}

func (p *parser) stop(offset int, format string, args ...any) {
	p.problems = append(p.problems, p.source.ErrorAt(offset, format, args...))
	panic(stopped{})
}

func (p *parser) unexpected(wanted string) {
	if p.peek(0).Kind == sqlscan.End {
		p.stop(p.offset(), "expected %s, but the SQL ends here", wanted)
	}
	p.stop(p.offset(), "expected %s, found %.40s", wanted, p.peek(0).Text)
}

// needsDuckDB refuses syntax that is not translated for Trino.
func (p *parser) needsDuckDB(offset int, what string) {
	if p.dialect == Trino {
		p.fail(offset, "%s of Spark SQL is not supported on Trino", what).WithHint("see docs/spark-sql.md, or build on DuckDB")
	}
}

// nest counts a level until the returned function is called.
func (p *parser) nest() func() {
	if p.depth++; p.depth > maxDepth {
		p.stop(p.offset(), "the SQL is nested more than %d deep", maxDepth)
	}
	return func() { p.depth-- }
}

func (p *parser) limitChain(length int) {
	if length > maxChain {
		p.stop(p.offset(), "an expression has more than %d operators in a row", maxChain)
	}
}

func (p *parser) limited(sql *fragment) *fragment {
	if sql.size > maxOutput {
		p.stop(0, "the translated SQL would be over %d MB; name the inner expressions in a CTE", maxOutput>>20)
	}
	return sql
}

func (c *cursor) token(index int) sqlscan.Token { return c.tokens[min(index, len(c.tokens)-1)] }
func (c *cursor) peek(ahead int) sqlscan.Token  { return c.token(c.next + ahead) }
func (c *cursor) offset() int                   { return c.offsetOf(c.peek(0)) }

func (c *cursor) offsetOf(token sqlscan.Token) int {
	if c.pinned > 0 {
		return c.pinned - 1
	}
	return token.Start
}

func (c *cursor) take() sqlscan.Token {
	c.next++
	return c.peek(-1)
}

// sees reports whether the next tokens are these lower-case keywords or symbols.
func (c *cursor) sees(words ...string) bool {
	for i, word := range words {
		if !c.peek(i).Is(word) {
			return false
		}
	}
	return true
}

func (c *cursor) accept(words ...string) bool {
	found := c.sees(words...)
	if found {
		c.next += len(words)
	}
	return found
}

// acceptOne takes any one of the keywords or operators and returns it, or "".
func (c *cursor) acceptOne(choices ...string) string {
	for _, choice := range choices {
		if c.accept(choice) || c.acceptOperator(choice) {
			return choice
		}
	}
	return ""
}

// acceptOperator takes symbols that touch, such as <=>.
func (c *cursor) acceptOperator(operator string) bool {
	for i := range len(operator) {
		if token := c.peek(i); token.Kind != sqlscan.Symbol || token.Text[0] != operator[i] || token.Start != c.peek(0).Start+i {
			return false
		}
	}
	c.next += len(operator)
	return true
}

func isOneOf(token sqlscan.Token, words ...string) bool { return slices.ContainsFunc(words, token.Is) }

func (p *parser) expect(words ...string) {
	for _, word := range words {
		if !p.accept(word) {
			p.unexpected(strings.ToUpper(word))
		}
	}
}

func (p *parser) expectEnd() {
	if p.peek(0).Kind != sqlscan.End {
		p.unexpected("the end of the SQL")
	}
}

func (p *parser) name() string {
	if !p.peek(0).IsName() || p.peek(0).Value() == "" {
		p.unexpected("a name")
	}
	return p.take().Value()
}

func (p *parser) dottedName() []string {
	parts := []string{p.name()}
	for p.sees(".") && p.peek(1).IsName() {
		p.next++
		parts = append(parts, p.name())
	}
	return parts
}

func (p *parser) stringValue() string {
	if p.peek(0).Kind != sqlscan.String {
		p.unexpected("a string")
	}
	return p.take().Value()
}

// list reads items that commas divide.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// bracketed reads a list in parentheses.
func bracketed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

// oneOrBracketed reads one item, or a list in parentheses.
func oneOrBracketed[T any](p *parser, item func() T) []T {
	if p.sees("(") {
		return bracketed(p, item)
	}
	return []T{item()}
}

// alias reads [AS] name, or returns "".
func (p *parser) alias() string {
	if p.accept("as") || p.peek(0).IsName() && !p.seesClause() {
		return p.name()
	}
	return ""
}

// seesClause reports whether the next word goes on with the query. Spark reserves almost no word,
// so some need the word after them to tell.
func (p *parser) seesClause() bool {
	word, after := p.peek(0), p.peek(1)
	if word.Kind != sqlscan.Word {
		return false
	}
	switch strings.ToLower(word.Text) {
	case "from", "where", "having", "union", "intersect", "except", "minus", "on", "using", "join", "inner",
		"cross", "natural", "lateral", "select", "qualify", "tablesample", "with", "when", "then", "else", "for":
		return true
	case "left", "right", "full", "semi", "anti":
		return isOneOf(after, "join", "outer", "semi", "anti")
	case "group", "order", "sort", "cluster", "distribute":
		return after.Is("by")
	case "limit", "offset":
		return after.Kind == sqlscan.Number || isOneOf(after, "all", "(")
	case "pivot", "unpivot":
		return isOneOf(after, "(", "include", "exclude")
	case "window":
		return p.peek(2).Is("as")
	case "watermark":
		return after.IsName() && !isOneOf(after, "from")
	}
	return false
}
