package adapter

import (
	"cmp"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// The parts of a relation's name.
const (
	databasePart = iota
	schemaPart
	identifierPart
)

func partNames() [3]string { return [3]string{"database", "schema", "identifier"} }

// Relation is dbt's name of a table or a view. Its methods return changed copies.
type Relation struct {
	path           [3]string // "" is None
	hidden, bare   [3]bool   // the opposites of dbt's include and quote policies
	kind           string
	quoteCharacter string

	// reader is printed in place of the name: a file, a CTE or a mock.
	reader string
	// before and after enclose the name in a subquery that filters it.
	before, after string

	isInformationSchema bool
	informationView     string
}

// RelationOptions says what a graph.Reference does not.
type RelationOptions struct {
	// Type is "table", "view" or the like. dbt's ref, source and this leave it empty.
	Type string
	// Quoting maps database, schema and identifier to false where that part gets no quotes.
	Quoting *value.Dict
}

// NewRelation returns the value of ref, source or this. It prints as reference.SQL.
func NewRelation(reference graph.Reference, options RelationOptions) *Relation {
	name := reference.Relation
	r := &Relation{path: [3]string{name.Database, name.Schema, name.Name}, kind: options.Type, quoteCharacter: `"`}
	whole := cmp.Or(reference.Whole, reference.SQL)
	r.before, r.after, _ = strings.Cut(reference.SQL, whole)
	if reference.Inlined {
		r.kind, r.reader, r.bare[identifierPart] = "cte", whole, true
		return r
	}
	applyPolicy(&r.bare, options.Quoting)
	if whole != name.SQL() {
		r.reader = whole
	}
	return r
}

func storedRelation(stored graph.Stored) *Relation {
	kind := "table"
	if stored.IsView {
		kind = "view"
	}
	return NewRelation(graph.Reference{Relation: stored.Relation}, RelationOptions{Type: kind})
}

// applyPolicy turns off the parts that policy maps to false, and turns on those it maps to true.
func applyPolicy(off *[3]bool, policy any) {
	for part, name := range partNames() {
		if on := member(policy, name); !absent(on) {
			off[part] = !value.Truthy(on)
		}
	}
}

// Name returns the parts of the relation's name.
func (r *Relation) Name() graph.Relation {
	return graph.Relation{Database: r.path[databasePart], Schema: r.path[schemaPart], Name: r.path[identifierPart]}
}

// String returns what stands after FROM.
func (r *Relation) String() string { return r.before + r.render() + r.after }

// render is String without any filter.
func (r *Relation) render() string {
	if r.reader != "" {
		return r.reader
	}
	parts := make([]string, 0, 4)
	for part, name := range r.path {
		switch {
		case name == "" || r.hidden[part]:
		case r.bare[part]:
			parts = append(parts, name)
		default:
			parts = append(parts, r.quoted(name))
		}
	}
	if r.informationView != "" {
		parts = append(parts, r.informationView)
	}
	return strings.Join(parts, ".")
}

func (r *Relation) quoted(name string) string {
	mark := r.quoteCharacter
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// Repr implements value.Reprer.
func (r *Relation) Repr() string { return "<" + r.TypeName() + " " + r.render() + ">" }

// TypeName implements value.Named. Packages tell a relation by the end of this name.
func (r *Relation) TypeName() string {
	if r.isInformationSchema {
		return "InformationSchema"
	}
	return "DuckDBRelation"
}

// Truthy implements value.Truther.
func (*Relation) Truthy() bool { return true }

// Equal implements value.Equaler. As in dbt, the type and the policies count.
func (r *Relation) Equal(other any) bool {
	o, ok := other.(*Relation)
	return ok && *r == *o
}

// HashKey implements value.Hasher.
func (r *Relation) HashKey() any { return *r }

// Item implements value.ItemGetter: every attribute is also an item.
func (r *Relation) Item(key any) (any, bool) { return r.Attr(value.Str(key)) }

// Contains implements value.Container.
func (r *Relation) Contains(key any) bool {
	_, ok := r.Item(key)
	return ok
}

// Mapping implements value.Mapper, for packages test a relation with `is mapping`.
func (r *Relation) Mapping() *value.Dict {
	return value.NewDict(
		"path", r.pathRecord().fields, "type", orNone(r.kind), "quote_character", r.quoteCharacter,
		"include_policy", policyRecord(r.hidden).fields, "quote_policy", policyRecord(r.bare).fields,
		"dbt_created", false, "limit", nil, "event_time_filter", nil, "require_alias", false, "catalog", nil,
		"renameable_relations", value.NewList(), "replaceable_relations", value.NewList(), "external", r.external(),
	)
}

func (r *Relation) external() any {
	if r.kind == "cte" {
		return nil
	}
	return orNone(r.reader)
}

func (r *Relation) pathRecord() *record {
	path := newRecord("Path")
	for part, name := range partNames() {
		path.fields.Set(name, orNone(r.path[part]))
	}
	return path
}

func policyRecord(off [3]bool) *record {
	policy := newRecord("Policy")
	for part, name := range partNames() {
		policy.fields.Set(name, !off[part])
	}
	return policy
}

// Attr implements value.AttrGetter.
func (r *Relation) Attr(name string) (any, bool) {
	switch name {
	case "database":
		return orNone(r.path[databasePart]), true
	case "schema":
		return orNone(r.path[schemaPart]), true
	case "identifier", "name", "table":
		return orNone(r.path[identifierPart]), true
	case "type":
		return orNone(r.kind), true
	case "is_table", "is_view", "is_cte", "is_materialized_view", "is_function":
		return r.kind == name[len("is_"):], true
	case "is_pointer":
		return r.kind == "pointer_table", true
	case "can_be_renamed", "can_be_replaced":
		return false, true
	case "path":
		return r.pathRecord(), true
	case "include_policy":
		return policyRecord(r.hidden), true
	case "quote_policy":
		return policyRecord(r.bare), true
	case "information_schema_view":
		return orNone(r.informationView), r.isInformationSchema
	}
	if method := r.method(name); method != nil {
		return method, true
	}
	if found, ok := (relationClass{}).Attr(name); ok {
		return found, true
	}
	return r.Mapping().Lookup(name)
}
