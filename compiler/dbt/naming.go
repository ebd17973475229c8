package dbt

import (
	"cmp"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

// nameRelation decides where a node is stored, through the generate_*_name macros.
func (f *Frontend) nameRelation(r *resource) {
	c, target := configReader{f, r}, f.project.Target
	r.Relation.Database = f.generateName(r, "generate_database_name", "database", func(custom string) string { return cmp.Or(custom, target.Database) })
	r.Relation.Schema = f.generateName(r, "generate_schema_name", "schema", func(custom string) string {
		if custom == "" {
			return target.Schema
		}
		return target.Schema + "_" + custom
	})
	r.Relation.Name = f.generateName(r, "generate_alias_name", "alias", func(custom string) string {
		if custom == "" && r.Version != nil {
			return r.Name + "_v" + strings.ReplaceAll(value.Str(r.Version), ".", "_")
		}
		return cmp.Or(custom, r.Name)
	})
	if r.Kind == graph.Snapshot {
		r.Relation.Database = cmp.Or(c.text("target_database"), r.Relation.Database)
		r.Relation.Schema = cmp.Or(c.text("target_schema"), r.Relation.Schema)
	}
	r.Relation.Database = cmp.Or(r.Relation.Database, target.Database)
	if (r.Relation.Schema == "" || r.Relation.Name == "") && !r.disabled && r.canBeRef() {
		f.report(diag.Errorf(r.Pos, "%s has an empty schema or alias", r.Name).
			WithHint("generate_schema_name and generate_alias_name must give a name in every branch"))
	}
}

// generateName calls the project's macro. Without one, stock gives what the built-in macro would,
// which saves three renderings for each node.
func (f *Frontend) generateName(r *resource, macroName, key string, stock func(custom string) string) string {
	custom, _ := f.setting(r.Node, key)
	if f.isStock(r.bundle, macroName) {
		return stock(strings.TrimSpace(textOf(custom)))
	}
	m := f.findMacro(r.bundle, macroName)
	x := &rendering{f: f, ctx: f.ctx, node: r, bundle: m.bundle}
	if m.bundle == f.builtin {
		x.bundle = f.root
	}
	name, err := jinja.Invoke(x.bind(m), []any{custom, f.nodeObject(r.Node)}, nil, x.options())
	if err != nil {
		f.report(diag.Wrap(m.Pos, err))
		return stock(textOf(custom))
	}
	return strings.TrimSpace(textOf(name))
}
