package duckdb

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
)

func (syntax) Traits() engine.Traits {
	return engine.Traits{Transactions: true, Embedded: true, Constraints: true}
}

func (c *conn) Syntax() engine.Syntax { return c.db.Syntax() }

// Apply writes in place: the transaction hides the change.
func (c *conn) Apply(ctx context.Context, change engine.Change, wrote func(rows int)) error {
	return engine.ApplyInPlace(ctx, c, change, wrote)
}

func (c *conn) Mock(ctx context.Context, table graph.Relation, query diag.Text) error {
	_, err := c.Run(ctx, c.db.Syntax().CreateScratch(table, query))
	return err
}

// A transaction needs no staging and no receipts, and DuckDB keeps no versions of its tables.

func (*conn) Stage(context.Context) error                                     { return nil }
func (*conn) Untested()                                                       {}
func (*conn) Exposed() bool                                                   { return false }
func (*conn) Revert(context.Context, graph.Relation, string) error            { return nil }
func (*conn) Published(context.Context, graph.Relation, string) (bool, error) { return false, nil }
func (*conn) Compact(context.Context, graph.Relation, string)                 {}
func (*conn) Survey(context.Context, []graph.Relation) error                  { return nil }
func (*conn) Confirm(context.Context) map[graph.Relation]engine.Stamp         { return nil }

func (*conn) Stamp(context.Context, graph.Stored) (engine.Stamp, error) {
	return engine.Stamp{}, engine.ErrNoStamps
}

func (*conn) Receipts(context.Context) (string, map[graph.Relation]string, error) {
	return "", nil, nil
}
