package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"xform/compiler/graph"
	"xform/materialize"
	"xform/materialize/engine/duckdb"
	"xform/materialize/ledger"
)

func buildCommand() command {
	return command{
		name: "build", summary: "build seeds, models and snapshots, and publish each only if its tests pass", argument: folderArgument,
		example: "xform build --select +orders", flags: modelFlags(append(continuousFlags(), storeFailuresFlag())...),
		run: func(s *session) error {
			return s.build(graph.Seed, graph.Model, graph.Snapshot, graph.Test, graph.UnitTest, graph.Exposure, graph.SavedQuery)
		},
	}
}

func seedCommand() command {
	return command{
		name: "seed", summary: "load CSV files", example: "xform seed --select countries", flags: runFlags(fullRefreshFlag()),
		run: func(s *session) error { return s.build(graph.Seed) },
	}
}

func snapshotCommand() command {
	return command{
		name: "snapshot", summary: "record the changes in snapshots' sources", example: "xform snapshot", flags: runFlags(emptyFlag()),
		run: func(s *session) error { return s.build(graph.Snapshot) },
	}
}

// build compiles the project and runs its selected nodes of the given kinds.
func (s *session) build(kinds ...graph.Kind) error {
	nodes, err := s.compileAndSelect(kinds...)
	if err != nil {
		return err
	}
	return s.buildSelected(nodes)
}

func (s *session) compileAndSelect(kinds ...graph.Kind) ([]*graph.Node, error) {
	if err := s.compileWhileOpening(); err != nil {
		return nil, err
	}
	selection, err := s.selectNodes(kinds...)
	if err != nil {
		return nil, err
	}
	return selection.Nodes, nil
}

// compileWhileOpening compiles the project. If the command builds, its database opens meanwhile.
func (s *session) compileWhileOpening() error {
	if s.project == nil {
		if err := s.load(false); err != nil {
			return err
		}
	}
	// Deferring changes what the engine attaches, and from a subfolder it changes the working directory.
	builds := slices.Contains([]string{"build", "run", "test", "seed", "snapshot"}, s.command.name)
	if here, _ := os.Getwd(); !builds || here != s.project.WorkDir || slices.ContainsFunc([]string{"defer", "defer_to", "dry_run"}, s.args.on) {
		return s.compile()
	}
	database, err := s.engine()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.opening.Go(func() { materialize.Prefetch(ctx, database) })
	s.stopOpening = cancel
	return s.compile()
}

func (s *session) buildNodes(nodes []*graph.Node, batches map[string][]graph.Batch) error {
	if len(nodes) == 0 && len(s.supervision.withSettled(nil)) == 0 {
		return errors.Join(s.finishRun(nil), s.nothingSelected())
	}
	runner, err := s.runner(nodes, s.report.Observe)
	if err != nil {
		return err
	}
	runner.Gate, runner.Batches = s.command.name == "build", batches
	runner.Outline, runner.Schema, runner.Recording = s.outline(), s.project.Target.Schema, s.recording()
	if runner.Alerts, err = s.alerts(); err != nil {
		return err
	}
	if err := s.asPass(runner); err != nil {
		return err
	}
	stop := s.encodeMeanwhile(nodes)
	results, err := runner.Build(s.ctx)
	stop()
	if len(results) == 0 && err != nil || runner.FollowUp && materialize.Idle(results) {
		return err
	}
	results = s.supervision.withSettled(results)
	failed := slices.DeleteFunc(slices.Clone(results), func(r *graph.Result) bool { return !r.Status.Failed() })
	return s.conclude(results, errors.Join(err, s.finishRun(results), s.writeCompiled(failed)))
}

// conclude reports a run's outcome. err is what stopped it as a whole.
func (s *session) conclude(results []*graph.Result, err error) error {
	s.report.Problems(s.program.Graph, results)
	s.report.Verdict(results, s.canRetry())
	s.report.Totals(results, time.Since(s.invocation.Started))
	return verdict(results, err)
}

func verdict(results []*graph.Result, err error) error {
	if err == nil && slices.ContainsFunc(results, func(r *graph.Result) bool { return r.Status.Failed() }) {
		return errFailed
	}
	return err
}

func (s *session) runner(nodes []*graph.Node, observe func(materialize.Event)) (*materialize.Runner, error) {
	window, err := s.eventTime()
	if err != nil {
		return nil, err
	}
	database, err := s.engine()
	if err != nil {
		return nil, err
	}
	a, workers := s.args, s.args.number("threads")
	if workers == 0 {
		workers = materialize.Workers(database, s.project.Target.Threads)
	}
	return materialize.New(database, materialize.Options{
		Graph: s.program.Graph, Selected: nodes, Invocation: s.invocation, Workers: workers, Defer: s.earlier.deferral, EventTime: window,
		FullRefresh: a.on("full_refresh"), AcceptLogicChange: a.on("accept_logic_change"), Empty: a.on("empty"),
		Force: a.on("force"), Environment: s.environment(), SealFile: s.sealFile(), FileCache: s.fileCache(), Root: s.project.Dir,
		FailFast: a.on("fail_fast"), StoreFailures: a.on("store_failures"), Escalate: s.escalates, Observe: s.watching(observe),
		Gauges: s.report.Follow(nodes),
	}), nil
}

// environment covers what may change the meaning of any query without showing in its text.
func (s *session) environment() string {
	target := s.project.Target
	parts := []any{version, duckdb.Version(), target.Config, os.Getenv("TZ")}
	for _, month := range []time.Month{time.January, time.July} {
		parts = append(parts, time.Date(2020, month, 1, 0, 0, 0, 0, time.Local).String())
	}
	for _, statement := range slices.Concat(target.Setup, target.Settings) {
		parts = append(parts, statement.Body)
	}
	return s.project.Redact(fmt.Sprintln(parts...))
}

// fileCache is beside the database, since it holds rows, and target/ gets shared.
func (s *session) fileCache() string {
	if path := s.project.Target.Path; filepath.IsAbs(path) {
		return path + ".files"
	}
	return ""
}

func (s *session) sealFile() string {
	return filepath.Join(s.project.TargetPath, "seals", ledger.Hash(s.project.Target.Path)+".json")
}

func (s *session) eventTime() (window graph.Batch, err error) {
	if window.Start, err = parseTime(s.args.text("event_time_start")); err != nil {
		return window, err
	}
	if window.End, err = parseTime(s.args.text("event_time_end")); err != nil {
		return window, err
	}
	if !window.End.IsZero() && !window.Start.Before(window.End) {
		return window, errors.New("--event-time-start must come before --event-time-end")
	}
	return window, nil
}

func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("'%s' is not a time such as 2024-01-31 or '2024-01-31 18:00:00'", text)
}
