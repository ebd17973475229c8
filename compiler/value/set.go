package value

import "iter"

// Set is Python's set. It keeps the order of insertion, so that output is the same on every run.
type Set struct{ members Dict }

// NewSet returns a set of the items.
func NewSet(items ...any) *Set {
	s := &Set{}
	for _, item := range items {
		s.Add(item)
	}
	return s
}

// Add puts item in the set.
func (s *Set) Add(item any) { s.members.Set(item, nil) }

// Delete removes item, if it is there.
func (s *Set) Delete(item any) { s.members.Delete(item) }

// Contains reports whether item is in the set.
func (s *Set) Contains(item any) bool { return s.members.find(item) >= 0 }

// Len returns the number of items.
func (s *Set) Len() int { return s.members.Len() }

// Items returns the items in a new slice.
func (s *Set) Items() []any { return s.members.Keys() }

// Copy returns a new set with the same items.
func (s *Set) Copy() *Set { return &Set{members: *s.members.Copy()} }

// TypeName returns "set".
func (*Set) TypeName() string { return "set" }

// Iter yields the items.
func (s *Set) Iter() iter.Seq[any] {
	return func(yield func(any) bool) {
		for item := range s.members.All() {
			if !yield(item) {
				return
			}
		}
	}
}

// SubsetOf reports whether other has every item of s.
func (s *Set) SubsetOf(other *Set) bool {
	for item := range s.members.All() {
		if !other.Contains(item) {
			return false
		}
	}
	return true
}
