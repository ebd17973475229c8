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
	if input.EventLog {
		return nil, diag.Errorf(input.Pos, "the event log cannot be streamed").WithHint("read it without STREAM, in a materialized view")
	}
	return nil, diag.Errorf(input.Pos, "%s cannot be streamed: it stands for files", input.Node.Name).WithHint("stream their folder with read_files")
}
