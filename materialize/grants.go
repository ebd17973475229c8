package materialize

import (
	"context"

	"xform/materialize/engine"
)

// permit applies the node's grants. That is done once its tests have passed, so that they hold from
// the moment of publication, and again afterwards, also for a node that is unchanged.
func (b *build) permit(ctx context.Context) error {
	if b.node.Config.Grants == nil {
		return nil
	}
	return b.conn.Apply(ctx, engine.Permit{Target: b.node.Relation, Grants: b.node.Config.Grants}, func(int) {})
}
