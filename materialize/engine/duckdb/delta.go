package duckdb

import (
	"context"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"xform/compiler/diag"
	"xform/materialize/delta"
)

// Lake implements engine.Engine.
func (d *Database) Lake() *delta.Lake { return &d.lake }

// withDeltaTables stands in for DuckDB's delta extension, which would need a download.
func (c *conn) withDeltaTables(ctx context.Context, statement diag.Text) (diag.Text, error) {
	statement, err := c.db.lake.Expand(ctx, c, statement)
	// A spoilt transaction refuses the pins, and must still get its ROLLBACK.
	if pins := c.db.lake.Pins(); pins != c.link.pins && c.link.run(ctx, diag.Plain(pins), func(*mapping.Result) {}) == nil {
		c.link.pins = pins
	}
	return statement, err
}
