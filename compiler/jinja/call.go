package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// Func is a Go function that templates can call. Its error is placed at the call,
// unless it has a place already.
type Func func(c *Call) (any, error)

// TypeName implements value.Named.
func (Func) TypeName() string { return "function" }

// Callable is a host object that templates can call.
type Callable interface {
	Call(c *Call) (any, error)
}

// Call is one call of a Func. It is valid until the Func returns.
type Call struct {
	Name   string // the function as the template wrote it, such as "adapter.dispatch"
	Args   []any
	Kwargs *value.Dict // nil if there are none
	Pos    diag.Pos
	state  *state
	block  *callerBlock
}

type absent int

func (absent) String() string { return "<missing>" }

// Missing stands for an optional argument that was not given.
const Missing = absent(0)

// Or returns v, or fallback if v is Missing.
func Or(v, fallback any) any {
	if _, missing := v.(absent); missing {
		return fallback
	}
	return v
}

// Unpack returns one value for each name, from the positional and keyword arguments.
// A name that ends in "?" is optional and gives Missing when it is absent.
func (c *Call) Unpack(names ...string) ([]any, error) {
	return bindArguments(c.Name, c.Args, c.Kwargs, names)
}

func bindArguments(function string, positional []any, keywords *value.Dict, names []string) ([]any, error) {
	if function == "" {
		function = "the function"
	} else {
		function = "'" + function + "'"
	}
	if len(positional) > len(names) {
		return nil, problem("%s takes at most %s, but got %d", function, countArguments(len(names)), len(positional))
	}
	bound := make([]any, len(names))
	for i := copy(bound, positional); i < len(bound); i++ {
		bound[i] = Missing
	}
	for key, v, next := keywords.Next(0); next >= 0; key, v, next = keywords.Next(next) {
		keyword := value.Str(key)
		i := slices.IndexFunc(names, func(name string) bool { return strings.TrimSuffix(name, "?") == keyword })
		if i < 0 {
			known := strings.Fields(strings.ReplaceAll(strings.Join(names, " "), "?", ""))
			return nil, problem("%s takes no keyword argument '%s'", function, keyword).WithSuggestion(keyword, known)
		}
		if i < len(positional) {
			return nil, problem("%s got two values for the argument '%s'", function, keyword)
		}
		bound[i] = v
	}
	for i := len(positional); i < len(names); i++ {
		if bound[i] == Missing && !strings.HasSuffix(names[i], "?") {
			return nil, problem("%s needs the argument '%s'", function, names[i])
		}
	}
	return bound, nil
}

func countArguments(n int) string {
	if n == 1 {
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", n)
}

// running returns the render that made the call, or a new one for a Call built by hand.
func (c *Call) running() *state {
	if c.state == nil {
		c.state = newState(Options{})
	}
	return c.state
}

// Options returns the settings of the render that made the call.
func (c *Call) Options() Options {
	return Options{Lenient: c.running().lenient, Context: c.running().context}
}

// Invoke calls a macro or a function, within the limits and the call stack of this render.
func (c *Call) Invoke(callee any, args []any, kwargs *value.Dict) (any, error) {
	return c.running().invoke(callee, Args{Positional: args, Keywords: kwargs})
}

// Forward calls callee with the arguments and the call block of c.
func (c *Call) Forward(callee any) (any, error) {
	return c.running().invoke(callee, Args{Name: c.Name, Positional: c.Args, Keywords: c.Kwargs, block: c.block})
}

// Render renders a template, within the limits and the call stack of this render.
func (c *Call) Render(t *Template, g Globals) (diag.Text, error) {
	s := c.running()
	var text diag.Text
	err := s.guard(func() { text = s.render(t, g) })
	return text, err
}

// HasCaller reports whether the call is that of a {% call %} block.
func (c *Call) HasCaller() bool { return c.block != nil }

// Caller renders the body of the {% call %} block. Pass the result to Text for its origins.
func (c *Call) Caller() (string, error) {
	if c.block == nil {
		return "", problem("'%s' needs a body", c.Name).WithHint("write {%% call %s(...) %%} ... {%% endcall %%}", c.Name)
	}
	body, err := c.Invoke(c.block, nil, nil)
	if err != nil {
		return "", err
	}
	return value.Str(body), nil
}

// Text returns a string with its origins if it is the recent output of a macro, a
// {% set %} block or a {% call %} block, and otherwise as generated at UserPos.
func (c *Call) Text(text string) diag.Text {
	if captured, ok := c.running().origins(text); ok {
		return captured
	}
	return diag.Generated(text, c.UserPos())
}

// UserPos returns the innermost place on the call stack that is in a user's file.
func (c *Call) UserPos() diag.Pos {
	if c.running().top == nil {
		return c.Pos
	}
	return c.state.userPos()
}

// Invoke calls a macro or a function from Go.
func Invoke(callee any, args []any, kwargs *value.Dict, o Options) (any, error) {
	return newState(o).invoke(callee, Args{Positional: args, Keywords: kwargs})
}

// IsCallable reports whether a template can call v.
func IsCallable(v any) bool {
	switch v.(type) {
	case *boundMacro, Func, Builtin, *callerBlock, *loop, Callable, func(*Call) (any, error):
		return true
	}
	return false
}

func (s *state) invoke(callee any, a Args) (result any, err error) {
	err = s.guard(func() { result = plain(s.call(callee, a)) })
	return result, err
}

func (s *state) call(callee any, a Args) any {
	a.state = s
	s.spend(callSteps)
	switch callee := callee.(type) {
	case *boundMacro:
		return callee.call(a)
	case Func:
		return s.callGo(callee, a)
	case Builtin:
		return sized(callee(a))
	case *callerBlock:
		return callee.call(a)
	case *loop:
		return callee.recurse(a)
	case Callable:
		return s.callGo(callee.Call, a)
	case func(*Call) (any, error):
		return s.callGo(callee, a)
	case Undefined:
		if s.lenient {
			return callee
		}
		s.mustBeDefined(callee)
	}
	if a.Name == "" {
		panic(failure("a value of type '%s' cannot be called", value.TypeName(callee)))
	}
	panic(failure("'%s' is a value of type '%s' and cannot be called", a.Name, value.TypeName(callee)))
}

func (s *state) callGo(function Func, a Args) any {
	// Go code gets its own arguments, and plain strings in place of their subclasses.
	call := &Call{Name: a.Name, Args: make([]any, len(a.Positional)), Kwargs: a.Keywords, Pos: s.top.pos(), state: s, block: a.block}
	for i, argument := range a.Positional {
		call.Args[i] = plain(argument)
	}
	for key, argument := range a.Keywords.All() {
		if _, ok := argument.(markup); ok {
			call.Kwargs.Set(key, plain(argument))
		}
	}
	s.spend(callSteps)
	s.descend()
	result, err := function(call)
	s.depth--
	if err == nil {
		return result
	}
	var early *returned
	if !errors.As(err, &early) {
		throw(err)
	}
	if a.block == nil {
		s.unwindReturn(early.value)
	}
	return early.value // a return() in a call block ends the callee
}

// plain turns this package's subclasses of str into strings.
func plain(v any) any {
	switch v := v.(type) {
	case markup:
		return string(v)
	case marked:
		return v.text
	}
	return v
}
