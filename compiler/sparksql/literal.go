package sparksql

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// literal reads any literal but a number, or returns nil.
func (p *parser) literal() *expr {
	at, typed := p.offset(), p.peek(1).Kind == sqlscan.String
	switch {
	case p.peek(0).Kind == sqlscan.String:
		return text(p.stringValue())
	case p.accept("null"):
		return null()
	case p.sees("true"), p.sees("false"):
		return boolean(p.take().Is("true"))
	case p.sees("interval") && (typed || p.seesNumber(1) || isOneOf(p.peek(1), "-", "+") && isUnit(p.peek(3))):
		return p.interval()
	case typed && p.accept("x"):
		digits := p.stringValue()
		digits = strings.Repeat("0", len(digits)%2) + digits
		if _, err := hex.DecodeString(digits); err != nil {
			p.fail(at, "a binary literal holds hexadecimal digits")
		}
		return p.apply(at, "unhex", text(digits)).labelled("X'", strings.ToUpper(digits), "'")
	case typed && isOneOf(p.peek(0), "date", "timestamp", "timestamp_ltz", "timestamp_ntz"):
		keyword := strings.ToUpper(p.peek(0).Text)
		target := p.dataType()
		value := p.stringValue()
		ansi := p.ansi
		p.ansi = true // a bad literal is an error in either mode
		e := p.cast(at, text(value), target, false).labelled(keyword, " '", value, "'")
		p.ansi = ansi
		e.constant, e.value = true, value
		return e
	}
	return nil
}

func (p *parser) seesNumber(ahead int) bool { return p.peek(ahead).Kind == sqlscan.Number }

func (p *parser) number(sign string) *expr {
	at, spelled := p.offset(), strings.ToLower(p.take().Text)
	digits := strings.TrimRight(spelled, "yslfdb")
	suffix := spelled[len(digits):]
	digits = sign + digits
	e := literal(decimalKind, digits, digits)
	name := map[string]string{"y": "tinyint", "s": "smallint", "l": "bigint", "f": "float", "d": "double"}[suffix]
	whole, notInteger := strconv.ParseInt(digits, 10, 64)
	t, needsCast := simpleType(name), suffix != ""
	switch {
	case suffix == "f" || suffix == "d":
	case suffix == "" && strings.Contains(digits, "e"):
		t, needsCast = simpleType("double"), true
	case suffix == "bd" || suffix == "" && notInteger != nil:
		digits, t = p.exactDecimal(at, digits)
		// DuckDB counts the zero of 0.5 as a digit.
		e.sql, needsCast = cat(digits), t.scale == 0 || t.scale == t.precision
	case notInteger != nil || suffix != "" && name == "":
		p.stop(at, "%s is not a number that its type holds", spelled)
	case suffix == "":
		if t, e.value = simpleType("bigint"), strconv.FormatInt(whole, 10); whole == int64(int32(whole)) {
			t = simpleType("int")
		}
	}
	if needsCast {
		e.sql = cat("CAST('", digits, "' AS ", strings.Replace(t.sql, "FLOAT", "REAL", 1), ")")
	}
	e.at, e.sql = at, cat(e.enclosedIf(sign != "")).from(at)
	return e.withType(t)
}

// exactDecimal returns a number without an exponent, and the smallest type that holds it.
func (p *parser) exactDecimal(at int, number string) (digits string, t *dataType) {
	mantissa, exponent, _ := strings.Cut(number, "e")
	shift, _ := strconv.Atoi(exponent)
	_, decimals, _ := strings.Cut(mantissa, ".")
	if len(mantissa) > 2*maxPrecision || shift > maxPrecision || shift < -maxPrecision {
		p.stop(at, "a DECIMAL holds at most %d digits", maxPrecision)
	}
	scale := max(0, len(decimals)-shift)
	value, _ := new(big.Rat).SetString(number)
	digits = value.FloatString(scale)
	precision := max(1, scale, len(strings.TrimLeft(strings.ReplaceAll(digits, ".", ""), "-0")))
	if precision > maxPrecision {
		p.stop(at, "a DECIMAL holds at most %d digits", maxPrecision)
	}
	return digits, decimalOf(precision, scale)
}
