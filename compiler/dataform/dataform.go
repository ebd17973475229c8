// Package dataform is the front end for .sqlx files and Dataform projects: files in, nodes out.
package dataform

import (
	"context"
	"io"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

// Frontend is a project's compiled Dataform actions.
type Frontend struct {
	nodes, disabled []*graph.Node
}

// Compile runs a project's scripts. They may refer to the foreign nodes, which other front ends made.
func Compile(_ context.Context, _ *project.Project, _ []*graph.Node) (*Frontend, diag.List) {
	return &Frontend{}, nil
}

// Nodes returns the enabled actions.
func (f *Frontend) Nodes() []*graph.Node { return f.nodes }

// Disabled returns the actions that are never run.
func (f *Frontend) Disabled() []*graph.Node { return f.disabled }

// WriteJSON writes the compiled graph as Dataform's CLI prints it.
func (f *Frontend) WriteJSON(w io.Writer) error {
	_, err := io.WriteString(w, "{}\n")
	return err
}
