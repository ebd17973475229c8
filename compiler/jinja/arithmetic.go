package jinja

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"xform/compiler/value"
)

type arithmeticOperator string

const (
	opAdd         arithmeticOperator = "+"
	opSubtract    arithmeticOperator = "-"
	opMultiply    arithmeticOperator = "*"
	opDivide      arithmeticOperator = "/"
	opFloorDivide arithmeticOperator = "//"
	opModulo      arithmeticOperator = "%"
	opPower       arithmeticOperator = "**"
)

// Operand is a host object with arithmetic, such as a date.
type Operand interface {
	// Operate returns `object op other`, or `other op object` if reversed, and false if there is
	// no such operation. The sign of -object is a multiplication by -1.
	Operate(op string, other any, reversed bool) (any, bool)
}

func (op arithmeticOperator) divides() bool {
	return op == opDivide || op == opFloorDivide || op == opModulo
}

func (s *state) arithmetic(op arithmeticOperator, a, b any) any {
	if x, ok := a.(int); ok {
		if y, ok := b.(int); ok {
			if result, ok := smallIntArithmetic(op, x, y); ok {
				return result
			}
		}
	}
	s.spend(callSteps)
	if value.IsNumber(a) && value.IsNumber(b) {
		return s.numberArithmetic(op, a, b)
	}
	if result, ok := s.sequenceArithmetic(op, a, b); ok {
		return result
	}
	if x, ok := a.(Operand); ok {
		if result, ok := x.Operate(string(op), b, false); ok {
			return result
		}
	}
	if y, ok := b.(Operand); ok {
		if result, ok := y.Operate(string(op), a, true); ok {
			return result
		}
	}
	s.mustBeDefined(a, b)
	message := problem("cannot use '%s' on '%s' and '%s'", op, value.TypeName(a), value.TypeName(b))
	if op == opAdd && (isString(a) || isString(b)) {
		message.Hint = "to join values as text, use ~"
	}
	panic(thrown{message})
}

// smallIntArithmetic reports false where the result may not be an int.
func smallIntArithmetic(op arithmeticOperator, x, y int) (int, bool) {
	switch op {
	case opAdd:
		return x + y, (x+y > x) == (y > 0)
	case opSubtract:
		return x - y, (x-y < x) == (y > 0)
	case opMultiply:
		return x * y, int(int32(x)) == x && int(int32(y)) == y
	case opFloorDivide:
		if x >= 0 && y > 0 {
			return x / y, true
		}
	case opModulo:
		if x >= 0 && y > 0 {
			return x % y, true
		}
	}
	return 0, false
}

func (s *state) numberArithmetic(op arithmeticOperator, a, b any) any {
	if op.divides() && !value.Truthy(b) {
		Raise("division by zero")
	}
	x, aWhole := value.AsBigInt(a)
	y, bWhole := value.AsBigInt(b)
	if aWhole && bWhole && (op != opPower || y.Sign() >= 0) {
		return s.intArithmetic(op, x, y)
	}
	p, aExact := value.AsDecimal(a)
	q, bExact := value.AsDecimal(b)
	if aExact && bExact && (!aWhole || !bWhole) {
		s.spend(10 * callSteps)
		if result, ok := decimalArithmetic(op, p, q); ok {
			return result
		}
	}
	u, _ := value.AsFloat(a)
	v, _ := value.AsFloat(b)
	return floatArithmetic(op, u, v)
}

func checkIntBits(bits int) {
	if bits > MaxIntBits {
		Raise("the integer would be larger than the limit of %d bits", MaxIntBits)
	}
}

func (s *state) intArithmetic(op arithmeticOperator, x, y *big.Int) any {
	result := new(big.Int)
	switch op {
	case opAdd:
		result.Add(x, y)
	case opSubtract:
		result.Sub(x, y)
	case opMultiply:
		result.Mul(x, y)
	case opDivide:
		s.spend(5*callSteps + x.BitLen() + y.BitLen())
		quotient, _ := new(big.Rat).SetFrac(x, y).Float64()
		return quotient
	case opPower:
		if x.BitLen() > 1 {
			exponent, _ := value.AsFloat(y)
			checkIntBits(product(x.BitLen()-1, int(min(exponent, MaxIntBits+1))))
		}
		result.Exp(x, y, nil)
	default:
		remainder := new(big.Int)
		if result.QuoRem(x, y, remainder); remainder.Sign() == -y.Sign() {
			result.Sub(result, big.NewInt(1))
			remainder.Add(remainder, y)
		}
		if op == opModulo {
			result = remainder
		}
	}
	checkIntBits(result.BitLen())
	s.spend(callSteps + (x.BitLen()+result.BitLen())/8)
	return value.Int(result)
}

// decimalArithmetic reports false for a power that only a float can hold.
func decimalArithmetic(op arithmeticOperator, x, y value.Decimal) (result value.Decimal, ok bool) {
	const largestExactPower = 100
	switch op {
	case opAdd:
		result = x.Add(y)
	case opSubtract:
		result = x.Add(y.Neg())
	case opMultiply:
		result = x.Mul(y)
	case opDivide:
		result = x.Div(y)
	case opFloorDivide:
		result, _ = x.QuoRem(y)
	case opModulo:
		_, result = x.QuoRem(y)
	case opPower:
		exponent, ok := y.Int().(int)
		if !ok || exponent < 0 || exponent > largestExactPower || !value.Equal(y, exponent) {
			return result, false
		}
		result, _ = value.AsDecimal(1)
		for range exponent {
			result = result.Mul(x)
		}
	}
	if !result.InRange() {
		Raise("the decimal number would be out of range")
	}
	return result, true
}

func floatArithmetic(op arithmeticOperator, x, y float64) float64 {
	switch op {
	case opAdd:
		return x + y
	case opSubtract:
		return x - y
	case opMultiply:
		return x * y
	case opDivide:
		return x / y
	case opPower:
		result := math.Pow(x, y)
		if !isFinite(result) && isFinite(x) && isFinite(y) {
			Raise("%s ** %s has no value as a float", value.FormatFloat(x), value.FormatFloat(y))
		}
		return result
	}
	remainder := math.Mod(x, y)
	quotient := (x - remainder) / y
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder += y
		quotient--
	}
	if op == opModulo {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(math.Round(quotient), x/y)
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

func applySign(v any, negative bool) (any, bool) {
	if n, ok := v.(bool); ok {
		v, _ = value.AsInt(n)
	}
	if !negative {
		return v, value.IsNumber(v)
	}
	switch v := v.(type) {
	case int:
		if v != math.MinInt {
			return -v, true
		}
	case float64:
		return -v, true
	case value.Decimal:
		return v.Neg(), true
	case Operand:
		return v.Operate(string(opMultiply), -1, false)
	}
	if n, ok := value.AsBigInt(v); ok {
		return value.Int(new(big.Int).Neg(n)), true
	}
	return nil, false
}

func (s *state) sequenceArithmetic(op arithmeticOperator, a, b any) (any, bool) {
	switch op {
	case opAdd:
		return s.concatenate(a, b)
	case opMultiply:
		if count, ok := value.AsInt(a); ok {
			return s.repeat(b, count)
		}
		if count, ok := value.AsInt(b); ok {
			return s.repeat(a, count)
		}
	case opModulo:
		if format, ok := value.AsString(a); ok {
			return s.percentFormat(format, b), true
		}
	case opSubtract:
		if x, ok := asSet(a); ok {
			if _, isView := a.(dictView); isView || isSetlike(b) {
				return s.setDifference(x, b), true
			}
		}
	}
	return nil, false
}

func (s *state) concatenate(a, b any) (any, bool) {
	if x, ok := value.AsString(a); ok {
		y, ok := value.AsString(b)
		if !ok {
			return nil, false
		}
		CheckText(len(x) + len(y))
		s.spend((len(x) + len(y)) / copiedPerStep)
		if isMarkup(a) || isMarkup(b) {
			return sized(escape(a) + escape(b)), true
		}
		return x + y, true
	}
	x, aSequence := value.AsSlice(a)
	y, bSequence := value.AsSlice(b)
	if !aSequence || !bSequence || value.TypeName(a) != value.TypeName(b) {
		return nil, false
	}
	s.spendOnItems(len(x) + len(y))
	return sameKind(a, slices.Concat(x, y)), true
}

func (s *state) repeat(sequence any, count int) (any, bool) {
	count = max(count, 0)
	if text, ok := value.AsString(sequence); ok {
		return s.repeatText(text, count), true
	}
	items, ok := value.AsSlice(sequence)
	if !ok {
		return nil, false
	}
	s.spendOnItems(product(len(items), count))
	return sameKind(sequence, slices.Repeat(items, count)), true
}

func (s *state) repeatText(text string, count int) string {
	CheckText(product(len(text), count))
	s.spend(product(len(text), count) / copiedPerStep)
	return strings.Repeat(text, max(count, 0))
}

// spendOnItems pays for a new list that is made by copying.
func (s *state) spendOnItems(count int) {
	CheckItems(count)
	s.spend(count / 2)
}

// sameKind returns items as a tuple if model is one, and otherwise as a list.
func sameKind(model any, items []any) any {
	if _, ok := model.(value.Tuple); ok {
		return value.Tuple(items)
	}
	return value.NewList(items...)
}
