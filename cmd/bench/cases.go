package main

import (
	"context"
	"os"
	"path/filepath"
)

// sizes scales the workloads.
type sizes struct {
	models, rows, stored int
}

// workload is a project and what is done with it, in order.
type workload struct {
	name     string
	generate func(sizes) *project
	steps    []step
}

func (w workload) String() string { return w.name }

// step is one timed command.
type step struct {
	name string
	args []string // in dbt's spelling
	// prepare changes a tool's copy of the project first. It is not timed.
	prepare func(ctx context.Context, p *project, dir string) error
	// warmUps is how often the command runs before it is timed.
	warmUps int
	// builds marks a step after which the relations are compared.
	builds bool
	// needed marks a step that runs, wanted or not, because the later ones work on what it builds.
	needed bool
	// versus names another step that xform's time is also compared with.
	versus string
}

func (s step) String() string { return s.name }

func workloads() []workload {
	build := []string{"build"}
	parse := step{name: "parse", args: []string{"parse"}}
	cold := step{name: "cold", args: build, prepare: forgetParse, builds: true, needed: true}
	unchanged := step{name: "unchanged", args: build, warmUps: 1, builds: true}
	modified := step{name: "modified", args: []string{"build", "--select", "state:modified+", "--state", "state"}, prepare: changeLeaf, builds: true}
	return []workload{
		{"small", small, []step{cold, unchanged}},
		{"wide", wide, []step{parse, cold, unchanged, modified}},
		{"heavy", func(s sizes) *project { return heavy(s.rows, false) }, []step{cold, unchanged}},
		{"text-keys", func(s sizes) *project { return heavy(max(1, s.rows/2), true) }, []step{cold}},
		{"incremental", incremental, []step{
			{name: "cold", args: build, prepare: loadSources(0), builds: true, needed: true},
			{name: "merge", args: build, prepare: loadSources(1), builds: true, needed: true, versus: "full-refresh"},
			{name: "full-refresh", args: []string{"build", "--full-refresh"}, builds: true},
		}},
	}
}

func allSteps() (steps []step) {
	for _, w := range workloads() {
		steps = append(steps, w.steps...)
	}
	return steps
}

func forgetParse(_ context.Context, _ *project, dir string) error {
	return os.RemoveAll(filepath.Join(dir, "target"))
}

// changeLeaf keeps the tool's own manifest as the state, and then changes one model's rows.
func changeLeaf(_ context.Context, p *project, dir string) error {
	manifest, err := os.ReadFile(filepath.Join(dir, "target", "manifest.json"))
	if err != nil {
		return err
	}
	if err := writeFile(dir, "state/manifest.json", string(manifest)); err != nil {
		return err
	}
	return writeFile(dir, p.leaf, "select *, 1 as changed from (\n"+p.files[p.leaf]+")\n")
}

func loadSources(load int) func(context.Context, *project, string) error {
	return func(ctx context.Context, p *project, dir string) error { return execute(ctx, dir, p.loads[load]) }
}
