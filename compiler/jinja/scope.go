package jinja

// variable is a name in one scope. While its slot is unset, the name means the outer variable.
type variable struct {
	name  string
	slot  int
	outer *variable
	read  bool
}

// scopes numbers the variables of a unit. A name resolves to what has been declared so far in the
// text: every scope starts empty each time it runs, so a later assignment can never be seen.
type scopes struct {
	visible  map[string]*variable
	declared []*variable // of the open scopes
	current  scopeMark
	slots    int
}

type scopeMark struct{ declared, firstSlot int }

// slotRange is the slots of a scope and of the scopes inside it.
type slotRange struct{ start, end int }

func (r slotRange) of(f *frame) []any { return f.vars[r.start:r.end] }

func (s *scopes) openScope() (outer scopeMark) {
	outer, s.current = s.current, scopeMark{len(s.declared), s.slots}
	return outer
}

func (s *scopes) closeScope(outer scopeMark) slotRange {
	for _, v := range s.declared[s.current.declared:] {
		s.visible[v.name] = v.outer
	}
	used := slotRange{s.current.firstSlot, s.slots}
	s.declared, s.current = s.declared[:s.current.declared], outer
	return used
}

// declare returns the variable of that name in the current scope.
func (s *scopes) declare(name string) *variable {
	outer := s.visible[name]
	if outer != nil && outer.slot >= s.current.firstSlot {
		return outer
	}
	if s.visible == nil {
		s.visible = map[string]*variable{}
	}
	v := &variable{name: name, slot: s.slots, outer: outer}
	s.slots++
	s.visible[name] = v
	s.declared = append(s.declared, v)
	return v
}

// resolve returns the innermost variable of that name, or nil for a global.
func (s *scopes) resolve(name string) *variable {
	v := s.visible[name]
	if v != nil {
		v.read = true
	}
	return v
}

// declareTarget gives the names of an assignment their slots.
func (s *scopes) declareTarget(t target) target {
	switch {
	case t.parts != nil:
		parts := make([]target, len(t.parts))
		for i, part := range t.parts {
			parts[i] = s.declareTarget(part)
		}
		t.parts = parts
	case t.namespace == nil:
		t.slot = s.declare(t.name).slot
	}
	return t
}
