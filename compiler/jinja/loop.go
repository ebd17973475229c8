package jinja

import (
	"fmt"
	"slices"

	"xform/compiler/value"
)

type forStatement struct {
	target    target
	items     expr
	at        int
	body      body
	otherwise *scopeStatement
	loop      *variable // nil unless the body uses it
	recursive bool

	candidate     target // what the condition sees
	condition     expr
	conditionCost int

	slots, bodySlots slotRange
}

func (s *forStatement) exec(f *frame) flow { return s.runOver(f, s.items.eval(f), 0) }

func (s *forStatement) runOver(f *frame, items any, depth int) flow {
	f.at = s.at
	source := f.iterate(items)
	if s.condition != nil {
		source = s.filtered(f, source)
	}
	var info *loop
	if s.loop != nil {
		info = &loop{statement: s, owner: f, source: source, depth: depth, length: -1}
	}
	// As in Jinja, a pass that ends in break or continue does not keep the else block from running.
	completed := false
	for outcome := flowNext; outcome != flowBreak; {
		f.at = s.at
		var item any
		var ok bool
		if info != nil {
			item, ok = info.advance()
		} else {
			item, ok = source.next()
		}
		if !ok {
			break
		}
		clear(s.bodySlots.of(f))
		if info != nil {
			f.vars[s.loop.slot] = info
		}
		s.target.assign(f, item)
		if outcome = f.run(&s.body); outcome == flowReturn {
			return outcome
		}
		completed = completed || outcome == flowNext
	}
	if !completed && s.otherwise != nil {
		return s.otherwise.exec(f)
	}
	return flowNext
}

func (s *forStatement) filtered(f *frame, source cursor) cursor {
	return cursor{state: f.state, pull: func() (any, bool) {
		for item, ok := source.next(); ok; item, ok = source.next() {
			f.spend(s.conditionCost)
			s.candidate.assign(f, item)
			f.descend() // the condition may ask this very loop about its next item
			keep := value.Truthy(s.condition.eval(f))
			f.depth--
			if keep {
				return item, true
			}
		}
		return nil, false
	}}
}

// loop is the value of the variable loop. It reads ahead only when it is asked about what follows.
type loop struct {
	statement *forStatement
	owner     *frame
	source    cursor
	ahead     []any

	previous, current any
	index             int // from 1
	length            int // -1 until it is asked for
	depth             int // from 0
	lastChange        any
}

func (l *loop) advance() (item any, ok bool) {
	if len(l.ahead) > 0 {
		item, ok, l.ahead = l.ahead[0], true, l.ahead[1:]
	} else {
		item, ok = l.source.next()
	}
	if ok {
		l.previous, l.current = l.current, item
		l.index++
	}
	return item, ok
}

func (l *loop) peek() (any, bool) {
	if len(l.ahead) > 0 {
		return l.ahead[0], true
	}
	if l.source.pull == nil {
		copied := l.source
		return copied.next()
	}
	item, ok := l.source.next()
	if ok {
		l.ahead = append(l.ahead, item)
	}
	return item, ok
}

func (l *loop) Len() int {
	if l.length >= 0 {
		return l.length
	}
	if l.source.pull == nil {
		l.length = len(l.source.known())
		return l.length
	}
	l.ahead = append(l.ahead, l.source.rest()...)
	l.length = l.index + len(l.ahead)
	return l.length
}

func (*loop) TypeName() string { return "LoopContext" }

func (l *loop) String() string { return fmt.Sprintf("<LoopContext %d/%d>", l.index, l.Len()) }

func (l *loop) Attr(name string) (any, bool) {
	switch name {
	case "index":
		return l.index, true
	case "index0":
		return l.index - 1, true
	case "first":
		return l.index == 1, true
	case "last":
		_, more := l.peek()
		return !more, true
	case "length":
		return l.Len(), true
	case "revindex":
		return l.Len() - l.index + 1, true
	case "revindex0":
		return l.Len() - l.index, true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		return l.previous, l.index > 1
	case "nextitem":
		return l.peek()
	case "cycle":
		return Builtin(l.cycle), true
	case "changed":
		return Builtin(l.changed), true
	}
	return nil, false
}

func (l *loop) cycle(a Args) any {
	choices := a.Variadic()
	if len(choices) == 0 {
		Raise("'cycle' needs at least one item")
	}
	return choices[(l.index-1)%len(choices)]
}

func (l *loop) changed(a Args) any {
	now := value.Tuple(slices.Clone(a.Variadic()))
	changed := !value.Equal(l.lastChange, now)
	l.lastChange = now
	return changed
}

func (l *loop) recurse(a Args) any {
	if !l.statement.recursive {
		throw(problem("this loop cannot be called").WithHint("add 'recursive' at the end of its for tag"))
	}
	items := a.Accept("iterable").At(0)
	return a.state.runInline(l.owner, l.statement.slots, func(f *frame) flow {
		return l.statement.runOver(f, items, l.depth+1)
	})
}
