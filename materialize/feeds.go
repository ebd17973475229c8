package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/feed"
)

// openFeed returns the source from which one flow streams an input that is not a table of the
// database.
func (r *Runner) openFeed(_ context.Context, _ *graph.Scope, input graph.Input) (feed.Source, error) {
	if input.Files != nil {
		return r.openFileFeed(input)
	}
	if input = asDeltaInput(input); input.Delta != nil {
		return r.openDeltaFeed(input)
	}
	return nil, diag.Errorf(input.Pos, "this kind of input cannot be streamed")
}
