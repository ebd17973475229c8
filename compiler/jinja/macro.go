package jinja

import (
	"slices"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// Macro is a macro, a generic test or a materialization. Many goroutines may call it at once.
type Macro struct {
	Name string
	Pos  diag.Pos
	end  int // of the block in its file

	once   sync.Once
	parsed *definition
	err    error
}

type definition struct {
	unit
	signature
}

type signature struct {
	params                  []parameter
	varargs, kwargs, caller *variable // nil unless the body uses them
	cost                    int       // of the defaults
}

type parameter struct {
	name     string
	slot     int
	fallback expr
}

// Check parses the macro, if that has not been done, and returns its syntax error.
func (m *Macro) Check() error {
	m.once.Do(func() {
		file := m.Pos.File
		d := &definition{unit: unit{origin: origin{start: file.At(0)}, macro: m.Name}}
		p := newParser(file.Text[:m.end], &d.unit)
		m.err = p.guard(func() {
			p.beginTag(m.Pos.Offset, "%}")
			tag := p.name()
			p.open = []openTag{{tag, m.Pos.Offset}}
			d.signature = p.definition(tag)
			p.endTag()
		})
		m.parsed = d
	})
	return m.err
}

// definition returns the parsed macro, which is empty if it has a syntax error.
func (m *Macro) definition() *definition {
	if m.Check() != nil {
		return &definition{}
	}
	return m.parsed
}

// Names is Template.Names for the macro's body and defaults.
func (m *Macro) Names() []string { return m.definition().names() }

// Calls is Template.Calls for the macro's body and defaults.
func (m *Macro) Calls(name string) []*Call { return m.definition().callsOf(name) }

// Bind returns the macro as a value that can be called, and which looks its free names up in g.
func (m *Macro) Bind(g Globals) any { return &boundMacro{m, g} }

// AsMacro returns the macro behind a value from Bind.
func AsMacro(v any) (*Macro, bool) {
	if bound, ok := v.(*boundMacro); ok {
		return bound.Macro, true
	}
	return nil, false
}

type boundMacro struct {
	*Macro
	globals Globals
}

func (m *boundMacro) String() string { return "<Macro '" + m.Name + "'>" }

func (m *boundMacro) TypeName() string { return "Macro" }

func (m *boundMacro) HashKey() any { return m.Macro }

// Attr gives the parts of dbt's macro object that packages read.
func (m *boundMacro) Attr(name string) (any, bool) {
	switch name {
	case "name":
		return m.Name, true
	case "get_name":
		return Builtin(func(Args) any { return m.Name }), true
	case "macro":
		return value.NewDict("name", m.Name), true
	}
	return nil, false
}

func (m *boundMacro) call(a Args) (result any) {
	check(m.Check())
	s, d := a.state, m.parsed
	vars := make([]any, d.slots)
	a.Name = m.Name
	d.bind(vars, a)

	caller, depth := s.top, s.depth
	defer func() {
		if s.returning {
			_ = recover()
			result, s.returning = s.result, false
			s.top, s.depth = caller, depth
		}
	}()
	f := s.push(&frame{unit: &d.unit, globals: m.globals, vars: vars, at: m.Pos.Offset})
	d.fillDefaults(f)
	outcome := f.run(&d.body)
	s.leave(f)
	if outcome == flowReturn {
		return s.result
	}
	return s.capture(f.out)
}

func (s *signature) paramNames() []string {
	names := make([]string, len(s.params))
	for i, param := range s.params {
		names[i] = param.name
	}
	return names
}

// bind stores the arguments in vars. It runs before the frame is entered, so that errors are at the call.
func (s *signature) bind(vars []any, a Args) {
	f := frame{vars: vars}
	given := min(len(a.Positional), len(s.params))
	for i, argument := range a.Positional[:given] {
		f.store(s.params[i].slot, argument)
	}
	if s.varargs != nil {
		vars[s.varargs.slot] = value.Tuple(slices.Clone(a.Positional[given:]))
	} else if given < len(a.Positional) {
		Raise("macro '%s' takes at most %s, but got %d", a.Name, countArguments(given), len(a.Positional))
	}
	if s.kwargs != nil {
		vars[s.kwargs.slot] = value.NewDict()
	}
	if s.caller != nil {
		vars[s.caller.slot] = Undefined{Reason: "there is no caller, because the macro was not called by a {% call %} block"}
	}
	for key, argument := range a.Keywords.All() {
		s.bindKeyword(&f, a.Name, given, key, argument)
	}
	if a.block != nil {
		s.bindKeyword(&f, a.Name, given, "caller", a.block)
	}
}

func (s *signature) bindKeyword(f *frame, macro string, given int, key, argument any) {
	name := value.Str(key)
	i := slices.IndexFunc(s.params, func(p parameter) bool { return p.name == name })
	switch {
	case i >= given:
		f.store(s.params[i].slot, argument)
	case name == "caller" && s.caller != nil:
		f.store(s.caller.slot, argument)
	case s.kwargs != nil:
		f.vars[s.kwargs.slot].(*value.Dict).Set(key, argument)
	case i >= 0:
		Raise("macro '%s' got two values for the argument '%s'", macro, name)
	case name == "caller":
		Raise("macro '%s' never uses caller(), so a {%% call %%} block cannot call it", macro)
	default:
		throw(problem("macro '%s' takes no keyword argument '%s'", macro, name).WithSuggestion(name, s.paramNames()))
	}
}

func (s *signature) fillDefaults(f *frame) {
	f.spend(s.cost)
	for i := range s.params {
		param := &s.params[i]
		if f.vars[param.slot] != nil {
			continue
		}
		if fixed, ok := param.fallback.(*constant); ok {
			f.store(param.slot, fixed.value)
			continue
		}
		f.vars[param.slot] = Undefined{Name: param.name}
		if param.fallback != nil {
			f.store(param.slot, param.fallback.eval(f))
		}
	}
}

// callStatement is a {% call %} block.
type callStatement struct {
	signature
	call  *callExpr
	body  body
	slots slotRange
}

func (c *callStatement) exec(f *frame) flow {
	f.write(c.call.evalWith(f, &callerBlock{c, f}), c.call.at)
	return flowNext
}

// callerBlock is the value of caller inside a macro that a call block called.
type callerBlock struct {
	block *callStatement
	owner *frame
}

func (*callerBlock) TypeName() string { return "Macro" }

func (c *callerBlock) call(a Args) any {
	a.Name = "caller"
	return a.state.runInline(c.owner, c.block.slots, func(f *frame) flow {
		c.block.bind(f.vars, a)
		c.block.fillDefaults(f)
		return f.run(&c.block.body)
	})
}

// runInline runs part of owner's unit as a call of its own and returns the output.
// That part may be running already, so its slots are put back afterwards.
func (s *state) runInline(owner *frame, slots slotRange, run func(*frame) flow) string {
	f := s.push(&frame{unit: owner.unit, globals: owner.globals, vars: owner.vars, at: owner.at, inline: true})
	saved := slices.Clone(slots.of(f))
	clear(slots.of(f))
	outcome := run(f)
	copy(slots.of(f), saved)
	if outcome == flowReturn {
		s.unwindReturn(s.result)
	}
	s.leave(f)
	return s.capture(f.out)
}
