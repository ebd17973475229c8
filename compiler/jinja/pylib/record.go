package pylib

import (
	"iter"
	"slices"
	"strings"

	"xform/compiler/value"
)

// record is a named tuple.
type record struct {
	name   string
	fields string
	values value.Tuple
}

func (r *record) TypeName() string { return r.name }

func (r *record) Len() int { return len(r.values) }

func (r *record) Iter() iter.Seq[any] { return slices.Values(r.values) }

func (r *record) Equal(other any) bool { return value.Equal(other, r.values) }

func (r *record) Item(key any) (any, bool) {
	i, ok := value.AsInt(key)
	if i < 0 {
		i += len(r.values)
	}
	if !ok || i < 0 || i >= len(r.values) {
		return nil, false
	}
	return r.values[i], true
}

func (r *record) Attr(name string) (any, bool) {
	if i := slices.Index(strings.Fields(r.fields), name); i >= 0 {
		return r.values[i], true
	}
	return nil, false
}

func (r *record) String() string {
	parts := strings.Fields(r.fields)
	for i := range parts {
		parts[i] += "=" + value.Repr(r.values[i])
	}
	return r.name + "(" + strings.Join(parts, ", ") + ")"
}
