package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota // of the tag, or of a bare expression
	tokenName
	tokenOperator
	tokenString
	tokenInt
	tokenFloat
)

// token is a word inside a tag. A string keeps its quotes, so text alone tells tokens apart.
type token struct {
	kind tokenKind
	text string
	at   int
}

// lexer reads the tokens of one tag at a time, as the parser asks for them.
type lexer struct {
	origin
	text     string
	at       int
	token    token
	tagStart int
	closer   string // "}}" or "%}"; empty for a bare expression
	braces   int    // open dict literals, inside which "}}" does not end the tag
}

// nextTag returns the offset of the next "{{", "{%" or "{#", or -1.
func nextTag(text string, from int) int {
	for {
		i := strings.IndexByte(text[from:], '{')
		if from += i + 1; i < 0 || from == len(text) {
			return -1
		}
		if c := text[from]; c == '{' || c == '%' || c == '#' {
			return from - 1
		}
	}
}

// isSpace is Python's idea of white space, which is a little wider than Go's.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func isDigit(c byte) bool { return c-'0' <= 9 }

func isASCIILetter(c byte) bool { return (c|0x20)-'a' < 26 }

func skipSpace(text string, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\n') {
		at++
	}
	if at < len(text) && (text[at] < ' ' || text[at] >= utf8.RuneSelf) {
		return len(text) - len(strings.TrimLeftFunc(text[at:], isSpace))
	}
	return at
}

// skipName returns the end of the identifier at an offset, or that offset if there is none.
func skipName(text string, at int) int {
	for start := at; at < len(text); {
		c := text[at]
		if isASCIILetter(c) || c == '_' || isDigit(c) && at > start {
			at++
			continue
		}
		if c < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if !unicode.IsLetter(r) && (at == start || !unicode.IsDigit(r) && !unicode.IsMark(r)) {
			break
		}
		at += size
	}
	return at
}

// skipString returns the end of the string literal at an offset, or -1 if it is not closed.
func skipString(text string, at int) int {
	for i := at + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[at]:
			return i + 1
		}
	}
	return -1
}

// skipOpener returns the offset after a tag's opening and its "-" or "+".
func skipOpener(text string, tag int) int {
	if at := tag + 2; at < len(text) && (text[at] == '-' || text[at] == '+') {
		return at + 1
	}
	return tag + 2
}

// skipCloser returns the end of closer and of the space that it strips, or -1 if it is not at the offset.
func skipCloser(text string, at int, closer string) int {
	switch rest := text[at:]; {
	case strings.HasPrefix(rest, closer):
		return at + 2
	case rest == "" || !strings.HasPrefix(rest[1:], closer):
		return -1
	case rest[0] == '-':
		return skipSpace(text, at+3)
	case rest[0] == '+' && closer != "}}":
		return at + 3
	}
	return -1
}

// textBefore returns the literal text from an offset up to a tag, less what the tag strips.
func textBefore(text string, from, tag int) string {
	if strings.HasPrefix(text[tag+2:], "-") {
		return strings.TrimRightFunc(text[from:tag], isSpace)
	}
	return text[from:tag]
}

// tagName returns the first word of the statement at an offset, and the offset after it.
func tagName(text string, tag int) (string, int) {
	start := skipSpace(text, skipOpener(text, tag))
	end := skipName(text, start)
	return text[start:end], end
}

// skipComment returns the end of the comment at an offset.
func (l *lexer) skipComment(tag int) int {
	start := skipOpener(l.text, tag)
	i := strings.Index(l.text[start:], "#}")
	if i < 0 {
		throw(l.errorAt(tag, "this comment is never closed").WithHint("end it with #}"))
	}
	if i > 0 && l.text[start+i-1] == '-' {
		return skipSpace(l.text, start+i+2)
	}
	return start + i + 2
}

// rawBlock returns the text and its offset for the raw block at tag, and the end of the block.
func (l *lexer) rawBlock(tag int) (text string, start, end int) {
	_, after := tagName(l.text, tag)
	if start = skipCloser(l.text, skipSpace(l.text, after), "%}"); start < 0 {
		throw(l.errorAt(after, "expected '%%}' after 'raw'"))
	}
	for at := nextTag(l.text, start); at >= 0; at = nextTag(l.text, at+1) {
		if name, after := tagName(l.text, at); name == "endraw" && l.text[at+1] == '%' {
			if end = skipCloser(l.text, skipSpace(l.text, after), "%}"); end >= 0 {
				return textBefore(l.text, start, at), start, end
			}
		}
	}
	panic(thrown{l.unclosed("raw", tag)})
}

func (l *lexer) scan() {
	start := skipSpace(l.text, l.at)
	kind, end := l.classify(start)
	l.token, l.at = token{kind, l.text[start:end], start}, end
	if kind == tokenEnd {
		l.token.text = l.closer
	}
}

func (l *lexer) classify(at int) (kind tokenKind, end int) {
	if at == len(l.text) {
		if l.closer != "" {
			throw(l.errorAt(l.tagStart, "this tag is never closed").WithHint("end it with %s", l.closer))
		}
		return tokenEnd, at
	}
	switch c := l.text[at]; {
	case c == '\'' || c == '"':
		if end = skipString(l.text, at); end < 0 {
			throw(l.errorAt(at, "this string is never closed").WithHint("end it with %c", c))
		}
		return tokenString, end
	case isDigit(c):
		return scanNumber(l.text, at)
	}
	if end = skipName(l.text, at); end > at {
		return tokenName, end
	}
	if l.closer == "%}" || l.closer != "" && l.braces == 0 {
		if end = skipCloser(l.text, at, l.closer); end >= 0 {
			return tokenEnd, end
		}
	}
	return tokenOperator, at + l.operatorSize(at)
}

func (l *lexer) operatorSize(at int) int {
	switch l.text[at:min(at+2, len(l.text))] {
	case "==", "!=", "<=", ">=", "//", "**":
		return 2
	}
	switch l.text[at] {
	case '{':
		l.braces++
	case '}':
		l.braces = max(0, l.braces-1)
	case '(', ')', '[', ']', ',', '.', ':', '=', '|', '~', '+', '-', '*', '/', '%', '<', '>', ';':
	default:
		r, _ := utf8.DecodeRuneInString(l.text[at:])
		message := l.errorAt(at, "unexpected character %q", r)
		switch r {
		case '&', '!':
			message.Hint = "Jinja's logical operators are 'and', 'or' and 'not'"
		case '#':
			message.Hint = "a comment cannot be inside a tag; put {# ... #} before or after it"
		case '‘', '’', '“', '”', '`':
			message.Hint = `a string needs straight quotes: ' or "`
		}
		throw(message)
	}
	return 1
}

func scanNumber(text string, at int) (tokenKind, int) {
	if text[at] == '0' && at+2 < len(text) && strings.IndexByte("xob", text[at+1]|0x20) >= 0 {
		end := at + 2
		for end < len(text) && (isDigit(text[end]) || isASCIILetter(text[end]) || text[end] == '_') {
			end++
		}
		if _, ok := parseInt(text[at:end], 0); ok {
			return tokenInt, end
		}
	}
	whole := skipDigits(text, at)
	if at > 0 && text[at-1] == '.' {
		return tokenInt, whole // rows.0.1 is two indexes
	}
	end := whole
	if end+1 < len(text) && text[end] == '.' && isDigit(text[end+1]) {
		end = skipDigits(text, end+1)
	}
	if exponent := end + 1; exponent < len(text) && text[end]|0x20 == 'e' {
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if exponent < len(text) && isDigit(text[exponent]) {
			end = skipDigits(text, exponent)
		}
	}
	if end > whole {
		return tokenFloat, end
	}
	return tokenInt, end
}

func skipDigits(text string, at int) int {
	for at < len(text) && (isDigit(text[at]) || text[at] == '_' && at+1 < len(text) && isDigit(text[at+1])) {
		at++
	}
	return at
}
