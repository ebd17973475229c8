package pylib

import (
	"math"
	"slices"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

const itertoolsNames = "accumulate chain combinations combinations_with_replacement compress count cycle islice " +
	"permutations product repeat starmap tee zip_longest"

// pull gives the next item, and false at the end.
type pull = func() (any, bool)

func itertoolsMember(name string) any {
	var start func(a jinja.Args) pull
	switch name {
	case "count":
		start = count
	case "cycle":
		start = cycle
	case "repeat":
		start = repeat
	case "accumulate":
		start = accumulate
	case "chain":
		start = chain
	case "compress":
		start = compress
	case "islice":
		start = islice
	case "starmap":
		start = starmap
	case "zip_longest":
		start = zipLongest
	case "product":
		start = product
	case "permutations":
		start = permutations
	case "combinations":
		start = func(a jinja.Args) pull { return combinations(a, 1) }
	case "combinations_with_replacement":
		start = func(a jinja.Args) pull { return combinations(a, 0) }
	case "tee":
		return builtin(tee)
	default:
		return nil
	}
	return builtin(func(a jinja.Args) any { return jinja.NewIterator("itertools."+name, start(a)) })
}

func iterateAll(a jinja.Args, iterables []any) []pull {
	sources := make([]pull, len(iterables))
	for i, iterable := range iterables {
		sources[i] = a.Iterate(iterable)
	}
	return sources
}

// size checks an argument that says how many of something to make.
func size(a jinja.Args, n int) int {
	if n < 0 {
		jinja.Raise("'%s' cannot take a negative number", a.Name)
	}
	jinja.CheckItems(n)
	a.Spend(n)
	return n
}

func count(a jinja.Args) pull {
	a = a.Accept("start?", "step?")
	next := a.Or(0, 0)
	return func() (any, bool) {
		current := next
		next = a.Add(next, a.Or(1, 1))
		return current, true
	}
}

func cycle(a jinja.Args) pull {
	items, given := a.Items(a.Accept("iterable").At(0)), 0
	return func() (any, bool) {
		if len(items) == 0 {
			return nil, false
		}
		given++
		return items[(given-1)%len(items)], true
	}
}

func repeat(a jinja.Args) pull {
	a = a.Accept("object", "times?")
	left := max(0, a.IntOr(1, math.MaxInt))
	return func() (any, bool) {
		left--
		return a.At(0), left >= 0
	}
}

func accumulate(a jinja.Args) pull {
	a = a.Accept("iterable", "func?", "initial?")
	next, total, started := a.Iterate(a.At(0)), a.At(2), false
	return func() (any, bool) {
		first := !started
		if started = true; first && total != nil {
			return total, true
		}
		item, ok := next()
		switch {
		case !ok || first:
			total = item
		case a.At(1) == nil:
			total = a.Add(total, item)
		default:
			total = a.Call(a.At(1), total, item)
		}
		return total, ok
	}
}

func chain(a jinja.Args) pull {
	sources := iterateAll(a, a.Variadic())
	return func() (any, bool) {
		for ; len(sources) > 0; sources = sources[1:] {
			if item, ok := sources[0](); ok {
				return item, true
			}
		}
		return nil, false
	}
}

func compress(a jinja.Args) pull {
	a = a.Accept("data", "selectors")
	data, selectors := a.Iterate(a.At(0)), a.Iterate(a.At(1))
	return func() (any, bool) {
		for item, ok := data(); ok; item, ok = data() {
			if selector, ok := selectors(); !ok || value.Truthy(selector) {
				return item, ok
			}
		}
		return nil, false
	}
}

func islice(a jinja.Args) pull {
	a = a.Accept("iterable", "start", "stop?", "step?")
	next, wanted, stop, step := a.Iterate(a.At(0)), 0, a.IntOr(1, math.MaxInt), a.IntOr(3, 1)
	if len(a.Positional) > 2 {
		wanted, stop = a.IntOr(1, 0), a.IntOr(2, math.MaxInt)
	}
	if wanted < 0 || stop < 0 || step < 1 {
		jinja.Raise("'islice' needs bounds that are not negative and a step of at least 1")
	}
	read := 0
	return func() (item any, ok bool) {
		for ok = wanted < stop; ok && read <= wanted; read++ {
			item, ok = next()
		}
		wanted += min(step, stop-wanted)
		return item, ok
	}
}

func starmap(a jinja.Args) pull {
	a = a.Accept("function", "iterable")
	next := a.Iterate(a.At(1))
	return func() (any, bool) {
		arguments, ok := next()
		if !ok {
			return nil, false
		}
		return a.Call(a.At(0), a.Items(arguments)...), true
	}
}

func tee(a jinja.Args) any {
	a = a.Accept("iterable", "n?")
	items, copies := value.Tuple(a.Items(a.At(0))), make(value.Tuple, size(a, a.IntOr(1, 2)))
	for i := range copies {
		a.Spend(20)
		copies[i] = jinja.NewIterator("itertools.tee", a.Iterate(items))
	}
	return copies
}

func zipLongest(a jinja.Args) pull {
	fill := a.Keyword("fillvalue", nil)
	sources := iterateAll(a, a.Variadic())
	return func() (any, bool) {
		row, more := make(value.Tuple, len(sources)), false
		for i, next := range sources {
			item, ok := next()
			if row[i], more = item, more || ok; !ok {
				row[i] = fill
			}
		}
		return row, more
	}
}

// arrangements yields an item of each pool for every state of indexes, until advance reports false.
func arrangements(a jinja.Args, pools [][]any, indexes []int, possible bool, advance func() bool) pull {
	return func() (any, bool) {
		if !possible {
			return nil, false
		}
		a.Spend(10 + 2*len(indexes))
		row := make(value.Tuple, len(pools))
		for i, pool := range pools {
			row[i] = pool[indexes[i]]
		}
		possible = advance()
		return row, true
	}
}

func product(a jinja.Args) pull {
	times, ok := value.AsInt(a.Keyword("repeat", 1))
	if !ok {
		jinja.Raise("'repeat' must be an integer")
	}
	var pools [][]any
	for _, iterable := range a.Variadic() {
		pools = append(pools, a.Items(iterable))
	}
	indexes := make([]int, size(a, len(pools)*size(a, times)))
	pools = slices.Repeat(pools, times)
	hasEmpty := slices.ContainsFunc(pools, func(pool []any) bool { return len(pool) == 0 })
	return arrangements(a, pools, indexes, !hasEmpty, func() bool {
		for i := len(indexes) - 1; i >= 0; i-- {
			if indexes[i]++; indexes[i] < len(pools[i]) {
				return true
			}
			indexes[i] = 0
		}
		return false
	})
}

// combinations yields the choices in which each index is at least gap above the one before.
func combinations(a jinja.Args, gap int) pull {
	a = a.Accept("iterable", "r")
	pool, indexes := a.Items(a.At(0)), make([]int, size(a, a.Int(1)))
	last := len(indexes) - 1
	for i := range indexes {
		indexes[i] = i * gap
	}
	possible := last < 0 || indexes[last] < len(pool)
	return arrangements(a, slices.Repeat([][]any{pool}, len(indexes)), indexes, possible, func() bool {
		for i := last; i >= 0; i-- {
			if indexes[i]++; indexes[i]+(last-i)*gap < len(pool) {
				for j := i + 1; j <= last; j++ {
					indexes[j] = indexes[j-1] + gap
				}
				return true
			}
		}
		return false
	})
}

func permutations(a jinja.Args) pull {
	a = a.Accept("iterable", "r?")
	pool := a.Items(a.At(0))
	length, indexes := size(a, a.IntOr(1, len(pool))), make([]int, len(pool))
	for i := range indexes {
		indexes[i] = i
	}
	return arrangements(a, slices.Repeat([][]any{pool}, length), indexes, length <= len(pool), func() bool {
		// With the unused indexes in descending order, the next permutation differs in the used ones.
		slices.Reverse(indexes[length:])
		pivot := len(indexes) - 2
		for pivot >= 0 && indexes[pivot] > indexes[pivot+1] {
			pivot--
		}
		if pivot < 0 {
			return false
		}
		slices.Reverse(indexes[pivot+1:])
		successor, _ := slices.BinarySearch(indexes[pivot+1:], indexes[pivot])
		successor += pivot + 1
		indexes[pivot], indexes[successor] = indexes[successor], indexes[pivot]
		return true
	})
}
