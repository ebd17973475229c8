package jinja

import (
	"math/big"

	"xform/compiler/value"
)

const testNames = "boolean callable defined divisibleby eq equalto escaped even false filter float ge greaterthan gt in " +
	"integer iterable le lessthan lower lt mapping ne none number odd sameas sequence string test true undefined upper"

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// testNamed returns what follows "is", or nil.
func testNamed(name string) method {
	switch name {
	case "eq", "equalto":
		name = "=="
	case "ne":
		name = "!="
	case "lt", "lessthan":
		name = "<"
	case "le":
		name = "<="
	case "gt", "greaterthan":
		name = ">"
	case "ge":
		name = ">="
	case "sameas":
		return func(v any, a Args) any { return value.Same(v, a.Accept("other").At(0)) }
	case "divisibleby":
		return func(v any, a Args) any { return hasRemainder(a, v, a.Accept("num").At(0), 0) }
	case "even":
		return func(v any, a Args) any { return hasRemainder(a.Accept(), v, 2, 0) }
	case "odd":
		return func(v any, a Args) any { return hasRemainder(a.Accept(), v, 2, 1) }
	}
	if op, ok := comparisonOperator(name); ok && op != opNotIn {
		return func(v any, a Args) any { return a.state.compare(op, v, a.Accept("other").At(0)) }
	}
	if holds := predicateNamed(name); holds != nil {
		return func(v any, a Args) any {
			a.Accept()
			return holds(v)
		}
	}
	return nil
}

func hasRemainder(a Args, v, divisor any, remainder int) bool {
	return value.Equal(a.state.arithmetic(opModulo, v, divisor), remainder)
}

func predicateNamed(name string) func(any) bool {
	switch name {
	case "defined":
		return func(v any) bool { return !IsUndefined(v) }
	case "undefined":
		return IsUndefined
	case "none":
		return func(v any) bool { return v == nil }
	case "true":
		return func(v any) bool { return is[bool](v) && v.(bool) }
	case "false":
		return func(v any) bool { return is[bool](v) && !v.(bool) }
	case "boolean":
		return is[bool]
	case "integer":
		return func(v any) bool { return is[int](v) || is[*big.Int](v) }
	case "float":
		return is[float64]
	case "number":
		return value.IsNumber
	case "string":
		return isString
	case "mapping":
		return func(v any) bool { return is[*value.Dict](v) || is[value.Mapper](v) }
	case "iterable":
		return IsIterable
	case "sequence":
		return isSequence
	case "callable":
		return func(v any) bool { return IsCallable(v) || IsUndefined(v) }
	case "escaped":
		return isMarkup
	case "lower":
		return func(v any) bool { return isLower(value.Str(v)) }
	case "upper":
		return func(v any) bool { return isUpper(value.Str(v)) }
	case "filter":
		return func(v any) bool { return filterNamed(textOf(v)) != nil }
	case "test":
		return func(v any) bool { return testNamed(textOf(v)) != nil }
	}
	return nil
}

// isSequence reports whether v has a length and items, as a dict has too.
func isSequence(v any) bool {
	switch v.(type) {
	case string, value.Stringlike, *value.List, value.Tuple, *value.Dict, value.Mapper, Undefined:
		return true
	}
	return is[value.Sized](v) && is[value.ItemGetter](v)
}
