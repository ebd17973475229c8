package strategy

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// shaped goes on with a job whose query gives the node's declared columns, in their order and types.
func (j Job) shaped(then func(Job) Plan) Plan {
	return j.typed(func(j Job) Plan {
		shape := j.Node.Config.Shape
		if len(shape) == 0 {
			return then(j)
		}
		return describe(j.Query, func(fields []graph.Field) (Plan, error) {
			j.Query = inShape(shape, j.Query, fields)
			return then(j), j.checkShape(fields)
		})
	})
}

// checkShape compares the query's columns with the declared ones.
func (j Job) checkShape(fields []graph.Field) error {
	var declared []string
	for _, column := range j.Node.Config.Shape {
		declared = append(declared, column.Name)
		// Each of a streaming table's flows may fill only some of its columns.
		if column.Generated.Body == "" && graph.FindField(fields, column.Name) < 0 && j.Node.Config.Materialized != graph.Streaming {
			return diag.Errorf(column.Pos, "%s declares the column %s, which its query does not give", j.Node.Name, column.Name).
				WithHint("select it under that name, or remove it from the list").WithSuggestion(column.Name, names(fields))
		}
	}
	for _, field := range fields {
		if !named(declared, field.Name) {
			return j.errorf("the query of %s gives the column %s, which is not declared", j.Node.Name, field.Name).
				WithHint("add it to the list of columns, or leave it out of the query").WithSuggestion(field.Name, declared)
		}
	}
	return nil
}

func sameName(a, b string) bool { return graph.FoldName(a) == graph.FoldName(b) }

// inShape casts the query's columns, and then computes the generated ones from them.
func inShape(shape graph.Shape, query diag.Text, fields []graph.Field) diag.Text {
	var given, all diag.Builder
	for _, column := range shape {
		name := sqlscan.QuoteName(column.Name)
		switch {
		case column.Generated.Body != "":
			addColumn(&all, column, column.Generated.Text)
			continue
		case graph.FindField(fields, column.Name) < 0:
			addColumn(&given, column, diag.Plain("null"))
		default:
			addColumn(&given, column, diag.Plain(name))
		}
		addColumn(&all, graph.ShapeColumn{Name: column.Name}, diag.Plain(name))
	}
	if given.Len() > 0 {
		query = selectFrom(given.Text(), query)
	}
	return selectFrom(all.Text(), query)
}

// castDeclared casts those of the query's columns that are declared, and keeps the others.
func castDeclared(shape graph.Shape, query diag.Text, fields []graph.Field) diag.Text {
	var columns diag.Builder
	for _, field := range fields {
		column := graph.ShapeColumn{Name: field.Name}
		if i := slices.IndexFunc(shape, func(c graph.ShapeColumn) bool { return sameName(c.Name, field.Name) }); i >= 0 {
			column = shape[i]
		}
		addColumn(&columns, column, diag.Plain(quoted(field)))
	}
	return selectFrom(columns.Text(), query)
}

// addColumn appends to a select list the expression as the column.
func addColumn(columns *diag.Builder, column graph.ShapeColumn, expression diag.Text) {
	if columns.Len() > 0 {
		columns.Plain(", ")
	}
	if column.Type == "" {
		columns.Append(diag.Surround("", expression, "\n"))
	} else {
		columns.Generated("cast(", column.Pos)
		columns.Append(expression)
		columns.Generated("\nas "+column.Type+")", column.Pos)
	}
	columns.Plain(" as ", sqlscan.QuoteName(column.Name))
}

func selectFrom(columns, query diag.Text) diag.Text {
	var out diag.Builder
	out.Append(diag.Surround("select ", columns, " from (\n"))
	out.Append(query)
	out.Plain("\n) as r")
	return out.Text()
}
