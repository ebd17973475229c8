package dbt

import (
	"time"

	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
)

func (x *rendering) modules() any {
	modules, _ := pylib.Lookup("modules")
	if x.inputs() == nil {
		return modules
	}
	return clocked{modules.(value.AttrGetter), x.inputs()}
}

// clocked is `modules`, its datetime or one of that module's classes, with the present time
// taken from the rendering's inputs.
type clocked struct {
	inner  value.AttrGetter
	inputs *graph.Inputs
}

// Attr implements value.AttrGetter.
func (m clocked) Attr(name string) (any, bool) {
	v, ok := m.inner.Attr(name)
	switch {
	case ok && (name == "datetime" || name == "date"):
		return clocked{v.(value.AttrGetter), m.inputs}, true
	case ok && (name == "now" || name == "today"):
		return m.present("fromtimestamp"), true
	case ok && name == "utcnow":
		return m.present("utcfromtimestamp"), true
	}
	return v, ok
}

func (m clocked) present(constructor string) jinja.Func {
	return func(c *jinja.Call) (any, error) {
		construct, _ := m.inner.Attr(constructor)
		seconds := float64(m.inputs.Clock("now", time.Now()).UnixMicro()) / 1e6
		return c.Invoke(construct, append([]any{seconds}, c.Args...), c.Kwargs)
	}
}

// Call implements jinja.Callable, for the classes.
func (m clocked) Call(c *jinja.Call) (any, error) { return c.Forward(m.inner) }
