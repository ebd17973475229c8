package dbt

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// index finds the node that a reference means.
type index struct {
	root *bundle
	// ownFirst makes a package's own node outrank the root's.
	ownFirst bool
	byKey    map[indexKey][]*resource
}

type indexKey struct {
	kind                  graph.Kind
	source, name, version string
}

func (ref reference) key() indexKey {
	key := indexKey{kind: ref.kind, name: ref.name, version: textOf(ref.version)}
	if ref.kind == graph.Source {
		key.source = ref.within
	}
	return key
}

func (f *Frontend) newIndex() *index {
	x := &index{root: f.root, byKey: map[indexKey][]*resource{}}
	x.ownFirst = value.Truthy(f.project.Flags.At("require_ref_searches_node_package_before_root"))
	for _, r := range f.resources {
		add := func(key indexKey) { x.byKey[key] = append(x.byKey[key], r) }
		if r.canBeRef() && r.isLatest() {
			add(indexKey{kind: graph.Model, name: r.Name})
		}
		switch {
		case r.Qualified != "":
			add(indexKey{kind: graph.Model, name: r.Qualified})
		case r.Kind == graph.Model && r.Version != nil:
			add(indexKey{kind: graph.Model, name: r.Name, version: value.Str(r.Version)})
		case r.Kind == graph.Source || r.Kind == graph.Metric:
			add(indexKey{kind: r.Kind, source: r.SourceName, name: r.Name})
		case r.Kind == graph.SemanticModel:
			for _, name := range r.measures() {
				add(indexKey{kind: measure, name: name})
			}
		}
	}
	return x
}

// named returns every node that a reference could mean, in any package.
func (x *index) named(ref reference) []*resource { return x.byKey[ref.key()] }

// find returns the enabled node that a reference means in a package, or else a disabled one, or nil.
func (x *index) find(ref reference, from *bundle) (*resource, error) {
	rank := func(r *resource) int {
		switch {
		case r.disabled:
			return 0
		case r.bundle == from && x.ownFirst:
			return 5
		case r.bundle == x.root && r.Qualified == "":
			return 4
		case r.bundle == x.root:
			return 3
		case r.bundle == from:
			return 2
		}
		return 1
	}
	var best, rival *resource
	for _, r := range x.named(ref) {
		switch {
		case ref.kind != graph.Source && ref.within != "" && r.Package != ref.within:
		case best == nil || rank(r) > rank(best):
			best, rival = r, nil
		case rank(r) == rank(best) && !r.disabled && r.ID != best.ID:
			rival = r
		}
	}
	switch {
	case rival == nil || ref.kind != graph.Model:
		return best, nil
	case rival.Package == best.Package && !rival.foreign && !best.foreign:
		return rival, nil // as in dbt, where a seed hides a model
	}
	message := diag.Errorf(ref.pos, "'%s' could mean %s or %s", ref.name, best.ID, rival.ID).WithNote(best.Pos, "one is").WithNote(rival.Pos, "the other is")
	if best.Qualified != "" {
		return nil, message.WithHint("name it with its schema: '%s'", best.Qualified)
	}
	return nil, message.WithHint("name the package, as in ref('%s', '%s'), or rename one", best.Package, ref.name)
}

// names returns what references of a kind can name.
func (x *index) names(kind graph.Kind) (names []string) {
	for key := range x.byKey {
		if key.kind == kind && key.version == "" {
			names = append(names, reference{within: key.source, name: key.name}.label())
		}
	}
	slices.Sort(names)
	return names
}

// missing returns the error of a reference to nothing, or to a disabled node.
func (x *index) missing(ref reference, disabled *resource) *diag.Message {
	if disabled != nil {
		return diag.Errorf(ref.pos, "the %s '%s' is disabled", disabled.Kind, ref.label()).WithNote(disabled.Pos, "it is defined").
			WithHint("enable it, or disable what reads it too")
	}
	message := diag.Errorf(ref.pos, "there is no %s named '%s'", ref.kind, ref.label())
	others := x.named(reference{kind: ref.kind, name: ref.name})
	switch {
	case len(others) > 0 && ref.version != nil:
		return message.WithHint("see the versions of %s in its property file", ref.name)
	case len(others) > 0:
		return message.WithHint("there is one in the package %s", others[0].Package)
	case ref.kind == graph.Source:
		return message.WithHint("declare it under sources in a property file").WithSuggestion(ref.label(), x.names(ref.kind))
	}
	return message.WithHint("check the name, and run `xform deps` if it is in a package").WithSuggestion(ref.name, x.names(ref.kind))
}
