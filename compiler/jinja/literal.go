package jinja

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"xform/compiler/value"
)

func normalizeNewlines(text string) string {
	if strings.IndexByte(text, '\r') < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// unquote returns the value of a string token. An unknown escape keeps its backslash.
func (l *lexer) unquote(t token) string {
	rest := normalizeNewlines(t.text[1 : len(t.text)-1])
	var out strings.Builder
	for {
		before, after, escaped := strings.Cut(rest, `\`)
		if !escaped && out.Len() == 0 {
			return rest
		}
		if out.WriteString(before); !escaped {
			return out.String()
		}
		size, ok := writeEscape(&out, after)
		if !ok {
			throw(l.errorAt(t.at, `this string has an invalid \%c escape`, after[0]).WithHint(`for a backslash, write \\`))
		}
		rest = after[size:]
	}
}

// writeEscape writes the meaning of what follows a backslash, and returns how much it read.
func writeEscape(out *strings.Builder, text string) (size int, ok bool) {
	c := text[0]
	if i := strings.IndexByte(`\'"abfnrtv`, c); i >= 0 {
		out.WriteByte("\\'\"\a\b\f\n\r\t\v"[i])
		return 1, true
	}
	start, base := 1, 16
	switch {
	case c == '\n':
		return 1, true
	case c == 'x':
		size = 3
	case c == 'u':
		size = 5
	case c == 'U':
		size = 9
	case c >= '0' && c <= '7':
		start, base = 0, 8
		size = min(3, len(text)-len(strings.TrimLeft(text, "01234567")))
	default:
		out.WriteByte('\\')
		return 0, true
	}
	if size > len(text) {
		return 0, false
	}
	code, err := strconv.ParseUint(text[start:size], base, 32)
	out.WriteRune(rune(code))
	return size, err == nil && code <= unicode.MaxRune
}

// withoutUnderscores removes the separators of a number, which must stand between digits.
func withoutUnderscores(text string) (string, bool) {
	ok := !strings.HasPrefix(text, "_") && !strings.HasSuffix(text, "_") && !strings.Contains(text, "__")
	return strings.ReplaceAll(text, "_", ""), ok
}

// parseInt is Python's int(text, base). Base 0 takes the base from a prefix.
func parseInt(text string, base int) (any, bool) {
	text = strings.TrimFunc(text, isSpace)
	sign := ""
	if text != "" && (text[0] == '-' || text[0] == '+') {
		sign, text = text[:1], text[1:]
	}
	if len(text) > 2 && text[0] == '0' {
		if i := strings.IndexByte("box", text[1]|0x20); i >= 0 && (base == 0 || base == [...]int{2, 8, 16}[i]) {
			text, base = strings.TrimPrefix(text[2:], "_"), [...]int{2, 8, 16}[i]
		}
	}
	if base == 0 {
		base = 10
	}
	text, ok := withoutUnderscores(text)
	if !ok || base < 2 || base > 36 || len(text) > value.MaxIntDigits || strings.ContainsAny(text, "+-") {
		return nil, false
	}
	if n, err := strconv.ParseInt(sign+text, base, 0); !errors.Is(err, strconv.ErrRange) {
		return int(n), err == nil
	}
	return new(big.Int).SetString(sign+text, base)
}

// parseFloat is Python's float(text).
func parseFloat(text string) (float64, bool) {
	text, ok := withoutUnderscores(strings.TrimFunc(text, isSpace))
	f, err := strconv.ParseFloat(text, 64)
	return f, ok && !strings.ContainsAny(text, "xX") && (err == nil || errors.Is(err, strconv.ErrRange))
}

// literalValue returns the value of an expression that is made of constants only.
func literalValue(e expr) (any, bool) {
	switch e := e.(type) {
	case *constant:
		return e.value, true
	case *listExpr:
		items, ok := literalValues(e.items)
		return value.NewList(items...), ok
	case *tupleExpr:
		items, ok := literalValues(e.items)
		return value.Tuple(items), ok
	case *dictExpr:
		pairs, ok := literalValues(e.pairs)
		return value.NewDict(pairs...), ok
	}
	return nil, false
}

func literalValues(expressions []expr) ([]any, bool) {
	values := make([]any, len(expressions))
	for i, e := range expressions {
		var ok bool
		if values[i], ok = literalValue(e); !ok {
			return nil, false
		}
	}
	return values, true
}
