package landing

import (
	"strings"
	"time"
)

// timeFormat is a Spark date pattern as Go's layouts, one for each choice of its optional parts.
type timeFormat []string

// compileTimeFormat translates a pattern, unless Go has no layout for a part of it.
func compileTimeFormat(pattern string) (timeFormat, bool) {
	letters := map[string]string{
		"yyyy": "2006", "y": "2006", "uuuu": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2",
		"EEEE": "Monday", "EEE": "Mon", "E": "Mon", "HH": "15", "H": "15", "hh": "03", "h": "3", "mm": "04", "m": "4", "ss": "05", "s": "5", "a": "PM",
		"XXX": "Z07:00", "XX": "Z0700", "X": "Z07", "xxx": "-07:00", "xx": "-0700", "Z": "Z0700", "ZZ": "Z0700", "ZZZ": "Z0700", "ZZZZZ": "Z07:00",
	}
	layouts, optional := timeFormat{""}, []timeFormat{}
	for pattern != "" && len(layouts) <= 64 {
		c, run := pattern[0], len(pattern)-len(strings.TrimLeft(pattern, pattern[:1]))
		part, length := pattern[:1], 1
		switch {
		case c == '[':
			optional, part = append(optional, append(timeFormat{}, layouts...)), ""
		case c == ']' && len(optional) > 0:
			layouts, optional, part = append(layouts, optional[len(optional)-1]...), optional[:len(optional)-1], ""
		case c == '\'':
			var closed bool
			if part, _, closed = strings.Cut(pattern[1:], "'"); !closed || strings.ContainsAny(part, "0123456789") {
				return nil, false
			}
			length = len(part) + 2
		case (c == '.' || c == ',') && strings.HasPrefix(pattern[1:], "S"):
			part, length = ".999999999", len(pattern)-len(strings.TrimLeft(pattern[1:], "S"))
		case isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z':
			if part, length = letters[pattern[:run]], run; part == "" {
				return nil, false
			}
		case c == '_':
			part = "\x00" // Go would take it for padding before a 2
		}
		for i := range layouts {
			layouts[i] += part
		}
		pattern = pattern[length:]
	}
	return layouts, pattern == ""
}

func (f timeFormat) parse(text []byte, zone *time.Location) (time.Time, bool) {
	for _, layout := range f {
		if at, err := time.ParseInLocation(layout, strings.ReplaceAll(string(text), "_", "\x00"), zone); err == nil {
			if at.Year() < 2000 && strings.Contains(layout, "06") && !strings.Contains(layout, "2006") {
				at = at.AddDate(100, 0, 0) // Spark counts two digits from 2000
			}
			return at, true
		}
	}
	return time.Time{}, false
}

func isDigit(c byte) bool { return c-'0' < 10 }

// isoCursor reads the numbers of a date or a time.
type isoCursor struct {
	rest []byte
	bad  bool
}

func (c *isoCursor) skip(separator byte) bool {
	if len(c.rest) == 0 || c.rest[0] != separator {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *isoCursor) number(fewest, most, limit int) (n int) {
	digits := 0
	for ; digits < most && digits < len(c.rest) && isDigit(c.rest[digits]); digits++ {
		n = 10*n + int(c.rest[digits]-'0')
	}
	c.rest, c.bad = c.rest[digits:], c.bad || digits < fewest || n > limit
	return n
}

func (c *isoCursor) after(separator byte, limit int) int {
	c.bad = !c.skip(separator) || c.bad
	return c.number(1, 2, limit)
}

// parseISO reads a date with the year first, and any time after it. It marks as loose a time that
// the engine would read otherwise.
func parseISO(text []byte, zone *time.Location) (at time.Time, kind kinds, ok bool) {
	c := isoCursor{rest: text}
	year, month, day := c.number(4, 4, 9999), c.after('-', 12), c.after('-', 31)
	if c.bad || year == 0 || month == 0 || day == 0 || day > 28 && time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() != day {
		return at, 0, false
	}
	var hour, minute, second, nanos int
	if kind = dateKind; c.skip('T') || c.skip(' ') {
		kind, hour, minute = stampKind, c.number(1, 2, 23), c.after(':', 59)
		if !c.skip(':') {
			kind |= loose
		} else if second = c.number(1, 2, 59); c.skip('.') {
			before := len(c.rest)
			nanos = c.number(1, 9, 1e9)
			for range 9 - (before - len(c.rest)) {
				nanos *= 10
			}
		}
		if nanos%1000 != 0 || zone != time.UTC || len(c.rest) > 1 {
			kind |= loose
		}
		c.bad = c.skip(' ') && len(c.rest) == 0 || c.bad
		switch ahead := c.skip('+'); {
		case ahead || c.skip('-'):
			offset := 3600 * c.number(2, 2, 18)
			if c.skip(':') || len(c.rest) > 0 {
				offset += 60 * c.number(2, 2, 59)
			}
			if ahead {
				offset = -offset
			}
			second, zone = second+offset, time.UTC
		case string(c.rest) == "Z" || string(c.rest) == "UTC":
			c.rest, zone = nil, time.UTC
		}
	}
	return time.Date(year, time.Month(month), day, hour, minute, second, nanos, zone), kind, !c.bad && len(c.rest) == 0
}

// parseTime reads a date or a timestamp in the input's formats, or else in ISO 8601.
func (o *options) parseTime(text []byte) (time.Time, kinds, bool) {
	if at, ok := o.dateFormat.parse(text, o.zone); ok {
		return at, dateKind | loose, true
	}
	if at, ok := o.stampFormat.parse(text, o.zone); ok {
		return at, stampKind | loose, true
	}
	return parseISO(text, o.zone)
}
