package jinja

import (
	"slices"
	"unicode/utf8"

	"xform/compiler/value"
)

// Iterator is a Python generator: lazy, without a length, and used up once it is read.
type Iterator struct {
	kind string
	next func() (any, bool)
}

// NewIterator returns an iterator whose type is called kind. After next
// has returned false it is not called again.
func NewIterator(kind string, next func() (any, bool)) *Iterator { return &Iterator{kind, next} }

func generator(next func() (any, bool)) *Iterator { return NewIterator("generator", next) }

// generatorOf returns an iterator over items that are already known.
func (s *state) generatorOf(items []any) *Iterator {
	c := cursor{state: s, items: items}
	return generator(c.next)
}

// TypeName implements value.Named.
func (it *Iterator) TypeName() string { return it.kind }

func (it *Iterator) String() string { return "<" + it.kind + " object>" }

// IsIterable reports whether a template can loop over v.
func IsIterable(v any) bool {
	switch v.(type) {
	case string, *value.List, value.Tuple, *value.Dict, *Iterator, value.Iterable, value.Mapper, value.Stringlike:
		return true
	}
	return false
}

// Items returns the items of any iterable in a new slice.
func Items(v any) (items []any, err error) {
	if known, ok := value.AsSlice(v); ok {
		return slices.Clone(known), nil
	}
	s := newState(Options{})
	err = s.guard(func() { items = s.items(v) })
	return items, err
}

// cursor reads an iterable from one of list, items and pull.
type cursor struct {
	state *state
	list  *value.List // read live, so that a loop sees what its body appends
	items []any
	index int
	pull  func() (any, bool)
}

func (c *cursor) known() []any {
	if c.list != nil {
		return c.list.Items
	}
	return c.items
}

func (c *cursor) next() (any, bool) {
	c.state.spend(itemSteps)
	if c.pull != nil {
		return c.pull()
	}
	items := c.known()
	if c.index >= len(items) {
		return nil, false
	}
	c.index++
	return items[c.index-1], true
}

func (c *cursor) rest() []any {
	var items []any
	for item, ok := c.next(); ok; item, ok = c.next() {
		c.state.spend(itemSteps)
		items = append(items, item)
		CheckItems(len(items))
	}
	return items
}

func (s *state) items(v any) []any {
	c := s.iterate(v)
	if c.pull != nil {
		return c.rest()
	}
	s.spend(len(c.known()))
	return slices.Clone(c.known())
}

func (s *state) iterate(v any) cursor {
	c := cursor{state: s}
	switch v := plain(v).(type) {
	case *value.List:
		c.list = v
	case value.Tuple:
		c.items = v
	case *value.Dict:
		c.pull = dictView{v, viewKeys}.puller(s)
	case dictView:
		c.pull = v.puller(s)
	case intRange:
		c.pull = v.puller()
	case string:
		c.pull = characterPuller(v)
	case *Iterator:
		c.pull = func() (any, bool) { return s.pullFrom(v) }
	case value.Iterable:
		c.items = s.collect(v)
	case value.Mapper:
		return s.iterate(v.Mapping())
	default:
		panic(failure("cannot loop over a value of type '%s'", value.TypeName(v)))
	}
	return c
}

func (s *state) collect(iterable value.Iterable) (items []any) {
	for item := range iterable.Iter() {
		s.spend(itemSteps)
		items = append(items, item)
		CheckItems(len(items))
	}
	return items
}

// pullFrom counts as a call, since a loop can stack iterators without end.
func (s *state) pullFrom(it *Iterator) (any, bool) {
	if it.next == nil {
		return nil, false
	}
	s.spend(itemSteps)
	s.descend()
	item, ok := it.next()
	s.depth--
	if !ok {
		it.next = nil
	}
	return item, ok
}

func characterPuller(text string) func() (any, bool) {
	return func() (any, bool) {
		_, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		text = text[size:]
		return character, size > 0
	}
}

func length(v any) (int, bool) {
	switch v := plain(v).(type) {
	case string:
		return utf8.RuneCountInString(v), true
	case *value.List:
		return len(v.Items), true
	case value.Tuple:
		return len(v), true
	case value.Sized:
		return v.Len(), true
	case value.Mapper:
		return v.Mapping().Len(), true
	}
	return 0, false
}

// hashable returns v if it can be a key of a dict or an item of a set.
func hashable(v any) any {
	if _, ok := v.(string); !ok && !value.Hashable(v) {
		Raise("a value of type '%s' cannot be a key of a dict or an item of a set", value.TypeName(v))
	}
	return v
}
