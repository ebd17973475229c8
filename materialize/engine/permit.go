package engine

import (
	"errors"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Permit makes the privileges of others on a relation exactly the given ones. Unlike other changes
// it takes effect at once; for a relation that is being built, on what will have its name.
type Permit struct {
	Target graph.Relation
	Grants *graph.Grants
}

// Table implements Change.
func (c Permit) Table() graph.Relation { return c.Target }

// Statement implements Change. An engine that has privileges must first read them.
func (Permit) Statement(Syntax) diag.Text { return diag.Text{} }

// ErrConfined says that a statement was not run, because it may write outside a scratch target.
var ErrConfined = errors.New("it may write outside the scratch schemas")
