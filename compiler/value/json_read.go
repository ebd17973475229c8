package value

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxIntDigits is the longest integer that is read from text, as in Python.
const MaxIntDigits = 4300

// ParseJSON reads one JSON value and keeps the order of its keys.
// Like Python, it accepts NaN and Infinity.
func ParseJSON(data []byte) (any, error) {
	r := jsonReader{text: string(data)}
	v := r.value(0)
	if r.peek(); r.at < len(r.text) {
		r.fail("the end of the text")
	}
	if r.err != nil {
		return nil, r.err
	}
	return v, nil
}

type jsonReader struct {
	text string
	at   int
	err  error
}

// fail keeps the first error and skips to the end, which stops every loop.
func (r *jsonReader) fail(expected string) {
	if r.err == nil {
		line := 1 + strings.Count(r.text[:r.at], "\n")
		r.err = fmt.Errorf("invalid JSON on line %d: expected %s", line, expected)
	}
	r.at = len(r.text)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if c := r.text[r.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (r *jsonReader) take(word string) bool {
	found := strings.HasPrefix(r.text[r.at:], word)
	if found {
		r.at += len(word)
	}
	return found
}

func (r *jsonReader) takeToken(word string) bool {
	r.peek()
	return r.take(word)
}

func (r *jsonReader) value(depth int) any {
	switch c := r.peek(); {
	case depth > maxDepth:
		r.fail("less nesting")
		return nil
	case c == '"':
		return r.string()
	case r.take("{"):
		return r.object(depth)
	case r.take("["):
		list := &List{}
		for r.more(len(list.Items) == 0, "]") {
			list.Items = append(list.Items, r.value(depth+1))
		}
		return list
	case r.take("null"):
		return nil
	case r.take("true"):
		return true
	case r.take("false"):
		return false
	case r.take("NaN"):
		return math.NaN()
	case r.take("Infinity"):
		return math.Inf(1)
	case r.take("-Infinity"):
		return math.Inf(-1)
	}
	return r.number()
}

// more reports whether another item comes before the closing bracket.
func (r *jsonReader) more(first bool, end string) bool {
	if r.takeToken(end) {
		return false
	}
	if !first && !r.take(",") {
		r.fail("',' or '" + end + "'")
	}
	return r.err == nil
}

func (r *jsonReader) object(depth int) any {
	dict := &Dict{}
	for r.more(dict.Len() == 0, "}") {
		key := r.string()
		if !r.takeToken(":") {
			r.fail("':'")
		}
		dict.Set(key, r.value(depth+1))
	}
	return dict
}

func (r *jsonReader) digits() {
	start := r.at
	for r.at < len(r.text) && r.text[r.at]-'0' <= 9 {
		r.at++
	}
	if r.at == start {
		r.fail("a value")
	}
}

func (r *jsonReader) number() any {
	start := r.at
	r.take("-")
	if !r.take("0") {
		r.digits()
	}
	whole := r.at
	if r.take(".") {
		r.digits()
	}
	if r.take("e") || r.take("E") {
		_ = r.take("+") || r.take("-")
		r.digits()
	}
	text := r.text[start:r.at]
	if r.err != nil {
		return nil
	}
	if r.at > whole {
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinity, as in Python
		return f
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	if len(text) > MaxIntDigits {
		r.fail("a shorter number")
		return nil
	}
	n, _ := new(big.Int).SetString(text, 10)
	return n
}

func (r *jsonReader) string() string {
	if !r.takeToken(`"`) {
		r.fail("a string")
	}
	var unescaped []byte
	for start := r.at; r.at < len(r.text) && r.text[r.at] >= ' '; {
		c := r.text[r.at]
		r.at++
		switch {
		case c == '"' && unescaped == nil:
			return r.text[start : r.at-1]
		case c == '"':
			return string(append(unescaped, r.text[start:r.at-1]...))
		case c == '\\':
			unescaped = append(unescaped, r.text[start:r.at-1]...)
			unescaped = utf8.AppendRune(unescaped, r.escape())
			start = r.at
		}
	}
	r.fail("a closing quote")
	return ""
}

func (r *jsonReader) escape() rune {
	if r.take("u") {
		code := r.hex()
		if before := r.at; utf16.IsSurrogate(code) && r.take(`\u`) {
			if pair := utf16.DecodeRune(code, r.hex()); pair != utf8.RuneError || r.err != nil {
				return pair
			}
			r.at = before
		}
		return code
	}
	if r.at < len(r.text) {
		if i := strings.IndexByte(`"\/bfnrt`, r.text[r.at]); i >= 0 {
			r.at++
			return rune("\"\\/\b\f\n\r\t"[i])
		}
	}
	r.fail("an escape")
	return 0
}

func (r *jsonReader) hex() rune {
	if r.at+4 <= len(r.text) {
		if code, err := strconv.ParseUint(r.text[r.at:r.at+4], 16, 16); err == nil {
			r.at += 4
			return rune(code)
		}
	}
	r.fail("four hexadecimal digits")
	return 0
}
