package dbt

import (
	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/project"
	"xform/compiler/value"
)

// varObject is var(), which also has the method has_var.
type varObject struct{ *rendering }

// lookup returns a copy of a variable, unrendered. Whether it is set is an input too, so that a
// default stays part of the code.
func (v varObject) lookup(name string) (any, bool) {
	if overridden, ok := v.unit.overrides("vars").Lookup(name); ok {
		return value.DeepCopy(overridden), true
	}
	live, set := v.bundle.vars.Lookup(name)
	if v.inputs() == nil {
		return value.DeepCopy(live), set
	}
	if v.inputs().Read("has-var:"+name, set) != true {
		return nil, false
	}
	return v.inputs().Read("var:"+name, value.DeepCopy(live)), true
}

// Call implements jinja.Callable.
func (v varObject) Call(c *jinja.Call) (any, error) {
	args, err := c.Unpack("var_name", "default?")
	if err != nil {
		return nil, err
	}
	name := value.Str(args[0])
	found, set := v.lookup(name)
	text, isText := found.(string)
	switch {
	case isText:
		return v.renderNested(c, text)
	case set:
		return pylib.WithDates(found), nil
	case args[1] != jinja.Missing || v.discovers:
		return jinja.Or(args[1], nil), nil
	}
	return nil, missingVar(c, v.bundle, name)
}

// Attr implements value.AttrGetter.
func (v varObject) Attr(name string) (any, bool) {
	return jinja.Builtin(func(a jinja.Args) any {
		_, set := v.lookup(a.Accept("var_name").Str(0))
		return set
	}), name == "has_var"
}

func missingVar(c *jinja.Call, b *bundle, name string) error {
	return diag.Errorf(c.Pos, "the variable '%s' is not set", name).
		WithHint("set it under vars in dbt_project.yml or with --vars, or give var() a default").
		WithSuggestion(name, textsOf(value.Tuple(b.vars.Keys())))
}

func (x *rendering) envVar(c *jinja.Call) (any, error) {
	name, live, err := project.ReadEnvVar(c)
	if overridden, ok := x.unit.overrides("env_vars").Lookup(name); ok {
		return overridden, nil
	}
	if err != nil {
		return nil, err
	}
	if x.discovers {
		x.node.environment = appendNew(x.node.environment, name)
	}
	if x.inputs() == nil {
		return live, nil
	}
	// Null stands for a variable that is not set, so that the default stays part of the code.
	if held := x.inputs().Read("env:"+name, environmentValue(name)); held != nil {
		return held, nil
	}
	args, err := c.Unpack("var", "default?")
	return jinja.Or(args[1], live), err
}
