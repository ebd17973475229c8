package review

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
)

// Apply confines a change's query as Run would. The engine's own Apply does not come through Run.
func (c confinedConn) Apply(ctx context.Context, change engine.Change, wrote func(rows int)) error {
	statement := change.Statement(c.Syntax())
	if statement.Body == "" {
		return nil
	}
	rows, err := c.Run(ctx, statement)
	if err != nil {
		return err
	}
	if replace, ok := change.(engine.Replace); ok {
		c.Created(graph.Stored{Relation: replace.Target, IsView: replace.View})
	}
	if count, known := engine.Count(rows); known {
		wrote(count)
	}
	return nil
}

func (c confinedConn) Mock(ctx context.Context, table graph.Relation, query diag.Text) error {
	_, err := c.Run(ctx, c.Syntax().CreateScratch(table, query))
	return err
}
