// Package value is Python's data model, as templates and YAML files see it.
//
// A value is a plain any: nil (None), bool, int, *big.Int (only beyond the range of int),
// float64, Decimal, string, *List, Tuple, *Dict, *Set, or a host object, which opts in to
// behaviour through the small interfaces below and fmt.Stringer.
package value

import (
	"iter"
	"math/big"
)

// maxDepth bounds every recursive walk, so that no nesting overflows the stack.
const maxDepth = 500

type (
	// AttrGetter has attributes: obj.name.
	AttrGetter interface{ Attr(name string) (any, bool) }
	// ItemGetter has items: obj[key].
	ItemGetter interface{ Item(key any) (any, bool) }
	// Reprer prints differently inside a container than on its own.
	Reprer interface{ Repr() string }
	// Sized has a length, and is false when that is 0.
	Sized interface{ Len() int }
	// Iterable can be looped over.
	Iterable interface{ Iter() iter.Seq[any] }
	// Container answers `item in obj` without being iterated.
	Container interface{ Contains(item any) bool }
	// Truther decides whether it counts as true.
	Truther interface{ Truthy() bool }
	// Equaler decides what it equals.
	Equaler interface{ Equal(other any) bool }
	// Ordered can be sorted. Compare reports false if other is of a kind that it cannot rank.
	Ordered interface{ Compare(other any) (int, bool) }
	// Hasher is a key of dicts and sets. HashKey is comparable, and the same for equal objects.
	Hasher interface{ HashKey() any }
	// Mapper counts as a dict.
	Mapper interface{ Mapping() *Dict }
	// Named gives its type's name to error messages.
	Named interface{ TypeName() string }
	// Stringlike is a subclass of str, such as Jinja's Markup.
	Stringlike interface{ PlainString() string }
)

// List is a mutable sequence, shared by all who hold the pointer.
type List struct{ Items []any }

// Tuple is an immutable sequence.
type Tuple []any

// NewList returns a list that owns items.
func NewList(items ...any) *List { return &List{Items: items} }

// Strings returns a list of the strings.
func Strings(texts []string) *List {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return &List{Items: items}
}

// AsString returns the text of a string or of a subclass of it.
func AsString(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Stringlike:
		return v.PlainString(), true
	}
	return "", false
}

// AsDict returns the entries of a dict or of an object that counts as one.
func AsDict(v any) (*Dict, bool) {
	switch v := v.(type) {
	case *Dict:
		return v, true
	case Mapper:
		return v.Mapping(), true
	}
	return nil, false
}

// AsSlice returns the items of a list or a tuple, without copying them.
func AsSlice(v any) ([]any, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Truthy is Python's bool(v).
func Truthy(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		return v != ""
	case int:
		return v != 0
	case float64:
		return v != 0
	case *List:
		return len(v.Items) > 0
	case Tuple:
		return len(v) > 0
	case *Dict:
		return v.Len() > 0
	case Truther:
		return v.Truthy()
	case Sized:
		return v.Len() > 0
	case Stringlike:
		return v.PlainString() != ""
	case Mapper:
		return v.Mapping().Len() > 0
	}
	return true
}

// TypeName is Python's type(v).__name__.
func TypeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case Named:
		return v.TypeName()
	case *Dict, Mapper:
		return "dict"
	}
	return "object"
}
