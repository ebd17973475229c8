package bind

import (
	"context"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// source takes a source's columns from what fills it, its file, a stored database or its YAML.
func (w *work) source(ctx context.Context) (err error) {
	node, g := w.Node, guard{work: w}
	untyped := slices.IndexFunc(node.Columns, func(c graph.Column) bool { return c.Type == "" })
	typed := len(node.Columns) > 0 && untyped < 0
	lack := "no database has it"
	switch owner := w.owners[w.standIn.Key()]; {
	case owner != w.item:
		// Another source names the same table, or a seed or a model fills it.
		if w.bind(ctx, owner); owner.Fields == nil && !typed {
			return g.refuse("the columns of %s are not known", Name(owner.Node))
		}
	case node.Location == "":
		w.sandbox.mirror(ctx)
	case typed && strings.Contains(node.Location, "://"):
		// What is declared spares the network.
	default:
		read := withoutRows(diag.Generated("select * from "+node.Location, node.Pos))
		if _, err := w.conn.Run(ctx, w.sandbox.memory.Syntax().ReplaceTable(w.standIn, read)); err != nil {
			if lack = w.excuse(ctx, diag.Wrap(node.Pos, err)); lack == "" {
				return err
			}
		}
	}
	if w.Fields, err = describe(ctx, w.conn, w.standIn); err == nil {
		return nil
	}
	switch {
	case len(node.Columns) == 0:
		return g.refuse("%s, and it declares no columns", lack)
	case !typed:
		return g.refuse("%s, and its column %s has no data_type", lack, node.Columns[untyped].Name)
	}
	return w.declare(ctx)
}

// declare makes a source's stand-in from its YAML.
func (w *work) declare(ctx context.Context) (err error) {
	var fields []graph.Field
	for _, column := range w.Node.Columns {
		if !isType(column.Type) {
			return diag.Errorf(column.Pos, "the data_type of %s is not a type", column.Name).WithHint("write one of DuckDB's types, such as varchar or decimal(18, 2)")
		}
		if graph.FindField(fields, column.Name) < 0 {
			fields = append(fields, graph.Field{Name: column.Name, Type: column.Type})
		}
	}
	if _, err := w.conn.Run(ctx, diag.Plain(createEmpty(w.standIn, fields))); err != nil {
		for _, column := range w.Node.Columns {
			if _, err := w.conn.Describe(ctx, diag.Generated("select cast(null as "+column.Type+")", column.Pos)); err != nil {
				// A build never reads it, and it may well be the type in another database.
				return guard{work: w}.refuse("DuckDB has no type %s, which its column %s declares", column.Type, column.Name)
			}
		}
		return err
	}
	w.declared = true
	w.Fields, err = describe(ctx, w.conn, w.standIn)
	return err
}

// isType reports whether text stays one column's type when it is written into a statement.
func isType(text string) bool {
	depth := 0
	for token := range sqlscan.Tokens(text) {
		if depth += token.Nesting(); depth < 0 || token.Is(";") || depth == 0 && token.Is(",") && !strings.Contains(text, "<") {
			return false
		}
	}
	return depth == 0
}
