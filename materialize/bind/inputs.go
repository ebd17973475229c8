package bind

import (
	"context"
	"errors"

	"xform/compiler/graph"
	"xform/materialize/delta"
	"xform/materialize/landing"
	"xform/materialize/storage"
)

// open gives the columns of an input that is not a node, with no rows.
func (w *work) open(ctx context.Context, _ *graph.Scope, input graph.Input) (string, error) {
	if input.Delta != nil {
		return delta.Call(*input.Delta, true), nil
	}
	if input.Files == nil {
		return "", guard{work: w}.refuse("it reads the event log")
	}
	if storage.IsURL(input.Files.Path) {
		return "", guard{work: w}.refuse("the columns of files in a bucket are known only once they are downloaded")
	}
	sql, err := landing.Columns(ctx, input, w.conn.Run)
	if errors.Is(err, landing.ErrNoColumns) {
		return "", guard{work: w}.refuse("no file in %s tells its columns yet", input.Files.Path)
	}
	return sql, err
}
