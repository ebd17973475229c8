package pylib

import (
	"fmt"
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// match is re.Match.
type match struct {
	pattern *pattern
	text    []rune
	spans   [][2]int // by group; -1 for one that took no part
}

func (m *match) group(number int, fallback any) any {
	span := m.spans[number]
	if span[0] < 0 {
		return fallback
	}
	return string(m.text[span[0]:span[1]])
}

func (m *match) groups(fallback any) value.Tuple {
	groups := make(value.Tuple, len(m.spans)-1)
	for i := range groups {
		groups[i] = m.group(i+1, fallback)
	}
	return groups
}

func (r replacement) expand(m *match) string {
	var out strings.Builder
	for _, part := range r {
		if number, ok := part.(int); ok {
			part = m.group(number, "")
		}
		out.WriteString(part.(string))
		jinja.CheckText(out.Len())
	}
	return out.String()
}

func (*match) TypeName() string { return "re.Match" }

func (m *match) String() string {
	return fmt.Sprintf("<re.Match object; span=(%d, %d), match=%s>", m.spans[0][0], m.spans[0][1], value.Repr(m.group(0, "")))
}

func (m *match) Item(key any) (any, bool) {
	number, ok := value.AsInt(key)
	if named, isName := m.pattern.names.Get(key); isName {
		number, ok = named.(int), true
	}
	if !ok || number < 0 || number >= len(m.spans) {
		return nil, false
	}
	return m.group(number, nil), true
}

func (m *match) Attr(name string) (any, bool) {
	span := func(a jinja.Args) [2]int { return m.spans[m.pattern.groupNumber(a.Accept("group?").Or(0, 0))] }
	switch name {
	case "string":
		return string(m.text), true
	case "re":
		return m.pattern, true
	case "group":
		return builtin(m.groupMethod), true
	case "groups":
		return builtin(func(a jinja.Args) any { return m.groups(a.Accept("default?").At(0)) }), true
	case "groupdict":
		return builtin(m.groupDict), true
	case "start":
		return builtin(func(a jinja.Args) any { return span(a)[0] }), true
	case "end":
		return builtin(func(a jinja.Args) any { return span(a)[1] }), true
	case "span":
		return builtin(func(a jinja.Args) any { return value.Tuple{span(a)[0], span(a)[1]} }), true
	case "expand":
		return builtin(func(a jinja.Args) any {
			return m.pattern.parseReplacement(a.Accept("template").Str(0)).expand(m)
		}), true
	}
	return nil, false
}

func (m *match) groupMethod(a jinja.Args) any {
	if len(a.Variadic()) < 2 {
		return m.group(m.pattern.groupNumber(a.Or(0, 0)), nil)
	}
	groups := make(value.Tuple, len(a.Positional))
	for i, group := range a.Positional {
		groups[i] = m.group(m.pattern.groupNumber(group), nil)
	}
	return groups
}

func (m *match) groupDict(a jinja.Args) any {
	groups, fallback := value.NewDict(), a.Accept("default?").At(0)
	for name, number := range m.pattern.names.All() {
		groups.Set(name, m.group(number.(int), fallback))
	}
	return groups
}
