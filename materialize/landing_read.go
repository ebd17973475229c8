package materialize

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/feed"
	"xform/materialize/landing"
)

// checkReadsFiles refuses an engine that does not see this machine's files, and so has no lake.
func (r *Runner) checkReadsFiles(input graph.Input) error {
	if r.engine.Lake() != nil {
		return nil
	}
	return diag.Errorf(input.Pos, "%s is not supported on this engine", input.Files.Reader).WithHint("use a DuckDB target, or name the files as a table of a catalog")
}

// openFiles gives the SQL for all the files of an input.
func (r *Runner) openFiles(ctx context.Context, scope *graph.Scope, input graph.Input) (string, error) {
	if err := r.checkReadsFiles(input); err != nil {
		return "", err
	}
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
	if err := r.checkReadsFiles(input); err != nil {
		return nil, err
	}
	source, err := landing.NewSource(input)
	source.Quiet = r.QuietFiles
	return source, err
}
