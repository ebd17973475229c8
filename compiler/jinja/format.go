package jinja

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"xform/compiler/value"
)

// percentFormatter is Python's `format % operand`.
type percentFormatter struct {
	*state
	rest    string
	operand any
	unused  []any
}

func (s *state) percentFormat(format string, operand any) string {
	p := percentFormatter{state: s, rest: format, operand: operand, unused: []any{operand}}
	if tuple, ok := operand.(value.Tuple); ok {
		p.unused = tuple
	}
	var out strings.Builder
	for {
		text, rest, found := strings.Cut(p.rest, "%")
		if out.WriteString(text); !found {
			break
		}
		p.rest = rest
		out.WriteString(p.directive())
		CheckText(out.Len())
	}
	switch operand.(type) {
	case *value.Dict, *value.List, value.Mapper, Undefined: // Python takes these for mappings
	default:
		if len(p.unused) > 0 {
			Raise("the format string has fewer placeholders than there are values")
		}
	}
	s.spend(out.Len() / copiedPerStep)
	return out.String()
}

func (p *percentFormatter) next() any {
	if len(p.unused) == 0 {
		Raise("the format string has more placeholders than there are values")
	}
	v := p.unused[0]
	p.unused = p.unused[1:]
	return v
}

func (p *percentFormatter) number() int {
	if takeOneOf(&p.rest, "*") == 0 {
		return takeNumber(&p.rest)
	}
	n := Args{Name: "*", Positional: []any{p.next()}, state: p.state}.Int(0)
	CheckText(max(n, -n))
	return n
}

func (p *percentFormatter) directive() string {
	p.spend(callSteps)
	if takeOneOf(&p.rest, "%") != 0 {
		return "%"
	}
	if takeOneOf(&p.rest, "(") != 0 {
		var key string
		key, p.rest, _ = strings.Cut(p.rest, ")")
		v, ok := Args{Name: "%(" + key + ")", state: p.state}.Dict(p.operand).Lookup(key)
		if !ok {
			Raise("the format string needs a value for '%s'", key)
		}
		p.unused = []any{v}
	}
	flags := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "-+ #0"))]
	p.rest = p.rest[len(flags):]
	spec := formatSpec{width: p.number(), precision: -1, alternate: strings.Contains(flags, "#")}
	if takeOneOf(&p.rest, ".") != 0 {
		spec.precision = p.number()
	}
	takeOneOf(&p.rest, "hlL")
	if spec.verb = takeOneOf(&p.rest, "sracdiuoxXeEfFgG"); spec.verb == 0 {
		throw(problem("the format string has an invalid placeholder").WithHint("for a percent sign, write %%%%"))
	}
	if strings.Contains(flags, "-") || spec.width < 0 {
		spec.align, spec.width = '<', max(spec.width, -spec.width)
	}
	return p.convert(p.next(), spec, flags)
}

func (p *percentFormatter) convert(v any, spec formatSpec, flags string) string {
	if strings.IndexByte("sra", spec.verb) >= 0 || spec.verb == 'c' && isString(v) {
		return p.formatText(p.conversion(v, spec.verb), spec, '>')
	}
	if !value.IsNumber(v) {
		Args{Name: "%" + string(spec.verb), state: p.state}.Reject(v, "a number")
	}
	if strings.IndexByte("diu", spec.verb) >= 0 {
		v, spec.verb = truncate(v), 'd'
	} else if exact, ok := v.(value.Decimal); ok {
		v = exact.Float()
	}
	if strings.Contains(flags, "0") && spec.align == 0 {
		spec.fill, spec.align = "0", '='
	}
	if strings.Contains(flags, "+") {
		spec.sign = '+'
	} else if strings.Contains(flags, " ") {
		spec.sign = ' '
	}
	return p.formatNumber(v, spec)
}

// conversion is str(v), or repr(v) for the letter 'r', or ascii(v) for 'a'.
func (s *state) conversion(v any, letter byte) string {
	if letter != 'r' && letter != 'a' {
		return s.str(v)
	}
	text := value.Repr(v)
	s.spend(len(text) / 2)
	if letter == 'r' {
		return text
	}
	var out []byte
	for _, r := range text {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
		} else {
			out = value.AppendEscape(out, r)
		}
	}
	return string(out)
}

// braceFormatter is Python's str.format.
type braceFormatter struct {
	Args
	automatic int // the index that {} stands for next
}

func braceFormat(format string, a Args) string {
	b := braceFormatter{Args: a}
	return b.expand(format, false)
}

func (b *braceFormatter) expand(format string, inSpec bool) string {
	var out strings.Builder
	for {
		at := strings.IndexAny(format, "{}")
		if at < 0 {
			b.Spend(out.Len() / copiedPerStep)
			return out.String() + format
		}
		b.Spend(callSteps)
		out.WriteString(format[:at])
		if format = format[at:]; len(format) > 1 && format[1] == format[0] {
			out.WriteByte(format[0])
			format = format[2:]
			continue
		}
		end := closingBrace(format)
		out.WriteString(b.field(format[1:end], inSpec))
		CheckText(out.Len())
		format = format[end+1:]
	}
}

func closingBrace(format string) int {
	depth := 0
	for i := 0; i < len(format) && format[0] == '{'; i++ {
		switch format[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	panic(thrown{problem("the format string has a single '%c'", format[0]).WithHint("for a brace, write it twice")})
}

func (b *braceFormatter) field(field string, inSpec bool) string {
	field, spec, _ := strings.Cut(field, ":")
	field, letter, converted := strings.Cut(field, "!")
	v := b.lookup(field)
	if converted {
		if letter != "s" && letter != "r" && letter != "a" {
			Raise("the format string has an unknown conversion '!%s'", letter)
		}
		v = b.state.conversion(v, letter[0])
	}
	if strings.Contains(spec, "{") {
		if inSpec {
			Raise("the format string is nested too deeply")
		}
		spec = b.expand(spec, true)
	}
	return b.state.format(v, spec)
}

// cutField returns the name at the start of a field, and the attributes and items after it.
func cutField(field string) (name, rest string) {
	if end := strings.IndexAny(field, ".["); end >= 0 {
		return field[:end], field[end:]
	}
	return field, ""
}

func (b *braceFormatter) lookup(field string) any {
	name, rest := cutField(field)
	if name == "" {
		name = strconv.Itoa(b.automatic)
		b.automatic++
	}
	v, ok := b.Keywords.Lookup(name)
	if index, err := strconv.Atoi(name); err == nil && index >= 0 {
		v, ok = itemAt(b.Positional, index)
	}
	if !ok {
		Raise("the format string needs a value for {%s}", name)
	}
	for rest != "" {
		if rest[0] == '.' {
			name, rest = cutField(rest[1:])
			v = b.state.attribute(v, name)
			continue
		}
		name, rest, _ = strings.Cut(rest[1:], "]")
		if index, err := strconv.Atoi(name); err == nil {
			v = b.state.item(v, index)
		} else {
			v = b.state.item(v, name)
		}
	}
	return v
}
