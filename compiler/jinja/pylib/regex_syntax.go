package pylib

import (
	"fmt"
	"strconv"
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// Python's flags, by their values.
const (
	flagIgnoreCase = 2
	flagLocale     = 4
	flagMultiline  = 8
	flagDotAll     = 16
	flagUnicode    = 32
	flagVerbose    = 64
	flagASCII      = 256
)

// translator rewrites a pattern from Python's syntax to that of regexp2, which is .NET's.
// Named groups become plain ones, since .NET numbers them differently.
type translator struct {
	rest    string
	out     strings.Builder
	flags   int
	groups  int
	names   *value.Dict // the number of each named group
	inClass bool
}

func translate(source string, flags int) *translator {
	t := &translator{rest: source, flags: flags, names: value.NewDict()}
	t.leadingFlags()
	for t.rest != "" {
		t.out.WriteString(t.next())
	}
	return t
}

func (t *translator) take(prefix string) bool {
	var ok bool
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) takeByte() string {
	c := t.rest[:min(1, len(t.rest))]
	t.rest = t.rest[len(c):]
	return c
}

func (t *translator) takeUntil(end string) (text string) {
	text, t.rest, _ = strings.Cut(t.rest, end)
	return text
}

func (t *translator) leadingFlags() {
	const letters = "iLmsuxa"
	flags := [...]int{flagIgnoreCase, flagLocale, flagMultiline, flagDotAll, flagUnicode, flagVerbose, flagASCII}
	for strings.HasPrefix(t.rest, "(?") && strings.HasPrefix(strings.TrimLeft(t.rest[2:], letters), ")") {
		for _, letter := range t.takeUntil(")")[2:] {
			t.flags |= flags[strings.IndexRune(letters, letter)]
		}
	}
}

func (t *translator) next() string {
	switch {
	case t.take(`\`):
		return t.escape()
	case t.inClass && t.take("["):
		return `\[`
	case t.inClass:
		t.inClass = t.rest[0] != ']'
	case t.take("["):
		return t.openClass()
	case t.take("("):
		return t.openGroup()
	case t.flags&flagVerbose != 0 && t.take("#"):
		t.takeUntil("\n")
		return ""
	case strings.HasPrefix(t.rest, "{,") && strings.HasPrefix(strings.TrimLeft(t.rest[2:], "0123456789"), "}"):
		return t.takeByte() + "0"
	}
	return t.takeByte()
}

func (t *translator) openClass() string {
	opening := "["
	if t.take("^") {
		opening += "^"
	}
	if t.take("]") {
		opening += `\]`
	}
	t.inClass = true
	return opening
}

func (t *translator) openGroup() string {
	switch {
	case t.take("?P<"):
		t.names.Set(t.takeUntil(">"), t.groups+1)
	case t.take("?P="):
		return `(?:\` + t.reference() + ")"
	case t.take("?("):
		return "(?(" + t.reference() + ")"
	case t.take("?#"):
		t.takeUntil(")")
		return ""
	case t.take("?"):
		return "(?"
	}
	t.groups++
	return "("
}

func (t *translator) reference() string {
	name := t.takeUntil(")")
	if number, ok := t.names.Lookup(name); ok {
		return value.Str(number)
	}
	if _, err := strconv.Atoi(name); err != nil {
		jinja.Raise("the regular expression has no group named '%s'", name)
	}
	return name
}

func (t *translator) escape() string {
	c := t.takeByte()
	switch {
	case c == "Z":
		return `\z`
	case c == "_" || c >= "\x80":
		return c
	case c == "-" || c == "<" || c == "'":
		return fmt.Sprintf(`\x%02x`, c) // .NET gives these escapes a meaning
	case c == "U" && len(t.rest) >= 8:
		if code, err := strconv.ParseInt(t.rest[:8], 16, 32); err == nil {
			t.rest = t.rest[8:]
			return fmt.Sprintf(`\x{%x}`, code)
		}
	case t.flags&flagASCII != 0 && c != "" && strings.Contains("dswDSW", c):
		members := [...]string{"0-9", ` \t\n\r\f\v`, "a-zA-Z0-9_"}[strings.Index("dsw", strings.ToLower(c))]
		switch negated := c < "a"; {
		case !t.inClass && negated:
			return "[^" + members + "]"
		case !t.inClass:
			return "[" + members + "]"
		case !negated:
			return members
		}
	}
	return `\` + c
}

// replacement is a parsed template of re.sub: strings, and the numbers of groups.
type replacement []any

func (p *pattern) parseReplacement(template string) (parts replacement) {
	t := translator{rest: template}
	for strings.Contains(t.rest, `\`) {
		parts = append(parts, t.takeUntil(`\`), p.replacementEscape(&t))
	}
	return append(parts, t.rest)
}

func (p *pattern) replacementEscape(t *translator) any {
	if t.take("g<") {
		name := t.takeUntil(">")
		if number, err := strconv.Atoi(name); err == nil {
			return p.groupNumber(number)
		}
		return p.groupNumber(name)
	}
	digits := t.rest[:min(3, len(t.rest)-len(strings.TrimLeft(t.rest, "0123456789")))]
	if code, err := strconv.ParseInt(digits, 8, 32); err == nil && (len(digits) == 3 || digits[0] == '0') {
		t.take(digits)
		return string(rune(code))
	}
	if digits = digits[:min(2, len(digits))]; digits != "" {
		t.take(digits)
		number, _ := strconv.Atoi(digits)
		return p.groupNumber(number)
	}
	c := t.takeByte()
	if c == "" || (c[0]|0x20)-'a' < 26 && !strings.Contains("abfnrtv", c) {
		jinja.Raise(`the replacement has an invalid escape \%s`, c)
	}
	if i := strings.Index(`abfnrtv\`, c); i >= 0 {
		return "\a\b\f\n\r\t\v\\"[i : i+1]
	}
	return `\` + c
}

func escapeRegex(a jinja.Args) any {
	var out strings.Builder
	for _, r := range a.Accept("pattern").Str(0) {
		if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	a.Spend(out.Len())
	return out.String()
}
