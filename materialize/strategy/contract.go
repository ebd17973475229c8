package strategy

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// checkDeclaredColumns compares the query's columns with those that the project declares.
func (j Job) checkDeclaredColumns() Plan {
	config := &j.Node.Config
	typed := slices.DeleteFunc(slices.Clone(j.Node.Columns), func(c graph.Column) bool { return c.Type == "" && !config.Contract })
	if !config.Contract && (!config.CheckTypes || len(typed) == 0) {
		return nil
	}
	// The engine spells each declared type its own way, so that INT equals INTEGER.
	var declared diag.Builder
	declared.Plain("select 1")
	for _, column := range typed {
		declared.Generated(", cast(null as "+column.Type+")", column.Pos)
	}
	return describe(j.Query, func(actual []graph.Field) (Plan, error) {
		if i := slices.IndexFunc(typed, func(c graph.Column) bool { return c.Type == "" }); i >= 0 {
			return nil, diag.Errorf(typed[i].Pos, "the column %s has no data_type, which its contract needs", typed[i].Name)
		}
		return describe(declared.Text(), func(wanted []graph.Field) (Plan, error) {
			return nil, j.compareColumns(typed, wanted[1:], actual)
		}), nil
	})
}

func (j Job) compareColumns(declared []graph.Column, wanted, actual []graph.Field) error {
	var problems []string
	for i, column := range declared {
		wanted[i].Name = column.Name
		switch at := graph.FindField(actual, column.Name); {
		case at < 0:
			problems = append(problems, fmt.Sprintf("%s is declared but missing from the query", column.Name))
		case actual[at].Type != wanted[i].Type && actual[at].Type != nullType:
			problems = append(problems, fmt.Sprintf("%s is declared %s but the query gives %s", column.Name, wanted[i].Type, actual[at].Type))
		}
	}
	for _, field := range actual {
		if j.Node.Config.Contract && graph.FindField(wanted, field.Name) < 0 {
			problems = append(problems, fmt.Sprintf("%s (%s) is in the query but not declared", field.Name, field.Type))
		}
	}
	if problems == nil {
		return nil
	}
	return j.errorf("%s breaks its contract:\n  %s", j.Node.Name, strings.Join(problems, "\n  ")).
		WithHint("cast in the query, or change the declared columns")
}

func (j Job) contractTable(query diag.Text) Plan {
	if !j.Syntax.Traits().Constraints {
		return Plan{j.replace(j.asDeclared(query))}
	}
	var create diag.Builder
	create.Plain("create or replace table ", j.Target.SQL(), " (")
	fields := make([]graph.Field, len(j.Node.Columns))
	for i, column := range j.Node.Columns {
		fields[i].Name = column.Name
		if i > 0 {
			create.Plain(", ")
		}
		create.Generated(quoted(fields[i])+" "+column.Type, column.Pos)
		for _, constraint := range column.Constraints {
			create.Generated(" "+constraintSQL(constraint, ""), constraint.Pos)
		}
	}
	for _, constraint := range j.Node.Config.Constraints {
		columns := list(constraint.Columns, ", ", func(name string) string { return graph.ColumnSQL(fields, name) })
		if sql := constraintSQL(constraint, " ("+columns+")"); sql != "" && constraint.Type != "not_null" {
			create.Generated(", "+sql, constraint.Pos)
		}
	}
	create.Plain(")")
	columns := list(fields, ", ", quoted)
	insert := diag.Surround("insert into "+j.Target.SQL()+" ("+columns+") select "+columns+" from (\n", query, "\n)")
	return Plan{{SQL: create.Text(), Creates: &graph.Stored{Relation: j.Target}}, {SQL: insert, Writes: true}}
}

// constraintSQL leaves foreign keys out: declared, they would stop their table being replaced.
func constraintSQL(constraint graph.Constraint, columns string) string {
	var sql string
	switch constraint.Type {
	case "not_null":
		sql = "not null"
	case "unique", "primary_key":
		sql = strings.ReplaceAll(constraint.Type, "_", " ") + columns
	case "check":
		sql = "check (" + constraint.Expression + ")"
	case "custom":
		return constraint.Expression
	}
	if sql != "" && constraint.Name != "" {
		return "constraint " + sqlscan.QuoteName(constraint.Name) + " " + sql
	}
	return sql
}
