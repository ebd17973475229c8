package value

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

const (
	decimalPrecision   = 28 // significant digits of a result, as in Python's default context
	maxDecimalExponent = 10_000
)

// Decimal is Python's decimal.Decimal, without NaN and infinities. The zero value is 0.
type Decimal struct {
	digits   *big.Int // never changed once set
	exponent int
}

// ParseDecimal reads a number such as "-12.50" or "1e-3", and keeps its trailing zeros.
func ParseDecimal(text string) (Decimal, error) {
	mantissa, power, scientific := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	var exponent int64
	var err error
	if scientific {
		exponent, err = strconv.ParseInt(power, 10, 32)
	}
	if err == nil && len(mantissa) < maxDecimalExponent && !strings.ContainsAny(fraction, "+-") {
		digits, ok := new(big.Int).SetString(whole+fraction, 10)
		if d := (Decimal{digits, int(exponent) - len(fraction)}); ok && d.InRange() {
			return d, nil
		}
	}
	return Decimal{}, fmt.Errorf("%q is not a decimal number", text)
}

// AsDecimal returns the number in a Decimal or any integer.
func AsDecimal(v any) (Decimal, bool) {
	if n, ok := AsBigInt(v); ok {
		return Decimal{digits: n}, true
	}
	d, ok := v.(Decimal)
	return d, ok
}

// InRange reports whether d's exponent is small enough to go on computing with.
func (d Decimal) InRange() bool { return max(d.exponent, -d.exponent) <= maxDecimalExponent }

func (d Decimal) coefficient() *big.Int {
	if d.digits == nil {
		return new(big.Int)
	}
	return d.digits
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// scaled returns the coefficient that d has at a lower exponent.
func (d Decimal) scaled(exponent int) *big.Int {
	return new(big.Int).Mul(d.coefficient(), powerOfTen(d.exponent-exponent))
}

func (d Decimal) rat() *big.Rat {
	exponent := min(d.exponent, 0)
	return new(big.Rat).SetFrac(d.scaled(exponent), powerOfTen(-exponent))
}

func (d Decimal) digitText() string { return strings.TrimPrefix(d.coefficient().String(), "-") }

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int { return d.coefficient().Sign() }

// Truthy reports whether d is not zero.
func (d Decimal) Truthy() bool { return d.Sign() != 0 }

// TypeName returns "Decimal".
func (Decimal) TypeName() string { return "Decimal" }

// Repr returns d as Python prints it in a container.
func (d Decimal) Repr() string { return "Decimal('" + d.String() + "')" }

// String returns d as Python prints it, which is with an exponent if it is tiny or has one.
func (d Decimal) String() string {
	digits := d.digitText()
	point := len(digits) + d.exponent
	if d.exponent <= 0 && point > -6 {
		return d.Fixed()
	}
	return fmt.Sprintf("%sE%+d", Decimal{d.digits, 1 - len(digits)}.Fixed(), point-1)
}

// Fixed returns d without an exponent.
func (d Decimal) Fixed() string {
	if d.exponent >= 0 {
		return d.scaled(0).String()
	}
	digits := d.digitText()
	digits = strings.Repeat("0", max(0, 1-d.exponent-len(digits))) + digits
	point := len(digits) + d.exponent
	text := digits[:point] + "." + digits[point:]
	if d.Sign() < 0 {
		return "-" + text
	}
	return text
}

// Float returns the nearest float.
func (d Decimal) Float() float64 {
	f, _ := d.rat().Float64()
	return f
}

// Int returns the whole part.
func (d Decimal) Int() any {
	r := d.rat()
	return Int(new(big.Int).Quo(r.Num(), r.Denom()))
}

// Neg returns -d.
func (d Decimal) Neg() Decimal { return Decimal{new(big.Int).Neg(d.coefficient()), d.exponent} }

// Add returns d + e.
func (d Decimal) Add(e Decimal) Decimal {
	exponent := min(d.exponent, e.exponent)
	return Decimal{new(big.Int).Add(d.scaled(exponent), e.scaled(exponent)), exponent}.limited()
}

// Mul returns d * e.
func (d Decimal) Mul(e Decimal) Decimal {
	return Decimal{new(big.Int).Mul(d.coefficient(), e.coefficient()), d.exponent + e.exponent}.limited()
}

// Div returns d / e, for an e that is not zero.
func (d Decimal) Div(e Decimal) Decimal {
	ideal := d.exponent - e.exponent
	shift := max(0, len(e.digitText())-len(d.digitText())+decimalPrecision+1)
	digits, rest := new(big.Int).QuoRem(d.scaled(d.exponent-shift), e.coefficient(), new(big.Int))
	ten := big.NewInt(10)
	if rest.Sign() != 0 {
		// One more digit keeps an inexact quotient from being rounded as a tie.
		digits.Mul(digits, ten).Add(digits, big.NewInt(int64(digits.Sign())))
		return Decimal{digits, ideal - shift - 1}.limited()
	}
	for ; shift > 0 && rest.Rem(digits, ten).Sign() == 0; shift-- {
		digits.Quo(digits, ten)
	}
	return Decimal{digits, ideal - shift}.limited()
}

// QuoRem returns d // e and d % e, for an e that is not zero. Decimals truncate towards zero.
func (d Decimal) QuoRem(e Decimal) (quotient, remainder Decimal) {
	exponent := min(d.exponent, e.exponent)
	q, r := new(big.Int).QuoRem(d.scaled(exponent), e.scaled(exponent), new(big.Int))
	return Decimal{digits: q}, Decimal{r, exponent}
}

// Round returns d with that many digits after the point. Ties go to the even digit.
func (d Decimal) Round(places int) Decimal {
	if d.exponent >= -places {
		return Decimal{d.scaled(-places), -places}
	}
	unit := powerOfTen(-places - d.exponent)
	digits, rest := new(big.Int).QuoRem(d.coefficient(), unit, new(big.Int))
	if half := rest.Lsh(rest, 1).CmpAbs(unit); half > 0 || half == 0 && digits.Bit(0) == 1 {
		digits.Add(digits, big.NewInt(int64(d.Sign())))
	}
	return Decimal{digits, -places}
}

func (d Decimal) limited() Decimal {
	for len(d.digitText()) > decimalPrecision {
		d = d.Round(decimalPrecision - len(d.digitText()) - d.exponent)
	}
	return d
}
