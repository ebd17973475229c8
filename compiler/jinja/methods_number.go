package jinja

import (
	"math"
	"math/big"
	"strconv"

	"xform/compiler/value"
)

func numberMethod(name string) method {
	switch name {
	case "is_integer":
		return func(self any, _ Args) any {
			exact := value.AsRat(self)
			return exact != nil && exact.IsInt()
		}
	case "as_integer_ratio":
		return func(self any, _ Args) any {
			exact := exactValue(self)
			return value.Tuple{value.Int(exact.Num()), value.Int(exact.Denom())}
		}
	case "bit_length":
		return func(self any, a Args) any {
			n, ok := value.AsBigInt(self)
			if !ok {
				a.Reject(self, "an integer")
			}
			return n.BitLen()
		}
	case "conjugate":
		return func(self any, _ Args) any { return self }
	}
	return nil
}

func numberAttribute(object any, name string) (any, bool) {
	if !value.IsNumber(object) {
		return nil, false
	}
	_, whole := value.AsBigInt(object)
	switch name {
	case "real":
		return object, true
	case "imag":
		return 0, true
	case "numerator":
		return object, whole
	case "denominator":
		return 1, whole
	}
	return nil, false
}

func exactValue(number any) *big.Rat {
	exact := value.AsRat(number)
	if exact == nil {
		Raise("%s has no value as an integer", value.Str(number))
	}
	return exact
}

// truncate is Python's int(number).
func truncate(number any) any {
	if n, ok := value.AsInt(number); ok {
		return n
	}
	if f, ok := number.(float64); ok && math.Abs(f) < math.MaxInt64/2 {
		return int(f)
	}
	exact := exactValue(number)
	return value.Int(new(big.Int).Quo(exact.Num(), exact.Denom()))
}

// maxPlaces is more digits than any float has on either side of its point.
const maxPlaces = 1100

// round is Python's round(number, places), which keeps the number's type.
func round(number any, places int) any {
	places = max(-maxPlaces, min(places, maxPlaces))
	switch n := number.(type) {
	case value.Decimal:
		return n.Round(places)
	case float64:
		if !isFinite(n) {
			return n
		}
		exact, _ := value.ParseDecimal(strconv.FormatFloat(n, 'f', max(places, 0), 64))
		if places < 0 {
			exact, _ = value.ParseDecimal(strconv.FormatFloat(n, 'f', maxPlaces, 64))
			exact = exact.Round(places)
		}
		return math.Copysign(exact.Float(), n)
	}
	whole, _ := value.AsDecimal(number)
	return whole.Round(min(places, 0)).Int()
}

func filterRound(v any, a Args) any {
	a = a.Accept("precision?", "method?")
	if !value.IsNumber(v) {
		a.Reject(v, "a number")
	}
	a.Spend(10 * callSteps)
	places, direction := a.IntOr(0, 0), a.StrOr(1, "common")
	if direction == "common" {
		if a.Or(0, 0) == nil {
			return truncate(round(v, 0))
		}
		return round(v, places)
	}
	if direction != "ceil" && direction != "floor" {
		Raise("the method of 'round' must be 'common', 'ceil' or 'floor'")
	}
	scale := a.state.arithmetic(opPower, 10, places)
	scaled := exactValue(a.state.arithmetic(opMultiply, v, scale))
	whole := new(big.Int).Div(scaled.Num(), scaled.Denom())
	if direction == "ceil" && !scaled.IsInt() {
		whole.Add(whole, big.NewInt(1))
	}
	return a.state.arithmetic(opDivide, value.Int(whole), scale)
}

func filterInt(v any, a Args) any {
	a = a.Accept("default?", "base?")
	a.state.mustBeDefined(v)
	if text, ok := value.AsString(v); ok {
		if n, ok := parseInt(text, a.IntOr(1, 10)); ok {
			return n
		}
		if f, ok := parseFloat(text); ok && isFinite(f) {
			return truncate(f)
		}
	}
	if !value.IsNumber(v) || value.IsNaN(v) {
		return a.Or(0, 0)
	}
	return truncate(v)
}

func toFloat(v any) (float64, bool) {
	if text, ok := value.AsString(v); ok {
		return parseFloat(text)
	}
	return value.AsFloat(v)
}

func filterFloat(v any, a Args) any {
	a = a.Accept("default?")
	a.state.mustBeDefined(v)
	if f, ok := toFloat(v); ok {
		return f
	}
	return a.Or(0, 0.0)
}

func filterAbs(v any, a Args) any {
	a.Accept()
	if f, ok := v.(float64); ok {
		return math.Abs(f)
	}
	negated, ok := applySign(v, true)
	if !ok {
		a.Reject(v, "a number")
	}
	if a.state.order(negated, v) >= 0 {
		return negated
	}
	v, _ = applySign(negated, true)
	return v
}

func filterFileSize(v any, a Args) any {
	size, ok := toFloat(v)
	if !ok {
		a.Reject(v, "a number")
	}
	base, suffix, prefixes := 1000.0, "B", "kMGTPEZY"
	if a.Accept("binary?").Bool(0) {
		base, suffix, prefixes = 1024, "iB", "KMGTPEZY"
	}
	if size == 1 {
		return "1 Byte"
	}
	if size < base {
		return value.Str(truncate(size)) + " Bytes"
	}
	for size /= base; size >= base && len(prefixes) > 1; size /= base {
		prefixes = prefixes[1:]
	}
	return strconv.FormatFloat(size, 'f', 1, 64) + " " + prefixes[:1] + suffix
}
