package state

import "xform/compiler/graph"

// Digests gives, by ID, a text for each node that changes when its definition does, or that of
// anything that it reads, however indirectly.
func (o *Outline) Digests() map[string]string {
	digests := make(map[string]string, len(o.graph.Nodes))
	var digest func(*graph.Node) string
	digest = func(node *graph.Node) string {
		if known, seen := digests[node.ID]; seen {
			return known
		}
		digests[node.ID] = "" // a source's filler may close a cycle
		parts := []string{string(o.of(node)), node.Relation.SQL(), node.Location}
		for _, parent := range o.graph.Parents(node) {
			parts = append(parts, digest(parent))
		}
		if filler := o.fillers[node]; filler != nil {
			parts = append(parts, digest(filler))
		}
		digests[node.ID] = hash(parts...)
		return digests[node.ID]
	}
	for _, node := range o.graph.Nodes {
		digest(node)
	}
	return digests
}
