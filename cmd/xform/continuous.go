package main

import (
	"context"
	"slices"
	"time"

	"xform/cmd/internal/notify"
	"xform/cmd/internal/supervise"
	"xform/cmd/internal/watch"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize"
	"xform/materialize/history"
)

func continuousFlags() []flag {
	return []flag{
		{name: "continuous", usage: "keep streaming tables and their dependents current as files land, until stopped"},
		{name: "quiet-period", kind: text, usage: "with --continuous, the `duration` for which a file must stay as it is before it is read; 1s by default"},
		{name: "follow-up"},
	}
}

const (
	continuousRetries = 3
	// The waits between looks when no folder signals a change. They double from the first.
	firstLook, slowestLook, slowestRetry = time.Second, 30 * time.Second, 5 * time.Minute
)

// buildContinuously runs the whole build, then follow-ups, each in a process of its own.
func buildContinuously(s *session) error {
	job, err := s.job()
	if !s.given["retries"] {
		job.Retries = continuousRetries
	}
	if err == nil {
		err = s.loadQuietly()
	}
	if err != nil {
		return err
	}
	h, err := s.newHerald(s.args.on("notify"), patientDelivery)
	if err != nil {
		return err
	}
	defer h.outbox.Close(s.ctx, deliveryGrace)
	landing := &landingWatch{session: s}
	defer landing.close()
	again := append(slices.Clone(job.Arguments), "--no-full-refresh", "--no-force")
	var told []string
	for first, lull := true, 0; s.ctx.Err() == nil; first = false {
		outcome := job.Run(s.ctx)
		s.reportCrash(outcome)
		failed, worked := outcome.Status == graph.Error, slices.ContainsFunc(outcome.Nodes, func(n history.Node) bool { return n.Kind != graph.Operation })
		// A pass comes every few seconds, so only news is announced.
		if problems := notify.Troubled(outcome.Run); first || (failed || worked) && !slices.Equal(problems, told) {
			h.announce("build --continuous", "continuous", outcome.Run)
			told = problems
		}
		if first && outcome.Message != "" && outcome.Status == graph.Error && !outcome.Transient {
			return exitCode(outcome.ExitCode)
		}
		if first {
			s.say("Waiting for new data; Ctrl-C or SIGTERM stops.")
		}
		if lull++; worked && !failed {
			lull = 0
		}
		// After a failure anything may be behind, so the next pass is a whole one.
		limit := slowestRetry
		if job.Arguments = again; !failed {
			job.Arguments, limit = append(slices.Clone(again), "--follow-up"), slowestLook
		}
		if landing.wait(outcome.Run, min(limit, supervise.Backoff(firstLook, lull))) {
			lull = 0
		}
	}
	return s.stopped()
}

// landingWatch watches the local folders that streams read.
type landingWatch struct {
	*session
	folders []string
	watcher *watch.Watcher
}

// wait returns when files land in a folder that a run has read, or after the given time.
func (l *landingWatch) wait(run *history.Run, longest time.Duration) (landed bool) {
	known := len(l.folders)
	for _, node := range run.Nodes {
		l.folders = append(l.folders, node.Folders...)
	}
	if l.folders = slices.Compact(slices.Sorted(slices.Values(l.folders))); len(l.folders) != known {
		l.close()
		options := watch.Project(l.project)
		options.Dirs = l.folders
		l.watcher, _ = watch.New(options) // a folder that cannot be watched is still looked at
	}
	ctx, cancel := context.WithTimeout(l.ctx, longest)
	defer cancel()
	if l.watcher != nil {
		if _, err := l.watcher.Next(ctx); err == nil {
			return true
		}
	}
	<-ctx.Done()
	return false
}

func (l *landingWatch) close() {
	if l.watcher != nil {
		_ = l.watcher.Close()
	}
}

// asPass makes a runner one pass of a continuous build, if the session is one.
func (s *session) asPass(runner *materialize.Runner) (err error) {
	if !s.args.on("continuous") || s.supervision == nil {
		return nil
	}
	streams := slices.ContainsFunc(runner.Selected, func(node *graph.Node) bool { return node.Config.Materialized == graph.Streaming })
	if s.args.on("empty") || !streams && s.supervision.attempt == 0 {
		return &diag.Message{Text: "--continuous needs a streaming table to fill, and no --empty", Hint: "to rebuild other models at intervals, use `xform schedule`", Public: true}
	}
	// A retry has its nodes chosen for it, and their streams have moved on.
	runner.FollowUp = s.args.on("follow_up") && s.supervision.attempt == 0
	runner.QuietFiles, err = s.duration("quiet-period", time.Second)
	return err
}
