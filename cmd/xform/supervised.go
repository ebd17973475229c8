package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"xform/cmd/internal/supervise"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize"
	"xform/materialize/history"
)

// supervision is a command's side of being one attempt of a supervised job.
type supervision struct {
	journal *history.Journal
	attempt int
	// earlier is the last word of the earlier attempts on each node, by ID.
	earlier map[string]history.Node
	nodes   []history.Node
	// settled is the nodes that this attempt leaves as they were.
	settled []*graph.Result
	// readRows is set once errors may quote data.
	readRows bool
}

// supervisionFlags are set by the supervisor alone.
func supervisionFlags() []flag {
	return []flag{{name: supervise.Flag, kind: text}, {name: "schedule-name", kind: text}}
}

// supervised wraps a command so that its supervisor learns how it went, and can stop it.
func supervised(run func(*session) error) func(*session) error {
	return func(s *session) error {
		path := s.args.text(supervise.Flag)
		attempts, err := history.ReadJournal(path)
		if err != nil {
			return err
		}
		v := &supervision{attempt: len(attempts), earlier: map[string]history.Node{}}
		for _, attempt := range attempts {
			for _, node := range attempt.Nodes {
				v.earlier[node.ID] = node
			}
		}
		if v.journal, err = history.ContinueJournal(path); err != nil {
			return err
		}
		defer v.journal.Close()
		s.supervision = v
		v.journal.Add(history.Entry{Began: new(s.run())})
		v.journal.Flush()

		var cancel context.CancelCauseFunc
		s.ctx, cancel = context.WithCancelCause(s.ctx)
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			cancel(materialize.ErrInterrupted)
		}()
		err = errors.Join(run(s), s.closeDatabase())
		if cause := context.Cause(s.ctx); cause != nil && err != nil && (errors.Is(cause, materialize.ErrInterrupted) || errors.Is(err, context.Canceled)) {
			err = cause
		}
		v.journal.Add(history.Entry{Ended: s.ended(err)})
		return err
	}
}

// ended returns the record of the attempt, which err ended.
func (s *session) ended(err error) *history.Run {
	run, v := s.run(), s.supervision
	run.Nodes = v.nodes
	if err != nil && !errors.Is(err, errFailed) {
		var messages diag.List
		messages.Add(err)
		messages[0].Public = messages[0].Public || s.beforeRows() || errors.Is(messages[0], context.Cause(s.ctx))
		run.Fault = history.FaultOf(messages, s.redact)
		s.recordBroken(messages)
	}
	if run.End(time.Now(), errors.Is(err, materialize.ErrInterrupted)); err != nil && run.Status != history.Interrupted {
		run.Status = graph.Error
	}
	run.Nodes = nil
	return &run
}

// beforeRows reports that the command has read no data yet, so that no error can quote any.
func (s *session) beforeRows() bool {
	usesRunner := slices.ContainsFunc(s.command.flags, func(f flag) bool { return f.name == "notify" })
	return !s.supervision.readRows && (usesRunner || s.project == nil || s.program != nil && s.program.Graph == nil)
}

// recordBroken enters a project that does not compile in its target's event log, if there is one.
func (s *session) recordBroken(failure error) {
	if s.program == nil || s.program.Graph != nil || s.ctx.Err() != nil {
		return
	}
	if database, err := s.engine(); err == nil && database.Exists() {
		runner := materialize.New(database, materialize.Options{Invocation: s.invocation, SealFile: s.sealFile(), Recording: s.recording()})
		_ = runner.Record(s.ctx, failure) // the failure itself is what gets reported
	}
}

func (s *session) redact(text string) string {
	if s.project == nil {
		return text // the errors of loading are masked already
	}
	return s.project.Redact(text)
}

// watching returns observe, which also tells the supervisor, if there is one.
func (s *session) watching(observe func(materialize.Event)) func(materialize.Event) {
	v := s.supervision
	if v == nil {
		return observe
	}
	v.readRows = true
	return func(event materialize.Event) {
		if observe(event); event.Finished != nil {
			v.note(history.Of(event.Finished, s.redact))
		}
	}
}

func (v *supervision) note(node history.Node) {
	v.nodes = append(v.nodes, node)
	v.journal.Add(history.Entry{Finished: &node})
}

// buildSelected builds the selection or, in a retry, the part of it that may still succeed.
func (s *session) buildSelected(selected []*graph.Node) error {
	s.ending = true
	v, g := s.supervision, s.program.Graph
	if v == nil || len(v.earlier) == 0 {
		return s.buildChanged(selected)
	}
	again, batches, doomed := map[string]bool{}, map[string][]graph.Batch{}, v.doomed(g)
	for _, node := range selected {
		again[node.ID] = !doomed[node]
	}
	for id, last := range v.earlier {
		again[id] = last.Transient || (last.Status == graph.Skipped || last.HeldBack) && !doomed[g.Node(id)]
		if last.Left != nil {
			batches[id] = last.Left
		}
	}
	nodes := s.toRunAgain(again)
	for _, node := range nodes {
		delete(v.earlier, node.ID)
	}
	for _, node := range g.Nodes {
		if last, ran := v.earlier[node.ID]; ran && node.Kind != graph.Operation && (node.Kind != graph.Source || doomed[node]) {
			v.note(last)
			v.settled = append(v.settled, settledResult(node, last))
		}
	}
	return s.buildNodes(nodes, batches)
}

// settledResult returns what an earlier attempt said of a node.
func settledResult(node *graph.Node, last history.Node) *graph.Result {
	result := &graph.Result{
		Node: node, Status: last.Status, Message: cmp.Or(last.Message, "OK"), Unchanged: last.Unchanged,
		Started: last.Started, Rendered: last.Started, Finished: last.Finished, RowsAffected: last.Rows, Failures: last.Failures,
	}
	if last.Status == graph.Error && !last.HeldBack && last.Where != node.Pos.String() {
		result.Message = last.Where + ": " + last.Message
	}
	return result
}

// doomed returns the nodes that a lasting failure has stopped, and would stop again.
func (v *supervision) doomed(g *graph.Graph) map[*graph.Node]bool {
	doomed := map[*graph.Node]bool{}
	for id, last := range v.earlier {
		node := g.Node(id)
		if node == nil || !last.Status.Failed() || last.Transient || last.HeldBack {
			continue
		}
		if doomed[node] = true; node.Check != nil && node.Check.Subject != "" {
			doomed[g.Node(node.Check.Subject)] = true
		} else if node.IsTest() {
			for _, parent := range g.Parents(node) {
				doomed[parent] = true
			}
		}
	}
	for _, node := range g.Nodes {
		doomed[node] = doomed[node] || slices.ContainsFunc(g.Parents(node), func(parent *graph.Node) bool { return doomed[parent] })
	}
	return doomed
}

// withSettled adds to a retry's results those that stand from earlier attempts.
func (v *supervision) withSettled(results []*graph.Result) []*graph.Result {
	if v == nil {
		return results
	}
	return slices.Concat(v.settled, results)
}
