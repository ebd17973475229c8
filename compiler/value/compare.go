package value

import (
	"cmp"
	"fmt"
	"strings"
)

// rememberAfter is how many containers a walk visits before it starts to remember them.
// Small values pay nothing, and cyclic or heavily shared ones still finish.
const rememberAfter = 200

// Same is Python's `a is b`, except that equal scalars of one type are always the same.
func Same(a, b any) bool {
	if x, ok := a.(Tuple); ok {
		y, ok := b.(Tuple)
		return ok && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0])
	}
	return comparableByGo(a) && a == b
}

// Equal is Python's a == b.
func Equal(a, b any) bool {
	var e equality
	return e.equal(a, b, 0)
}

type equality struct {
	visits int
	seen   map[[2]any]bool
}

// assumed reports whether two containers are the same or have been met before. A pair that
// differed would have ended the walk, so one that is met again can be taken as equal.
func (e *equality) assumed(a, b any) bool {
	if e.visits++; a == b || e.visits < rememberAfter {
		return a == b
	}
	if e.seen == nil {
		e.seen = map[[2]any]bool{}
	}
	pair := [2]any{a, b}
	known := e.seen[pair]
	e.seen[pair] = true
	return known
}

func (e *equality) equal(a, b any, depth int) bool {
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			return x == y
		}
	case int:
		if y, ok := b.(int); ok {
			return x == y
		}
	case nil:
		return b == nil
	case *List:
		if y, ok := b.(*List); ok {
			return e.assumed(x, y) || e.equalItems(x.Items, y.Items, depth)
		}
	case Tuple:
		if y, ok := b.(Tuple); ok {
			return len(x) == len(y) && (len(x) == 0 || e.assumed(&x[0], &y[0]) || e.equalItems(x, y, depth))
		}
	case *Set:
		if y, ok := b.(*Set); ok {
			return x.Len() == y.Len() && x.SubsetOf(y)
		}
	}
	return e.equalMixed(a, b, depth)
}

func (e *equality) equalMixed(a, b any, depth int) bool {
	if x, ok := a.(Equaler); ok {
		return x.Equal(b)
	}
	if y, ok := b.(Equaler); ok {
		return y.Equal(a)
	}
	if x, ok := AsString(a); ok {
		y, ok := AsString(b)
		return ok && x == y
	}
	if IsNumber(a) {
		return IsNumber(b) && !IsNaN(a) && compareNumbers(a, b) == 0
	}
	if y, ok := AsDict(b); ok {
		x, ok := AsDict(a)
		return ok && (e.assumed(x, y) || e.equalDicts(x, y, depth))
	}
	if x, ok := a.(Hasher); ok {
		y, ok := b.(Hasher)
		return ok && x.HashKey() == y.HashKey()
	}
	return b != nil && Same(a, b)
}

func (e *equality) equalItems(a, b []any, depth int) bool {
	if len(a) != len(b) || depth > maxDepth {
		return false
	}
	for i := range a {
		if !e.equal(a[i], b[i], depth+1) {
			return false
		}
	}
	return true
}

func (e *equality) equalDicts(a, b *Dict, depth int) bool {
	if a.Len() != b.Len() || depth > maxDepth {
		return false
	}
	for key, x := range a.All() {
		if y, ok := b.Get(key); !ok || !e.equal(x, y, depth+1) {
			return false
		}
	}
	return true
}

// Compare returns -1, 0 or 1 as a is below, equal to or above b, or an error
// where Python has no order for the two.
func Compare(a, b any) (int, error) { return compare(a, b, 0) }

func compare(a, b any, depth int) (int, error) {
	switch x := a.(type) {
	case int:
		if y, ok := b.(int); ok {
			return cmp.Compare(x, y), nil
		}
	case *List:
		if y, ok := b.(*List); ok && depth < maxDepth {
			return compareItems(x.Items, y.Items, depth)
		}
	case Tuple:
		if y, ok := b.(Tuple); ok && depth < maxDepth {
			return compareItems(x, y, depth)
		}
	}
	if x, ok := AsString(a); ok {
		if y, ok := AsString(b); ok {
			return strings.Compare(x, y), nil
		}
	}
	if IsNumber(a) && IsNumber(b) {
		return compareNumbers(a, b), nil
	}
	if x, ok := a.(Ordered); ok {
		if order, ok := x.Compare(b); ok {
			return order, nil
		}
	}
	if y, ok := b.(Ordered); ok {
		if order, ok := y.Compare(a); ok {
			return -order, nil
		}
	}
	return 0, fmt.Errorf("cannot compare '%s' with '%s'", TypeName(a), TypeName(b))
}

func compareItems(a, b []any, depth int) (int, error) {
	for i := range min(len(a), len(b)) {
		if !Equal(a[i], b[i]) {
			return compare(a[i], b[i], depth+1)
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}
