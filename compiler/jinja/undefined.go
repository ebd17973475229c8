package jinja

import (
	"fmt"
	"iter"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// Undefined is the value of a name, attribute or item that does not exist.
// It prints as nothing, is false and is empty; computing with it is an error.
type Undefined struct {
	Name   string
	Reason string // replaces the usual error text
	owner  any    // what lacks the attribute, with None as none{}; nil for a variable
}

// IsUndefined reports whether v is Undefined.
func IsUndefined(v any) bool {
	_, ok := v.(Undefined)
	return ok
}

func (Undefined) String() string { return "" }

// Repr implements value.Reprer.
func (Undefined) Repr() string { return "Undefined" }

// TypeName implements value.Named.
func (Undefined) TypeName() string { return "Undefined" }

// Len implements value.Sized.
func (Undefined) Len() int { return 0 }

// Iter implements value.Iterable.
func (Undefined) Iter() iter.Seq[any] { return func(func(any) bool) {} }

// HashKey implements value.Hasher: all undefined values are equal.
func (Undefined) HashKey() any { return Undefined{} }

func missingFrom(owner any, name string) Undefined {
	if owner == nil {
		owner = none{}
	}
	return Undefined{Name: name, owner: owner}
}

// nameLister is a Globals or a host object that can say what it has, for suggestions.
type nameLister interface{ Names() []string }

// mustBeDefined throws the error of the first undefined operand.
func (s *state) mustBeDefined(operands ...any) {
	for _, operand := range operands {
		if u, ok := operand.(Undefined); ok {
			throw(s.describeUndefined(u))
		}
	}
}

func (s *state) describeUndefined(u Undefined) *diag.Message {
	switch owner := u.owner.(type) {
	case nil:
		if u.Reason != "" {
			return problem("%s", u.Reason)
		}
		return s.describeUnknownName(u.Name)
	case none:
		return problem("'None' has no attribute '%s'", u.Name)
	case *value.List, value.Tuple, string:
		if u.Name != "" && (u.Name[0] == '-' || isDigit(u.Name[0])) {
			return problem("the %s has no item %s", value.TypeName(owner), u.Name)
		}
	}
	message := problem("'%s' has no attribute '%s'", describeType(u.owner), u.Name)
	return message.WithSuggestion(u.Name, attributeNames(u.owner))
}

func describeType(v any) string {
	if name := value.TypeName(v); name != "object" {
		return name + " object"
	}
	return "object"
}

func attributeNames(owner any) []string {
	if lister, ok := owner.(nameLister); ok {
		return lister.Names()
	}
	var names []string
	dict, _ := value.AsDict(owner)
	for key := range dict.All() {
		if name, ok := key.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func (s *state) describeUnknownName(name string) *diag.Message {
	message := problem("'%s' is undefined", name)
	if message.Hint = pythonHabit(name); message.Hint != "" || s.top == nil {
		return message
	}
	if slices.Contains(s.top.unit.locals, name) {
		return message.WithHint("a macro can only be called if it is at the top level of a file in a macro folder")
	}
	if lister, ok := s.top.globals.(nameLister); ok {
		return message.WithSuggestion(name, lister.Names())
	}
	return message
}

// pythonHabit says what Jinja has in place of one of Python's functions.
func pythonHabit(name string) string {
	filter := name
	switch name {
	case "len":
		filter = "length"
	case "str":
		filter = "string"
	case "sorted":
		filter = "sort"
	case "reversed":
		filter = "reverse"
	case "enumerate":
		return "inside a loop, use loop.index0"
	case "isinstance", "type":
		return "use a test, such as 'x is string'"
	case "int", "float", "list", "sum", "min", "max", "abs", "round":
	default:
		return ""
	}
	return fmt.Sprintf("Jinja has a filter for that: write 'x | %s'", filter)
}
