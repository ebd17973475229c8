package jinja

import (
	"slices"

	"xform/compiler/value"
)

func listMethod(name string) method {
	switch name {
	case "append":
		return func(self any, a Args) any { return growList(self, a, a.Accept("object").At(0)) }
	case "extend":
		return func(self any, a Args) any { return growList(self, a, a.Items(a.Accept("iterable").At(0))...) }
	case "insert":
		return listInsert
	case "pop":
		return listPop
	case "remove":
		return func(self any, a Args) any {
			removeAt(self.(*value.List), sequenceIndex(self, a.Accept("value")).(int), a)
			return nil
		}
	case "sort":
		return listSort
	case "reverse":
		return func(self any, a Args) any {
			a.Accept().Spend(len(self.(*value.List).Items))
			slices.Reverse(self.(*value.List).Items)
			return nil
		}
	case "clear":
		return func(self any, a Args) any {
			a.Accept()
			self.(*value.List).Items = nil
			return nil
		}
	case "copy":
		return func(self any, a Args) any { return value.NewList(a.Accept().Items(self)...) }
	}
	return sequenceMethod(name)
}

func sequenceMethod(name string) method {
	switch name {
	case "index":
		return sequenceIndex
	case "count":
		return sequenceCount
	}
	return nil
}

func growList(self any, a Args, items ...any) any {
	list := self.(*value.List)
	CheckItems(len(list.Items) + len(items))
	for _, item := range items {
		a.Spend(itemSteps + retainedSteps(item))
	}
	list.Items = append(list.Items, items...)
	return nil
}

func listInsert(self any, a Args) any {
	list, a := self.(*value.List), a.Accept("index", "object")
	at := a.state.sliceRange(len(list.Items), a.Int(0), nil, nil).start
	growList(list, a, a.At(1))
	a.Spend((len(list.Items) - at) / 8)
	copy(list.Items[at+1:], list.Items[at:])
	list.Items[at] = a.At(1)
	return nil
}

func listPop(self any, a Args) any {
	list, index := self.(*value.List), a.Accept("index?").IntOr(0, -1)
	at, ok := position(index, len(list.Items))
	if !ok {
		Raise("cannot pop item %d from a list of length %d", index, len(list.Items))
	}
	item := list.Items[at]
	removeAt(list, at, a)
	return item
}

func removeAt(list *value.List, at int, a Args) {
	a.Spend((len(list.Items) - at) / 8)
	list.Items = slices.Delete(list.Items, at, at+1)
}

func listSort(self any, a Args) any {
	list, a := self.(*value.List), a.Accept("key?", "reverse?")
	key := func(item any) any { return item }
	if function := a.At(0); function != nil {
		key = func(item any) any { return a.Call(function, item) }
	}
	list.Items = a.state.sorted(a.Items(list), key, a.Bool(1))
	return nil
}

// sorted sorts items in place by their keys, and keeps equal ones in their order.
func (s *state) sorted(items []any, key func(any) any, reverse bool) []any {
	type keyed struct {
		key, item any
		index     int
	}
	rows := make([]keyed, len(items))
	for i, item := range items {
		rows[i] = keyed{key(item), item, i}
	}
	slices.SortFunc(rows, func(a, b keyed) int {
		switch order := s.order(a.key, b.key); {
		case order == 0:
			return a.index - b.index
		case reverse:
			return -order
		default:
			return order
		}
	})
	for i, row := range rows {
		items[i] = row.item
	}
	return items
}

// view returns the items of an iterable for reading only, without a copy where that can be.
func (s *state) view(v any) []any {
	if items, ok := value.AsSlice(v); ok {
		return items
	}
	return s.items(v)
}

func sequenceIndex(self any, a Args) any {
	items, a := a.state.view(self), a.Accept("value", "start?", "stop?")
	r := a.state.sliceRange(len(items), a.At(1), a.At(2), nil)
	at := a.state.indexOf(items[r.start:max(r.start, r.stop)], a.At(0))
	if at < 0 {
		Raise("%s is not in the %s", value.Repr(a.At(0)), value.TypeName(self))
	}
	return r.start + at
}

func sequenceCount(self any, a Args) any {
	wanted, count := a.Accept("value").At(0), 0
	for _, item := range a.Items(self) {
		if value.Equal(item, wanted) {
			count++
		}
	}
	return count
}
