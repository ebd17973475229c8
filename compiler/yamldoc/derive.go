package yamldoc

import (
	"slices"

	"xform/compiler/value"
)

// With returns a node that holds the template value v and stands where n does.
func (n *Node) With(v any) *Node { return n.with(v, 0) }

// maxDerivedDepth ends the walk of a value that holds itself.
const maxDerivedDepth = 20

func (n *Node) with(v any, depth int) *Node {
	node := &Node{place: n.place}
	items, isList := value.AsSlice(v)
	dict, isDict := value.AsDict(v)
	switch {
	case depth == maxDerivedDepth || !isList && !isDict:
		node.Scalar = v
	case isList:
		node.Kind = List
		for _, item := range items {
			node.Items = append(node.Items, n.with(item, depth+1))
		}
	default:
		node.Kind = Mapping
		for key, item := range dict.All() {
			node.Entries = append(node.Entries, Entry{Key: value.Str(key), Value: n.with(item, depth+1), key: key, place: n.place})
		}
	}
	return node
}

// MapScalars returns a copy of n with each scalar replaced by what change makes of it. key is
// that of the nearest mapping around the scalar.
func (n *Node) MapScalars(change func(key string, scalar *Node) *Node) *Node {
	return n.mapScalars("", change)
}

func (n *Node) mapScalars(key string, change func(string, *Node) *Node) *Node {
	if n == nil {
		return nil
	}
	if n.Kind == Scalar {
		return change(key, n)
	}
	node := &Node{Kind: n.Kind, Items: slices.Clone(n.Items), Entries: slices.Clone(n.Entries), place: n.place}
	for i, item := range n.Items {
		node.Items[i] = item.mapScalars(key, change)
	}
	for i, entry := range n.Entries {
		node.Entries[i].Value = entry.Value.mapScalars(entry.Key, change)
	}
	return node
}

// Overlay returns base with over laid over it. Mappings are merged key by key; any other value
// replaces what was there, unless it is null.
func Overlay(base, over *Node) *Node {
	if over.IsNull() {
		return base
	}
	if base == nil || base.Kind != Mapping || over.Kind != Mapping {
		return over
	}
	node := &Node{Kind: Mapping, Entries: slices.Clone(base.Entries), place: base.place}
	index := make(map[string]int, len(base.Entries))
	for i, entry := range base.Entries {
		index[entry.Key] = i
	}
	for _, entry := range over.Entries {
		if i, ok := index[entry.Key]; ok {
			node.Entries[i].Value = Overlay(node.Entries[i].Value, entry.Value)
		} else {
			node.Entries = append(node.Entries, entry)
		}
	}
	return node
}
