package jinja

import "xform/compiler/value"

// Set returns the items of an iterable as a set.
func (a Args) Set(iterable any) *value.Set { return a.state.setUnion(value.NewSet(), iterable) }

// asSet returns a set, or the keys of a dict, which Python treats as one.
func asSet(v any) (*value.Set, bool) {
	if view, ok := v.(dictView); ok && view.kind == viewKeys {
		return value.NewSet(view.dict.Keys()...), true
	}
	set, ok := v.(*value.Set)
	return set, ok
}

func isSetlike(v any) bool {
	_, ok := asSet(v)
	return ok
}

type setOperation func(s *state, set *value.Set, other any) *value.Set

func setMethod(name string) method {
	switch name {
	case "add":
		return func(self any, a Args) any {
			a.Spend(insertSteps)
			self.(*value.Set).Add(hashable(a.Accept("item").At(0)))
			CheckItems(self.(*value.Set).Len())
			return nil
		}
	case "remove":
		return func(self any, a Args) any { return setRemove(self.(*value.Set), a, true) }
	case "discard":
		return func(self any, a Args) any { return setRemove(self.(*value.Set), a, false) }
	case "pop":
		return setPop
	case "clear":
		return func(self any, a Args) any {
			a.Accept()
			*self.(*value.Set) = value.Set{}
			return nil
		}
	case "copy":
		return func(self any, a Args) any { return a.Accept().Set(self) }
	case "union", "update":
		return setAlgebra((*state).setUnion, name == "update")
	case "intersection", "intersection_update":
		return setAlgebra((*state).setIntersection, name != "intersection")
	case "difference", "difference_update":
		return setAlgebra((*state).setDifference, name != "difference")
	case "symmetric_difference", "symmetric_difference_update":
		return setAlgebra((*state).setSymmetricDifference, name != "symmetric_difference")
	case "issubset":
		return func(self any, a Args) any { return self.(*value.Set).SubsetOf(a.Set(a.Accept("other").At(0))) }
	case "issuperset":
		return func(self any, a Args) any { return a.Set(a.Accept("other").At(0)).SubsetOf(self.(*value.Set)) }
	case "isdisjoint":
		return func(self any, a Args) any {
			return a.state.setIntersection(self.(*value.Set), a.Accept("other").At(0)).Len() == 0
		}
	}
	return nil
}

func setRemove(set *value.Set, a Args, mustExist bool) any {
	item := hashable(a.Accept("item").At(0))
	if mustExist && !set.Contains(item) {
		Raise("%s is not in the set", value.Repr(item))
	}
	set.Delete(item)
	return nil
}

func setPop(self any, a Args) any {
	a.Accept()
	for item := range self.(*value.Set).Iter() {
		self.(*value.Set).Delete(item)
		return item
	}
	panic(failure("cannot pop from an empty set"))
}

func setAlgebra(operation setOperation, inPlace bool) method {
	return func(self any, a Args) any {
		result := self.(*value.Set)
		if !inPlace {
			result = a.Set(self)
		}
		for _, other := range a.Variadic() {
			*result = *operation(a.state, result, other)
		}
		if inPlace {
			return nil
		}
		return result
	}
}

// setUnion adds to set itself; the other operations return a new one.
func (s *state) setUnion(set *value.Set, other any) *value.Set {
	for _, item := range s.items(other) {
		s.spend(insertSteps)
		set.Add(hashable(item))
	}
	CheckItems(set.Len())
	return set
}

func (s *state) setWhere(set *value.Set, other any, shared bool) *value.Set {
	others, result := s.setUnion(value.NewSet(), other), value.NewSet()
	s.spend(insertSteps * set.Len())
	for item := range set.Iter() {
		if others.Contains(item) == shared {
			result.Add(item)
		}
	}
	return result
}

func (s *state) setIntersection(set *value.Set, other any) *value.Set {
	return s.setWhere(set, other, true)
}

func (s *state) setDifference(set *value.Set, other any) *value.Set {
	return s.setWhere(set, other, false)
}

func (s *state) setSymmetricDifference(set *value.Set, other any) *value.Set {
	others := s.setUnion(value.NewSet(), other)
	return s.setUnion(s.setDifference(set, others), s.setDifference(others, set))
}
