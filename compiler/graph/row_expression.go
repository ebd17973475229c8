package graph

import (
	"slices"

	"xform/compiler/diag"
)

// Describe returns the columns of a query without running it.
type Describe func(query diag.Text) ([]Field, error)

// RowExpression is an expression over the columns of one row, in the engine's SQL.
type RowExpression struct {
	diag.Text
	// ForTypes is set if the SQL depends on the types of those columns. Text is then only fit to be
	// shown and compared, and this gives what to run.
	ForTypes func(table string, fields []Field, describe Describe) (diag.Text, error) `json:"-"`
}

// Typed returns the node with the expressions over its rows fit to run on those of a query. cdc is
// that of the query's flow, or nil.
func (n *Node) Typed(cdc *CDC, query diag.Text, describe Describe) (*Node, *CDC, error) {
	node := *n
	config := &node.Config
	config.Expectations, config.Shape = slices.Clone(config.Expectations), slices.Clone(config.Shape)
	var all []*RowExpression
	for i := range config.Expectations {
		all = append(all, &config.Expectations[i].Condition)
	}
	for i := range config.Shape {
		all = append(all, &config.Shape[i].Generated)
	}
	if cdc != nil {
		copied := *cdc
		cdc, all = &copied, append(all, &copied.Sequence, &copied.DeleteWhen, &copied.TruncateWhen)
	}
	if all = slices.DeleteFunc(all, func(e *RowExpression) bool { return e.ForTypes == nil }); len(all) == 0 {
		return n, cdc, nil
	}
	given, err := describe(query)
	if err != nil {
		return n, cdc, err
	}
	var fields []Field // a declared type comes first, and so is found first
	for _, column := range config.Shape {
		if column.Type != "" {
			fields = append(fields, Field{Name: column.Name, Type: column.Type})
		}
	}
	fields = append(fields, given...)
	for _, e := range all {
		if e.Text, err = e.ForTypes(n.Name, fields, describe); err != nil {
			return n, cdc, err
		}
		e.ForTypes = nil
	}
	return &node, cdc, nil
}
