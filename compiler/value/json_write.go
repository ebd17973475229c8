package value

import (
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"
)

// maxJSON is the size in bytes past which AppendJSON leaves out what remains of a value.
const maxJSON = 1 << 30

// AppendJSON appends v as compact JSON. It never fails: an unknown object becomes its Str,
// and NaN, infinities and a container inside itself become null.
func AppendJSON(buf []byte, v any) []byte {
	var room [16]any
	return appendJSON(buf, v, room[:0])
}

func appendJSON(buf []byte, v any, inside []any) []byte {
	switch typed := v.(type) {
	case string:
		return AppendJSONString(buf, typed)
	case nil:
		return append(buf, "null"...)
	case bool:
		return strconv.AppendBool(buf, typed)
	case int:
		return strconv.AppendInt(buf, int64(typed), 10)
	case float64:
		if math.IsNaN(typed) || math.IsInf(typed, 0) {
			return append(buf, "null"...)
		}
		return append(buf, FormatFloat(typed)...)
	case *big.Int, Decimal:
		return append(buf, Str(v)...)
	case *List:
		return appendArray(buf, typed, typed.Items, inside)
	case Tuple:
		return appendArray(buf, nil, typed, inside)
	case *Set:
		return appendArray(buf, nil, typed.Items(), inside)
	case *Dict:
		return appendObject(buf, typed, inside)
	case Mapper:
		return appendObject(buf, typed.Mapping(), inside)
	}
	return AppendJSONString(buf, Str(v))
}

// canEnter is path.enter for a slice passed by value, which stays on the stack.
func canEnter(buf []byte, inside []any, container any) bool {
	for _, outer := range inside {
		if outer == container && container != nil {
			return false
		}
	}
	return len(inside) < maxDepth && len(buf) < maxJSON
}

func appendArray(buf []byte, container any, items, inside []any) []byte {
	if !canEnter(buf, inside, container) {
		return append(buf, "null"...)
	}
	inside = append(inside, container)
	buf = append(buf, '[')
	for i, item := range items {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = appendJSON(buf, item, inside)
	}
	return append(buf, ']')
}

func appendObject(buf []byte, d *Dict, inside []any) []byte {
	if !canEnter(buf, inside, d) {
		return append(buf, "null"...)
	}
	inside = append(inside, d)
	buf = append(buf, '{')
	start := len(buf)
	for key, v, next := d.Next(0); next >= 0; key, v, next = d.Next(next) {
		if len(buf) > start {
			buf = append(buf, ',')
		}
		buf = append(AppendJSONString(buf, jsonKey(key)), ':')
		buf = appendJSON(buf, v, inside)
	}
	return append(buf, '}')
}

func jsonKey(key any) string {
	switch key := key.(type) {
	case string:
		return key
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(key)
	}
	return Str(key)
}

// AppendJSONString appends text as a JSON string in UTF-8.
func AppendJSONString(buf []byte, text string) []byte {
	buf = append(buf, '"')
	done := 0
	for i := 0; i < len(text); {
		c := text[i]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if size == 1 {
			buf = appendJSONEscape(append(buf, text[done:i]...), r)
			done = i + 1
		}
		i += size
	}
	return append(append(buf, text[done:]...), '"')
}

func appendJSONEscape(buf []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(buf, '\\', byte(r))
	case '\n':
		return append(buf, `\n`...)
	case '\r':
		return append(buf, `\r`...)
	case '\t':
		return append(buf, `\t`...)
	case '\b':
		return append(buf, `\b`...)
	case '\f':
		return append(buf, `\f`...)
	}
	return appendHex(append(buf, `\u`...), r, 4)
}
