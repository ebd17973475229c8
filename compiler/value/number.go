package value

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Int returns n as an int if it fits, and otherwise as it is.
func Int(n *big.Int) any {
	if n.IsInt64() {
		return int(n.Int64())
	}
	return n
}

// AsInt returns the number in an int or a bool.
func AsInt(v any) (int, bool) {
	switch v := v.(type) {
	case int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// AsBigInt returns the number in any integer. The caller must not change it.
func AsBigInt(v any) (*big.Int, bool) {
	if n, ok := AsInt(v); ok {
		return big.NewInt(int64(n)), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}

// AsFloat returns the float nearest to any number.
func AsFloat(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case *big.Int:
		f, _ := new(big.Float).SetInt(v).Float64()
		return f, true
	case Decimal:
		return v.Float(), true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// IsNumber reports whether v is a number. As in Python, a bool is one.
func IsNumber(v any) bool {
	switch v.(type) {
	case int, float64, bool, *big.Int, Decimal:
		return true
	}
	return false
}

// AsRat returns the exact value of any finite number, or else nil.
func AsRat(v any) *big.Rat {
	switch v := v.(type) {
	case float64:
		return new(big.Rat).SetFloat64(v)
	case Decimal:
		return v.rat()
	}
	if n, ok := AsBigInt(v); ok {
		return new(big.Rat).SetInt(n)
	}
	return nil
}

// IsNaN reports whether v is the float that has no order and equals nothing.
func IsNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

// exactFloats is the size below which every integer has its own float.
const exactFloats = 1 << 53

func compareNumbers(a, b any) int {
	x, _ := AsFloat(a)
	y, _ := AsFloat(b)
	if x != y {
		return cmp.Compare(x, y)
	}
	_, aDecimal := a.(Decimal)
	_, bDecimal := b.(Decimal)
	if math.Abs(x) < exactFloats && !aDecimal && !bDecimal {
		return 0
	}
	if p, q := AsRat(a), AsRat(b); p != nil && q != nil {
		return p.Cmp(q)
	}
	return 0
}

// FormatFloat is Python's repr of a float.
func FormatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
