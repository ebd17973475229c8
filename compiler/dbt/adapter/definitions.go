package adapter

import (
	"crypto/rand"
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// parseIndex reads an entry of the config `indexes`.
func parseIndex(a jinja.Args) any {
	entry := a.Accept("raw_index").At(0)
	if entry == nil {
		return nil
	}
	columns, ok := member(entry, "columns").(*value.List)
	if !ok {
		jinja.Raise("an index needs a list of columns, as in {columns: [id], unique: true}, but is %s", value.Repr(entry))
	}
	// The table that is being replaced still holds the last run's index, so each name is new.
	name := jinja.Builtin(func(jinja.Args) any { return "index_" + strings.ToLower(rand.Text()) })
	return newRecord("DuckDBIndexConfig", "columns", columns, "unique", value.Truthy(member(entry, "unique")), "render", name)
}

// renderColumnConstraints returns the definition of each of a model's columns.
func renderColumnConstraints(a jinja.Args) any {
	definitions := value.NewList()
	for _, declared := range a.Dict(a.Accept("raw_columns").At(0)).All() {
		name := quoteIf(value.Truthy(member(declared, "quote")), member(declared, "name"))
		words := []string{value.Str(name), textOf(member(declared, "data_type"))}
		constraints, _ := value.AsSlice(member(declared, "constraints"))
		for _, constraint := range constraints {
			words = append(words, constraintSQL(constraint, ""))
		}
		definitions.Items = append(definitions.Items, strings.Join(words, " "))
	}
	return definitions
}

// renderModelConstraints returns the definition of each constraint on a whole model.
func renderModelConstraints(a jinja.Args) any {
	definitions := value.NewList()
	for _, constraint := range a.Items(a.Accept("raw_constraints").At(0)) {
		sql := constraintSQL(constraint, nameList(member(constraint, "columns")))
		if name := textOf(member(constraint, "name")); name != "" {
			sql = "constraint " + name + " " + sql
		}
		definitions.Items = append(definitions.Items, sql)
	}
	return definitions
}

func nameList(names any) string {
	items, _ := value.AsSlice(names)
	return " (" + strings.Join(textsOf(items), ", ") + ")"
}

// constraintSQL returns a constraint on the listed columns, or on the column that it follows.
func constraintSQL(constraint any, columns string) string {
	kind, expression := textOf(member(constraint, "type")), textOf(member(constraint, "expression"))
	switch kind {
	case "check":
		return "check (" + expression + ")"
	case "custom":
		return expression
	case "foreign_key":
		if to := textOf(member(constraint, "to")); to != "" {
			expression = withoutDatabase(to) + nameList(member(constraint, "to_columns"))
		}
		if columns == "" {
			return "references " + expression
		}
		return "foreign key" + columns + " references " + expression
	}
	return strings.TrimSpace(strings.ReplaceAll(kind, "_", " ")+" "+expression) + columns
}

// withoutDatabase shortens a name of three parts, which DuckDB refuses in a foreign key.
func withoutDatabase(name string) string {
	var dots []int
	for token := range sqlscan.Tokens(name) {
		if token.Is(".") {
			dots = append(dots, token.End())
		}
	}
	if len(dots) == 2 {
		return name[dots[0]:]
	}
	return name
}
