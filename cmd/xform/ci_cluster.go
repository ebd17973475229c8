package main

import (
	"errors"

	"xform/cmd/internal/production"
	"xform/cmd/internal/review"
	"xform/compiler"
)

// reviewOnCluster runs a review's trial in scratch schemas, and drops them however it ends. The
// project keeps its own target, by which templates resolve names.
func (s *session) reviewOnCluster(r *review.Review, base *compiler.Program, folder string) (err error) {
	deferral := production.Unchanged(sourcesOf(r))
	if r.Production != "" {
		if deferral, err = s.deferToProduction(base, r); err != nil {
			return err
		}
	}
	s.earlier.deferral = deferral
	schemas := production.MoveToScratch(s.project.Target, r.Graph, deferral)
	runner, err := s.runner(nil, s.report.Observe)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, schemas.Drop(s.ctx)) }()
	if r.Production != "" && len(r.Selected) > 0 {
		if err := schemas.CopyLedger(s.ctx); err != nil {
			return err
		}
	}
	trial := review.Trial{Review: r, Target: schemas.Target, Folder: folder, Options: runner.Options}
	return errors.Join(trial.Run(s.ctx), s.ctx.Err())
}
