package adapter

import (
	"iter"
	"slices"
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// sequence is agate's MappedSequence: a tuple whose items may also have keys.
type sequence struct {
	class  string
	values value.Tuple
	places *value.Dict // from key to index; nil if there are no keys
}

func (s *sequence) TypeName() string { return s.class }

func (s *sequence) Len() int { return len(s.values) }

func (s *sequence) Iter() iter.Seq[any] { return slices.Values(s.values) }

func (s *sequence) Item(key any) (any, bool) {
	if i, ok := key.(int); ok {
		if i < 0 {
			i += len(s.values)
		}
		if i < 0 || i >= len(s.values) {
			return nil, false
		}
		return s.values[i], true
	}
	if place, ok := s.places.Get(key); ok {
		return s.values[place.(int)], true
	}
	return nil, false
}

func (s *sequence) tuple() value.Tuple { return s.values }

func (s *sequence) Equal(other any) bool {
	items, ok := value.AsSlice(other)
	if mapped, isMapped := other.(interface{ tuple() value.Tuple }); isMapped {
		items, ok = mapped.tuple(), true
	}
	return ok && value.Equal(s.values, value.Tuple(items))
}

func (s *sequence) String() string {
	const shown = 5
	var sample []string
	for _, item := range s.values[:min(shown, len(s.values))] {
		sample = append(sample, value.Repr(item))
	}
	if len(s.values) > shown {
		sample = append(sample, "...")
	}
	return "<agate." + s.class + ": (" + strings.Join(sample, ", ") + ")>"
}

func (s *sequence) Attr(name string) (any, bool) {
	var method jinja.Builtin
	switch name {
	case "values":
		method = constant(s.values)
	case "keys":
		method = constant(nil)
		if s.places != nil {
			method = constant(value.Tuple(s.places.Keys()))
		}
	case "items":
		method = s.items
	case "dict":
		method = func(jinja.Args) any { return s.dict() }
	case "get":
		method = s.get
	case "count":
		method = s.count
	case "index":
		method = s.index
	}
	return method, method != nil
}

func (s *sequence) dict() *value.Dict {
	if s.places == nil {
		jinja.Raise("the items of this %s have no names", s.class)
	}
	entries := value.NewDictSized(len(s.values))
	for key, place := range s.places.All() {
		entries.Set(key, s.values[place.(int)])
	}
	return entries
}

func (s *sequence) items(jinja.Args) any {
	pairs := value.Tuple{}
	for key, item := range s.dict().All() {
		pairs = append(pairs, value.Tuple{key, item})
	}
	return pairs
}

func (s *sequence) get(a jinja.Args) any {
	a = a.Accept("key", "default?")
	if place, ok := s.places.Get(a.At(0)); ok {
		return s.values[place.(int)]
	}
	return a.At(1)
}

func (s *sequence) count(a jinja.Args) any {
	wanted, count := a.Accept("value").At(0), 0
	for _, item := range s.values {
		if value.Equal(item, wanted) {
			count++
		}
	}
	return count
}

func (s *sequence) index(a jinja.Args) any {
	wanted := a.Accept("value").At(0)
	i := slices.IndexFunc(s.values, func(item any) bool { return value.Equal(item, wanted) })
	if i < 0 {
		jinja.Raise("%s is not in the %s", value.Repr(wanted), s.class)
	}
	return i
}

// tableColumn is a column of a query's result.
type tableColumn struct {
	sequence
	name     any
	position int
	kind     cellKind
}

func (c *tableColumn) Attr(name string) (any, bool) {
	switch name {
	case "name":
		return c.name, true
	case "index":
		return c.position, true
	case "data_type":
		return c.kind, true
	case "values_distinct":
		return constant(value.Tuple(value.NewSet(c.values...).Items())), true
	case "values_without_nulls", "values_sorted", "values_without_nulls_sorted":
		cells := slices.Clone(c.values)
		if strings.Contains(name, "without_nulls") {
			cells = slices.DeleteFunc(cells, absent)
		}
		if !strings.HasSuffix(name, "sorted") {
			return constant(cells), true
		}
		slices.SortStableFunc(cells, compareCells)
		return constant(value.NewList(cells...)), true
	}
	return c.sequence.Attr(name)
}

// compareCells puts None last, also inside a key of several cells.
func compareCells(a, b any) int {
	left, several := a.(value.Tuple)
	if right, ok := b.(value.Tuple); ok && several {
		return slices.CompareFunc(left, right, compareCells)
	}
	if a == nil || b == nil {
		a, b = a == nil, b == nil
	}
	order, err := value.Compare(a, b)
	if err != nil {
		jinja.Raise("%s", err)
	}
	return order
}
