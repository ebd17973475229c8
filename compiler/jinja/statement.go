package jinja

import (
	"xform/compiler/diag"
	"xform/compiler/value"
)

type statement interface{ exec(f *frame) flow }

// flow says how a statement ended. As a statement itself, it is break or continue.
type flow uint8

const (
	flowNext flow = iota
	flowBreak
	flowContinue
	flowReturn // with the value in state.result
)

func (w flow) exec(*frame) flow { return w }

type body struct {
	statements []statement
	cost       int // in steps, without the bodies inside it
}

func (f *frame) run(b *body) flow {
	f.spend(b.cost)
	for _, s := range b.statements {
		if outcome := s.exec(f); outcome != flowNext {
			return outcome
		}
	}
	return flowNext
}

// runToEnd runs a body that is not a macro's, so that a return() must travel further.
func (f *frame) runToEnd(b *body) {
	if f.run(b) == flowReturn {
		f.unwindReturn(f.result)
	}
}

type textStatement struct {
	text string
	at   int
}

func (t *textStatement) exec(f *frame) flow {
	f.at = t.at
	f.reserve(len(t.text))
	if f.native != nil {
		f.native.observe(f.out, t.text)
	}
	if f.unit.fixed {
		f.out.Generated(t.text, f.unit.start)
	} else {
		f.out.Copied(t.text, f.unit.pos(t.at))
	}
	return flowNext
}

type outputStatement struct {
	value    expr
	at       int
	constant bool
}

func (o *outputStatement) exec(f *frame) flow {
	v := o.value.eval(f)
	if o.constant && f.native != nil {
		v = f.str(v) // Jinja folds a constant into the text around it
	}
	f.write(v, o.at)
	return flowNext
}

type doStatement struct{ value expr }

func (d *doStatement) exec(f *frame) flow {
	d.value.eval(f)
	return flowNext
}

type returnStatement struct {
	value expr
	at    int
}

func (r *returnStatement) exec(f *frame) flow {
	f.result = r.value.eval(f)
	f.at = r.at
	return flowReturn
}

type ifStatement struct {
	branches  []branch
	otherwise body
}

type branch struct {
	condition expr
	body      body
}

func (s *ifStatement) exec(f *frame) flow {
	for i := range s.branches {
		if b := &s.branches[i]; value.Truthy(b.condition.eval(f)) {
			return f.run(&b.body)
		}
	}
	return f.run(&s.otherwise)
}

// target is the left side of an assignment: a variable, a namespace's attribute, or several.
type target struct {
	name      string
	slot      int
	namespace *nameExpr
	parts     []target
	at        int
}

func (t *target) assign(f *frame, v any) {
	switch {
	case t.parts != nil:
		f.at = t.at
		items, ok := value.AsSlice(v)
		if !ok {
			items = f.items(v)
		}
		if len(items) != len(t.parts) {
			Raise("expected %d values to unpack, but got %d", len(t.parts), len(items))
		}
		for i := range t.parts {
			t.parts[i].assign(f, items[i])
		}
	case t.namespace != nil:
		ns, ok := t.namespace.eval(f).(*namespace)
		if !ok {
			f.at = t.at
			throw(problem("cannot set an attribute of '%s', which is not a namespace", t.namespace.name).
				WithHint("make it with namespace(), or for a dict write {%% do %s.update({'%s': ...}) %%}", t.namespace.name, t.name))
		}
		ns.attributes.Set(t.name, v)
	default:
		f.store(t.slot, v)
	}
}

type setStatement struct {
	target target
	value  expr
}

func (s *setStatement) exec(f *frame) flow {
	s.target.assign(f, s.value.eval(f))
	return flowNext
}

// scopeStatement is a body whose variables end with it.
type scopeStatement struct {
	body  body
	slots slotRange
}

func (s *scopeStatement) exec(f *frame) flow {
	clear(s.slots.of(f))
	return f.run(&s.body)
}

// captureStatement is a {% set %} block or, without a target, a {% filter %} block.
type captureStatement struct {
	block   *scopeStatement
	filters []*filterExpr
	target  *target
	at      int
}

func (c *captureStatement) exec(f *frame) flow {
	outer, inner := f.out, &diag.Builder{}
	f.out = inner
	outcome := c.block.exec(f)
	f.out = outer
	if outcome != flowNext {
		return outcome
	}
	var result any = f.capture(inner)
	for _, filter := range c.filters {
		result = filter.applyTo(f, result)
	}
	if c.target != nil {
		c.target.assign(f, result)
	} else {
		f.write(result, c.at)
	}
	return flowNext
}
