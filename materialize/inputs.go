package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/history"
)

// open gives the SQL for the whole of an input that is not a node.
func (r *Runner) open(ctx context.Context, scope *graph.Scope, input graph.Input) (string, error) {
	switch {
	case !r.traits().Embedded: // a read that only the running code reveals
		return "", diag.Errorf(input.Pos, "xform does not support reading files, Delta tables or event_log() on a cluster").WithHint("read a table by its name")
	case input.Files != nil:
		return r.openFiles(ctx, scope, input)
	case input.Delta != nil:
		return r.openDelta(input)
	case input.EventLog:
		return history.EventLog(ctx, scope.Session, r.engine.Database(), input.Node)
	}
	return "", diag.Errorf(input.Pos, "this kind of input is not supported")
}
