package adapter

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

func (r *Relation) method(name string) jinja.Builtin {
	switch name {
	case "render":
		return constant(r.render())
	case "render_limited", "render_event_time_filtered":
		return constant(r.String())
	case "to_dict":
		return constant(r.Mapping())
	case "get":
		return r.get
	case "matches":
		return r.matches
	case "quoted":
		return func(a jinja.Args) any { return r.quoted(value.Str(a.Accept("identifier").At(0))) }
	case "include", "quote":
		return func(a jinja.Args) any { return r.with(value.NewDict(name+"_policy", partArguments(a))) }
	case "incorporate", "replace":
		return func(a jinja.Args) any { return r.with(keywordsOnly(a)) }
	case "replace_path":
		return func(a jinja.Args) any { return r.with(value.NewDict("path", keywordsOnly(a))) }
	case "without_identifier":
		return func(jinja.Args) any { return r.withoutIdentifier() }
	case "information_schema", "information_schema_only":
		return func(a jinja.Args) any { return r.informationSchema(textOf(a.Accept("view_name?").At(0))) }
	}
	return nil
}

func keywordsOnly(a jinja.Args) *value.Dict {
	if len(a.Positional) > 0 {
		jinja.Raise("'%s' takes only keyword arguments", a.Name)
	}
	return a.Keywords
}

func partArguments(a jinja.Args) *value.Dict {
	a = a.Accept("database?", "schema?", "identifier?")
	return value.NewDict("database", a.At(0), "schema", a.At(1), "identifier", a.At(2))
}

func (r *Relation) get(a jinja.Args) any {
	a = a.Accept("key", "default?")
	if a.At(0) == "metadata" {
		return value.NewDict("type", r.TypeName())
	}
	if found, ok := r.Item(a.At(0)); ok {
		return found
	}
	return a.At(1)
}

// matches compares names as the database does, without regard to letter case.
func (r *Relation) matches(a jinja.Args) any {
	wanted, asked := partArguments(a), false
	for part, name := range partNames() {
		if text := textOf(wanted.At(name)); text != "" {
			if asked = true; graph.FoldName(text) != graph.FoldName(r.path[part]) {
				return false
			}
		}
	}
	if !asked {
		jinja.Raise("'%s' needs a database, a schema or an identifier", a.Name)
	}
	return true
}

// with returns a copy with the fields that dbt's from_dict reads. Like it, it ignores other keys.
func (r *Relation) with(fields *value.Dict) *Relation {
	changed := *r
	changed.setPath(fields.At("path"))
	applyPolicy(&changed.hidden, fields.At("include_policy"))
	applyPolicy(&changed.bare, fields.At("quote_policy"))
	if changed.path != r.path || changed.hidden[identifierPart] {
		// The file or the filter belongs to the old name.
		changed.reader, changed.before, changed.after = "", "", ""
	}
	if kind, ok := fields.Lookup("type"); ok {
		changed.kind = relationKind(kind)
	}
	if mark, ok := fields.Lookup("quote_character"); ok {
		changed.quoteCharacter = textOf(mark)
	}
	if reader, ok := fields.Lookup("external"); ok {
		changed.reader = textOf(reader)
	}
	if view, ok := fields.Lookup("information_schema_view"); ok && r.isInformationSchema {
		changed.informationView = textOf(view)
	}
	if limit := textOf(fields.At("limit")); limit != "" {
		changed.before, changed.after = "(select * from ", " limit "+limit+")"
	}
	return &changed
}

func (r *Relation) setPath(path any) {
	parts, _ := value.AsDict(path)
	if held, ok := path.(*record); ok {
		parts = held.fields
	}
	for part, name := range partNames() {
		if text, ok := parts.Lookup(name); ok {
			r.path[part] = textOf(text)
		}
	}
}

func relationKind(v any) string {
	kinds := []string{"table", "view", "cte", "materialized_view", "ephemeral", "external", "pointer_table", "function"}
	kind := textOf(v)
	if kind != "" && !slices.Contains(kinds, kind) {
		jinja.Raise("'%s' is not a type of relation; the types are %s", kind, strings.Join(kinds, ", "))
	}
	return kind
}

func (r *Relation) withoutIdentifier() *Relation {
	return r.with(value.NewDict("path", value.NewDict("identifier", nil), "include_policy", value.NewDict("identifier", false)))
}

func (r *Relation) informationSchema(view string) *Relation {
	return &Relation{
		path: [3]string{r.path[databasePart], "", "INFORMATION_SCHEMA"}, kind: "view", quoteCharacter: r.quoteCharacter,
		hidden: [3]bool{schemaPart: true}, bare: [3]bool{r.bare[databasePart], r.bare[schemaPart], true},
		isInformationSchema: true, informationView: view,
	}
}

// relationClass is api.Relation.
type relationClass struct{ quoting *value.Dict }

func (relationClass) TypeName() string { return "Relation" }

func (class relationClass) Attr(name string) (any, bool) {
	var method jinja.Builtin
	switch name {
	case "Table", "View", "CTE", "External", "Function":
		return strings.ToLower(name), true
	case "MaterializedView":
		return "materialized_view", true
	case "PointerTable":
		return "pointer_table", true
	case "create":
		method = class.create
	case "from_dict":
		method = func(a jinja.Args) any { return class.empty().with(a.Dict(a.Accept("d").At(0))) }
	case "get_relation_type":
		method = func(a jinja.Args) any { return relationKind(a.Accept("value").At(0)) }
	case "get_default_quote_policy", "get_default_include_policy":
		method = constant(policyRecord([3]bool{}))
	case "add_ephemeral_prefix":
		method = func(a jinja.Args) any { return ctePrefix + value.Str(a.Accept("name").At(0)) }
	case "scd_args":
		method = func(a jinja.Args) any {
			a = a.Accept("primary_key", "updated_at")
			return value.NewList(slices.Concat(oneOrMany(a.At(0)), []any{a.At(1)})...)
		}
	}
	return method, method != nil
}

func (class relationClass) empty() *Relation {
	return NewRelation(graph.Reference{}, RelationOptions{Quoting: class.quoting})
}

func (class relationClass) create(a jinja.Args) any {
	if len(a.Positional) > 4 {
		jinja.Raise("'%s' takes a database, a schema, an identifier and a type", a.Name)
	}
	fields := value.NewDict()
	fields.Update(a.Keywords)
	for i, argument := range a.Positional {
		fields.Set([]string{"database", "schema", "identifier", "type"}[i], argument)
	}
	fields.Set("path", fields.Copy())
	return class.empty().with(fields)
}

// oneOrMany returns the items of a list or a tuple, and anything else as the only item.
func oneOrMany(v any) []any {
	if items, ok := value.AsSlice(v); ok {
		return items
	}
	return []any{v}
}
