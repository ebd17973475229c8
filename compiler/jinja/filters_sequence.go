package jinja

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"xform/compiler/value"
)

func sequenceFilter(name string) method {
	switch name {
	case "length", "count":
		return filterLength
	case "list":
		return func(v any, a Args) any { return value.NewList(a.Accept().Items(v)...) }
	case "join":
		return filterJoin
	case "first":
		return filterFirst
	case "last":
		return func(v any, a Args) any { return chooseItem(v, a, func(count int) int { return count - 1 }) }
	case "random":
		return func(v any, a Args) any { return chooseItem(v, a, rand.IntN) }
	case "reverse":
		return filterReverse
	case "map":
		return filterMap
	case "select":
		return func(v any, a Args) any { return selectItems(v, a, nil, true) }
	case "reject":
		return func(v any, a Args) any { return selectItems(v, a, nil, false) }
	case "selectattr":
		return func(v any, a Args) any { return selectByAttribute(v, a, true) }
	case "rejectattr":
		return func(v any, a Args) any { return selectByAttribute(v, a, false) }
	case "unique":
		return filterUnique
	case "sort":
		return filterSort
	case "dictsort":
		return filterDictSort
	case "groupby":
		return filterGroupBy
	case "items":
		return filterItems
	case "min":
		return func(v any, a Args) any { return extreme(v, a, -1) }
	case "max":
		return func(v any, a Args) any { return extreme(v, a, 1) }
	case "sum":
		return filterSum
	case "batch":
		return filterBatch
	case "slice":
		return filterSlice
	}
	return nil
}

func filterLength(v any, a Args) any {
	a.Accept()
	count, ok := length(v)
	if !ok {
		message := problem("a value of type '%s' has no length", value.TypeName(v))
		if is[*Iterator](v) {
			message.Hint = "make it a list first: '| list | length'"
		}
		throw(message)
	}
	return count
}

func filterJoin(v any, a Args) any {
	s, a := a.state, a.Accept("d?", "attribute?")
	text := s.str
	if a.At(1) != nil {
		get := s.attributePath(a.At(1), nil)
		text = func(item any) string { return s.str(get(item)) }
	}
	return s.join(s.view(v), s.str(a.Or(0, "")), text)
}

func noItem() Undefined {
	return Undefined{Reason: "there is no such item, because the sequence is empty"}
}

func filterFirst(v any, a Args) any {
	c := a.Accept().state.iterate(v)
	if item, ok := c.next(); ok {
		return item
	}
	return noItem()
}

func chooseItem(v any, a Args, index func(count int) int) any {
	items := a.Accept().state.view(v)
	if len(items) == 0 {
		return noItem()
	}
	return items[index(len(items))]
}

func filterReverse(v any, a Args) any {
	a.Accept()
	if text, ok := value.AsString(v); ok {
		return a.state.slice(text, nil, nil, -1)
	}
	items := a.Items(v)
	slices.Reverse(items)
	if is[*Iterator](v) || is[*value.Set](v) {
		return value.NewList(items...)
	}
	return a.state.generatorOf(items)
}

// lazily returns a generator of what step makes of each item, less those for which it reports
// false. Like Jinja's, it does nothing until it is read.
func (s *state) lazily(v any, step func(item any) (any, bool)) *Iterator {
	var source cursor
	return generator(func() (any, bool) {
		if source.state == nil {
			if !value.Truthy(v) {
				return nil, false
			}
			source = s.iterate(v)
		}
		for item, ok := source.next(); ok; item, ok = source.next() {
			if result, keep := step(item); keep {
				return result, true
			}
		}
		return nil, false
	})
}

func filterMap(v any, a Args) any {
	var convert func(any) any
	if len(a.Positional) > 0 {
		convert = namedByArgument(a, "filter", filterNamed)
	} else {
		a = a.Accept("attribute", "default?")
		convert = a.state.attributePath(a.At(0), a.At(1))
	}
	return a.state.lazily(v, func(item any) (any, bool) { return convert(item), true })
}

func selectByAttribute(v any, a Args, wanted bool) any {
	if len(a.Positional) == 0 {
		Raise("'%s' needs the name of an attribute", a.Name)
	}
	attribute := a.Positional[0]
	a.Positional = a.Positional[1:]
	return selectItems(v, a, attribute, wanted)
}

func selectItems(v any, a Args, attribute any, wanted bool) any {
	get, test := a.state.attributePath(attribute, nil), func(item any) any { return item }
	if len(a.Positional) > 0 {
		test = namedByArgument(a, "test", testNamed)
	}
	return a.state.lazily(v, func(item any) (any, bool) { return item, value.Truthy(test(get(item))) == wanted })
}

// sortKey is attributePath that makes strings lower case unless caseSensitive.
func (s *state) sortKey(attribute, fallback any, caseSensitive bool) func(any) any {
	get := s.attributePath(attribute, fallback)
	if caseSensitive {
		return get
	}
	return func(item any) any {
		key := get(item)
		if text, ok := value.AsString(key); ok {
			s.spend(itemSteps + len(text)/scannedPerStep)
			return lower(text)
		}
		return key
	}
}

func filterUnique(v any, a Args) any {
	a = a.Accept("case_sensitive?", "attribute?")
	key, seen := a.state.sortKey(a.At(1), nil, a.Bool(0)), value.NewSet()
	return a.state.lazily(v, func(item any) (any, bool) {
		a.Spend(insertSteps)
		before := seen.Len()
		seen.Add(hashable(key(item)))
		return item, seen.Len() > before
	})
}

func filterSort(v any, a Args) any {
	a = a.Accept("reverse?", "case_sensitive?", "attribute?")
	attributes := []any{a.At(2)}
	if names, ok := value.AsString(a.At(2)); ok {
		attributes = value.Strings(strings.Split(names, ",")).Items
	}
	getters := make([]func(any) any, len(attributes))
	for i, attribute := range attributes {
		getters[i] = a.state.sortKey(attribute, nil, a.Bool(1))
	}
	// The key is always a tuple, so that equal values need no order of their own.
	key := func(item any) any {
		parts := make(value.Tuple, len(getters))
		for i, get := range getters {
			parts[i] = get(item)
		}
		return parts
	}
	return value.NewList(a.state.sorted(a.Items(v), key, a.Bool(0))...)
}

func filterDictSort(v any, a Args) any {
	a = a.Accept("case_sensitive?", "by?", "reverse?")
	part := slices.Index([]string{"key", "value"}, a.StrOr(1, "key"))
	if part < 0 {
		Raise("'dictsort' sorts by 'key' or by 'value'")
	}
	pairs := a.Items(dictView{a.Dict(v), viewItems})
	return value.NewList(a.state.sorted(pairs, a.state.sortKey(part, nil, a.Bool(0)), a.Bool(2))...)
}

func filterItems(v any, a Args) any {
	if a.Accept(); IsUndefined(v) {
		return a.state.generatorOf(nil)
	}
	return generator(dictView{a.Dict(v), viewItems}.puller(a.state))
}

// group is an item of groupby: a pair whose parts have names too.
type group struct {
	grouper any
	list    *value.List
}

func (g group) pair() value.Tuple { return value.Tuple{g.grouper, g.list} }

func (g group) Attr(name string) (any, bool) {
	if name == "list" {
		return g.list, true
	}
	return g.grouper, name == "grouper"
}

func (g group) Item(key any) (any, bool) { return itemAt(g.pair(), key) }

func (g group) Iter() iter.Seq[any] { return slices.Values(g.pair()) }

func (group) Len() int { return 2 }

func (group) TypeName() string { return "tuple" }

func (g group) Wrapped() (before string, inner any, after string) { return "", g.pair(), "" }

func filterGroupBy(v any, a Args) any {
	s, a := a.state, a.Accept("attribute", "default?", "case_sensitive?")
	key, label := s.sortKey(a.At(0), a.At(1), a.Bool(2)), s.attributePath(a.At(0), a.At(1))
	groups := value.NewList()
	var current group
	for _, item := range s.sorted(a.Items(v), key, false) {
		if current.list == nil || !value.Equal(key(item), key(current.list.Items[0])) {
			current = group{label(item), value.NewList()}
			groups.Items = append(groups.Items, current)
		}
		current.list.Items = append(current.list.Items, item)
	}
	return groups
}

func extreme(v any, a Args, direction int) any {
	a = a.Accept("case_sensitive?", "attribute?")
	items, key := a.state.view(v), a.state.sortKey(a.At(1), nil, a.Bool(0))
	if len(items) == 0 {
		return noItem()
	}
	best, bestKey := items[0], key(items[0])
	for _, item := range items[1:] {
		if itemKey := key(item); a.state.order(itemKey, bestKey)*direction > 0 {
			best, bestKey = item, itemKey
		}
	}
	return best
}

func filterSum(v any, a Args) any {
	a = a.Accept("attribute?", "start?")
	get, total := a.state.attributePath(a.At(0), nil), a.Or(1, 0)
	for _, item := range a.Items(v) {
		total = a.Add(total, get(item))
	}
	return total
}

func filterBatch(v any, a Args) any {
	a = a.Accept("linecount", "fill_with?")
	items, size := a.Items(v), a.Int(0)
	if size < 1 {
		Raise("'batch' needs a size of at least 1")
	}
	var batches []any
	for batch := range slices.Chunk(items, size) {
		if fill := a.At(1); fill != nil && len(batch) < size {
			a.state.spendOnItems(size)
			batch = append(batch, slices.Repeat([]any{fill}, size-len(batch))...)
		}
		a.Spend(callSteps)
		batches = append(batches, value.NewList(batch...))
	}
	return a.state.generatorOf(batches)
}

func filterSlice(v any, a Args) any {
	a = a.Accept("slices", "fill_with?")
	items, count := a.Items(v), a.Int(0)
	if count < 1 {
		Raise("'slice' needs a count of at least 1")
	}
	CheckItems(count)
	a.Spend(callSteps * count)
	size, longer := len(items)/count, len(items)%count
	columns := make([]any, count)
	for i := range columns {
		start, end := i*size+min(i, longer), (i+1)*size+min(i+1, longer)
		column := items[start:end:end]
		if fill := a.At(1); fill != nil && i >= longer {
			column = append(column, fill)
		}
		columns[i] = value.NewList(column...)
	}
	return a.state.generatorOf(columns)
}
