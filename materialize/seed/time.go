package seed

import "bytes"

// cutNumber cuts a number of one or two digits that is at most limit.
func cutNumber(text []byte, limit int) (n int, rest []byte, ok bool) {
	if len(text) == 0 || !isDigit(text[0]) {
		return 0, text, false
	}
	n, rest = int(text[0]-'0'), text[1:]
	if len(rest) > 0 && isDigit(rest[0]) {
		n, rest = 10*n+int(rest[0]-'0'), rest[1:]
	}
	return n, rest, n <= limit
}

// cutPart cuts a separator and the number after it.
func cutPart(text []byte, separator byte, limit int) (n int, rest []byte, ok bool) {
	if len(text) == 0 || text[0] != separator {
		return 0, text, false
	}
	return cutNumber(text[1:], limit)
}

// cutDate cuts a real date with the year first, the one order that is never ambiguous.
func cutDate(text []byte) (rest []byte, ok bool) {
	digits, rest := cutDigits(text)
	if len(digits) != 4 {
		return nil, false
	}
	year := 0
	for _, digit := range digits {
		year = 10*year + int(digit-'0')
	}
	month, rest, ok := cutPart(rest, '-', 12)
	if !ok || year == 0 {
		return nil, false
	}
	days := [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month]
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		days++
	}
	day, rest, ok := cutPart(rest, '-', days)
	return rest, ok && day > 0
}

// isTimestamp reports whether text is a date, spaces, and a time in whole seconds.
func isTimestamp(text []byte) bool {
	rest, ok := cutDate(text)
	for len(rest) > 1 && rest[0] == ' ' && rest[1] == ' ' {
		rest = rest[1:]
	}
	_, rest, hasHour := cutPart(rest, ' ', 23)
	_, rest, hasMinute := cutPart(rest, ':', 59)
	_, rest, hasSecond := cutPart(rest, ':', 59)
	return ok && hasHour && hasMinute && hasSecond && len(rest) == 0
}

// zones gathers the offsets from UTC of a column of ISO 8601 timestamps.
type zones struct {
	offset         int // in minutes
	zoned, unzoned bool
	varied         bool
}

// add takes in a cell, and returns false if it is not such a timestamp.
func (z *zones) add(text []byte) bool {
	rest, ok := cutDate(text)
	_, rest, hasHour := cutPart(rest, 'T', 23)
	_, rest, hasMinute := cutPart(rest, ':', 59)
	if !ok || !hasHour || !hasMinute || len(text)-len(rest) != len("2006-01-02T15:04") {
		return false
	}
	if len(rest) > 0 {
		length := len(rest)
		if _, rest, ok = cutPart(rest, ':', 59); !ok || length-len(rest) != len(":05") {
			return false
		}
	}
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		_, rest = cutDigits(rest[1:])
	}
	if len(rest) == 0 {
		z.unzoned = true
		return true
	}
	offset, ok := parseOffset(rest)
	z.varied = z.varied || z.zoned && offset != z.offset
	z.offset, z.zoned = offset, true
	return ok
}

// parseOffset reads Z, +02, +0200 or +02:00.
func parseOffset(text []byte) (minutes int, ok bool) {
	if string(text) == "Z" {
		return 0, true
	}
	hours, rest, ok := cutNumber(text[1:], 15)
	if !ok || len(text)-len(rest) != len("+02") || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	if len(rest) > 0 {
		digits := bytes.TrimPrefix(rest, []byte(":"))
		if minutes, rest, ok = cutNumber(digits, 59); !ok || len(digits) != 2 || len(rest) > 0 {
			return 0, false
		}
	}
	if text[0] == '-' {
		return -60*hours - minutes, true
	}
	return 60*hours + minutes, true
}

// sqlType is dbt's TIMESTAMP, which drops the offset, unless that would put times out of order.
func (z *zones) sqlType() string {
	switch {
	case !z.varied:
		return "TIMESTAMP"
	case z.unzoned:
		return "VARCHAR"
	default:
		return "TIMESTAMP WITH TIME ZONE"
	}
}
