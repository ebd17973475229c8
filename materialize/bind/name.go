package bind

import (
	"xform/compiler/graph"
	"xform/compiler/value"
)

// Name returns a node's name as the user writes it.
func Name(node *graph.Node) string {
	switch {
	case node.Kind == graph.Source && node.SourceName != "":
		return node.SourceName + "." + node.Name
	case node.Kind == graph.Model && node.Version != nil:
		return node.Name + ".v" + value.Str(node.Version)
	}
	return node.Name
}
