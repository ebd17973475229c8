package dbt

import (
	"iter"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

// namespace is a mapping whose values are made when they are read: a package, `context` or `builtins`.
type namespace struct {
	lookup func(name string) (any, bool)
	names  func() []string
	// store, if set, lets a template add to the mapping. Packages keep their state in `context`.
	store func(name string, v any) any
}

// Attr implements value.AttrGetter.
func (n *namespace) Attr(name string) (any, bool) {
	switch {
	case name == "get":
		return getter(n.Item), true
	case name == "setdefault" && n.store != nil:
		return jinja.Builtin(func(a jinja.Args) any { return n.store(a.Str(0), getter(n.Item)(a)) }), true
	case name == "update" && n.store != nil:
		return jinja.Builtin(n.update), true
	}
	return n.lookup(name)
}

// getter returns a mapping's method get.
func getter(item func(key any) (any, bool)) jinja.Builtin {
	return func(a jinja.Args) any {
		a = a.Accept("key", "default?")
		if v, ok := item(a.At(0)); ok {
			return v
		}
		return a.At(1)
	}
}

func (n *namespace) update(a jinja.Args) any {
	given := value.NewDict()
	for _, mapping := range a.Positional {
		given.Update(a.Dict(mapping))
	}
	given.Update(a.Keywords)
	for key, v := range given.All() {
		n.store(value.Str(key), v)
	}
	return nil
}

// Item implements value.ItemGetter.
func (n *namespace) Item(key any) (any, bool) { return n.lookup(value.Str(key)) }

// Contains implements value.Container.
func (n *namespace) Contains(key any) bool {
	_, ok := n.Item(key)
	return ok
}

// Truthy implements value.Truther.
func (*namespace) Truthy() bool { return true }

// Names lists the keys, for suggestions.
func (n *namespace) Names() []string { return n.names() }

// Iter implements value.Iterable.
func (n *namespace) Iter() iter.Seq[any] { return slices.Values(value.Strings(n.names()).Items) }

// Mapping implements value.Mapper. It leaves out the keys whose values lead back to the context.
func (n *namespace) Mapping() *value.Dict {
	all := value.NewDict()
	for _, name := range n.names() {
		if name == "context" || name == "builtins" {
			continue
		}
		if v, ok := n.lookup(name); ok {
			all.Set(name, v)
		}
	}
	return all
}

// record is a dict that is costly to make, and whose common keys are cheap.
type record struct {
	quick func(name string) (any, bool)
	whole func() *value.Dict
	made  *value.Dict
}

// recordOf returns fields as an object that has the method to_dict.
func recordOf(fields *value.Dict) *record { return &record{made: fields} }

// Mapping implements value.Mapper.
func (r *record) Mapping() *value.Dict {
	if r.made == nil {
		r.made = r.whole()
	}
	return r.made
}

// Attr implements value.AttrGetter.
func (r *record) Attr(name string) (any, bool) {
	if r.made == nil {
		if v, ok := r.quick(name); ok {
			return v, true
		}
	}
	if name == "get" && r.made == nil {
		return getter(r.Item), true
	}
	if name == "to_dict" {
		return jinja.Builtin(func(jinja.Args) any { return r.Mapping() }), true
	}
	return r.Mapping().Lookup(name)
}

// Item implements value.ItemGetter.
func (r *record) Item(key any) (any, bool) { return r.Attr(value.Str(key)) }

// Truthy implements value.Truther.
func (*record) Truthy() bool { return true }

func (r *record) String() string { return value.Str(r.Mapping()) }

// configObject is `config`. While parsing a call of it sets; when running its methods read.
type configObject struct{ *rendering }

// Call implements jinja.Callable.
func (o configObject) Call(c *jinja.Call) (any, error) {
	given := c.Kwargs
	if len(c.Args) == 1 && given.Len() == 0 {
		given, _ = value.AsDict(c.Args[0])
	} else if len(c.Args) > 0 {
		given = nil
	}
	if given == nil && o.discovers {
		return nil, diag.Errorf(c.Pos, "config() takes keyword arguments, or one dict").WithHint("write config(materialized='table')")
	}
	for key, v := range given.All() {
		o.set(c, value.Str(key), v)
	}
	return "", nil
}

func (o configObject) set(c *jinja.Call, key string, v any) {
	// Hooks are rendered once the settings are final, so their calls change nothing.
	if !o.discovers || o.node.origins != nil {
		return
	}
	if jinja.IsUndefined(v) {
		v = nil
	}
	o.node.calls = append(o.node.calls, setting{key: settingKey(key), value: value.DeepCopy(v), call: c.UserPos(), varies: o.varies})
}

// Attr implements value.AttrGetter.
func (o configObject) Attr(name string) (any, bool) {
	switch name {
	case "get", "require", "meta_get", "meta_require":
		return jinja.Func(func(c *jinja.Call) (any, error) { return o.read(c, name) }), true
	case "set":
		return jinja.Func(func(c *jinja.Call) (any, error) {
			args, err := c.Unpack("name", "value")
			if err == nil {
				o.set(c, value.Str(args[0]), args[1])
			}
			return "", err
		}), true
	case "persist_relation_docs":
		return jinja.Builtin(func(jinja.Args) any { return o.node.Config.CommentRelation }), true
	case "persist_column_docs":
		return jinja.Builtin(func(jinja.Args) any { return o.node.Config.CommentColumns }), true
	case "model":
		return o.member(name)
	}
	return nil, false
}

func (o configObject) read(c *jinja.Call, method string) (any, error) {
	required := method == "require" || method == "meta_require"
	parameters := []string{"name", "validator?", "default?"}
	if !required {
		parameters = []string{"name", "default?", "validator?"}
	}
	args, err := c.Unpack(parameters...)
	if err != nil || o.discovers {
		return "", err
	}
	key, fallback, validator := value.Str(args[0]), jinja.Or(args[1], nil), jinja.Or(args[2], nil)
	if required {
		fallback, validator = nil, fallback
	}
	var v any
	var set bool
	if method == "get" || method == "require" {
		v, set = o.f.setting(o.node.Node, settingKey(key))
	} else {
		v, set = dictAt(o.node.Settings, "meta").Lookup(key)
	}
	switch {
	case set:
		v = value.DeepCopy(v)
	case required:
		return nil, diag.Errorf(o.node.Pos, "%s does not set '%s'", o.node.Name, key).WithNote(c.Pos, "it is required").WithHint("add it to the config")
	default:
		v = fallback
	}
	if validator != nil && (required || fallback != nil) {
		_, err = c.Invoke(validator, []any{v}, nil)
	}
	return v, err
}
