package pylib

import (
	"strings"
	"time"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

const spaces = " \t\n\r\f\v"

// timeReader reads a date or a time from the front of a text.
type timeReader struct {
	rest   string
	failed bool
	fields fields
	zone   *zone
	extra  map[byte]int // by directive: what is not a field itself
}

func (r *timeReader) take(text string) bool {
	if len(r.rest) < len(text) || !strings.EqualFold(r.rest[:len(text)], text) {
		return false
	}
	r.rest = r.rest[len(text):]
	return true
}

func (r *timeReader) need(ok bool) { r.failed = r.failed || !ok }

func (r *timeReader) atDigit() bool { return r.rest != "" && r.rest[0]-'0' <= 9 }

// number reads up to most digits, and stops before one that would take it past highest.
func (r *timeReader) number(fewest, most, highest int) (n int) {
	digits := 0
	for ; digits < most && r.atDigit() && n*10+int(r.rest[0]-'0') <= highest; digits++ {
		n, r.rest = n*10+int(r.rest[0]-'0'), r.rest[1:]
	}
	r.need(digits >= fewest)
	return n
}

func (r *timeReader) microseconds() int {
	before := len(r.rest)
	n := r.number(1, 6, 999_999)
	for range 6 - (before - len(r.rest)) {
		n *= 10
	}
	return n
}

func (r *timeReader) offset() {
	sign := 1
	switch {
	case r.take("Z"):
		r.zone = utc()
		return
	case r.take("-"):
		sign = -1
	default:
		r.need(r.take("+"))
	}
	minutes := 60 * r.number(2, 2, 23)
	if r.take(":") || r.atDigit() {
		minutes += r.number(2, 2, 59)
	}
	r.zone = fixedZone(sign * minutes * 60)
}

// name reads one of count names, in full or as three letters, and returns its index.
func (r *timeReader) name(count int, full bool, nameOf func(int) string) int {
	for i := range count {
		if full && r.take(nameOf(i)) || !full && r.take(nameOf(i)[:3]) {
			return i
		}
	}
	r.failed = true
	return 0
}

func strptime(text, format string) moment {
	r := timeReader{rest: text, fields: blankFields(), extra: map[byte]int{}}
	if r.read(format); r.failed || r.rest != "" {
		jinja.Raise("%s does not match the format %s", value.Repr(text), value.Repr(format))
	}
	if clock, ok := r.extra['I']; ok {
		r.fields[3] = clock%12 + r.extra['p']
	}
	if date, ok := r.countedDate(); ok {
		counted := fieldsOf(date)
		copy(r.fields[:3], counted[:3])
	}
	return kindDateTime.checked(r.fields, r.zone)
}

// countedDate returns the date that a day of the year, or a week and a weekday, give.
func (r *timeReader) countedDate() (time.Time, bool) {
	first := kindDate.of(fields{r.fields[0], 1, 1}, nil)
	if dayOfYear, ok := r.extra['j']; ok {
		return first.wall.AddDate(0, 0, dayOfYear-1), true
	}
	weekday, known := r.extra['u']
	if week, ok := r.extra['V']; ok && known {
		return isoWeekDate(r.extra['G'], week, weekday), true
	}
	if week, ok := r.extra['W']; ok && known {
		return first.wall.AddDate(0, 0, (7-first.weekday())%7+(week-1)*7+weekday-1), true
	}
	week, ok := r.extra['U']
	return first.wall.AddDate(0, 0, (7-int(first.wall.Weekday()))%7+(week-1)*7+weekday%7), ok && known
}

func (r *timeReader) read(format string) {
	for format != "" && !r.failed {
		switch c := format[0]; {
		case strings.IndexByte(spaces, c) >= 0:
			trimmed := strings.TrimLeft(r.rest, spaces)
			r.need(trimmed != r.rest)
			r.rest, format = trimmed, strings.TrimLeft(format, spaces)
		case c == '%' && len(format) > 1:
			r.directive(format[1])
			format = format[2:]
		default:
			end := 1 + strings.IndexAny(format[1:]+"%", "%"+spaces)
			r.need(r.take(format[:end]))
			format = format[end:]
		}
	}
}

func (r *timeReader) directive(letter byte) {
	if i := strings.IndexByte("mdHMS", letter); i >= 0 {
		r.fields[i+1] = r.number(1, 2, [...]int{12, 31, 23, 59, 59}[i])
		return
	}
	if i := strings.IndexByte("IjuUWVG", letter); i >= 0 {
		r.extra[letter] = r.number(1, [...]int{2, 3, 1, 2, 2, 2, 4}[i], [...]int{12, 366, 7, 53, 53, 53, 9999}[i])
		return
	}
	switch letter {
	case 'Y':
		r.fields[0] = r.number(4, 4, 9999)
	case 'y':
		r.fields[0] = 1969 + (r.number(2, 2, 99)+31)%100
	case 'f':
		r.fields[6] = r.microseconds()
	case 'b', 'B':
		r.fields[1] = 1 + r.name(12, letter == 'B', func(i int) string { return time.Month(i + 1).String() })
	case 'a', 'A':
		r.extra['u'] = 1 + r.name(7, letter == 'A', func(i int) string { return time.Weekday((i + 1) % 7).String() })
	case 'w':
		r.extra['u'] = 1 + (r.number(1, 1, 6)+6)%7
	case 'p':
		r.extra['p'] = 12 * r.name(2, true, func(i int) string { return [...]string{"AM", "PM"}[i] })
	case 'z':
		r.offset()
	case 'Z':
		r.need(r.take("UTC") || r.take("GMT"))
	case '%':
		r.need(r.take("%"))
	case 'c', 'x', 'X':
		r.read(strings.Replace(shorthand(letter), "%e", "%d", 1))
	default:
		jinja.Raise("'%%%c' is not a directive of strptime", letter)
	}
}

// parseISO is fromisoformat.
func (k momentKind) parseISO(text string) moment {
	r := timeReader{rest: text, fields: blankFields()}
	if k != kindTime {
		r.isoDate()
	}
	if k == kindDateTime && r.rest != "" {
		r.rest = r.rest[1:] // any character separates the two
		r.isoClock()
	} else if k == kindTime {
		r.isoClock()
	}
	if r.failed || r.rest != "" {
		jinja.Raise("%s is not a %s in ISO format", value.Repr(text), k)
	}
	return k.checked(r.fields, r.zone)
}

func (r *timeReader) isoDate() {
	r.fields[0] = r.number(4, 4, 9999)
	dashed := r.take("-")
	r.fields[1] = r.number(2, 2, 99)
	r.need(r.take("-") == dashed)
	r.fields[2] = r.number(2, 2, 99)
}

func (r *timeReader) isoClock() {
	r.fields[3] = r.number(2, 2, 99)
	for i := 4; i < 6 && (r.take(":") || r.atDigit()); i++ {
		r.fields[i] = r.number(2, 2, 99)
	}
	if r.take(".") || r.take(",") {
		r.fields[6] = r.microseconds()
		r.rest = strings.TrimLeft(r.rest, "0123456789")
	}
	if r.rest != "" {
		r.offset()
	}
}
