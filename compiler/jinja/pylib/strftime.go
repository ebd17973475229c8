package pylib

import (
	"fmt"
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// shorthand returns the directives that one stands for, or "".
func shorthand(directive byte) string {
	switch directive {
	case 'c':
		return "%a %b %e %H:%M:%S %Y"
	case 'D', 'x':
		return "%m/%d/%y"
	case 'F':
		return "%Y-%m-%d"
	case 'T', 'X':
		return "%H:%M:%S"
	case 'R':
		return "%H:%M"
	case 'r':
		return "%I:%M:%S %p"
	}
	return ""
}

// strftime follows the GNU C library, flags such as the one in %-d included.
func (m moment) strftime(format string) string {
	var out strings.Builder
	for {
		text, rest, _ := strings.Cut(format, "%")
		if rest == "" {
			return out.String() + format
		}
		flag := ""
		if len(rest) > 1 && strings.IndexByte("-_0^", rest[0]) >= 0 {
			flag, rest = rest[:1], rest[1:]
		}
		out.WriteString(text)
		out.WriteString(m.directive(rest[0], flag))
		jinja.CheckText(out.Len())
		format = rest[1:]
	}
}

func (m moment) directive(letter byte, flag string) string {
	if n, width, ok := m.numericDirective(letter); ok {
		switch {
		case flag == "-":
			return value.Str(n)
		case flag == "_" || flag == "" && strings.IndexByte("ekl", letter) >= 0:
			return fmt.Sprintf("%*d", width, n)
		}
		return fmt.Sprintf("%0*d", width, n)
	}
	text, ok := m.textDirective(letter)
	if !ok {
		return "%" + flag + string([]byte{letter})
	}
	if flag == "^" {
		return strings.ToUpper(text)
	}
	return text
}

func (m moment) numericDirective(letter byte) (n, width int, ok bool) {
	f := fieldsOf(m.wall)
	isoYear, isoWeek := m.wall.ISOWeek()
	if i := strings.IndexByte("YmdHMSf", letter); i >= 0 {
		return f[i], fields{1, 2, 2, 2, 2, 2, 6}[i], true
	}
	switch letter {
	case 'y':
		return f[0] % 100, 2, true
	case 'C':
		return f[0] / 100, 2, true
	case 'e':
		return f[2], 2, true
	case 'k':
		return f[3], 2, true
	case 'I', 'l':
		return (f[3]+11)%12 + 1, 2, true
	case 'j':
		return m.wall.YearDay(), 3, true
	case 'w':
		return int(m.wall.Weekday()), 1, true
	case 'u':
		return m.weekday() + 1, 1, true
	case 'U':
		return (m.wall.YearDay() + 6 - int(m.wall.Weekday())) / 7, 2, true
	case 'W':
		return (m.wall.YearDay() + 6 - m.weekday()) / 7, 2, true
	case 'V':
		return isoWeek, 2, true
	case 'G':
		return isoYear, 1, true
	case 'g':
		return isoYear % 100, 2, true
	case 's':
		return int(m.localInstant().Unix()), 1, true
	}
	return 0, 0, false
}

func (m moment) textDirective(letter byte) (string, bool) {
	if i := strings.IndexByte("aAbhBpP", letter); i >= 0 {
		return m.wall.Format([...]string{"Mon", "Monday", "Jan", "Jan", "January", "PM", "pm"}[i]), true
	}
	if i := strings.IndexByte("nt%", letter); i >= 0 {
		return "\n\t%"[i : i+1], true
	}
	switch {
	case letter == 'z' && m.zone != nil:
		return formatOffset(m.zone.offset, ""), true
	case letter == 'Z' && m.zone != nil:
		return m.zone.abbreviation, true
	case shorthand(letter) != "":
		return m.strftime(shorthand(letter)), true
	}
	return "", letter == 'z' || letter == 'Z'
}
