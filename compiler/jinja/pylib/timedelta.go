package pylib

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"time"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// timedelta is datetime.timedelta, in microseconds.
type timedelta int64

const (
	second timedelta = 1_000_000
	minute           = 60 * second
	hour             = 60 * minute
	day              = 24 * hour
)

// Timedelta returns a duration as Python's timedelta.
func Timedelta(d time.Duration) any { return timedelta(d.Microseconds()) }

func newTimedelta(a jinja.Args) any {
	a = a.Accept("days?", "seconds?", "microseconds?", "milliseconds?", "minutes?", "hours?", "weeks?")
	a.Spend(100)
	total := new(big.Rat)
	for i, unit := range [...]timedelta{day, second, 1, 1000, minute, hour, 7 * day} {
		if given := a.Or(i, 0); given != 0 {
			amount := value.AsRat(given)
			if amount == nil {
				a.Reject(given, "a number")
			}
			total.Add(total, amount.Mul(amount, unit.exact()))
		}
	}
	return nearestTimedelta(total)
}

func (d timedelta) exact() *big.Rat { return new(big.Rat).SetInt64(int64(d)) }

func floor(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }

// nearestTimedelta rounds ties to even. Its range leaves room to add two of them.
func nearestTimedelta(microseconds *big.Rat) timedelta {
	raised := new(big.Rat).Add(microseconds, big.NewRat(1, 2))
	n := floor(raised)
	if n.BitLen() > 61 {
		jinja.Raise("the timedelta is out of range")
	}
	if raised.IsInt() && n.Bit(0) == 1 {
		return timedelta(n.Int64() - 1)
	}
	return timedelta(n.Int64())
}

// parts returns the fields as Python keeps them: only days can be negative.
func (d timedelta) parts() (days, seconds, microseconds int) {
	rest := (d%day + day) % day
	return int((d - rest) / day), int(rest / second), int(rest % second)
}

func (timedelta) TypeName() string { return "timedelta" }

func (d timedelta) Truthy() bool { return d != 0 }

func (d timedelta) Compare(other any) (int, bool) {
	e, ok := other.(timedelta)
	return cmp.Compare(d, e), ok
}

func (d timedelta) String() string {
	days, seconds, microseconds := d.parts()
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if microseconds != 0 {
		text += fmt.Sprintf(".%06d", microseconds)
	}
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

func (d timedelta) Repr() string {
	var fields []string
	for _, name := range []string{"days", "seconds", "microseconds"} {
		if amount, _ := d.Attr(name); amount != 0 {
			fields = append(fields, fmt.Sprintf("%s=%d", name, amount))
		}
	}
	return "datetime.timedelta(" + cmp.Or(strings.Join(fields, ", "), "0") + ")"
}

func (d timedelta) Attr(name string) (any, bool) {
	days, seconds, microseconds := d.parts()
	switch name {
	case "days":
		return days, true
	case "seconds":
		return seconds, true
	case "microseconds":
		return microseconds, true
	case "total_seconds":
		return constantMethod(float64(d) / float64(second)), true
	}
	return nil, false
}

func (d timedelta) Operate(op string, other any, reversed bool) (any, bool) {
	e, isDelta := other.(timedelta)
	operand := value.AsRat(other)
	if isDelta {
		operand = e.exact()
	}
	switch {
	case operand == nil || reversed && op != "*":
		return nil, false
	case op == "+" && isDelta:
		return nearestTimedelta((d + e).exact()), true
	case op == "-" && isDelta:
		return nearestTimedelta((d - e).exact()), true
	case op == "*" && !isDelta:
		return nearestTimedelta(operand.Mul(operand, d.exact())), true
	case op == "/" || op == "//" || op == "%" && isDelta:
		return d.divide(op, operand, isDelta), true
	}
	return nil, false
}

func (d timedelta) divide(op string, divisor *big.Rat, byDelta bool) any {
	if divisor.Sign() == 0 {
		jinja.Raise("division by zero")
	}
	quotient := new(big.Rat).Quo(d.exact(), divisor)
	switch {
	case op == "%":
		return d - timedelta(floor(quotient).Int64()*divisor.Num().Int64())
	case op == "//" && byDelta:
		return value.Int(floor(quotient))
	case op == "//":
		return nearestTimedelta(quotient.SetInt(floor(quotient)))
	case byDelta:
		ratio, _ := quotient.Float64()
		return ratio
	}
	return nearestTimedelta(quotient)
}
