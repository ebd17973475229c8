package jinja

import (
	"fmt"
	"iter"
	"slices"

	"xform/compiler/value"
)

// globalNamed returns a function that every template has, or nil.
func globalNamed(name string) Builtin {
	switch name {
	case "return":
		return func(a Args) any {
			a.state.unwindReturn(a.Accept("data").At(0))
			return nil
		}
	case "range":
		return newRange
	case "dict":
		return func(a Args) any { return updateDict(value.NewDict(), a) }
	case "namespace":
		return func(a Args) any { return &namespace{updateDict(value.NewDict(), a)} }
	case "cycler":
		return newCycler
	case "joiner":
		return newJoiner
	}
	return nil
}

// intRange is Python's range.
type intRange struct{ start, stop, step int }

func newRange(a Args) any {
	a = a.Accept("start", "stop?", "step?")
	r := intRange{stop: a.Int(0), step: a.IntOr(2, 1)}
	if len(a.Positional) > 1 {
		r.start, r.stop = r.stop, a.Int(1)
	}
	if r.step == 0 {
		Raise("the step of a range cannot be zero")
	}
	if r.size() > MaxRange {
		Raise("a range cannot be longer than the limit of %d items", MaxRange)
	}
	return r
}

// size is unsigned, since the distance between two ints may not fit in one.
func (r intRange) size() uint {
	switch {
	case r.step > 0 && r.start < r.stop:
		return uint(r.stop-r.start-1)/uint(r.step) + 1
	case r.step < 0 && r.start > r.stop:
		return uint(r.start-r.stop-1)/uint(-r.step) + 1
	}
	return 0
}

func (r intRange) Len() int { return int(min(r.size(), MaxTextBytes)) }

func (intRange) TypeName() string { return "range" }

func (r intRange) String() string {
	if r.step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.start, r.stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.start, r.stop, r.step)
}

func (r intRange) Item(key any) (any, bool) {
	i, ok := position(key, r.Len())
	return r.start + i*r.step, ok
}

func (r intRange) Attr(name string) (any, bool) {
	return value.NewDict("start", r.start, "stop", r.stop, "step", r.step).Lookup(name)
}

func (r intRange) puller() func() (any, bool) {
	next, left := r.start, r.Len()
	return func() (any, bool) {
		if left == 0 {
			return nil, false
		}
		next, left = next+r.step, left-1
		return next - r.step, true
	}
}

func (r intRange) Iter() iter.Seq[any] { return pulled(r.puller) }

// pulled turns a maker of pull functions into a sequence.
func pulled(puller func() func() (any, bool)) iter.Seq[any] {
	return func(yield func(any) bool) {
		for next := puller(); ; {
			if item, ok := next(); !ok || !yield(item) {
				return
			}
		}
	}
}

// namespace holds attributes that an assignment can change from inside a loop.
type namespace struct{ attributes *value.Dict }

func (n *namespace) Attr(name string) (any, bool) { return n.attributes.Lookup(name) }

func (n *namespace) Names() []string { return attributeNames(n.attributes) }

func (*namespace) TypeName() string { return "Namespace" }

func (n *namespace) Wrapped() (before string, inner any, after string) {
	return "<Namespace ", n.attributes, ">"
}

type cycler struct {
	items []any
	index int
}

func newCycler(a Args) any {
	if len(a.Variadic()) == 0 {
		Raise("'cycler' needs at least one item")
	}
	return &cycler{items: slices.Clone(a.Positional)}
}

func (*cycler) TypeName() string { return "Cycler" }

func (c *cycler) Attr(name string) (any, bool) {
	switch name {
	case "current":
		return c.items[c.index], true
	case "next":
		return Builtin(func(Args) any {
			current := c.items[c.index]
			c.index = (c.index + 1) % len(c.items)
			return current
		}), true
	case "reset":
		return Builtin(func(Args) any {
			c.index = 0
			return nil
		}), true
	}
	return nil, false
}

func newJoiner(a Args) any {
	separator, used := a.Accept("sep?").Or(0, ", "), false
	return Builtin(func(Args) any {
		if used {
			return separator
		}
		used = true
		return ""
	})
}
