package sparksql

import (
	"slices"
	"strconv"
	"strings"
)

const (
	narrowPrecision = 18 // DuckDB keeps a result of narrow decimals narrow, and fails if it does not fit
	minScale        = 6  // of a quotient, and of a result that gives up places to fit
)

// arithmetic gives the operands of an operator their common type, and a decimal result Spark's size.
func (p *parser) arithmetic(c *call) *expr {
	if len(c.args) != 2 || slices.ContainsFunc(c.args, func(e *expr) bool { return !e.matches("int|double|decimal|string|null") }) {
		return nil
	}
	a, b := p.numberBeside(c.args[0], c.args[1]), p.numberBeside(c.args[1], c.args[0])
	divides := c.name == "/" || c.name == "try_divide"
	if p.ansi && slices.Contains([]string{"%", "mod", "pmod"}, c.name) && !b.matches("positive") && !b.matches("int|null") {
		b = p.apply(c.at, "_divisor", a, b).withType(p.typeOf(b))
	}
	switch c.args = []*expr{a, b}; {
	case a.kind != doubleKind && b.kind != doubleKind && (a.kind == decimalKind || b.kind == decimalKind):
		return p.decimalArithmetic(c)
	case c.name == "div":
		return nil
	case divides:
		c.args = mapped(c.args, func(e *expr) *expr { return p.asDouble(e) })
		return p.fromLibrary(c).withType(simpleType("double"))
	}
	t := p.wider(p.typeOf(a), p.typeOf(b))
	if t == nil || t.kind == nullKind {
		return nil
	}
	// DuckDB widens by itself, but a literal takes the other side's type.
	if t.kind == doubleKind || t.label == "INT" {
		c.args = []*expr{p.widened(a, t), p.widened(b, t)}
	}
	return p.fromLibrary(c).withType(t)
}

// numberBeside returns an operand as a number.
func (p *parser) numberBeside(e, other *expr) *expr {
	switch {
	case e.kind == nullKind && other.kind.numeric():
		return p.plainCast(e, p.typeOf(other))
	case e.kind == stringKind && p.ansi && other.kind == intKind:
		return p.converted(e, simpleType("bigint"))
	case e.kind == stringKind:
		return p.converted(e, simpleType("double"))
	}
	return e
}

// asDouble leaves an integer to the engine, whose quotient is a double.
func (p *parser) asDouble(e *expr) *expr {
	if e.kind == intKind {
		return e
	}
	return p.converted(e, simpleType("double"))
}

func (p *parser) widened(e *expr, t *dataType) *expr {
	if e.constant && e.kind == intKind && t.label == "DOUBLE" {
		return e
	}
	return p.converted(e, t)
}

// asDecimal returns the decimal type that holds all values of an integer type.
func (t *dataType) asDecimal() *dataType {
	if t.kind != intKind {
		return t
	}
	return decimalOf([]int{3, 5, 10, 20}[t.rank()], 0)
}

// decimalSize is asDecimal for a value. An integer literal takes only the digits that it has.
func (p *parser) decimalSize(e *expr) *dataType {
	t := p.typeOf(e)
	if e.constant && t.kind == intKind && t.label != "TINYINT" {
		return decimalOf(len(strings.TrimLeft(e.value, "-")), 0)
	}
	return t.asDecimal()
}

// fitted returns the type for a result that may need more digits than a decimal has. It loses places first.
func fitted(precision, scale int) *dataType {
	if precision > maxPrecision {
		scale = max(maxPrecision-(precision-scale), min(scale, minScale))
	}
	return decimalOf(min(precision, maxPrecision), scale)
}

func (p *parser) decimalArithmetic(c *call) *expr {
	a, b := c.args[0], c.args[1]
	x, y := p.decimalSize(a), p.decimalSize(b)
	wholeX, wholeY, scale := x.precision-x.scale, y.precision-y.scale, max(x.scale, y.scale)
	if p.ansi && (c.name == "/" || c.name == "div") && !b.matches("positive") {
		b = p.apply(c.at, "_divisor", a, b)
	}
	var t *dataType
	switch c.name {
	case "/", "try_divide":
		scale = max(minScale, x.scale+y.precision+1)
		t = fitted(wholeX+y.scale+scale, scale)
		return p.quotient(c.at, a, x, p.unscaled(b, y), y.scale, t)
	case "*":
		t = fitted(x.precision+y.precision+1, x.scale+y.scale)
		if dropped := x.scale + y.scale - t.scale; dropped > 1 {
			// The exact product would leave too few whole digits.
			dropped = min(dropped-1, narrowPrecision+1)
			product := p.apply(c.at, "_shifted_product", p.unscaled(a, x), p.unscaled(b, y), powerOfTen(dropped))
			return p.scaled(product, x.scale+y.scale-dropped, t)
		}
	case "+", "-":
		t = fitted(max(wholeX, wholeY)+scale+1, scale)
	case "%", "mod", "pmod", "try_mod":
		t = fitted(min(wholeX, wholeY)+scale, scale)
		// DuckDB would turn to doubles where the sizes differ by much.
		both := decimalOf(min(max(wholeX, wholeY)+scale, maxPrecision), scale)
		if c.args = []*expr{p.plainCast(a, both), p.plainCast(b, both)}; b.matches("positive") {
			c.args[1].constant, c.args[1].value = true, b.value
		}
		return p.plainCast(p.fromLibrary(c), t)
	case "div":
		return p.plainCast(p.apply(c.at, "_whole_quotient", p.shifted(p.unscaled(a, x), scale-x.scale), p.shifted(p.unscaled(b, y), scale-y.scale)), simpleType("bigint"))
	default:
		return nil
	}
	if t.precision > narrowPrecision && max(x.precision, y.precision) <= narrowPrecision {
		c.args = []*expr{p.plainCast(a, decimalOf(narrowPrecision+1, x.scale)), b}
	}
	return p.plainCast(p.fromLibrary(c), t)
}

// quotient divides a decimal of type x by one that is given as its digits and scale. A half rounds away from zero.
func (p *parser) quotient(at int, a *expr, x *dataType, divisor *expr, scale int, result *dataType) *expr {
	dividend := p.shifted(p.unscaled(a, x), result.scale+scale-x.scale)
	return p.scaled(p.apply(at, "_round_digits", dividend, divisor), result.scale, result)
}

// unscaled returns the digits of a decimal as a HUGEINT.
func (p *parser) unscaled(e *expr, t *dataType) *expr {
	switch {
	case t.scale == 0:
		return p.apply(e.at, "_huge", e)
	case t.precision+t.scale < narrowPrecision:
		return p.apply(e.at, "_narrow_digits", e, raw("1"+strings.Repeat("0", t.scale)))
	}
	return p.apply(e.at, "_digits", e, raw(t.sql))
}

func (p *parser) shifted(digits *expr, places int) *expr {
	if places == 0 {
		return digits
	}
	return p.apply(digits.at, "_shifted", digits, powerOfTen(places))
}

// scaled is the reverse of unscaled, and rounds to a type.
func (p *parser) scaled(digits *expr, scale int, t *dataType) *expr {
	unit := "1"
	if scale > 0 {
		unit = "." + strings.Repeat("0", scale-1) + "1"
	}
	return p.plainCast(p.apply(digits.at, "_scaled", digits, raw(unit)), t)
}

func powerOfTen(n int) *expr { return raw("1" + strings.Repeat("0", n)) }

// decimalAggregate translates sum and avg of decimals, which have ten more digits and four more places.
func (p *parser) decimalAggregate(c *call) *expr {
	if len(c.args) != 1 || c.args[0].kind != decimalKind {
		return nil
	}
	x := p.typeOf(c.args[0])
	aggregate := func(name string) *expr {
		other := *c
		other.name = name
		return p.fromLibrary(&other)
	}
	sum, total := aggregate("_plain_sum"), decimalOf(min(x.precision+10, maxPrecision), x.scale)
	if strings.HasSuffix(c.name, "sum") {
		return p.plainCast(sum, total)
	}
	return p.quotient(c.at, sum, decimalOf(maxPrecision, x.scale), aggregate("count"), 0, decimalOf(min(x.precision+4, maxPrecision), min(x.scale+4, maxPrecision)))
}

// roundDecimal translates round, bround, floor and ceil of decimals, and those two with a scale.
func (p *parser) roundDecimal(c *call) *expr {
	directed := c.name == "floor" || c.name == "ceil"
	if len(c.args) == 1 && directed && c.args[0].kind == decimalKind {
		x := p.typeOf(c.args[0])
		return p.plainCast(p.fromLibrary(c), decimalOf(x.precision-x.scale+min(x.scale, 1), 0))
	}
	if len(c.args) != 2 || !c.args[0].matches("int|double|decimal|string") || !c.args[1].constant {
		return nil
	}
	e := c.args[0]
	places, err := strconv.Atoi(c.args[1].value)
	if directed && e.kind != decimalKind {
		t := map[string]*dataType{"FLOAT": decimalOf(14, 7), "DOUBLE": decimalOf(30, 15), "STRING": decimalOf(maxPrecision, 18)}[p.typeOf(e).label]
		if t == nil {
			t = p.typeOf(e).asDecimal()
		}
		e = p.cast(c.at, e, *t, false)
	}
	if err != nil || e.kind != decimalKind || places < -maxPrecision {
		return nil
	}
	x := p.typeOf(e)
	scale := max(0, min(x.scale, places))
	t := decimalOf(min(max(x.precision-x.scale+1+scale, 1-places), maxPrecision), scale)
	switch {
	case places >= x.scale, c.name == "round" && places >= 0:
		return p.plainCast(e, t)
	case x.scale-places > maxPrecision:
		return nil
	}
	digits := p.apply(c.at, "_"+c.name+"_digits", p.unscaled(e, x), powerOfTen(x.scale-places))
	return p.scaled(p.shifted(digits, scale-places), scale, t)
}
