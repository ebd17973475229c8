package materialize

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// refuseTrialInputs stops a node that takes absent rows for deleted ones, or a stream, from reading a model
// that a trial run has emptied.
func (b *build) refuseTrialInputs() error {
	config := &b.node.Config
	deletes := config.Incremental.Strategy == graph.Microbatch ||
		config.Snapshot != nil && slices.Contains([]string{"invalidate", "new_record"}, config.Snapshot.HardDeletes)
	if b.Empty || b.stream == nil && (!b.extend || !deletes) {
		return nil
	}
	seen := map[*graph.Node]bool{}
	for queue := slices.Clone(b.Graph.Parents(b.node)); len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		if seen[parent] || parent.Kind != graph.Model {
			continue
		}
		if seen[parent] = true; !parent.Inlined() && b.ledger.Get(parent.Relation).Trial {
			return diag.Errorf(b.node.Pos, "%s reads %s, which was last built with --empty, so its rows would pass for deleted", b.node.Name, parent.Name).
				WithHint("build that first: --select +%s", b.node.Name)
		}
		if parent.Inlined() || parent.Config.Materialized == graph.View {
			queue = append(queue, b.Graph.Parents(parent)...)
		}
	}
	return nil
}
