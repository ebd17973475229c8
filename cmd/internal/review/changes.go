package review

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
)

// Apply confines a change's query as Run would. The engine's own Apply does not come through Run.
func (c confinedConn) Apply(ctx context.Context, change engine.Change, wrote func(rows int)) error {
	return engine.ApplyInPlace(ctx, c, change, wrote)
}

func (c confinedConn) Mock(ctx context.Context, table graph.Relation, query diag.Text) error {
	_, err := c.Run(ctx, c.Syntax().CreateScratch(table, query))
	return err
}
