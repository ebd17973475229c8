package graph

import (
	"context"
	"errors"

	"xform/compiler/diag"
)

// Program is a Template whose query reads the rows that a user's program made. The query says
// nothing of the node's logic, and is good only until the runner has finished with the node.
type Program interface {
	Template
	// Warm starts, in the background, what Render will need.
	Warm()
	// Listing returns the code, which stands for the query where the program may not run.
	Listing() string
}

// Host is what the runner does for a user's program while a node renders.
type Host interface {
	// Run executes one of xform's own statements on the scope's connection.
	Run(ctx context.Context, statement diag.Text) (*Rows, error)
	// Await returns ErrPostponed if this run has yet to build a node that the graph does not put first.
	Await(ctx context.Context, node *Node) error
	// Opaque notes that the query does not show all that its rows depend on.
	Opaque(ctx context.Context)
	// Derived returns what stands after FROM for rows that the program made of those of a query,
	// which may be empty. together says that it looked at several rows at once.
	Derived(rows, query string, together bool) string
	// Afterwards has a function called once the runner has finished with the node.
	Afterwards(ctx context.Context, clean func())
}

// ErrNeedsData is the cause of a rendering that stops because its scope has no Host.
var ErrNeedsData = errors.New("it needs data")

// ErrCycle is the cause of a rendering that reads a node which must wait for it.
var ErrCycle = errors.New("cycle")

// ErrPostponed is the cause of a rendering that the runner starts again later.
var ErrPostponed = errors.New("an input is not built yet")

// TemplateFunc is a function as a Template.
type TemplateFunc func(context.Context, *Scope) (diag.Text, error)

// Render calls the function.
func (f TemplateFunc) Render(ctx context.Context, scope *Scope) (diag.Text, error) {
	return f(ctx, scope)
}

// CompilePart is Compile for a query that a program runs apart from its node's own.
func (s *Scope) CompilePart(ctx context.Context, template Template) (diag.Text, error) {
	var part Node
	if s.subject != nil {
		part = *s.subject
	}
	part.Template = template
	return s.Compile(ctx, &part)
}
