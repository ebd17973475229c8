package dbt

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"xform/compiler/dbt/adapter"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
)

// rendering is the globals of one template and of every macro that it calls. It belongs to one goroutine.
type rendering struct {
	f   *Frontend
	ctx context.Context
	// node is whose `this`, `config` and `model` the template sees.
	node *resource
	// bundle is the package whose macros need no prefix.
	bundle *bundle
	// scope is nil while parsing.
	scope *graph.Scope
	// discovers makes ref() and config() add to the node.
	discovers bool
	// varies is set once the template has read something that depends on the target or the clock.
	varies bool
	unit   *unitTest

	// held keeps the values that are made once per rendering, and those given from outside.
	held       map[string]any
	database   *adapter.Context
	holdsGraph bool
}

// discovery returns a rendering that learns a node's settings and references.
func (f *Frontend) discovery(r *resource) *rendering {
	return &rendering{f: f, ctx: f.ctx, node: r, bundle: r.bundle, discovers: true}
}

// execution returns a rendering for a run. The caller must call its done.
func (f *Frontend) execution(ctx context.Context, r *resource, scope *graph.Scope) *rendering {
	return &rendering{f: f, ctx: ctx, node: r, bundle: r.bundle, scope: scope}
}

func (x *rendering) done() {
	if x.holdsGraph {
		x.f.graph.Unlock()
	}
}

func (x *rendering) options() jinja.Options {
	return jinja.Options{Lenient: x.discovers, Context: x.ctx}
}

func (x *rendering) render(template *jinja.Template) (diag.Text, error) {
	if template == nil {
		return diag.Text{}, diag.Errorf(x.node.Pos, "%s has a syntax error", x.node.Name)
	}
	return template.Render(x.globals(), x.options())
}

// globals returns the globals of the node's own templates.
func (x *rendering) globals() jinja.Globals {
	if x.discovers {
		return outermost{x}
	}
	return x
}

func (x *rendering) hold(name string, v any) any {
	if x.held == nil {
		x.held = map[string]any{}
	}
	x.held[name] = v
	return v
}

// Lookup implements jinja.Globals. As in dbt, macros hide the context's own members.
func (x *rendering) Lookup(name string) (any, bool) {
	if v, ok := x.unit.override(x, builtinPackage, name); ok {
		return v, true
	}
	if m := x.f.projectMacro(x.bundle, name); m != nil {
		return x.bind(m), true
	}
	if b := x.f.named[name]; b != nil && len(b.macros) > 0 {
		return x.packageObject(b), true
	}
	if v, ok := x.member(name); ok {
		return v, true
	}
	if m := x.f.builtin.macros[name]; m != nil {
		return x.bind(m), true
	}
	return nil, false
}

// Names lists the globals, for suggestions.
func (x *rendering) Names() []string {
	names := slices.Concat(memberNames(), x.adapter().Names(), pylib.Names(), slices.Collect(maps.Keys(x.f.named)))
	for _, b := range []*bundle{x.bundle, x.f.root, x.f.builtin} {
		names = slices.AppendSeq(names, maps.Keys(b.macros))
	}
	return sortedSet(names)
}

func (x *rendering) bind(m *macro) any { return m.Macro.Bind(x) }

// packageObject returns the value of a package's name: its macros.
func (x *rendering) packageObject(b *bundle) any {
	return &namespace{
		names: func() []string { return slices.Sorted(maps.Keys(b.macros)) },
		lookup: func(name string) (any, bool) {
			if v, ok := x.unit.override(x, b.Name, name); ok {
				return v, true
			}
			if m := b.macros[name]; m != nil {
				return x.bind(m), true
			}
			if b == x.f.builtin && slices.Contains(nativeMacros(), name) {
				return x.member(name)
			}
			return nil, false
		},
	}
}

// outerRendering is the context key of the rendering whose query is being compiled.
type outerRendering struct{}

func (x *rendering) adapter() *adapter.Context {
	if x.database != nil {
		return x.database
	}
	p := x.f.project
	host := adapter.Host{
		Context: context.WithValue(x.ctx, outerRendering{}, x), Scope: x.scope, Type: p.Target.Type, Database: p.Target.Database,
		ExternalRoot: textOf(p.Target.Fields.At("external_root")), Quoting: x.f.root.quoting, Flags: p.Flags,
		Dispatch: x.dispatch, Warn: x.warn, Log: x.log, Write: x.write, Config: x.runtimeConfig,
		Macro: func(name string) (any, bool) {
			if m := x.f.findMacro(x.f.root, name); m != nil {
				return x.bind(m), true
			}
			return nil, false
		},
	}
	if x.scope != nil {
		host.Session = x.scope.Session
	}
	x.database = adapter.New(host)
	return x.database
}

func (x *rendering) dispatch(c *jinja.Call) (any, error) {
	args, err := c.Unpack("macro_name", "macro_namespace?", "packages?")
	if err != nil {
		return nil, err
	}
	name := value.Str(args[0])
	namespace, isText := value.AsString(jinja.Or(args[1], ""))
	if pkg, bare, dotted := strings.Cut(name, "."); dotted {
		return nil, diag.Errorf(c.Pos, "the name of a dispatched macro cannot hold a dot").WithHint("write adapter.dispatch('%s', '%s')", bare, pkg)
	}
	if jinja.Or(args[2], nil) != nil || !isText && args[1] != nil {
		return nil, diag.Errorf(c.Pos, "adapter.dispatch takes one package's name as macro_namespace, not a list of packages").
			WithHint("set the search order under `dispatch` in dbt_project.yml")
	}
	m, tried := x.f.dispatch(x.bundle, name, namespace)
	if m == nil && x.discovers && x.node.test != nil {
		// As in dbt, a package's test that forgets its namespace fails alone, when it runs.
		m, _ = x.f.dispatch(x.f.testMacro(x.node).bundle, name, namespace)
	}
	if m == nil {
		return nil, diag.Errorf(c.Pos, "no macro implements %s", name).WithHint("define one of: %s", strings.Join(tried, ", "))
	}
	return x.bind(m), nil
}

func (x *rendering) warn(warning *diag.Message) error {
	if x.scope == nil {
		x.f.warn(cmp.Or(warning.Event, "JinjaLogWarning"), warning)
		return nil
	}
	if x.scope.Warn == nil {
		return nil
	}
	return x.scope.Warn(warning)
}

// log drops what templates say while they are parsed, for they say it again when they run.
func (x *rendering) log(level graph.LogLevel, text string) {
	if x.scope != nil && x.scope.Log != nil {
		x.scope.Log(level, text)
	}
}

// inputs may return nil, which records nothing.
func (x *rendering) inputs() *graph.Inputs {
	if x.scope == nil {
		return nil
	}
	return x.scope.Inputs
}
