package seed

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	decimalDigits = 38 // of DuckDB's widest DECIMAL
	doubleDigits  = 15 // any number of so many digits survives a DOUBLE
	int32Digits   = 9  // any number of so many digits fits an INTEGER
)

// numbers gathers what a column needs to hold each of its numbers exactly.
type numbers struct {
	whole, scale   int // the most digits before and after the point
	past32, past64 bool
	exponent       bool
	finite         bool // some value is not NaN or an infinity
	nonFinite      bool
	pastDouble     bool // a DOUBLE would change some value
	// grouped is set by a number such as 1.234, and ungrouped by any other with a point.
	grouped, ungrouped bool
}

// number is the parts of a number as it is written.
type number struct {
	sign            byte
	whole, fraction []byte
	point           bool
	exponent        int
	hasExponent     bool
}

func isDigit(c byte) bool { return c-'0' < 10 }

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

// parse reads a number. One with a leading zero, such as a postal code, is not a number.
func (n *number) parse(text []byte) bool {
	if text[0] == '-' || text[0] == '+' {
		n.sign, text = text[0], text[1:]
	}
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.point = true
		n.fraction, text = cutDigits(text[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 || len(n.whole) > 1 && n.whole[0] == '0' {
		return false
	}
	if len(text) > 1 && len(text) <= len("e+308") && text[0]|0x20 == 'e' {
		var err error
		n.exponent, err = strconv.Atoi(string(text[1:]))
		n.hasExponent = true
		return err == nil && max(n.exponent, -n.exponent) < 400
	}
	return len(text) == 0
}

// add takes in a cell, and returns false if it is not a number.
func (s *numbers) add(text []byte) bool {
	var n number
	if !n.parse(text) {
		word := strings.ToLower(string(bytes.TrimPrefix(text[:min(len(text), 10)], []byte("-"))))
		s.nonFinite = slices.Contains([]string{"nan", "inf", "infinity"}, word)
		return s.nonFinite
	}
	s.finite = true
	if n.point {
		grouped := len(n.fraction) == 3 && len(n.whole) > 0 && len(n.whole) <= 3 && n.whole[0] != '0'
		s.grouped, s.ungrouped = s.grouped || grouped, s.ungrouped || !grouped
	}
	if n.hasExponent || len(n.whole) > int32Digits || len(n.whole)+len(n.fraction) > doubleDigits {
		return s.addLong(text, &n)
	}
	scale := len(n.fraction)
	for scale > 0 && n.fraction[scale-1] == '0' {
		scale--
	}
	s.whole, s.scale = max(s.whole, len(n.whole)), max(s.scale, scale)
	return true
}

// addLong takes in a number that may not fit an INTEGER or a DOUBLE.
func (s *numbers) addLong(text []byte, n *number) bool {
	var space [48]byte
	all := append(append(space[:0], n.whole...), n.fraction...)
	digits := bytes.TrimLeft(all, "0")
	whole := len(n.whole) - (len(all) - len(digits)) + n.exponent
	digits = bytes.TrimRight(digits, "0")
	s.exponent = s.exponent || n.hasExponent
	if len(digits) == 0 {
		return true
	}
	s.whole, s.scale = max(s.whole, whole), max(s.scale, len(digits)-whole)
	limit32, limit64 := "2147483647", "9223372036854775807"
	if n.sign == '-' {
		limit32, limit64 = "2147483648", "9223372036854775808"
	}
	if exceeds(digits, whole, limit32) {
		if n.sign == '+' && !n.point && !n.hasExponent {
			return false // a telephone number
		}
		s.past32 = true
		s.past64 = s.past64 || exceeds(digits, whole, limit64)
	}
	if !s.pastDouble && (len(digits) > doubleDigits || max(whole, -whole) > 300) {
		s.pastDouble = !survivesDouble(text, digits, n.hasExponent)
	}
	return true
}

func exceeds(digits []byte, whole int, limit string) bool {
	return whole > len(limit) || whole == len(limit) && string(digits) > limit
}

// survivesDouble reports whether a number's significant digits are a DOUBLE's, printed in the
// shortest way or to a fixed length, as programs export them.
func survivesDouble(text, digits []byte, hasExponent bool) bool {
	const mostPrinted = 17
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || len(digits) > mostPrinted && !hasExponent {
		return false
	}
	var space [48]byte
	for _, precision := range [...]int{-1, len(digits) - 1} {
		printed, _, _ := bytes.Cut(strconv.AppendFloat(space[:0], math.Abs(f), 'e', precision, 64), []byte("e"))
		if printed[0] == digits[0] && bytes.Equal(bytes.TrimPrefix(printed[1:], []byte(".")), digits[1:]) {
			return true
		}
	}
	return false
}

// sqlType is dbt's INTEGER or DOUBLE wherever that holds every value.
func (s *numbers) sqlType() string {
	integers := s.scale == 0 && !s.nonFinite
	switch {
	case !s.finite:
		return "VARCHAR"
	case integers && !s.past32:
		return "INTEGER"
	case !s.pastDouble && (!integers || s.exponent):
		return "DOUBLE"
	case integers && !s.past64:
		return "BIGINT"
	case s.whole+s.scale <= decimalDigits && !s.nonFinite:
		return "DECIMAL(38," + strconv.Itoa(s.scale) + ")"
	default:
		return "VARCHAR"
	}
}
