package jinja

import (
	"strings"
	"unicode/utf8"

	"xform/compiler/value"
)

// method is a method of a built-in type, a filter or a test.
type method func(self any, a Args) any

func (m method) call(self any, a Args) any {
	steps := callSteps / 2
	if text, ok := self.(string); ok {
		steps += len(text) / copiedPerStep
	}
	a.Spend(steps)
	return sized(m(self, a))
}

// methodOf returns the method of one of Python's own types, or nil.
func methodOf(object any, name string) method {
	switch object.(type) {
	case string, markup, marked:
		return stringMethod(name)
	case *value.Dict:
		return dictMethod(name)
	case *value.List:
		return listMethod(name)
	case value.Tuple, group, intRange:
		return sequenceMethod(name)
	case *value.Set:
		return setMethod(name)
	}
	if value.IsNumber(object) {
		return numberMethod(name)
	}
	return nil
}

func bindMethod(m method, self any) Builtin {
	return func(a Args) any { return m.call(self, a) }
}

// ownAttribute is Python's getattr, which does not look at items.
func ownAttribute(object any, name string) (any, bool) {
	if getter, ok := object.(value.AttrGetter); ok {
		if v, ok := getter.Attr(name); ok {
			return v, true
		}
	}
	if m := methodOf(object, name); m != nil {
		return bindMethod(m, object), true
	}
	if mapper, ok := object.(value.Mapper); ok {
		if m := dictMethod(name); m != nil {
			return bindMethod(m, mapper.Mapping()), true
		}
	}
	return numberAttribute(object, name)
}

// attribute is object.name: an attribute, or else an item.
func (s *state) attribute(object any, name string) any {
	switch typed := object.(type) {
	case *value.Dict:
		if m := dictMethod(name); m != nil {
			return bindMethod(m, object)
		}
		if v, ok := typed.Lookup(name); ok {
			return v
		}
		return missingFrom(object, name)
	case Undefined:
		if !s.lenient {
			s.mustBeDefined(object)
		}
		if name == "name" {
			return typed.Name // as on dbt's parse-time undefined
		}
		return Undefined{Name: name}
	}
	if v, ok := ownAttribute(object, name); ok {
		return v
	}
	if v, ok := s.ownItem(object, name); ok {
		return v
	}
	return missingFrom(object, name)
}

// item is object[key]: an item, or else an attribute.
func (s *state) item(object, key any) any {
	if v, ok := s.ownItem(object, key); ok {
		return v
	}
	if IsUndefined(object) && s.lenient {
		return object
	}
	s.mustBeDefined(object)
	name, ok := value.AsString(key)
	if !ok {
		return missingFrom(object, s.str(key))
	}
	if v, ok := ownAttribute(object, name); ok {
		return v
	}
	return missingFrom(object, name)
}

// position returns the offset that a possibly negative index means.
func position(key any, length int) (int, bool) {
	i, ok := value.AsInt(key)
	if i < 0 {
		i += length
	}
	return i, ok && i >= 0 && i < length
}

func itemAt(items []any, key any) (any, bool) {
	if i, ok := position(key, len(items)); ok {
		return items[i], true
	}
	return nil, false
}

func (s *state) ownItem(object, key any) (any, bool) {
	switch typed := plain(object).(type) {
	case *value.Dict:
		if !is[string](key) && !value.Hashable(key) {
			return nil, false
		}
		return typed.Get(key)
	case *value.List:
		return itemAt(typed.Items, key)
	case value.Tuple:
		return itemAt(typed, key)
	case string:
		s.spend(len(typed) / copiedPerStep)
		if i, ok := position(key, utf8.RuneCountInString(typed)); ok {
			return substring(typed, i, i+1), true
		}
		return nil, false
	case value.ItemGetter:
		if v, ok := typed.Item(plain(key)); ok {
			return v, true
		}
	}
	if mapper, ok := object.(value.Mapper); ok {
		return mapper.Mapping().Get(key)
	}
	return nil, false
}

// substring returns the characters from start up to end.
func substring(text string, start, end int) string {
	text = text[byteOffset(text, start):]
	return text[:byteOffset(text, end-start)]
}

// byteOffset returns where the character at index starts, or the length of text.
func byteOffset(text string, index int) int {
	for offset := range text {
		if index <= 0 {
			return offset
		}
		index--
	}
	return len(text)
}

// sliceRange resolves the bounds of a slice against a length, as Python does.
func (s *state) sliceRange(length int, start, stop, step any) intRange {
	a := Args{Name: "slice", Positional: []any{start, stop, step}, state: s}
	r := intRange{step: max(-length-1, min(a.IntOr(2, 1), length+1))}
	lowest, highest := 0, length
	r.start, r.stop = lowest, highest
	switch {
	case r.step == 0:
		Raise("the step of a slice cannot be zero")
	case r.step < 0:
		lowest, highest = -1, length-1
		r.start, r.stop = highest, lowest
	}
	for i, bound := range []*int{&r.start, &r.stop} {
		if a.At(i) == nil {
			continue
		}
		if *bound = a.Int(i); *bound < 0 {
			*bound += length
		}
		*bound = max(lowest, min(*bound, highest))
	}
	return r
}

func pick[T any](items []T, r intRange) []T {
	picked := make([]T, r.Len())
	for i := range picked {
		picked[i] = items[r.start+i*r.step]
	}
	return picked
}

func (s *state) slice(object, start, stop, step any) any {
	sliceItems := func(items []any) []any {
		picked := pick(items, s.sliceRange(len(items), start, stop, step))
		s.spend(callSteps + len(picked))
		return picked
	}
	switch typed := plain(object).(type) {
	case string:
		s.spend(callSteps + len(typed)/copiedPerStep)
		r := s.sliceRange(utf8.RuneCountInString(typed), start, stop, step)
		if r.step == 1 {
			return substring(typed, r.start, r.stop)
		}
		s.spend(len(typed))
		return string(pick([]rune(typed), r))
	case *value.List:
		return value.NewList(sliceItems(typed.Items)...)
	case value.Tuple:
		return value.Tuple(sliceItems(typed))
	case intRange:
		r := s.sliceRange(typed.Len(), start, stop, step)
		return intRange{typed.start + r.start*typed.step, typed.start + r.stop*typed.step, r.step * typed.step}
	case Undefined:
		if s.lenient {
			return object
		}
		s.mustBeDefined(object)
	case hostSequence:
		return value.Tuple(sliceItems(s.items(object)))
	}
	panic(failure("a value of type '%s' cannot be sliced", value.TypeName(object)))
}

// hostSequence is a host object that behaves as a tuple, such as a row of a query's result.
type hostSequence interface {
	value.Sized
	value.Iterable
}

// attributePath returns a function that follows a filter's attribute argument, such as "a.b" or 0.
// A fallback other than None replaces what is undefined.
func (s *state) attributePath(attribute, fallback any) func(any) any {
	var keys []any
	if path, ok := value.AsString(attribute); ok {
		for part := range strings.SplitSeq(path, ".") {
			var key any = part
			if part != "" && isDigit(part[0]) {
				if index, ok := parseInt(part, 10); ok {
					key = index
				}
			}
			keys = append(keys, key)
		}
	} else if attribute != nil {
		keys = []any{attribute}
	}
	return func(v any) any {
		s.spend(itemSteps * len(keys))
		for _, key := range keys {
			if v = s.item(v, key); fallback != nil && IsUndefined(v) {
				v = fallback
			}
		}
		return v
	}
}
