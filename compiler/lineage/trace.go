// Package lineage works out which columns each column of a query comes from. It reads DuckDB's
// parse tree and opens no database. What it cannot resolve it marks as unknown.
package lineage

import (
	"slices"
	"strconv"

	"xform/compiler/graph"
)

// Ref names a column of a node.
type Ref struct {
	Node   string // an ID, or the name of a table that is no node
	Column string
}

// Column is one column of a node.
type Column struct {
	Name string
	Type string // empty where it is not known
	// From holds the columns that its values are computed from. A constant has none.
	From []Ref
	// Unknown marks a column that may come from more than From.
	Unknown bool
}

// Table is the lineage of one node.
type Table struct {
	Node string
	// Parents holds the IDs of the nodes that it reads. Its maker fills it in for Graph.Affected.
	Parents []string
	Columns []Column
	// Filters holds the columns that decide which rows there are: those in conditions, join
	// keys and groups. FiltersUnknown says that there may be more.
	Filters        []Ref
	FiltersUnknown bool
	// Reason says why the node's query could not be traced at all.
	Reason string

	rest others
}

// Open reports whether the table may have columns that it does not list.
func (t *Table) Open() bool { return t.rest != nil }

// Stored returns the table of a node that reads no other. If open, it may have further columns.
func Stored(node string, fields []graph.Field, open bool) *Table {
	t := &Table{Node: node}
	for _, field := range fields {
		t.Columns = append(t.Columns, Column{Name: field.Name, Type: field.Type})
	}
	if open {
		t.rest = func(name string) (column, bool) { return column{name: name}, true }
	}
	return t
}

// Untraced returns the table of a node whose query cannot be read. fields may be empty.
func Untraced(node string, fields []graph.Field, reason string) *Table {
	t := &Table{Node: node, Reason: reason, FiltersUnknown: true, rest: anyUnknown}
	if len(fields) > 0 {
		t.Fit(fields)
	}
	return t
}

// Copy returns the table of a node that is another name for original.
func Copy(node string, original *Table) *Table { return newTable(node, original.relation()) }

// Trace returns the lineage of a node's query. input gives the table behind a name in it, or nil.
func Trace(node string, tree *Tree, input func(graph.Relation) *Table) *Table {
	t := tracer{input: input}
	return newTable(node, t.query(tree.root, nil, nil).as("", nil))
}

func newTable(node string, r *relation) *Table {
	t := &Table{Node: node, Filters: r.rows.from, FiltersUnknown: r.rows.unknown, rest: r.rest}
	for i, c := range r.columns {
		if c.name == "" {
			c.name = unnamed(i)
		}
		t.Columns = append(t.Columns, Column{Name: c.name, From: c.from, Unknown: c.unknown})
	}
	return t
}

// unnamed is the name of an expression without an alias, until Fit supplies the engine's.
func unnamed(place int) string { return "#" + strconv.Itoa(place+1) }

// Fit makes the table list exactly the columns that the engine reports for it.
func (t *Table) Fit(fields []graph.Field) {
	traced := &relation{rest: t.rest}
	for _, c := range t.Columns {
		traced.columns = append(traced.columns, column{name: c.Name, flow: flow{c.From, c.Unknown}})
	}
	fitted := make([]Column, len(fields))
	for i, field := range fields {
		c := traced.get(field.Name)
		if len(fields) == len(t.Columns) && traced.nth(i).name == unnamed(i) {
			c = traced.nth(i)
		}
		fitted[i] = Column{Name: field.Name, Type: field.Type, From: c.from, Unknown: c.unknown}
	}
	t.Columns, t.rest = fitted, nil
}

// Derive adds a column that is computed from some of the table's own, and from its unknown ones
// if a name is none of them.
func (t *Table) Derive(name string, from ...string) {
	var parts []flow
	for _, source := range from {
		part := flow{unknown: true}
		if c := t.Column(source); c != nil {
			part = flow{c.From, c.Unknown}
		}
		parts = append(parts, part)
	}
	all := blend(parts...)
	t.Columns = append(t.Columns, Column{Name: name, From: all.from, Unknown: all.unknown})
}

// Column returns the listed column of that name in any letter case, or nil.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return sameName(c.Name, name) }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// relation returns the table as a query reads it.
func (t *Table) relation() *relation {
	own := func(name string) column { return column{name: name, flow: flow{from: []Ref{{t.Node, name}}}} }
	r := &relation{columns: make([]column, len(t.Columns))}
	for i, c := range t.Columns {
		r.columns[i] = typed(own(c.Name), c.Type)
	}
	if t.rest != nil {
		r.rest = func(name string) (column, bool) {
			_, possible := t.rest(name)
			return own(graph.FoldName(name)).named(name), possible
		}
	}
	return r
}
