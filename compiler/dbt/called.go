package dbt

import (
	"slices"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// nativeMacros returns the names that are macros of the package dbt there, and Go functions here.
func nativeMacros() []string {
	return []string{"is_incremental", "should_full_refresh", "statement", "run_query"}
}

// outermost is the globals of a node's own template while it is parsed. It notes the macros that
// the template itself calls, which is what dbt lists under depends_on.macros.
type outermost struct{ *rendering }

// Lookup implements jinja.Globals.
func (o outermost) Lookup(name string) (any, bool) {
	v, ok := o.rendering.Lookup(name)
	if pkg, isNamespace := v.(*namespace); isNamespace {
		return &namespace{names: pkg.names, store: pkg.store, lookup: func(name string) (any, bool) {
			v, ok := pkg.lookup(name)
			return o.noting(name, v), ok
		}}, true
	}
	return o.noting(name, v), ok
}

func (o outermost) noting(name string, v any) any {
	if bound, ok := jinja.AsMacro(v); ok {
		return notedMacro{v, o.f.byMacro[bound].id(), o.node}
	}
	if slices.Contains(nativeMacros(), name) && v != nil {
		return notedMacro{v, "macro." + builtinPackage + "." + name, o.node}
	}
	return v
}

type notedMacro struct {
	macro any
	id    string
	node  *resource
}

// Call implements jinja.Callable.
func (m notedMacro) Call(c *jinja.Call) (any, error) {
	m.node.called = appendNew(m.node.called, m.id)
	return c.Forward(m.macro)
}

// Attr implements value.AttrGetter.
func (m notedMacro) Attr(name string) (any, bool) {
	if getter, ok := m.macro.(value.AttrGetter); ok {
		return getter.Attr(name)
	}
	return nil, false
}
