package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/delta"
	"xform/materialize/engine"
	"xform/materialize/feed"
)

// lake returns the engine's Delta tables, for a use of one at pos.
func (r *Runner) lake(pos diag.Pos) (*delta.Lake, error) {
	if lake := r.engine.Lake(); lake != nil {
		return lake, nil
	}
	return nil, diag.Errorf(pos, "a Delta table at a path is not supported on this engine").WithHint("use a DuckDB target, or name the table through a catalog")
}

func (r *Runner) openDelta(input graph.Input) (string, error) {
	_, err := r.lake(input.Pos)
	return delta.Call(*input.Delta, true), err
}

// deltaFeed gives a flow the rows that a Delta table has gained.
type deltaFeed struct {
	lake  *delta.Lake
	input graph.Input
}

// asDeltaInput gives the table itself for a node that is a Delta table as a whole.
func asDeltaInput(input graph.Input) graph.Input {
	switch node := input.Node; {
	case node == nil || input.EventLog:
	case node.Delta() != nil:
		input.Delta = &graph.DeltaTable{Path: node.Config.External.Location}
	default:
		if path, whole := delta.Whole(node.Location); whole {
			input.Delta = &graph.DeltaTable{Path: path}
		}
	}
	return input
}

func (r *Runner) openDeltaFeed(input graph.Input) (feed.Source, error) {
	if input.Delta.Version != nil || input.Delta.Timestamp != "" {
		return nil, diag.Errorf(input.Pos, "a stream cannot read a Delta table at a version or a time").WithHint("read it without STREAM, in a flow that runs ONCE")
	}
	lake, err := r.lake(input.Pos)
	return deltaFeed{lake, input}, err
}

func (f deltaFeed) Next(ctx context.Context, conn engine.Conn, progress feed.Progress) (feed.Batch, error) {
	table, err := f.lake.Open(ctx, f.input.Delta.Path)
	if err != nil {
		return feed.Batch{}, diag.Wrap(f.input.Pos, err)
	}
	changes, err := table.Since(ctx, conn, progress.Position(), f.input.SkipChanges)
	if err != nil {
		return feed.Batch{}, diag.Wrap(f.input.Pos, err)
	}
	if changes.Position != progress.Position() {
		progress.SetPosition(changes.Position)
	}
	return feed.Batch{SQL: "(" + changes.Query + ")", Empty: changes.Empty}, nil
}

func (deltaFeed) Close() error { return nil }

// deltaWriters holds the tasks that write Delta tables, by location.
type deltaWriters map[string][]*task

func (w deltaWriters) add(t *task) {
	if t.node.Delta() != nil {
		location, _ := delta.Locate(t.node.Config.External.Location) // its build reports an error
		w[location] = append(w[location], t)
	}
}

// of returns the tasks that write the tables of a source.
func (w deltaWriters) of(source *graph.Node) (writers []*task) {
	paths, _ := delta.Reads("from " + source.Location)
	for _, path := range paths {
		if location, err := delta.Locate(path); err == nil {
			writers = append(writers, w[location]...)
		}
	}
	return writers
}
