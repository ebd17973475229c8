package sqlscan

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// NewSparkScanner returns a scanner that reads by Spark's rules: `names`, 'strings' and "strings"
// with backslash escapes, and r'raw strings'. Strings that only space divides are one token, and
// a hint is a comment.
func NewSparkScanner(sql string) Scanner { return Scanner{sql: sql, spark: true} }

// SparkTokens yields every token of Spark SQL but comments.
func SparkTokens(sql string) iter.Seq[Token] { return NewSparkScanner(sql).all }

// Unclosed reports whether t is a string, name or comment of Spark SQL that lacks its end.
func (t Token) Unclosed() bool {
	_, length := measureSpark(t.Text + "\n;")
	return t.spark && t.Kind != End && length > len(t.Text)
}

func sparkSpaceLength(text string) int {
	isSpace := func(r rune) bool { return r <= ' ' || unicode.IsSpace(r) || r == '\uFEFF' }
	return len(text) - len(strings.TrimLeftFunc(text, isSpace))
}

func measureSpark(rest string) (Kind, int) {
	if n := sparkStringLength(rest); n > 0 {
		for {
			gap := sparkSpaceLength(rest[n:])
			next := sparkStringLength(rest[n+gap:])
			if next == 0 {
				return String, n
			}
			n += gap + next
		}
	}
	if n := sparkNumberLength(rest); n > 0 {
		return Number, n
	}
	switch n := sparkWordLength(rest); {
	case n > 0:
		return Word, n
	case strings.HasPrefix(rest, "`"):
		return QuotedName, quotedLength(rest, false)
	case strings.HasPrefix(rest, "$"):
		return Symbol, 1
	}
	return measure(rest)
}

func sparkWordLength(text string) int {
	for i, r := range text {
		if r < utf8.RuneSelf && !isWordPart(byte(r)) || unicode.IsSpace(r) {
			return i
		}
	}
	return len(text)
}

// sparkNumberLength returns 0 for a name that starts with digits, such as 2nd.
func sparkNumberLength(text string) int {
	n := prefixLength(text, isDigit)
	digits := n
	if strings.HasPrefix(text[n:], ".") {
		decimals := prefixLength(text[n+1:], isDigit)
		n, digits = n+1+decimals, digits+decimals
	}
	if digits == 0 {
		return 0
	}
	if n+1 < len(text) && text[n]|0x20 == 'e' {
		start := n + 1
		if text[start] == '+' || text[start] == '-' {
			start++
		}
		if exponent := prefixLength(text[start:], isDigit); exponent > 0 {
			n = start + exponent
		}
	}
	switch suffix := text[n : n+sparkWordLength(text[n:])]; strings.ToLower(suffix) {
	case "", "y", "s", "l", "f", "d", "bd":
		return n + len(suffix)
	}
	return 0
}

func sparkStringLength(text string) int {
	isQuote := func(i int) bool { return i < len(text) && (text[i] == '\'' || text[i] == '"') }
	switch {
	case isQuote(0):
		return quotedLength(text, true)
	case !isQuote(1) || text[0]|0x20 != 'r':
		return 0
	}
	if end := strings.IndexByte(text[2:], text[1]); end >= 0 {
		return end + 3
	}
	return len(text)
}

func sparkValue(t Token) string {
	switch t.Kind {
	case QuotedName:
		return strings.ReplaceAll(strings.TrimSuffix(t.Text[1:], "`"), "``", "`")
	case String:
		var value strings.Builder
		for rest := t.Text; rest != ""; rest = rest[sparkSpaceLength(rest):] {
			n := sparkStringLength(rest)
			if rest[0]|0x20 == 'r' {
				value.WriteString(strings.TrimSuffix(rest[2:n], rest[1:2]))
			} else {
				unescapeSpark(&value, strings.TrimSuffix(rest[1:n], rest[:1]), rest[0])
			}
			rest = rest[n:]
		}
		return value.String()
	}
	return t.Text
}

func unescapeSpark(value *strings.Builder, body string, quote byte) {
	for i := 0; i < len(body); i++ {
		c := body[i]
		switch {
		case c == quote:
			i++
		case c == '\\' && i+1 < len(body):
			if r, n := sparkCodePoint(body[i:]); n > 0 {
				if low, m := sparkCodePoint(body[i+n:]); m > 0 && utf16.IsSurrogate(r) {
					r, n = utf16.DecodeRune(r, low), n+m
				}
				value.WriteRune(r)
				i += n - 1
				continue
			}
			i++
			c = body[i]
			if at := strings.IndexByte("0bnrtZ", c); at >= 0 {
				c = "\x00\b\n\r\t\x1a"[at]
			} else if c == '%' || c == '_' { // kept for LIKE
				value.WriteByte('\\')
			}
		}
		value.WriteByte(c)
	}
}

// sparkCodePoint reads \uXXXX, \UXXXXXXXX or three octal digits.
func sparkCodePoint(text string) (code rune, length int) {
	if len(text) < 4 || text[0] != '\\' {
		return 0, 0
	}
	start, base := 2, 16
	switch text[1] {
	case 'u':
		length = 6
	case 'U':
		length = 10
	case '0', '1':
		start, base, length = 1, 8, 4
	}
	if length == 0 || length > len(text) {
		return 0, 0
	}
	n, err := strconv.ParseUint(text[start:length], base, 31)
	if err != nil {
		return 0, 0
	}
	return rune(n), length
}
