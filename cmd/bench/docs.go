package main

// docsWorkload has twice the models of wide. Its site is generated after a build, so that it has
// columns to read and a run to draw; dbt's copy is not built, which only spares it work.
func docsWorkload() workload {
	return workload{"docs", func(s sizes) *project { return wide(sizes{models: 2 * s.models}) }, []step{
		{name: "docs-build", args: []string{"build"}, fresh: true, once: true},
		{name: "docs", args: []string{"docs", "generate"}, peers: []string{"dbt"}},
	}}
}
