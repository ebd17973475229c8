package jinja

import (
	"strings"

	"xform/compiler/value"
)

// Builtin is a function of the language or of its library. Unlike a Func it has
// no error result: it fails through Raise and the methods of Args.
type Builtin func(a Args) any

// TypeName implements value.Named.
func (Builtin) TypeName() string { return "function" }

// Args are the arguments of a Builtin. Its methods end the render when an argument is wrong.
type Args struct {
	Name       string
	Positional []any // may be shared between calls, so never changed
	Keywords   *value.Dict
	state      *state
	block      *callerBlock
}

// Accept checks the arguments against names, as Call.Unpack does, and returns them by position.
func (a Args) Accept(names ...string) Args {
	given := len(a.Positional)
	if a.Keywords.Len() == 0 && (given == len(names) || given < len(names) && strings.HasSuffix(names[given], "?")) {
		return a
	}
	bound, err := bindArguments(a.Name, a.Positional, a.Keywords, names)
	check(err)
	a.Positional, a.Keywords = bound, nil
	return a
}

// Keyword removes a keyword argument and returns it, or fallback if it was not given.
func (a *Args) Keyword(name string, fallback any) any {
	v, ok := a.Keywords.Lookup(name)
	if !ok {
		return fallback
	}
	a.Keywords = a.Keywords.Copy()
	a.Keywords.Delete(name)
	return v
}

// Variadic returns the positional arguments, after checking that no keyword is left.
func (a Args) Variadic() []any {
	Args{Name: a.Name, Keywords: a.Keywords}.Accept()
	return a.Positional
}

// Or returns argument i, or fallback if it was not given.
func (a Args) Or(i int, fallback any) any {
	if i >= len(a.Positional) {
		return fallback
	}
	return Or(a.Positional[i], fallback)
}

// At returns argument i, or None if it was not given.
func (a Args) At(i int) any { return a.Or(i, nil) }

// Bool returns whether argument i was given and is true.
func (a Args) Bool(i int) bool { return value.Truthy(a.At(i)) }

// Str returns argument i, which must be a string.
func (a Args) Str(i int) string {
	text, ok := value.AsString(a.At(i))
	if !ok {
		a.Reject(a.At(i), "a string")
	}
	return text
}

// StrOr is Str, with a fallback for an argument that is absent or None.
func (a Args) StrOr(i int, fallback string) string {
	if a.At(i) == nil {
		return fallback
	}
	return a.Str(i)
}

// Int returns argument i, which must be an integer.
func (a Args) Int(i int) int {
	n, ok := value.AsInt(a.At(i))
	if !ok {
		a.Reject(a.At(i), "an integer")
	}
	return n
}

// IntOr is Int, with a fallback for an argument that is absent or None.
func (a Args) IntOr(i, fallback int) int {
	if a.At(i) == nil {
		return fallback
	}
	return a.Int(i)
}

// Dict returns the entries of v, which must be a mapping.
func (a Args) Dict(v any) *value.Dict {
	dict, ok := value.AsDict(v)
	if !ok {
		a.Reject(v, "a dict")
	}
	return dict
}

// Reject ends the render because v is not what the function wants.
func (a Args) Reject(v any, wanted string) {
	a.state.mustBeDefined(v)
	Raise("'%s' needs %s, but got '%s'", a.Name, wanted, value.TypeName(v))
}

// Items returns the items of an iterable in a new slice.
func (a Args) Items(v any) []any { return a.state.items(v) }

// Iterate returns a function that gives the next item of an iterable, and false at the end.
func (a Args) Iterate(v any) func() (any, bool) {
	c := a.state.iterate(v)
	return c.next
}

// Call calls a macro or a function.
func (a Args) Call(callee any, args ...any) any { return a.state.call(callee, Args{Positional: args}) }

// Add returns x + y.
func (a Args) Add(x, y any) any { return a.state.arithmetic(opAdd, x, y) }

// Spend counts work towards MaxSteps.
func (a Args) Spend(steps int) { a.state.spend(steps) }

// Memo returns what build gave the first time that this render asked for key.
func (a Args) Memo(key any, build func() any) any {
	v, ok := a.state.memos[key]
	if !ok {
		if a.state.memos == nil || len(a.state.memos) == maxMemos {
			a.state.memos = map[any]any{}
		}
		v = build()
		a.state.memos[key] = v
	}
	return v
}

const maxMemos = 512
