package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// open gives the SQL for the whole of an input that is not a node.
func (r *Runner) open(_ context.Context, _ *graph.Scope, input graph.Input) (string, error) {
	return "", diag.Errorf(input.Pos, "this kind of input is not supported")
}
