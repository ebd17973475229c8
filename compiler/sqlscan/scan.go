// Package sqlscan is xform's one SQL tokenizer. It finds words, strings and comments, and
// leaves grammar to the engine.
package sqlscan

import (
	"iter"
	"strings"
)

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	End        Kind = iota
	Word            // a keyword or an unquoted name
	QuotedName      // "name"
	String          // 'text', E'text' or $tag$text$tag$
	Number
	Symbol // one character of punctuation or of an operator
	Comment
)

// Token is a piece of SQL. An unclosed string or comment runs to the end of the text.
type Token struct {
	Kind  Kind
	Text  string
	Start int
	spark bool
}

// End returns the offset just past the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// Is reports whether t is the given lower-case keyword, or the given symbol.
func (t Token) Is(text string) bool {
	return t.Kind == Word && strings.EqualFold(t.Text, text) || t.Kind == Symbol && t.Text == text
}

// IsName reports whether t is a word or a quoted name.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// Value returns a name or a plain string without its quotes.
func (t Token) Value() string {
	if t.spark {
		return sparkValue(t)
	}
	if len(t.Text) < 2 || t.Text[0] != '"' && t.Text[0] != '\'' {
		return t.Text
	}
	quote := t.Text[:1]
	return strings.ReplaceAll(strings.TrimSuffix(t.Text[1:], quote), quote+quote, quote)
}

// Scanner reads tokens one by one.
type Scanner struct {
	sql   string
	at    int
	spark bool
}

// NewScanner returns a scanner at the start of sql.
func NewScanner(sql string) Scanner { return Scanner{sql: sql} }

// Tokens yields every token but comments.
func Tokens(sql string) iter.Seq[Token] { return NewScanner(sql).all }

func (s Scanner) all(yield func(Token) bool) {
	for token := s.Next(); token.Kind != End && yield(token); token = s.Next() {
	}
}

// Next returns the next token that is not a comment.
func (s *Scanner) Next() Token {
	for {
		if token := s.NextOrComment(); token.Kind != Comment {
			return token
		}
	}
}

// NextOrComment returns the next token.
func (s *Scanner) NextOrComment() Token {
	for s.at < len(s.sql) && s.sql[s.at] <= ' ' {
		s.at++
	}
	var kind Kind
	var length int
	if s.spark {
		s.at += sparkSpaceLength(s.sql[s.at:])
		kind, length = measureSpark(s.sql[s.at:])
	} else {
		kind, length = measure(s.sql[s.at:])
	}
	token := Token{Kind: kind, Text: s.sql[s.at : s.at+length], Start: s.at, spark: s.spark}
	s.at += length
	return token
}

func measure(rest string) (Kind, int) {
	if rest == "" {
		return End, 0
	}
	switch c := rest[0]; {
	case (c == 'e' || c == 'E') && strings.HasPrefix(rest[1:], "'"):
		return String, 1 + quotedLength(rest[1:], true)
	case isWordStart(c):
		return Word, prefixLength(rest, func(c byte) bool { return isWordPart(c) || c == '$' })
	case isDigit(c):
		return Number, numberLength(rest)
	case c == '\'':
		return String, quotedLength(rest, false)
	case c == '"':
		return QuotedName, quotedLength(rest, false)
	case strings.HasPrefix(rest, "--"):
		return Comment, prefixLength(rest, func(c byte) bool { return c != '\n' && c != '\r' })
	case strings.HasPrefix(rest, "/*"):
		return Comment, blockCommentLength(rest)
	case c == '$':
		if length := dollarQuotedLength(rest); length > 0 {
			return String, length
		}
	}
	return Symbol, 1
}

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isWordStart(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isWordPart(c byte) bool  { return isWordStart(c) || isDigit(c) }

func prefixLength(text string, keep func(byte) bool) int {
	n := 0
	for n < len(text) && keep(text[n]) {
		n++
	}
	return n
}

func numberLength(text string) int {
	n := prefixLength(text, func(c byte) bool { return isWordPart(c) || c == '.' })
	if text[n-1]|0x20 == 'e' && n+1 < len(text) && (text[n] == '+' || text[n] == '-') && isDigit(text[n+1]) {
		n += 1 + prefixLength(text[n+1:], isDigit)
	}
	return n
}

func quotedLength(text string, backslashEscapes bool) int {
	for i := 1; i < len(text); i++ {
		switch {
		case backslashEscapes && text[i] == '\\':
			i++
		case text[i] != text[0]:
		case i+1 < len(text) && text[i+1] == text[0]:
			i++
		default:
			return i + 1
		}
	}
	return len(text)
}

func blockCommentLength(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func dollarQuotedLength(text string) int {
	n := 1 + prefixLength(text[1:], isWordPart)
	if n == len(text) || text[n] != '$' || isDigit(text[1]) {
		return 0
	}
	tag := text[:n+1]
	if end := strings.Index(text[len(tag):], tag); end >= 0 {
		return end + 2*len(tag)
	}
	return len(text)
}

// Nesting returns 1 for an opening bracket, -1 for a closing one, and otherwise 0.
func (t Token) Nesting() int {
	switch {
	case t.Kind != Symbol:
		return 0
	case strings.Contains("([{", t.Text):
		return 1
	case strings.Contains(")]}", t.Text):
		return -1
	}
	return 0
}
