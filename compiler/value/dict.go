package value

import (
	"iter"
	"maps"
	"slices"
)

// linearKeys is how many string keys are found faster by a scan than through a map.
const linearKeys = 8

// Dict is Python's dict: ordered by insertion, with 1, 1.0 and true as the same key.
// Methods that only read are safe on a nil *Dict and from many goroutines at once.
type Dict struct {
	entries []entry
	index   *index // nil while the keys are few and all strings
}

type entry struct{ key, value any }

// deleted is the key of an entry that is gone, left in place so that the index stays right.
type deleted struct{}

type index struct {
	byString map[string]int
	byHash   map[any]int
}

// NewDict returns a dict of key, value, key, value...
func NewDict(pairs ...any) *Dict {
	d := NewDictSized(len(pairs) / 2)
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(pairs[i], pairs[i+1])
	}
	return d
}

// NewDictSized returns an empty dict with room for size entries.
func NewDictSized(size int) *Dict { return &Dict{entries: make([]entry, 0, size)} }

// Len returns the number of entries.
func (d *Dict) Len() int {
	switch {
	case d == nil:
		return 0
	case d.index == nil:
		return len(d.entries)
	}
	return len(d.index.byString) + len(d.index.byHash)
}

func (d *Dict) findString(key string) int {
	if d == nil {
		return -1
	}
	if d.index != nil {
		if i, ok := d.index.byString[key]; ok {
			return i
		}
		return -1
	}
	for i := range d.entries {
		if d.entries[i].key.(string) == key {
			return i
		}
	}
	return -1
}

func (d *Dict) find(key any) int {
	if text, ok := key.(string); ok {
		return d.findString(text)
	}
	hash := hashOrRepr(key)
	if text, ok := hash.(string); ok {
		return d.findString(text)
	}
	if d != nil && d.index != nil {
		if i, ok := d.index.byHash[hash]; ok {
			return i
		}
	}
	return -1
}

// Get returns the value of key.
func (d *Dict) Get(key any) (any, bool) {
	if i := d.find(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Lookup is Get for a string key, without the cost of making it an interface.
func (d *Dict) Lookup(key string) (any, bool) {
	if i := d.findString(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// At returns the value of key, or nil if there is none.
func (d *Dict) At(key string) any {
	v, _ := d.Lookup(key)
	return v
}

// Set gives key a value. A new key goes last.
func (d *Dict) Set(key, v any) {
	if i := d.find(key); i >= 0 {
		d.entries[i].value = v
		return
	}
	d.entries = append(d.entries, entry{key, v})
	if d.index != nil {
		d.index.add(key, len(d.entries)-1)
	} else if _, isString := key.(string); !isString || len(d.entries) > linearKeys {
		d.reindex()
	}
}

func (d *Dict) reindex() {
	d.index = &index{byString: make(map[string]int, cap(d.entries))}
	for i, e := range d.entries {
		d.index.add(e.key, i)
	}
}

func (x *index) add(key any, position int) {
	hash := hashOrRepr(key)
	if text, ok := hash.(string); ok {
		x.byString[text] = position
		return
	}
	if x.byHash == nil {
		x.byHash = map[any]int{}
	}
	x.byHash[hash] = position
}

func (e entry) gone() bool {
	_, gone := e.key.(deleted)
	return gone
}

// Delete removes key, if it is there.
func (d *Dict) Delete(key any) {
	i := d.find(key)
	if i < 0 {
		return
	}
	if d.index == nil {
		d.entries = slices.Delete(d.entries, i, i+1)
		return
	}
	hash := hashOrRepr(key)
	if text, ok := hash.(string); ok {
		delete(d.index.byString, text)
	} else {
		delete(d.index.byHash, hash)
	}
	d.entries[i] = entry{key: deleted{}}
	for len(d.entries) > 0 && d.entries[len(d.entries)-1].gone() {
		d.entries = d.entries[:len(d.entries)-1]
	}
	if len(d.entries) > 2*d.Len()+linearKeys {
		d.entries = slices.Clip(slices.DeleteFunc(d.entries, entry.gone))
		d.reindex()
	}
}

// Clear removes every entry.
func (d *Dict) Clear() { *d = Dict{} }

// Last returns the newest entry of a dict that is not empty.
func (d *Dict) Last() (key, v any) {
	last := d.entries[len(d.entries)-1]
	return last.key, last.value
}

// Next returns the first entry at or after cursor, which starts at 0, and the cursor
// that follows it. At the end that cursor is -1.
func (d *Dict) Next(cursor int) (key, v any, next int) {
	for ; d != nil && cursor < len(d.entries); cursor++ {
		if e := d.entries[cursor]; !e.gone() {
			return e.key, e.value, cursor + 1
		}
	}
	return nil, nil, -1
}

// All yields the keys and values in order.
func (d *Dict) All() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for i := 0; d != nil && i < len(d.entries); i++ {
			if e := d.entries[i]; !e.gone() && !yield(e.key, e.value) {
				return
			}
		}
	}
}

// Keys returns the keys in order, in a new slice.
func (d *Dict) Keys() []any {
	keys := make([]any, 0, d.Len())
	for key := range d.All() {
		keys = append(keys, key)
	}
	return keys
}

// Copy returns a new dict with the same keys and values.
func (d *Dict) Copy() *Dict {
	if d == nil {
		return &Dict{}
	}
	copied := &Dict{entries: slices.Clone(d.entries)}
	if d.index != nil {
		copied.index = &index{maps.Clone(d.index.byString), maps.Clone(d.index.byHash)}
	}
	return copied
}

// Update sets every entry of other in d.
func (d *Dict) Update(other *Dict) {
	for key, v := range other.All() {
		d.Set(key, v)
	}
}
