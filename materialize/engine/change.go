package engine

import (
	"fmt"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// Change is a write to a table that is being built. An engine with transactions runs its
// statement; one without keeps it until Commit, and shows the table as it would then be.
type Change interface {
	Table() graph.Relation
	// Statement makes the change in place. It is empty if there is nothing to run.
	Statement(Syntax) diag.Text
}

// Replace puts a query's rows, or a view of it, in the place of Target.
type Replace struct {
	Target graph.Relation
	Query  diag.Text
	View   bool
	// Config is that of the node, for what it says of storage.
	Config *graph.Config
}

// Append adds rows.
type Append struct {
	Target graph.Relation
	Fields []graph.Field // of Rows, with the table's names and types
	Rows   string        // what stands after FROM; it must not change while the transaction is open
}

// Remove deletes rows.
type Remove struct {
	Target graph.Relation
	Part   Part
}

// Revise promises that xform's later statements update and delete only the rows of Part, and need
// no others to decide what to insert. Without it an engine may have to copy the whole table.
type Revise struct {
	Target graph.Relation
	Part   Part
}

// Alter adds a column, drops it or changes its type.
type Alter struct {
	Target graph.Relation
	Action Alteration
	Field  graph.Field
}

// Alteration is what Alter does.
type Alteration int

// The alterations.
const (
	AddColumn Alteration = iota
	DropColumn
	RetypeColumn
)

// KeysAlias is the name by which Part.Match knows Part.Keys.
const KeysAlias = "batch_keys"

// KeyColumn names a column of Part.Keys, so that the columns in Where can only be the table's.
func KeyColumn(i int) string { return fmt.Sprint("xform_key_", i) }

// Part is the rows of a table that match one of Keys and meet Where. The zero value is all rows.
type Part struct {
	// Alias is the name by which Match and Where know the table, as SQL. It is empty for its own.
	Alias string
	// Keys, if set, is a query of Width columns, each named by KeyColumn.
	Keys  string
	Width int
	Match string
	Where string
}

// Condition is true of the part's rows.
func (p Part) Condition() string {
	condition := "true"
	if p.Keys != "" {
		condition = fmt.Sprintf("exists (select 1 from (%s) as %s where %s)", p.Keys, KeysAlias, p.Match)
	}
	if p.Where != "" {
		condition += " and (" + p.Where + "\n)"
	}
	return condition
}

// Table implements Change.
func (c Replace) Table() graph.Relation { return c.Target }

// Table implements Change.
func (c Append) Table() graph.Relation { return c.Target }

// Table implements Change.
func (c Remove) Table() graph.Relation { return c.Target }

// Table implements Change.
func (c Revise) Table() graph.Relation { return c.Target }

// Table implements Change.
func (c Alter) Table() graph.Relation { return c.Target }

// Statement implements Change.
func (c Replace) Statement(syntax Syntax) diag.Text {
	if c.View {
		return syntax.ReplaceView(c.Target, c.Query)
	}
	return syntax.ReplaceTable(c.Target, c.Query)
}

// Statement implements Change.
func (c Append) Statement(Syntax) diag.Text {
	names := make([]string, len(c.Fields))
	for i, field := range c.Fields {
		names[i] = field.Name
	}
	return diag.Plain(fmt.Sprintf("insert into %s (%s) select %[2]s from %s as r", c.Target.SQL(), sqlscan.QuoteNames(names), c.Rows))
}

// Statement implements Change.
func (c Remove) Statement(Syntax) diag.Text {
	table := c.Target.SQL()
	if c.Part.Alias != "" {
		table += " as " + c.Part.Alias
	}
	return diag.Plain("delete from " + table + " where " + c.Part.Condition())
}

// Statement implements Change.
func (Revise) Statement(Syntax) diag.Text { return diag.Text{} }

// Statement implements Change.
func (c Alter) Statement(syntax Syntax) diag.Text {
	start, column := "alter table "+c.Target.SQL(), sqlscan.QuoteName(c.Field.Name)
	switch c.Action {
	case AddColumn:
		return diag.Plain(start + " add column " + column + " " + c.Field.Type)
	case DropColumn:
		return diag.Plain(start + " drop column " + column)
	}
	return diag.Plain(start + " alter column " + column + " set data type " + c.Field.Type)
}
