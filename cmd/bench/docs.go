package main

import "context"

// docsWorkload has twice the models of wide. xform's copy is built first, so that its site has
// columns to read and a run to draw. dbt's is not, which only spares it work.
func docsWorkload() workload {
	return workload{"docs", func(s sizes) *project { return wide(sizes{models: 2 * s.models}) }, []step{
		{name: "docs", args: []string{"docs", "generate"}, peers: []string{"dbt"}, fresh: true, once: true, prepare: buildOwnCopy},
	}}
}

func buildOwnCopy(ctx context.Context, w *workspace, _ int) (err error) {
	if w.tool.name == own {
		_, err = w.tool.run(ctx, w.dir, "build")
	}
	return err
}
