package jinja

import (
	"slices"
	"strings"

	"xform/compiler/value"
)

// expr is a node of an expression. One that can fail sets frame.at just before it may.
type expr interface{ eval(f *frame) any }

type constant struct{ value any }

func (c *constant) eval(*frame) any { return c.value }

type nameExpr struct {
	name     string
	variable *variable
	at       int
}

func (n *nameExpr) eval(f *frame) any {
	for v := n.variable; v != nil; v = v.outer {
		switch stored := f.vars[v.slot]; stored.(type) {
		case nil:
		case none:
			return nil
		default:
			return stored
		}
	}
	f.at = n.at
	if f.globals != nil {
		if v, ok := f.globals.Lookup(n.name); ok {
			return v
		}
	}
	if builtin := globalNamed(n.name); builtin != nil {
		return builtin
	}
	return Undefined{Name: n.name}
}

func evalAll(f *frame, expressions []expr) []any {
	values := make([]any, len(expressions))
	for i, e := range expressions {
		values[i] = e.eval(f)
	}
	return values
}

type listExpr struct{ items []expr }

func (l *listExpr) eval(f *frame) any {
	f.spend(callSteps)
	return &value.List{Items: evalAll(f, l.items)}
}

type tupleExpr struct{ items []expr }

func (t *tupleExpr) eval(f *frame) any {
	f.spend(callSteps)
	return value.Tuple(evalAll(f, t.items))
}

type dictExpr struct {
	pairs []expr // key, value, key, value...
	at    int
}

func (d *dictExpr) eval(f *frame) any {
	f.spend(callSteps)
	dict := value.NewDictSized(len(d.pairs) / 2)
	for i := 0; i < len(d.pairs); i += 2 {
		key, v := d.pairs[i].eval(f), d.pairs[i+1].eval(f)
		f.at = d.at
		dict.Set(hashable(key), v)
	}
	return dict
}

type conditionalExpr struct{ condition, then, otherwise expr }

func (c *conditionalExpr) eval(f *frame) any {
	switch {
	case value.Truthy(c.condition.eval(f)):
		return c.then.eval(f)
	case c.otherwise != nil:
		return c.otherwise.eval(f)
	}
	return Undefined{Reason: "the condition is false, and the expression has no 'else'"}
}

// logicalExpr is "or" if it stops at a true left side, and "and" if at a false one.
type logicalExpr struct {
	left, right expr
	stopAt      bool
}

func (l *logicalExpr) eval(f *frame) any {
	if left := l.left.eval(f); value.Truthy(left) == l.stopAt {
		return left
	}
	return l.right.eval(f)
}

type notExpr struct{ operand expr }

func (n *notExpr) eval(f *frame) any { return !value.Truthy(n.operand.eval(f)) }

type signExpr struct {
	operand  expr
	negative bool
	at       int
}

func (s *signExpr) eval(f *frame) any {
	operand := s.operand.eval(f)
	f.at = s.at
	result, ok := applySign(operand, s.negative)
	if !ok {
		f.mustBeDefined(operand)
		Raise("a value of type '%s' cannot have a sign", value.TypeName(operand))
	}
	return result
}

type arithmeticExpr struct {
	op          arithmeticOperator
	left, right expr
	at          int
}

func (a *arithmeticExpr) eval(f *frame) any {
	left, right := a.left.eval(f), a.right.eval(f)
	f.at = a.at
	return f.arithmetic(a.op, left, right)
}

type comparisonExpr struct {
	first expr
	links []comparisonLink
}

type comparisonLink struct {
	op    comparison
	right expr
	at    int
}

func (c *comparisonExpr) eval(f *frame) any {
	left := c.first.eval(f)
	for _, link := range c.links {
		right := link.right.eval(f)
		f.at = link.at
		if !f.compare(link.op, left, right) {
			return false
		}
		left = right
	}
	return true
}

type concatExpr struct {
	parts []expr
	at    int
}

func (c *concatExpr) eval(f *frame) any {
	var room [8]string
	texts, size := room[:0], 0
	for _, part := range c.parts {
		v := part.eval(f)
		f.at = c.at
		text := f.str(v)
		texts, size = append(texts, text), size+len(text)
		CheckText(size)
	}
	f.spend(callSteps + size/copiedPerStep)
	return strings.Join(texts, "")
}

type attributeExpr struct {
	object expr
	name   string
	path   string // "object.name" if global, otherwise name
	global bool
	at     int
}

func (a *attributeExpr) eval(f *frame) any {
	object := a.object.eval(f)
	f.at = a.at
	return f.attribute(object, a.name)
}

type itemExpr struct {
	object, key expr
	at          int
}

func (i *itemExpr) eval(f *frame) any {
	object, key := i.object.eval(f), i.key.eval(f)
	f.at = i.at
	return f.item(object, key)
}

type sliceExpr struct {
	object, start, stop, step expr
	at                        int
}

func (s *sliceExpr) eval(f *frame) any {
	object, start, stop, step := s.object.eval(f), s.start.eval(f), s.stop.eval(f), s.step.eval(f)
	f.at = s.at
	return f.slice(object, start, stop, step)
}

type arguments struct {
	positional             []expr
	keywords               []keyword
	spread, spreadKeywords expr  // *list and **dict
	constants              []any // the positional values, if they are all constant
}

type keyword struct {
	name  any // a string, boxed once
	value expr
}

func (l *arguments) onlyPositional() bool {
	return l.keywords == nil && l.spread == nil && l.spreadKeywords == nil
}

func (l *arguments) shareConstants() {
	for _, e := range l.positional {
		if _, ok := e.(*constant); !ok {
			return
		}
	}
	l.constants, _ = literalValues(l.positional)
}

// evalAt evaluates the arguments of the call at an offset, and leaves the frame there.
func (l *arguments) evalAt(f *frame, name string, at int) Args {
	a := Args{Name: name, Positional: l.constants, state: f.state}
	if len(l.constants) < len(l.positional) {
		a.Positional = evalAll(f, l.positional)
	}
	if l.spread != nil {
		extra := l.spread.eval(f)
		f.at = at
		a.Positional = slices.Concat(a.Positional, f.items(extra))
	}
	if l.keywords != nil || l.spreadKeywords != nil {
		a.Keywords = value.NewDictSized(len(l.keywords))
		for _, k := range l.keywords {
			a.Keywords.Set(k.name, k.value.eval(f))
		}
	}
	if l.spreadKeywords != nil {
		extra := l.spreadKeywords.eval(f)
		f.at = at
		a.spreadKeywords(extra)
	}
	f.at = at
	return a
}

func (a Args) spreadKeywords(mapping any) {
	a.Name = "**"
	for key, v := range a.Dict(mapping).All() {
		a.Spend(insertSteps)
		if _, ok := value.AsString(key); !ok {
			a.Reject(key, "keys that are strings")
		}
		if _, taken := a.Keywords.Get(key); taken {
			Raise("the argument '%s' is given twice", key)
		}
		a.Keywords.Set(plain(key), v)
	}
}

type callExpr struct {
	callee expr
	method *attributeExpr // the callee, if it is an attribute
	name   string
	at     int
	arguments
}

func (c *callExpr) eval(f *frame) any { return c.evalWith(f, nil) }

func (c *callExpr) evalWith(f *frame, block *callerBlock) any {
	var callee any
	if c.method == nil {
		callee = c.callee.eval(f)
	} else {
		object := c.method.object.eval(f)
		if m := methodOf(object, c.method.name); m != nil {
			return m.call(object, c.evalAt(f, c.method.name, c.method.at))
		}
		f.at = c.method.at
		callee = f.attribute(object, c.method.name)
	}
	a := c.evalAt(f, c.name, c.at)
	a.block = block
	return f.call(callee, a)
}

// filterExpr applies a filter or a test.
type filterExpr struct {
	subject expr // nil in a block, which supplies it
	name    string
	apply   method
	at      int
	arguments
}

func (e *filterExpr) eval(f *frame) any { return e.applyTo(f, e.subject.eval(f)) }

func (e *filterExpr) applyTo(f *frame, subject any) any {
	return e.apply.call(subject, e.evalAt(f, e.name, e.at))
}
