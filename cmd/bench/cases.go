package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// sizes scales the workloads and the shapes.
type sizes struct {
	models, rows, stored int
	count, seedMB        int
	scaleFactor          float64
	// trinoPort is that of a running cluster, or zero.
	trinoPort int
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
	name  string
	args  []string // in dbt's spelling
	own   []string // xform's, where they differ
	peers []string
	// generate, if set, gives the step another project than the workload's.
	generate func(sizes) *project
	// fresh starts each run from the project's files alone: no database, artifact or cache.
	// Any other step works on what the last fresh one built.
	fresh bool
	// prepare changes a tool's copy of the project before each run. It is not timed.
	prepare func(ctx context.Context, w *workspace, run int) error
	// plain, if set, is timed in place of a command, as what xform is compared with.
	plain func(ctx context.Context, dir string) error
	// warmUp runs the command once before it is timed.
	warmUp bool
	// once marks a step that is too slow to repeat, even for xform.
	once bool
	// builds marks a step after which the relations are compared.
	builds bool
	// works says how much xform must run for its time to be what the step claims.
	works work
}

func (s step) String() string { return s.name }

type work int

const (
	anyWork work = iota
	someWork
	allWork
)

func workloads() []workload {
	build, others := []string{"build"}, []string{"dbt2", "sqlbuild", "sqlmesh"}
	compile := func(peers ...string) step {
		return step{name: "compile", args: []string{"compile"}, peers: peers, fresh: true}
	}
	cold := func(peers ...string) step {
		return step{name: "cold", args: build, peers: peers, fresh: true, builds: true, works: allWork}
	}
	unchanged := func(peers ...string) step {
		return step{name: "unchanged", args: build, peers: peers, warmUp: true, builds: true}
	}
	merges := []step{
		{name: "full-refresh", args: []string{"build", "--full-refresh"}, fresh: true, prepare: loadSources, once: true, works: allWork},
		{name: "merge", args: build, peers: []string{"dbt"}, prepare: loadBatch, builds: true, works: allWork},
	}
	return []workload{
		// This comes first because a child's peak memory, as the system counts it, is at least its parent's.
		{"scale", func(s sizes) *project { return wide(sizes{models: 10 * s.models}) }, []step{
			{name: "compile-tenth", args: []string{"compile"}, generate: wide, fresh: true},
			compile("dbt2"),
		}},
		{"small", small, []step{cold("dbt", "replay")}},
		{"wide", wide, []step{
			{name: "parse", args: []string{"parse"}, peers: []string{"dbt"}, fresh: true},
			{name: "check", args: []string{"build", "--empty"}, own: []string{"check"}, peers: []string{"dbt"}, fresh: true},
			cold("dbt", "replay"),
			unchanged("dbt"),
			{
				name: "modified", args: []string{"build", "--select", "state:modified+", "--state", "state"},
				peers: []string{"dbt"}, prepare: changeLeaf, builds: true, works: someWork,
			},
		}},
		{"heavy", func(s sizes) *project { return heavy(s.rows, false) }, []step{
			// The project has no seeds, so this builds all that `build` does.
			{name: "no-tests", args: []string{"run"}, fresh: true, works: allWork},
			cold("dbt", "replay"),
			unchanged("dbt"),
		}},
		{"text-keys", func(s sizes) *project { return heavy(max(1, s.rows/2), true) }, []step{cold("dbt", "replay")}},
		{"incremental", incremental, merges},
		{"landed", landed, merges},
		streamedWorkload(),
		pipelineWorkload(),
		docsWorkload(),
		pythonWorkload("python", smallPythonModels), pythonWorkload("python-frame", largePythonFrame),
		deltaWorkload(),
		trinoWorkload(),
		manyFilesWorkload(), bigFileWorkload("csv"), bigFileWorkload("json"),
		{"peers", wide, []step{compile(others...), cold(others...), unchanged(others...)}},
	}
}

func allSteps() (steps []step) {
	for _, w := range workloads() {
		steps = append(steps, w.steps...)
	}
	return steps
}

// changeLeaf keeps the tool's own manifest as the state, and gives one model new rows for each run.
func changeLeaf(_ context.Context, w *workspace, run int) error {
	if run == 0 {
		if err := copyFile(filepath.Join(w.dir, "target", "manifest.json"), filepath.Join(w.dir, "state", "manifest.json")); err != nil {
			return err
		}
	}
	return writeFile(w.dir, w.project.leaf, fmt.Sprintf("select *, %d as changed from (\n%s)\n", run, w.project.files[w.project.leaf]))
}

func loadSources(ctx context.Context, w *workspace, _ int) error {
	return execute(ctx, w.dir, w.project.loads(0))
}

// loadBatch gives each run new rows. The peers start from a copy of xform's database, which
// spares them a full build of their own.
func loadBatch(ctx context.Context, w *workspace, run int) error {
	if w.tool.name != own {
		return nil
	}
	if err := execute(ctx, w.dir, w.project.loads(1+run)); err != nil || run > 0 {
		return err
	}
	for _, peer := range w.rivals {
		if err := peer.project.create(ctx, peer.dir); err != nil {
			return err
		}
		landed, _ := filepath.Glob(filepath.Join(w.dir, "*.parquet")) // the pattern is well formed
		for _, file := range append(landed, filepath.Join(w.dir, databaseFile)) {
			if err := copyFile(file, filepath.Join(peer.dir, filepath.Base(file))); err != nil {
				return err
			}
		}
		// The peer has parsed the project before, as it would have on its last build.
		if _, err := peer.tool.run(ctx, peer.dir, "parse"); err != nil {
			return err
		}
	}
	return nil
}

// copyFile waits for the disk, so that the writing does not slow down what is timed next.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
