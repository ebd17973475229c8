package main

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"xform/cmd/internal/production"
	"xform/cmd/internal/review"
	"xform/compiler"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/state"
	"xform/compiler/tempdir"
	"xform/compiler/value"
	"xform/materialize"
	"xform/materialize/bind"
)

func ciCommand() command {
	return command{
		name: "ci", summary: "build and test what a branch changes in a scratch database, and report what it does to the data",
		example: "xform ci --base main --defer-to prod --report report.md",
		flags: []flag{
			{name: "base", kind: text, standard: "main", usage: "the `branch` or commit to compare with (default: main)"},
			deferToFlag(),
			{name: "report", kind: text, usage: "the `file` for the Markdown report, in place of target/report.md"},
			{name: "junit", kind: text, usage: "the `file` for the JUnit XML, in place of target/junit.xml"},
			{name: "rows", kind: number, usage: "show up to `N` rows of each failure and difference in the report"},
			{name: "select", aliases: []string{"s"}, kind: list, standard: value.NewList("state:modified+"), usage: "the `nodes` to build (default: state:modified+)"},
			{name: "exclude", kind: list, usage: "`nodes` to leave out"},
		},
		run: ci,
	}
}

func ci(s *session) error {
	if s.args.number("rows") < 0 {
		return errors.New("--rows must be 0 or more")
	}
	if err := s.load(false); err != nil {
		return err
	}
	// The engine may change the working directory.
	markdown, err := filepath.Abs(cmp.Or(s.args.text("report"), filepath.Join(s.project.TargetPath, "report.md")))
	junit, junitErr := filepath.Abs(cmp.Or(s.args.text("junit"), filepath.Join(s.project.TargetPath, "junit.xml")))
	if err := errors.Join(err, junitErr); err != nil {
		return err
	}
	r := &review.Review{Base: s.args.text("base"), Production: s.args.text("defer_to"), Rows: s.args.number("rows")}
	r.Redact = func(text string) string { return s.report.Redact(text) }
	// Whatever stops the review is reported too, so that no earlier report is taken for this one.
	stopped := s.review(r)
	r.Errors.Add(stopped)
	xml, err := r.JUnit()
	if err := errors.Join(err, writeReport(markdown, []byte(r.Markdown())), writeReport(junit, xml)); err != nil {
		return errors.Join(stopped, err)
	}
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		for _, line := range r.Annotations() {
			s.report.Print(line)
		}
	}
	if stopped != nil {
		return stopped
	}
	results := slices.Clone(r.Results)
	for _, increment := range r.Increments {
		results = append(results, increment.Results...)
	}
	for _, result := range results {
		if r.Rows == 0 && result.Node.Kind != graph.UnitTest {
			result.Sample = nil // a job's log is as public as its report
		}
	}
	s.report.Problems(r.Graph, results)
	s.report.Totals(results, time.Since(s.invocation.Started))
	s.report.Note("The report is in " + cmp.Or(s.args.text("report"), s.project.Relative(markdown)) + ".")
	return verdict(results, nil)
}

func writeReport(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}

func (s *session) review(r *review.Review) (err error) {
	repository, err := review.OpenRepository(s.ctx, s.project.Dir)
	if err != nil {
		return err
	}
	r.Prefix = repository.Prefix
	if r.Commit, err = repository.MergeBase(s.ctx, r.Base); err != nil {
		return err
	}
	if err := s.compile(); err != nil {
		return err
	}
	scratch, err := tempdir.Make("ci")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	folder := scratch.Path
	base, err := repository.CompileAt(s.ctx, r.Commit, s.project, filepath.Join(folder, "base"))
	if err != nil {
		// A branch that mends a broken base must be able to pass.
		r.BaseProblem, base = err.Error(), &compiler.Program{Graph: &graph.Graph{}}
		s.report.Warning(diag.Warnf(diag.Pos{}, "every node counts as new, because the base cannot be compiled: %v", err))
	}
	r.Graph, r.Changes = s.program.Graph, s.outline().Compare(state.Describe(base.Graph))
	r.FindRemoved(base.Graph)
	s.earlier.changes = r.Changes
	selection, err := s.selectNodes(allKinds()...)
	if err != nil {
		return err
	}
	r.Selected = selection.Nodes
	own := s.project.Target
	if own.Cluster != nil {
		return s.reviewOnCluster(r, base, folder)
	}
	s.project.Target = production.Scratch(own, r.Graph, folder)
	if r.Production == "" {
		s.earlier.deferral, err = s.deferSources(own, r)
	} else {
		s.earlier.deferral, err = s.deferToProduction(base, r)
	}
	if err != nil {
		return err
	}
	runner, err := s.runner(nil, s.report.Observe)
	if err != nil {
		return err
	}
	trial := review.Trial{Review: r, Target: s.project.Target, Folder: folder, Options: runner.Options}
	if err := trial.Run(s.ctx); err != nil {
		return err
	}
	s.traceColumns(r)
	return s.ctx.Err()
}

// deferSources lets the scratch database read the sources and the other tables that the target's own one holds.
func (s *session) deferSources(own project.Target, r *review.Review) (*materialize.Deferral, error) {
	if _, err := os.Stat(own.Path); err != nil {
		return production.Unchanged(nil), nil
	}
	return production.Attach(s.ctx, &s.project.Target, own, sourcesOf(r))
}

// sourcesOf returns, by ID, the stored sources that a review's nodes may read.
func sourcesOf(r *review.Review) map[string]graph.Relation {
	relations := map[string]graph.Relation{}
	for _, node := range review.WithAncestors(r.Graph, r.Selected) {
		if node.Kind == graph.Source && node.Location == "" {
			relations[node.ID] = node.Relation
		}
	}
	return relations
}

func (s *session) deferToProduction(base *compiler.Program, r *review.Review) (*materialize.Deferral, error) {
	head, err := s.compileFor(r.Production)
	if err != nil {
		return nil, err
	}
	relations := state.Relations(head.Graph)
	// Production has a model that the change moves under the name that the base gives it.
	if slices.ContainsFunc(slices.Collect(maps.Values(r.Changes)), func(c state.Change) bool { return c.Aspects&(state.Relation|state.Body) != 0 }) {
		if deployed, err := base.Project.ForTarget(r.Production); err == nil {
			if base, err = compiler.Compile(s.ctx, deployed); err == nil {
				for id, relation := range state.Relations(base.Graph) {
					if base.Graph.Node(id).Builds() {
						relations[id] = relation
					}
				}
			}
		}
	}
	return production.Attach(s.ctx, &s.project.Target, head.Project.Target, relations)
}

// traceColumns only warns if it cannot: the verdict does not rest on lineage.
func (s *session) traceColumns(r *review.Review) {
	nodes := slices.DeleteFunc(slices.Clone(r.Selected), func(node *graph.Node) bool { return !hasColumns(node) })
	if len(nodes) == 0 {
		return
	}
	columns, err := bind.Lineage(s.ctx, bind.Options{
		Graph: r.Graph, Target: s.project.Target, Selected: nodes, Log: func(graph.LogLevel, string) {}, Warn: func(*diag.Message) error { return nil },
	}, false)
	if err != nil {
		s.report.Warning(diag.Warnf(diag.Pos{}, "the report lists no affected columns: %v", err))
		return
	}
	r.TraceColumns(columns)
}
