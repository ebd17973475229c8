package dbt

import (
	"cmp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

func (f *Frontend) readColumns(r *resource, columns []*yamldoc.Node) {
	at := make(map[string]int, len(columns))
	for i, column := range r.Columns {
		at[column.Name] = i
	}
	for _, node := range columns {
		column := graph.Column{
			Name:        node.Get("name").Text(),
			Type:        f.text(node.Get("data_type"), "data_type"),
			Description: f.describe(r.bundle, node.Get("description")),
			Pos:         node.Pos(),
			Details:     f.columnDetails(r.bundle, node),
		}
		column.Constraints = f.readConstraints(r, nil, node.Get("constraints"))
		if i, described := at[column.Name]; described {
			if r.foreign { // its own code has described it
				column.Type, column.Description = cmp.Or(r.Columns[i].Type, column.Type), cmp.Or(column.Description, r.Columns[i].Description)
			}
			r.Columns[i] = column
			continue
		}
		at[column.Name] = len(r.Columns)
		r.Columns = append(r.Columns, column)
	}
}

func (f *Frontend) columnDetails(b *bundle, node *yamldoc.Node) *value.Dict {
	var details *value.Dict
	if description := node.Get("description"); needsRendering(description) {
		details = value.NewDict("doc_blocks", f.docBlocksOf(b, description))
	}
	for _, entry := range node.Entries {
		if slices.Contains([]string{"name", "data_type", "description", "constraints", "tests", "data_tests", "doc_blocks"}, entry.Key) {
			continue
		}
		if details == nil {
			details = value.NewDict()
		}
		details.Set(entry.Key, entry.Value.Value())
	}
	if details == nil {
		return nil
	}
	meta := mergeByKey("meta", f.dict(node.Get("meta"), "meta"), f.dict(node.Get("config").Get("meta"), "meta"))
	tags := value.Strings(f.tagsOf(node))
	details.Update(value.NewDict("meta", meta, "tags", tags, "config", value.NewDict("meta", meta, "tags", tags)))
	return details
}

// tagsOf returns the tags that an entry has under either spelling.
func (f *Frontend) tagsOf(node *yamldoc.Node) []string {
	return sortedSet(f.texts(node.Get("tags"), "tags"), f.texts(node.Get("config").Get("tags"), "tags"))
}

// readConstraints returns the earlier constraints and those of the list. Link writes to the
// result's foreign keys, so it must not be copied.
func (f *Frontend) readConstraints(r *resource, earlier []graph.Constraint, list *yamldoc.Node) []graph.Constraint {
	nodes := f.mappings(list, "constraints")
	if len(nodes) == 0 {
		return earlier
	}
	constraints := slices.Concat(earlier, make([]graph.Constraint, len(nodes)))
	for i, node := range nodes {
		f.checkKeys(node, "type", "name", "expression", "columns", "to", "to_columns", "warn_unenforced", "warn_unsupported")
		constraint := &constraints[len(earlier)+i]
		*constraint = graph.Constraint{
			Type: f.required(node, "type"), Name: f.text(node.Get("name"), "name"), Expression: f.text(node.Get("expression"), "expression"),
			Columns: f.texts(node.Get("columns"), "columns"), ToColumns: f.texts(node.Get("to_columns"), "to_columns"), Pos: node.Pos(),
		}
		types := []string{"not_null", "unique", "primary_key", "foreign_key", "check", "custom"}
		if constraint.Type != "" && !slices.Contains(types, constraint.Type) {
			f.report(diag.Errorf(node.Get("type").Pos(), "there is no constraint of type '%s'", constraint.Type).
				WithHint("choose one of: %s", strings.Join(types, ", ")).WithSuggestion(constraint.Type, types))
		}
		if to := node.Get("to"); constraint.Type == "foreign_key" && !to.IsNull() {
			if ref, ok := f.readReference(r.bundle, to); ok {
				ref.mayBeSelf, ref.resolved = true, &constraint.To
				r.references = append(r.references, ref)
			}
		}
	}
	return constraints
}

func (c configReader) contract() {
	c.Config.Contract = c.Kind == graph.Model && value.Truthy(c.dict("contract").At("enforced"))
	var keys []diag.Pos
	for _, constraint := range c.constraints() {
		if constraint.Type == "primary_key" {
			keys = append(keys, constraint.Pos)
		}
	}
	if len(keys) > 1 {
		c.f.report(diag.Errorf(keys[1], "%s has two primary keys", c.Name).WithNote(keys[0], "the other is").
			WithHint("for a key of several columns, give the model one primary_key constraint with `columns`"))
	}
	if !c.Config.Contract {
		return
	}
	if len(c.Columns) == 0 {
		c.refusal = c.errorf("contract", "%s has an enforced contract, but no columns", c.Name).WithHint("list its columns, each with a data_type, in a property file")
	}
	for _, column := range c.Columns {
		if column.Type == "" {
			c.refusal = diag.Errorf(column.Pos, "the contract of %s needs a type for the column %s", c.Name, column.Name).WithHint("add data_type")
		}
	}
	policy := c.Config.Incremental.OnSchemaChange
	if c.Config.Materialized == graph.Incremental && policy != graph.SchemaAppend && policy != graph.SchemaFail {
		c.f.report(c.errorf("on_schema_change", "%s is incremental and has an enforced contract, so it must say what a change of columns does", c.Name).
			WithHint("set on_schema_change to append_new_columns or fail"))
	}
}

// constraints returns those of the columns and of the whole model.
func (r *resource) constraints() (all []graph.Constraint) {
	for _, column := range r.Columns {
		for _, constraint := range column.Constraints {
			constraint.Columns = []string{column.Name}
			all = append(all, constraint)
		}
	}
	return append(all, r.Config.Constraints...)
}

// contractChecksum is how dbt tells a changed contract: a hash of its own objects as Python prints them.
func (r *resource) contractChecksum() any {
	columns := slices.Clone(r.properties.columns)
	slices.SortStableFunc(columns, func(a, b *yamldoc.Node) int { return strings.Compare(a.Get("name").Text(), b.Get("name").Text()) })
	var state strings.Builder
	for _, column := range columns {
		state.WriteString("|" + column.Get("name").Text() + value.Str(column.Get("data_type").Value()) + printConstraints("Column", column.Get("constraints")))
	}
	if materialized := textOf(r.Settings.At("materialized")); materialized == "table" || materialized == "incremental" {
		state.WriteString(materialized + printConstraints("Model", r.properties.field("constraints")))
	}
	return checksum(state.String()).At("checksum")
}

func printConstraints(level string, list *yamldoc.Node) string {
	var printed []string
	for _, node := range oneOrMany(list) {
		fields := value.NewDict("name", nil, "expression", nil, "warn_unenforced", true, "warn_unsupported", true, "to", nil, "to_columns", value.NewList())
		if level == "Model" {
			fields.Set("columns", value.NewList())
		}
		fields.Update(pick(node, textsOf(value.Tuple(fields.Keys()))...))
		kind := node.Get("type").Text()
		text := level + "LevelConstraint(type=<ConstraintType." + kind + ": '" + kind + "'>"
		for key, v := range fields.All() {
			text += ", " + value.Str(key) + "=" + value.Repr(v)
		}
		printed = append(printed, text+")")
	}
	return "[" + strings.Join(printed, ", ") + "]"
}
