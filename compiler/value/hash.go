package value

import (
	"math"
	"math/big"
	"reflect"
)

// maxTupleKey is how many items, nested ones included, a tuple may have to be a key.
const maxTupleKey = 1000

type (
	numberKey string
	reprKey   string
	tupleKey  struct{ before, last any }
)

// Hashable reports whether Python accepts v as a key of a dict or an item of a set.
func Hashable(v any) bool {
	budget := maxTupleKey
	_, ok := hashKey(v, &budget)
	return ok
}

// hashOrRepr returns a Go map key that is the same for equal values. Where Python
// would refuse v it goes by v's text, so that Dict's methods need not fail.
func hashOrRepr(v any) any {
	budget := maxTupleKey
	if key, ok := hashKey(v, &budget); ok {
		return key
	}
	return reprKey(Repr(v))
}

func hashKey(v any, budget *int) (any, bool) {
	switch typed := v.(type) {
	case nil, string, int:
		return v, true
	case bool:
		return AsInt(v)
	case float64, *big.Int, Decimal:
		return hashNumber(v), true
	case Tuple:
		key := tupleKey{}
		for _, item := range typed {
			if *budget--; *budget < 0 {
				return nil, false
			}
			last, ok := hashKey(item, budget)
			if !ok {
				return nil, false
			}
			key = tupleKey{key, last}
		}
		return key, true
	case *List, *Dict, *Set:
		return nil, false
	case Hasher:
		return typed.HashKey(), true
	case Stringlike:
		return typed.PlainString(), true
	}
	return v, comparableByGo(v)
}

func hashNumber(v any) any {
	if f, ok := v.(float64); ok && f == math.Trunc(f) && math.Abs(f) < exactFloats {
		return int(f)
	}
	exact := AsRat(v)
	switch {
	case exact == nil:
		return numberKey(Repr(v))
	case exact.IsInt() && exact.Num().IsInt64():
		return int(exact.Num().Int64())
	}
	return numberKey(exact.String())
}

// comparableByGo reports whether == works on a host object; on a func or a slice it panics.
func comparableByGo(v any) bool { return v == nil || reflect.ValueOf(v).Comparable() }
