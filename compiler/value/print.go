package value

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxText is the length in bytes past which a container's text is cut off.
// A list that holds another twice, forty levels deep, would otherwise never finish printing.
const MaxText = 32 << 20

// Str is Python's str(v).
func Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case int:
		return strconv.Itoa(v)
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case float64:
		return FormatFloat(v)
	case fmt.Stringer:
		return v.String()
	case Stringlike:
		return v.PlainString()
	}
	return Repr(v)
}

// Repr is Python's repr(v).
func Repr(v any) string {
	var p printer
	p.print(v)
	return string(p.out)
}

// path holds the containers that a walk is inside, to find cycles.
type path []any

// enter adds container, unless it is inside itself or too deep. Tuples pass nil:
// a cycle always runs through a list or a dict as well.
func (p *path) enter(container any) bool {
	if len(*p) >= maxDepth || container != nil && slices.Contains(*p, container) {
		return false
	}
	*p = append(*p, container)
	return true
}

func (p *path) leave() { *p = (*p)[:len(*p)-1] }

type printer struct {
	out []byte
	path
}

func (p *printer) write(text string) { p.out = append(p.out, text...) }

func (p *printer) print(v any) {
	switch typed := v.(type) {
	case string:
		p.out = appendQuoted(p.out, typed)
	case nil, bool, int, float64:
		p.write(Str(v))
	case *List:
		p.printItems(typed, "[", typed.Items, "]")
	case Tuple:
		if len(typed) == 1 {
			p.printItems(nil, "(", typed, ",)")
		} else {
			p.printItems(nil, "(", typed, ")")
		}
	case *Set:
		if typed.Len() == 0 {
			p.write("set()")
		} else {
			p.printItems(typed, "{", typed.Items(), "}")
		}
	case *Dict:
		p.printDict(typed)
	case Wrapper:
		before, inner, after := typed.Wrapped()
		p.printItems(nil, before, []any{inner}, after)
	case Reprer:
		p.write(typed.Repr())
	case Stringlike:
		p.out = appendQuoted(p.out, typed.PlainString())
	case fmt.Stringer:
		p.write(typed.String())
	case Mapper:
		p.printDict(typed.Mapping())
	default:
		p.write("<" + TypeName(v) + ">")
	}
}

// Wrapper prints as another value between two texts. Unlike a Reprer, it may contain itself.
type Wrapper interface {
	Wrapped() (before string, inner any, after string)
}

func (p *printer) printItems(container any, open string, items []any, end string) {
	p.write(open)
	if !p.enter(container) {
		p.write("..." + end)
		return
	}
	for i, item := range items {
		if len(p.out) > MaxText {
			break
		}
		if i > 0 {
			p.write(", ")
		}
		p.print(item)
	}
	p.leave()
	p.write(end)
}

func (p *printer) printDict(d *Dict) {
	if !p.enter(d) {
		p.write("{...}")
		return
	}
	p.write("{")
	separator := ""
	for key, v := range d.All() {
		if len(p.out) > MaxText {
			break
		}
		p.write(separator)
		p.print(key)
		p.write(": ")
		p.print(v)
		separator = ", "
	}
	p.leave()
	p.write("}")
}

func appendQuoted(out []byte, text string) []byte {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out = append(out, byte(quote))
	for _, r := range text {
		switch {
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r >= ' ' && r <= '~' || unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		default:
			out = AppendEscape(out, r)
		}
	}
	return append(out, byte(quote))
}

// AppendEscape appends the shortest of Python's numeric escapes that can hold r.
func AppendEscape(out []byte, r rune) []byte {
	switch {
	case r <= 0xff:
		return appendHex(append(out, `\x`...), r, 2)
	case r <= 0xffff:
		return appendHex(append(out, `\u`...), r, 4)
	}
	return appendHex(append(out, `\U`...), r, 8)
}

func appendHex(out []byte, r rune, digits int) []byte {
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		out = append(out, "0123456789abcdef"[r>>shift&0xf])
	}
	return out
}
