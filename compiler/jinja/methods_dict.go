package jinja

import (
	"iter"

	"xform/compiler/value"
)

func dictMethod(name string) method {
	switch name {
	case "get":
		return func(self any, a Args) any {
			a = a.Accept("key", "default?")
			if v, ok := self.(*value.Dict).Get(hashable(a.At(0))); ok {
				return v
			}
			return a.At(1)
		}
	case "keys":
		return func(self any, a Args) any { return newView(self, a, viewKeys) }
	case "values":
		return func(self any, a Args) any { return newView(self, a, viewValues) }
	case "items":
		return func(self any, a Args) any { return newView(self, a, viewItems) }
	case "update":
		return func(self any, a Args) any {
			updateDict(self.(*value.Dict), a)
			return nil
		}
	case "setdefault":
		return dictSetDefault
	case "pop":
		return dictPop
	case "popitem":
		return dictPopItem
	case "copy":
		return func(self any, a Args) any {
			a.Accept().Spend(itemSteps * self.(*value.Dict).Len())
			return self.(*value.Dict).Copy()
		}
	case "clear":
		return func(self any, a Args) any {
			a.Accept()
			self.(*value.Dict).Clear()
			return nil
		}
	case "fromkeys":
		return dictFromKeys
	}
	return nil
}

func (s *state) setEntry(dict *value.Dict, key, v any) {
	s.spend(insertSteps + retainedSteps(key) + retainedSteps(v))
	dict.Set(hashable(key), v)
	CheckItems(dict.Len())
}

// retainedSteps is the price of keeping a string, which bounds the memory of a render.
func retainedSteps(v any) int {
	text, _ := v.(string)
	return len(text) / scannedPerStep
}

// updateDict takes a mapping or pairs, and keywords, as dict() and dict.update do.
func updateDict(dict *value.Dict, a Args) *value.Dict {
	source := Args{Name: a.Name, Positional: a.Positional}.Accept("other?").Or(0, value.Tuple{})
	a.state.mustBeDefined(source)
	if mapping, ok := value.AsDict(source); ok {
		for key, v := range mapping.All() {
			a.state.setEntry(dict, key, v)
		}
	} else {
		for _, item := range a.Items(source) {
			pair := a.Items(item)
			if len(pair) != 2 {
				Raise("'%s' needs pairs of a key and a value, but got an item of length %d", a.Name, len(pair))
			}
			a.state.setEntry(dict, pair[0], pair[1])
		}
	}
	dict.Update(a.Keywords)
	return dict
}

func dictSetDefault(self any, a Args) any {
	dict, a := self.(*value.Dict), a.Accept("key", "default?")
	if v, ok := dict.Get(a.At(0)); ok {
		return v
	}
	a.state.setEntry(dict, a.At(0), a.At(1))
	return a.At(1)
}

func dictPop(self any, a Args) any {
	dict, a := self.(*value.Dict), a.Accept("key", "default?")
	if v, ok := dict.Get(hashable(a.At(0))); ok {
		dict.Delete(a.At(0))
		return v
	}
	if a.Or(1, Missing) == Missing {
		Raise("the dict has no key %s", value.Repr(a.At(0)))
	}
	return a.At(1)
}

func dictPopItem(self any, a Args) any {
	dict := self.(*value.Dict)
	if a.Accept(); dict.Len() == 0 {
		Raise("cannot pop from an empty dict")
	}
	key, v := dict.Last()
	dict.Delete(key)
	return value.Tuple{key, v}
}

func dictFromKeys(_ any, a Args) any {
	dict, a := value.NewDict(), a.Accept("iterable", "value?")
	for _, key := range a.Items(a.At(0)) {
		a.state.setEntry(dict, key, a.At(1))
	}
	return dict
}

type viewKind uint8

const (
	viewKeys viewKind = iota
	viewValues
	viewItems
)

// dictView is the live result of keys(), values() or items().
type dictView struct {
	dict *value.Dict
	kind viewKind
}

func newView(self any, a Args, kind viewKind) any {
	a.Accept()
	return dictView{self.(*value.Dict), kind}
}

func (v dictView) Len() int { return v.dict.Len() }

func (v dictView) TypeName() string {
	return [...]string{"dict_keys", "dict_values", "dict_items"}[v.kind]
}

func (v dictView) Wrapped() (before string, inner any, after string) {
	list := value.NewList()
	for item := range v.Iter() {
		list.Items = append(list.Items, item)
	}
	return v.TypeName() + "(", list, ")"
}

// Equal does not look at values, which may hold the view itself; the operator == does.
func (v dictView) Equal(other any) bool {
	if w, ok := other.(dictView); ok && v == w {
		return true
	}
	x, isSet := asSet(v)
	y, otherIsSet := asSet(other)
	return isSet && otherIsSet && value.Equal(x, y)
}

func (v dictView) element(key, item any) any {
	switch v.kind {
	case viewKeys:
		return key
	case viewValues:
		return item
	}
	return value.Tuple{key, item}
}

func (v dictView) Iter() iter.Seq[any] {
	return func(yield func(any) bool) {
		for key, item := range v.dict.All() {
			if !yield(v.element(key, item)) {
				return
			}
		}
	}
}

func (v dictView) puller(s *state) func() (any, bool) {
	size, at := v.dict.Len(), 0
	return func() (any, bool) {
		if v.dict.Len() != size {
			throw(problem("the dict changed size while it was being looped over").WithHint("loop over a copy: add '| list'"))
		}
		key, item, next := v.dict.Next(at)
		if next < 0 {
			return nil, false
		}
		at = next
		s.spend(int(v.kind))
		return v.element(key, item), true
	}
}
