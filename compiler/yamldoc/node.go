// Package yamldoc reads YAML as dbt does (version 1.1), keeping the position of every value.
package yamldoc

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// Kind tells a scalar from a list and a mapping.
type Kind int

// The kinds of node.
const (
	Scalar Kind = iota
	List
	Mapping
)

// Node is one value of a document, with aliases and merge keys resolved. Nodes may be shared,
// so nobody changes one. Every method accepts a nil node, which stands for an absent value.
type Node struct {
	Kind    Kind
	Scalar  any // nil, bool, int, *big.Int, float64, string or Timestamp
	Items   []*Node
	Entries []Entry
	place
}

// Entry is one key of a mapping.
type Entry struct {
	Key   string // the key's text
	Value *Node
	key   any // the key as YAML types it
	place
}

// source is a file with the offsets at which its lines start, and its length last.
type source struct {
	file   *diag.File
	starts []int
}

func newSource(file *diag.File) *source {
	starts := make([]int, 1, strings.Count(file.Text, "\n")+2)
	for line := range strings.Lines(file.Text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return &source{file, starts}
}

// place defers the search for a byte offset, which most values never need.
type place struct {
	*source
	line, column int
}

func (p place) pos() diag.Pos {
	if p.source == nil {
		return diag.Pos{}
	}
	start := p.starts[min(p.line, len(p.starts))-1]
	rest := diag.File{Text: p.file.Text[start:]}
	return p.file.At(start + rest.AtLine(1, p.column).Offset)
}

// Pos returns the position of the key.
func (e Entry) Pos() diag.Pos { return e.pos() }

// Pos returns the position of the value.
func (n *Node) Pos() diag.Pos {
	if n == nil {
		return diag.Pos{}
	}
	return n.pos()
}

// IsNull reports whether the value is absent or null.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Scalar && n.Scalar == nil }

// Get returns the value of a mapping's key, or nil.
func (n *Node) Get(key string) *Node {
	for _, entry := range n.Fields() {
		if entry.Key == key {
			return entry.Value
		}
	}
	return nil
}

// Fields returns a mapping's entries, and none for anything else.
func (n *Node) Fields() []Entry {
	if n == nil {
		return nil
	}
	return n.Entries
}

// Text returns a scalar as Python prints it, and "" for anything else and for null.
func (n *Node) Text() string {
	if n.IsNull() || n.Kind != Scalar {
		return ""
	}
	return value.Str(n.Scalar)
}

// Value returns a fresh copy of the node as template values.
func (n *Node) Value() any {
	switch {
	case n == nil:
		return nil
	case n.Kind == List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return value.NewList(items...)
	case n.Kind == Mapping:
		dict := value.NewDict()
		for _, entry := range n.Entries {
			dict.Set(entry.key, entry.Value.Value())
		}
		return dict
	}
	return n.Scalar
}
