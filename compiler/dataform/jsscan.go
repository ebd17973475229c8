package dataform

import "strings"

// maxNesting bounds the template strings that stand inside each other.
const maxNesting = 200

// jsScanner finds the extent of JavaScript's strings, comments and braces without parsing it.
type jsScanner struct {
	text string
	at   int
	last string // the latest token that is neither space nor a comment
	// plainUntil ends a line on which a quote or a slash opened nothing, so it is searched once.
	plainUntil int
}

// closingBrace returns the offset just past the brace that closes the one before start, or -1.
func closingBrace(text string, start, nesting int) int {
	s := jsScanner{text: text, at: start}
	for depth := 1; s.at < len(text) && nesting <= maxNesting; {
		switch s.next(nesting) {
		case "{":
			depth++
		case "}":
			if depth--; depth == 0 {
				return s.at
			}
		}
	}
	return -1
}

// normalizeJS returns code without comments and layout.
func normalizeJS(code string) string {
	var out strings.Builder
	for s := (jsScanner{text: code}); s.at < len(code); {
		if token := s.next(0); token != "" {
			out.WriteString(token + " ")
		}
	}
	return out.String()
}

// next returns the next token, or "" for space and comments.
func (s *jsScanner) next(nesting int) string {
	start, rest := s.at, s.text[s.at:]
	switch c := rest[0]; {
	case isSpace(c):
		s.at++
		return ""
	case strings.HasPrefix(rest, "//"):
		s.at += lineLength(rest)
		return ""
	case strings.HasPrefix(rest, "/*"):
		_, after, _ := strings.Cut(rest[2:], "*/")
		s.at = len(s.text) - len(after)
		return ""
	case c == '`':
		s.template(nesting)
	case (c == '"' || c == '\'' || c == '/' && s.expectsValue()) && s.at >= s.plainUntil:
		s.delimited(c)
	case isWordPart(c):
		for s.at < len(s.text) && isWordPart(s.text[s.at]) {
			s.at++
		}
	default:
		s.at++
	}
	s.last = s.text[start:s.at]
	return s.last
}

// expectsValue reports whether a slash here starts a regular expression.
func (s *jsScanner) expectsValue() bool {
	switch s.last {
	case "", "return", "typeof", "case", "in", "of", "else", "yield", "await":
		return true
	}
	return len(s.last) == 1 && strings.Contains("(,=:[!&|?{;+-*%<>~^", s.last)
}

// delimited skips a string or a regular expression, or only its opener if the line ends first.
func (s *jsScanner) delimited(delimiter byte) {
	inClass, i := false, s.at+1
	for ; i < len(s.text) && s.text[i] != '\n'; i++ {
		switch c := s.text[i]; {
		case c == '\\':
			i++
		case delimiter == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		case c == delimiter && !inClass:
			s.at = i + 1
			return
		}
	}
	s.at, s.plainUntil = s.at+1, i
}

func (s *jsScanner) template(nesting int) {
	for i := s.at + 1; i > 0 && i < len(s.text); {
		switch {
		case s.text[i] == '\\':
			i += 2
		case s.text[i] == '`':
			s.at = i + 1
			return
		case strings.HasPrefix(s.text[i:], "${"):
			i = closingBrace(s.text, i+2, nesting+1)
		default:
			i++
		}
	}
	s.at = len(s.text)
}

func lineLength(text string) int {
	line, _, _ := strings.Cut(text, "\n")
	return len(line)
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func isWordPart(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
