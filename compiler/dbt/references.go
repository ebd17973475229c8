package dbt

import (
	"slices"
	"strings"

	"xform/compiler/dbt/adapter"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// reference is a node as another one names it.
type reference struct {
	kind graph.Kind // Model for whatever ref() can name
	// within is the package, or for a table its source.
	within, name string
	version      any
	pos          diag.Pos
	// mayBeSelf allows a node to name itself, which makes no edge.
	mayBeSelf bool
	// resolved, if set, receives the node's ID.
	resolved *string
}

func (ref reference) label() string {
	label := strings.TrimPrefix(ref.within+"."+ref.name, ".")
	if ref.version != nil {
		label += " version " + value.Str(ref.version)
	}
	return label
}

// unpackReference reads the arguments of ref(), source() or metric().
func unpackReference(c *jinja.Call, kind graph.Kind) (reference, error) {
	ref := reference{kind: kind, pos: c.UserPos()}
	if len(c.Args) != 2 && (len(c.Args) != 1 || kind == graph.Source) {
		takes := map[bool]string{true: "a source's name and a table's name", false: "a name, or a package and a name"}[kind == graph.Source]
		return ref, diag.Errorf(ref.pos, "%s() takes %s", c.Name, takes)
	}
	for i, arg := range c.Args {
		text, ok := value.AsString(arg)
		if !ok && (arg != nil || i > 0 || len(c.Args) == 1) {
			return ref, diag.Errorf(ref.pos, "%s() takes text, not %s", c.Name, value.Repr(arg)).WithHint("put quotes around the name")
		}
		ref.within, ref.name = ref.name, text
	}
	for _, key := range []string{"v", "version"} {
		if version := c.Kwargs.At(key); value.Truthy(version) {
			ref.version = version
		}
	}
	return ref, nil
}

// referenceGlobals has only the functions that name nodes, and they return what they were told.
type referenceGlobals struct{ propertyGlobals }

// Lookup implements jinja.Globals.
func (g referenceGlobals) Lookup(name string) (any, bool) {
	kind, ok := map[string]graph.Kind{"ref": graph.Model, "source": graph.Source, "metric": graph.Metric}[name]
	if !ok {
		return g.propertyGlobals.Lookup(name)
	}
	return jinja.Func(func(c *jinja.Call) (any, error) { return unpackReference(c, kind) }), true
}

// readReference reads a property such as `to: ref('orders')`.
func (f *Frontend) readReference(b *bundle, node *yamldoc.Node) (reference, bool) {
	var result any
	expression, err := jinja.ParseExpression(node.Text(), node.Pos())
	if err == nil {
		result, err = expression.Eval(referenceGlobals{propertyGlobals{f, b}}, jinja.Options{Context: f.ctx})
	}
	ref, ok := result.(reference)
	if !f.report(err) && !ok {
		f.report(diag.Errorf(node.Pos(), "this must be a call of ref() or source()").WithHint("write ref('%s')", node.Text()))
	}
	return ref, ok
}

func (x *rendering) ref(c *jinja.Call) (any, error)    { return x.relationOf(c, graph.Model) }
func (x *rendering) source(c *jinja.Call) (any, error) { return x.relationOf(c, graph.Source) }

func (x *rendering) relationOf(c *jinja.Call, kind graph.Kind) (any, error) {
	target, err := x.follow(c, kind)
	switch {
	case err != nil:
		return nil, err
	case target == nil:
		return x.relation(x.node), nil
	case target.Kind == graph.Source && target.refusal != nil:
		return nil, target.refusal
	}
	return x.relation(target), nil
}

// follow returns the node that a call names. While parsing it notes the call and returns nil.
func (x *rendering) follow(c *jinja.Call, kind graph.Kind) (*resource, error) {
	ref, err := unpackReference(c, kind)
	if err != nil {
		return nil, err
	}
	if x.scope == nil {
		if x.discovers {
			x.node.references, x.varies = append(x.node.references, ref), true
		}
		return nil, nil
	}
	target, err := x.f.index.find(ref, x.node.bundle)
	switch {
	case err != nil:
		return nil, err
	case target == nil || target.disabled:
		return nil, x.f.index.missing(ref, target)
	case kind != graph.Model: // as in dbt: nothing builds a source, so no order depends on it
	case !x.node.unlinked && x.unit == nil && target != x.node && !slices.Contains(x.node.DependsOn, target.ID):
		return nil, diag.Errorf(ref.pos, "%s reads %s, but did not name it when it was parsed", x.node.Name, ref.label()).
			WithHint("the call is in a branch that runs only against the database; add this line at the top: -- depends_on: {{ %s }}", ref.call())
	}
	return target, nil
}

// call returns the reference as a template writes it.
func (ref reference) call() string {
	args := value.Repr(ref.name)
	if ref.within != "" {
		args = value.Repr(ref.within) + ", " + args
	}
	if ref.version != nil {
		args += ", version=" + value.Repr(value.Str(ref.version))
	}
	return ref.function() + "(" + args + ")"
}

func (ref reference) function() string {
	if ref.kind == graph.Model {
		return "ref"
	}
	return string(ref.kind)
}

func (x *rendering) relation(target *resource) any {
	options := adapter.RelationOptions{Quoting: target.quoting}
	if x.scope == nil || target == x.node && target.Inlined() {
		return adapter.NewRelation(graph.Reference{Relation: target.Relation, SQL: target.Relation.SQL()}, options)
	}
	return adapter.NewRelation(x.scope.Ref(target.Node), options)
}

func (x *rendering) this() any {
	if x.node.Kind == graph.Operation {
		return nil
	}
	return x.relation(x.node)
}

func (x *rendering) metric(c *jinja.Call) (any, error) {
	target, err := x.follow(c, graph.Metric)
	if target == nil {
		return "", err
	}
	metric := x.f.nodeObject(target.Node)
	return namedRecord{metric, target.Name}, nil
}

// namedRecord is a record that prints as its name.
type namedRecord struct {
	*record
	name string
}

func (r namedRecord) String() string { return r.name }
