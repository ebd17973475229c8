package graph

import "slices"

// RowKey returns the columns or expressions that identify a node's rows: its unique key, or else
// those of its first test of uniqueness. It returns nil if there are none.
func (g *Graph) RowKey(node *Node) []string {
	if history := node.Config.Snapshot; history != nil {
		return append(slices.Clone(node.Config.UniqueKey), history.Names.ValidFrom)
	}
	if len(node.Config.UniqueKey) > 0 {
		return node.Config.UniqueKey
	}
	for _, child := range g.Children(node) {
		if check := child.Check; check != nil && check.Subject == node.ID && check.Rule != nil && check.Rule.Kind == Unique {
			return check.Rule.Columns
		}
	}
	return nil
}
