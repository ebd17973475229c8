package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"xform/cmd/internal/site"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine/duckdb"
)

const previewLimit = time.Minute

var (
	errOutdated  = errors.New("the project or its tables have changed")
	errPreviewed = errors.New("a preview goes first")
)

// analyse is read for slow work, which starts again after a preview so that the preview need not wait.
func (w *workbench) analyse(ctx context.Context, compiled *session, detached bool, do func(*session) error) error {
	for {
		attempt, cancel := context.WithCancelCause(ctx)
		w.mu.Lock()
		w.postpone = cancel
		w.mu.Unlock()
		err := w.read(attempt, compiled, detached, do)
		if cancel(nil); !errors.Is(err, errPreviewed) {
			return err
		}
	}
}

// read gives do a session of a compiled project that cannot write, and with detached one that sees
// empty databases. It stops do when a build wants the database.
func (w *workbench) read(ctx context.Context, compiled *session, detached bool, do func(*session) error) error {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !detached {
		var stop context.CancelFunc
		ctx, stop = duckdb.GiveWay(ctx, compiled.project.Target)
		defer stop()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s := w.fork(ctx)
	if err := s.load(false); err != nil {
		return compiled.project.RedactError(err)
	}
	s.program, s.project.Target = compiled.program, duckdb.ReadOnly(s.project.Target, detached)
	err := s.open()
	if err == nil {
		err = do(s)
	}
	if err = errors.Join(err, s.closeDatabase()); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// open opens the database, so that a failure is told once and not for each node.
func (s *session) open() error {
	conn, err := s.connect()
	if err != nil {
		return err
	}
	defer conn.Release()
	_, err = conn.Run(s.ctx, diag.Plain("select 1"))
	return err
}

func (w *workbench) preview(ctx context.Context, id, way string) site.Preview {
	w.mu.Lock()
	compiled, current, postpone := w.compiled, w.current, w.postpone
	w.mu.Unlock()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(current, func() { stop(errOutdated) })()
	var node *graph.Node
	if compiled.program != nil {
		node = compiled.program.Graph.Node(id)
	}
	var rows *graph.Rows
	err := errors.New("there are no such rows to show")
	if node != nil && slices.Contains(site.Previews(node), way) {
		ctx, cancel := context.WithTimeoutCause(ctx, previewLimit, diag.Errorf(diag.Pos{}, "the query takes over a minute").WithHint("`xform show` waits for it"))
		defer cancel()
		postpone(errPreviewed)
		err = w.read(ctx, compiled, false, func(s *session) error {
			runner, err := s.runner([]*graph.Node{node}, nil)
			if err == nil {
				rows, err = runner.Preview(s.ctx, node, way == site.FromStored, site.PreviewRows+1)
			}
			return err
		})
	}
	if errors.Is(err, duckdb.ErrWanted) || errors.Is(err, errOutdated) {
		err = diag.Warnf(diag.Pos{}, "%s", err).WithHint("the rows are read again after each build and each save")
	}
	if err != nil {
		return site.Preview{Problems: site.Problems(err, compiled.project.Redact)}
	}
	return site.NewPreview(rows, compiled.project.Redact)
}
