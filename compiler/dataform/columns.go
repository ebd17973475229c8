package dataform

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// column describes a column, or a field of one.
type column struct {
	path                 []string
	description, sqlType string
	tags, policyTags     []string
}

// readColumns reads an object of columns by name, or the list that actions.yaml has.
func (e *evaluator) readColumns(a *action, v any) (columns []column) {
	list, isList := v.(*value.List)
	if !isList {
		return e.readFields(a, nil, v)
	}
	for _, item := range list.Items {
		fields, _ := item.(*value.Dict)
		path := e.list(a, "path", fields.At("path"))
		if len(path) == 0 {
			e.configError(a, "columns", "a column in a list needs a 'path'").WithHint(`or write columns as an object: {id: "The key"}`)
			continue
		}
		columns = append(columns, e.readColumn(a, path, item)...)
	}
	return columns
}

func (e *evaluator) readFields(a *action, parent []string, v any) (columns []column) {
	for name, described := range e.object(a, "columns", v).All() {
		columns = append(columns, e.readColumn(a, append(slices.Clone(parent), value.Str(name)), described)...)
	}
	return columns
}

func (e *evaluator) readColumn(a *action, path []string, v any) []column {
	if description, ok := v.(string); ok {
		return []column{{path: path, description: description}}
	}
	name := path[len(path)-1]
	fields := e.object(a, name, v)
	known := []string{"description", "type", "columns", "tags", "bigqueryPolicyTags", "displayName", "path", "dimension", "aggregator", "expression"}
	for key := range fields.All() {
		// Dataform passes over these in silence, so they must not stop a project.
		if key := value.Str(key); !slices.Contains(known, key) {
			e.configError(a, key, "unknown key '%s' in the column '%s'", key, name).WithSuggestion(key, known).Warning = true
		}
	}
	c := column{path: path, tags: e.list(a, "tags", fields.At("tags")), policyTags: e.list(a, "bigqueryPolicyTags", fields.At("bigqueryPolicyTags"))}
	c.description = strings.Join(e.list(a, "description", fields.At("description")), "")
	c.sqlType = strings.Join(e.list(a, "type", fields.At("type")), "")
	if c.sqlType != "" && len(path) > 1 {
		e.configError(a, name, "the field '%s' cannot declare a type", strings.Join(path, ".")).WithHint("declare it on the column: STRUCT(%s %s, ...)", name, c.sqlType)
	}
	if nested := fields.At("columns"); nested != nil {
		return append([]column{c}, e.readFields(a, path, nested)...)
	}
	return []column{c}
}

// describeColumns gives a node its columns. The fields of a struct stay out, as no engine comments on them.
func describeColumns(node *graph.Node, a *action) {
	for _, c := range a.columns {
		if len(c.path) > 1 {
			continue
		}
		declared := graph.Column{Name: c.path[0], Type: c.sqlType, Description: c.description, Pos: a.pos}
		if c.sqlType != "" {
			declared.Pos = a.keyPos(declared.Name)
		}
		if len(c.tags) > 0 {
			declared.Details = value.NewDict("tags", value.Strings(c.tags))
		}
		node.Columns = append(node.Columns, declared)
		node.Config.CheckTypes = node.Config.CheckTypes || node.Builds() && c.sqlType != ""
		node.Config.CommentColumns = node.Config.CommentColumns || node.Builds() && c.description != ""
	}
}
