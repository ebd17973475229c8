package duckdb

import (
	"context"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// question is a query that reads no table, with all else that decides its columns.
type question struct {
	query, settings string
	definitions     int // on the clock of writes
}

// Describe binds a query that reads no table only once, since node after node asks for the types of
// the same expressions.
func (c *conn) Describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	shared := !c.altered && !c.failed && c.db.writes.Quiet()
	_, definitions := c.db.writes.ByUsers()
	asked := question{query.Body, c.Settings(), definitions}
	if known, ok := c.db.described.Load(asked); ok && shared {
		return slices.Clone(known.([]graph.Field)), nil
	}
	rows, err := c.Run(ctx, diag.Surround("describe (\n", sqlscan.TrimSemicolons(query), "\n)"))
	if err != nil {
		return nil, err
	}
	fields := make([]graph.Field, len(rows.Values))
	for i, row := range rows.Values {
		fields[i] = graph.Field{Name: row[0].(string), Type: row[1].(string)}
	}
	if shared && len(sqlscan.Sources(query.Body)) == 0 {
		c.db.described.Store(asked, slices.Clone(fields))
	}
	return fields, nil
}
