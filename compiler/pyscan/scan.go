// Package pyscan reads Python source as far as that is possible without running it: tokens,
// literals and imports.
package pyscan

import (
	"strings"

	"xform/compiler/diag"
)

// Kind is the class of a token.
type Kind int

// The kinds of token.
const (
	End Kind = iota
	Name
	Number
	String  // with its prefix and quotes
	Symbol  // one character
	Newline // the end of a statement's line
	Indent
	Dedent
)

// Token is a piece of Python.
type Token struct {
	Kind  Kind
	Text  string
	Start int
}

// Is reports whether the token is the given name or symbol.
func (t Token) Is(text string) bool { return t.Text == text && t.Kind != String }

// Tokens is a file without its comments and layout.
type Tokens []Token

// At returns the token at i, or one of the kind End.
func (t Tokens) At(i int) Token {
	if i < 0 || i >= len(t) {
		return Token{}
	}
	return t[i]
}

// Match reports whether the given names and symbols stand from i on.
func (t Tokens) Match(i int, texts ...string) bool {
	for k, text := range texts {
		if !t.At(i + k).Is(text) {
			return false
		}
	}
	return true
}

// Close returns the index of the bracket that closes the one at i, or else the number of tokens.
func (t Tokens) Close(i int) int {
	for depth := 0; i < len(t); i++ {
		if depth += t[i].nesting(); depth == 0 {
			break
		}
	}
	return i
}

func (t Token) nesting() int {
	switch {
	case t.Kind != Symbol:
	case strings.Contains("([{", t.Text):
		return 1
	case strings.Contains(")]}", t.Text):
		return -1
	}
	return 0
}

// String returns a text that is the same for two sources that differ only in comments and layout.
func (t Tokens) String() string {
	var out strings.Builder
	for _, token := range t {
		out.WriteByte(byte(token.Kind))
		out.WriteString(token.Text)
	}
	return out.String()
}

type scanner struct {
	file    *diag.File
	at, end int
	tokens  Tokens
	open    []Token
	indents []int
}

// Scan returns the tokens of a file. With an error they reach as far as the fault.
func Scan(file *diag.File) (Tokens, error) {
	s := &scanner{file: file, end: len(file.Text), indents: []int{0}}
	err := s.run()
	return s.tokens, err
}

// Embedded returns the tokens of the expressions in an f-string, and none for another token.
func Embedded(file *diag.File, token Token) (all Tokens) {
	if token.Kind != String || !isFormatted(token.Text) {
		return nil
	}
	end := token.Start + len(token.Text)
	for at := token.Start; at < end; at++ {
		if strings.HasPrefix(file.Text[at:end], "{{") {
			at++
		} else if file.Text[at] == '{' {
			length := fieldLength(file.Text[at:end], 0)
			s := &scanner{file: file, at: at, end: at + length, indents: []int{0}}
			_ = s.run() // a format specification need not be Python
			all, at = append(all, s.tokens...), at+length-1
		}
	}
	return all
}

func (s *scanner) run() error {
	for lineStart := s.at; s.at < s.end; {
		rest := s.file.Text[s.at:s.end]
		switch c := rest[0]; {
		case c == '#':
			s.at += prefixLength(rest, func(c byte) bool { return c != '\n' })
		case c == '\n':
			if s.at++; len(s.open) == 0 {
				s.endLine()
				lineStart = s.at
			}
		case strings.HasPrefix(rest, "\\\n"):
			s.at += 2
		case c <= ' ':
			s.at++
		default:
			if len(s.tokens) == 0 || s.tokens[len(s.tokens)-1].Kind == Newline {
				s.indent(s.at - lineStart)
			}
			if err := s.token(rest); err != nil {
				return err
			}
		}
	}
	if len(s.open) > 0 {
		last := s.open[len(s.open)-1]
		return diag.Errorf(s.file.At(last.Start), "this %s is never closed", last.Text)
	}
	s.endLine()
	return nil
}

func (s *scanner) endLine() {
	if len(s.tokens) > 0 && s.tokens[len(s.tokens)-1].Kind != Newline {
		s.tokens = append(s.tokens, Token{Kind: Newline, Start: s.at})
	}
}

func (s *scanner) indent(width int) {
	for width < s.indents[len(s.indents)-1] {
		s.indents, s.tokens = s.indents[:len(s.indents)-1], append(s.tokens, Token{Kind: Dedent, Start: s.at})
	}
	if width > s.indents[len(s.indents)-1] {
		s.indents, s.tokens = append(s.indents, width), append(s.tokens, Token{Kind: Indent, Start: s.at})
	}
}

func (s *scanner) token(rest string) error {
	kind, length := Symbol, 1
	switch {
	case quoteOffset(rest) >= 0:
		if kind, length = String, stringLength(rest, 0); length < 0 {
			return diag.Errorf(s.file.At(s.at), "this string is never closed")
		}
	case isDigit(rest[0]) || rest[0] == '.' && len(rest) > 1 && isDigit(rest[1]):
		kind, length = Number, prefixLength(rest, func(c byte) bool { return isNamePart(c) || c == '.' })
		if rest[length-1]|0x20 == 'e' && length < len(rest) && (rest[length] == '+' || rest[length] == '-') {
			length += 1 + prefixLength(rest[length+1:], isDigit)
		}
	case isNamePart(rest[0]):
		kind, length = Name, prefixLength(rest, isNamePart)
	}
	token := Token{Kind: kind, Text: rest[:length], Start: s.at}
	switch nesting := token.nesting(); {
	case nesting > 0:
		s.open = append(s.open, token)
	case nesting < 0 && len(s.open) == 0:
		return diag.Errorf(s.file.At(s.at), "this %s closes nothing", token.Text)
	case nesting < 0:
		s.open = s.open[:len(s.open)-1]
	}
	s.tokens, s.at = append(s.tokens, token), s.at+length
	return nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNamePart(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 || isDigit(c)
}

func prefixLength(text string, keep func(byte) bool) (n int) {
	for n < len(text) && keep(text[n]) {
		n++
	}
	return n
}

// quoteOffset returns where the quote of a string at the start of text is, or -1.
func quoteOffset(text string) int {
	n := prefixLength(text[:min(2, len(text))], func(c byte) bool { return strings.IndexByte("rRbBuUfFtT", c) >= 0 })
	if n < len(text) && (text[n] == '"' || text[n] == '\'') {
		return n
	}
	return -1
}

func isFormatted(text string) bool { return strings.ContainsAny(text[:quoteOffset(text)], "fFtT") }

func quoteOf(text string) string {
	text = text[quoteOffset(text):]
	if triple := strings.Repeat(text[:1], 3); strings.HasPrefix(text, triple) {
		return triple
	}
	return text[:1]
}

// maxNesting bounds f-strings within f-strings, and the depth of a literal.
const maxNesting = 100

// stringLength returns the length of the string at the start of text, or -1 if it is not closed.
func stringLength(text string, depth int) int {
	quote, formatted := quoteOf(text), isFormatted(text)
	for at := quoteOffset(text) + len(quote); at < len(text) && depth < maxNesting; at++ {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, quote):
			return at + len(quote)
		case rest[0] == '\n' && len(quote) == 1:
			return -1
		case formatted && strings.HasPrefix(rest, `\{`):
		case rest[0] == '\\' || formatted && strings.HasPrefix(rest, "{{"):
			at++
		case formatted && rest[0] == '{':
			at += fieldLength(rest, depth+1) - 1
		}
	}
	return -1
}

// fieldLength returns the length of an f-string's {field}, in which any quotes may be used.
func fieldLength(text string, depth int) int {
	brackets, inSpecification := 0, false
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '{' || !inSpecification && (c == '(' || c == '['):
			brackets++
		case c == '}' || !inSpecification && (c == ')' || c == ']'):
			if brackets--; brackets == 0 {
				return at + 1
			}
		case inSpecification:
		case c == ':' && brackets == 1:
			inSpecification = true
		case quoteOffset(text[at:]) >= 0:
			length := stringLength(text[at:], depth)
			if length < 0 {
				return len(text)
			}
			at += length - 1
		}
	}
	return len(text)
}
