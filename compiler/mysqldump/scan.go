package mysqldump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"xform/compiler/diag"
)

// token is a word, a quoted text or a symbol. MySQL's quotes and comments are not DuckDB's.
type token struct {
	text   string
	line   int
	spaced bool // it follows a space or a comment
	indent int
	// conditional marks a token inside /*! ... */, which only some servers read.
	conditional bool
}

func (t token) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(t.text, word) })
}

// name returns the token without the quotes of a name.
func (t token) name() string {
	if len(t.text) > 1 && (t.text[0] == '`' || t.text[0] == '"') {
		quote := t.text[:1]
		return strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
	}
	return t.text
}

// scanner splits a dump into statements as the mysql client does. It holds none of the rows.
type scanner struct {
	path        string
	in          *bufio.Reader
	line        int
	indent      int // counts the spaces that open the line
	delimiter   []byte
	conditional bool
	text        []byte
	// database is the one that mysqldump's opening comment names.
	database string
	err      error
}

func newScanner(path string, in io.Reader) *scanner {
	return &scanner{path: path, in: bufio.NewReaderSize(in, 1<<16), line: 1, delimiter: []byte(";")}
}

// at returns the place of a line of which only text is known.
func (s *scanner) at(line int, text string) diag.Pos {
	return (&diag.File{Path: s.path, Text: strings.Repeat("\n", line-1) + text}).At(line - 1)
}

// statement returns the tokens of the next statement that may define something, or nil at the end.
func (s *scanner) statement() (tokens []token) {
	keep, started := true, false
	for {
		spaced := s.skipSpace()
		if s.accept(string(s.delimiter)) {
			if s.conditional = false; len(tokens) > 0 {
				return tokens
			}
			keep, started = true, false
			continue
		}
		line := s.line
		if !s.token(keep) {
			return tokens
		}
		if !keep {
			continue
		}
		t := token{text: string(s.text), line: line, spaced: spaced, indent: s.indent, conditional: s.conditional}
		switch {
		case started || t.is("create", "alter", "drop", "rename", "use"):
			tokens, started = append(tokens, t), true
		case t.is("delimiter"):
			if words := strings.Fields(s.restOfLine()); len(words) > 0 {
				s.delimiter = []byte(words[0])
			}
		case t.is("insert", "replace", "update", "delete", "set", "select", "with", "call", "load", "grant", "revoke", "prepare"):
			keep = false
		default:
			// A message that was captured with the dump has no delimiter, and would hide the next statement.
			for len(s.ahead(1)) > 0 && s.ahead(1)[0] != '\n' && !bytes.Equal(s.ahead(len(s.delimiter)), s.delimiter) {
				s.next()
			}
		}
	}
}

func (s *scanner) ahead(n int) []byte {
	next, err := s.in.Peek(n)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) && s.err == nil {
		s.err = diag.Errorf(diag.Pos{}, "cannot read %s: %v", s.path, err)
	}
	return next
}

func (s *scanner) accept(text string) bool {
	if string(s.ahead(len(text))) != text {
		return false
	}
	_, _ = s.in.Discard(len(text)) // it is in the buffer
	return true
}

func (s *scanner) next() (byte, bool) {
	c, err := s.in.ReadByte()
	if c == '\n' {
		s.line, s.indent = s.line+1, 0
	}
	return c, err == nil
}

func (s *scanner) restOfLine() string {
	line, _ := s.in.ReadString('\n') // an error comes again with the next look ahead
	s.line, s.indent = s.line+1, 0
	return line
}

func (s *scanner) skipSpace() (skipped bool) {
	for ; ; skipped = true {
		next := s.ahead(3)
		switch {
		case len(next) == 0:
			return skipped
		case next[0] <= ' ':
			s.indent++
			s.next()
		case next[0] == '#' || bytes.HasPrefix(next, []byte("--")) && (len(next) == 2 || next[2] <= ' '):
			if comment := s.restOfLine(); strings.HasPrefix(comment, "-- Host: ") {
				_, name, _ := strings.Cut(comment, "Database: ")
				s.database = strings.TrimSpace(name)
			}
		case next[0] != '/' && next[0] != '*':
			return skipped
		case s.conditional && s.accept("*/"):
			s.conditional = false
		case s.accept("/*!"):
			for s.conditional = true; len(s.ahead(1)) > 0 && isDigit(s.ahead(1)[0]); {
				s.next()
			}
		case s.accept("/*"):
			s.skipComment()
		default:
			return skipped
		}
	}
}

func (s *scanner) skipComment() {
	for line := s.line; !s.accept("*/"); {
		if _, ok := s.next(); !ok {
			s.unclosed(line, "/*")
			return
		}
	}
}

func (s *scanner) unclosed(line int, opening string) {
	if s.ahead(1); s.err == nil {
		s.err = diag.Errorf(s.at(line, opening), "this %s is never closed", opening).WithHint("the dump may be cut short; make it again")
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}

// token reads one token, into text if keep is set.
func (s *scanner) token(keep bool) bool {
	first, ok := s.next()
	s.text = append(s.text[:0], first)
	switch {
	case first == '\'' || first == '"' || first == '`':
		return s.quoted(first, keep)
	case isWordByte(first):
		for next := s.ahead(len(s.delimiter)); len(next) > 0 && isWordByte(next[0]) && !bytes.Equal(next, s.delimiter); next = s.ahead(len(s.delimiter)) {
			if c, _ := s.next(); keep {
				s.text = append(s.text, c)
			}
		}
	}
	return ok
}

func (s *scanner) quoted(quote byte, keep bool) bool {
	for line, escaped := s.line, false; ; {
		c, ok := s.next()
		if !ok {
			s.unclosed(line, string(quote))
			return false
		}
		if keep && (c != '\r' || string(s.ahead(1)) != "\n") {
			s.text = append(s.text, c)
		}
		switch {
		case escaped:
			escaped = false
		case c == '\\' && quote != '`':
			escaped = true
		case c == quote:
			if escaped = string(s.ahead(1)) == string(quote); !escaped {
				return true
			}
		}
	}
}
