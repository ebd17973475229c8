package mysqldump

import (
	"cmp"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"xform/compiler/diag"
)

// view defines the view in tokens, which start at the word VIEW. A column that is a table's gets
// that column's type; the dump does not tell the type of any other.
func (r *reader) view(tokens []token) {
	statement, err := r.parse(append([]token{{text: "create ", line: tokens[0].line}}, tokens...))
	definition, ok := statement.(*ast.CreateViewStmt)
	if err != nil || !ok {
		name := tableName{cmp.Or(r.used, r.database, r.fallback), tokens[1].name()}
		if len(tokens) > 3 && tokens[2].is(".") {
			name = tableName{tokens[1].name(), tokens[3].name()}
		}
		r.define(name)
		r.Warnings.Add(diag.Warnf(r.pos(), "the query of the view %s cannot be read, so its columns are left out", name.table))
		return
	}
	columns := r.selected(definition.Select)
	for i, name := range definition.Cols {
		if i == len(columns) {
			columns = append(columns, &column{})
		}
		columns[i].name = name.O
	}
	r.define(r.name(definition.ViewName)).columns = columns
}

// selected returns the columns of a query, or nil if they cannot all be named.
func (r *reader) selected(query ast.Node) (columns []*column) {
	switch query := query.(type) {
	case *ast.SetOprStmt:
		return r.selected(query.SelectList)
	case *ast.SetOprSelectList:
		columns = r.selected(query.Selects[0])
		for _, c := range columns {
			c.sqlType = "" // it depends on the other branches
		}
	case *ast.SelectStmt:
		var inputs []input
		if query.From != nil {
			inputs = r.inputs(query.From.TableRefs, query.With != nil)
		}
		if query.Fields == nil {
			return nil
		}
		for _, field := range query.Fields.Fields {
			more := fieldColumns(field, inputs)
			if more == nil {
				return nil
			}
			columns = append(columns, more...)
		}
	}
	return columns
}

// input is a table in a FROM clause. It is nil where it is not known.
type input struct {
	alias string
	*table
}

func (r *reader) inputs(from ast.ResultSetNode, shadowed bool) []input {
	switch from := from.(type) {
	case *ast.Join:
		return slices.Concat(r.inputs(from.Left, shadowed), r.inputs(from.Right, shadowed))
	case *ast.TableSource:
		if name, ok := from.Source.(*ast.TableName); ok && !shadowed {
			return []input{{cmp.Or(from.AsName.O, name.Name.O), r.tables[r.name(name)]}}
		}
		return []input{{alias: from.AsName.O}}
	}
	return nil
}

func fieldColumns(field *ast.SelectField, inputs []input) (columns []*column) {
	if field.WildCard != nil {
		if len(inputs) != 1 || inputs[0].table == nil {
			return nil
		}
		for _, c := range inputs[0].columns {
			columns = append(columns, &column{name: c.name, sqlType: c.sqlType, comment: c.comment})
		}
		return columns
	}
	reference, ok := field.Expr.(*ast.ColumnNameExpr)
	if !ok {
		return []*column{{name: cmp.Or(field.AsName.O, field.Text())}}
	}
	own := &column{name: cmp.Or(field.AsName.O, reference.Name.Name.O)}
	for _, in := range inputs {
		if qualifier := reference.Name.Table.O; in.table != nil && (qualifier == "" || qualifier == in.alias) {
			if c := in.column(reference.Name.Name.O); c != nil {
				own.sqlType, own.comment = c.sqlType, c.comment
			}
		}
	}
	return []*column{own}
}
