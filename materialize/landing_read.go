package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/feed"
	"xform/materialize/landing"
)

// openFiles gives the SQL for all the files of an input.
func (r *Runner) openFiles(ctx context.Context, scope *graph.Scope, input graph.Input) (string, error) {
	if node := scope.Subject(); node != nil && node.Config.Materialized == graph.View {
		return "", diag.Errorf(input.Pos, "the stored view %s cannot read files", node.Name).WithHint("make it a materialized view or a temporary view")
	}
	if scope.Empty {
		return landing.Columns(ctx, input, scope.Session.Query)
	}
	sql, warnings, err := r.files.Open(ctx, input, scope.Session.Query)
	for _, warning := range warnings {
		if err := scope.Warn(warning); err != nil {
			return "", err
		}
	}
	return sql, err
}

func (r *Runner) openFileFeed(input graph.Input) (feed.Source, error) {
	source, err := landing.NewSource(input)
	source.Quiet = r.QuietFiles
	return source, err
}
