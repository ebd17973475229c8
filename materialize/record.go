package materialize

import (
	"context"
	"errors"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/engine"
	"xform/materialize/history"
	"xform/materialize/ledger"
)

// Recording says how a run enters the event log and the journal.
type Recording struct {
	Run history.Run // as it begins
	// Journal is the file for the run's events, or "".
	Journal   string
	Retention project.Retention
	// KeepCounts spares from Retention the row counts that alerts compare with.
	KeepCounts bool
	// Earlier is the nodes that a retry leaves as they were.
	Earlier []history.Node
	Redact  func(string) string
}

// recorder follows a run's events. Its methods accept a nil receiver.
type recorder struct {
	Recording
	journal *history.Journal
	logged  bool
	begun   bool // a follow-up begins at its first news
	// killed is the run before this one, if it never reached the event log.
	killed *history.Run
}

// startRecording comes once the database is open, when no other build of it can be writing the journal.
func (r *Runner) startRecording() {
	if r.Recording == nil || r.recorder != nil {
		return
	}
	c := &recorder{Recording: *r.Recording}
	if r.recorder = c; !r.FollowUp {
		c.begin()
	}
}

func (c *recorder) begin() {
	if c.begun = true; c.Journal != "" {
		c.killed = history.Killed(c.Journal)
		c.journal, _ = history.StartJournal(c.Journal) // a folder that cannot be written is reported with the artifacts
		c.journal.Add(history.Entry{Began: new(c.Run)})
	}
	for _, node := range c.Earlier {
		node.Earlier, node.Tallies = true, nil // they count once
		c.note(node)
	}
}

func (c *recorder) note(node history.Node) {
	c.Run.Nodes = append(c.Run.Nodes, node)
	c.journal.Add(history.Entry{Finished: &node})
}

func (c *recorder) observe(event Event) {
	switch {
	case c == nil:
	case event.Started != nil:
		c.journal.Add(history.Entry{Started: event.Started.ID})
	case event.Finished != nil:
		if !c.begun && !Idle([]*graph.Result{event.Finished}) {
			c.begin()
		}
		c.note(history.Of(event.Finished, c.Redact))
	}
}

// openLog makes sure of the event log, if the run is recorded and the database can hold one.
func (r *Runner) openLog(ctx context.Context, conn engine.Conn) (err error) {
	if r.recorder == nil {
		return nil
	}
	if r.recorder.logged, err = conn.Native(ctx, r.engine.Database()); !r.recorder.logged {
		return err
	}
	if err := history.Create(ctx, conn, r.engine.Database()); err != nil {
		return err
	}
	// Another project may build relations of the same names, but not from the same folder.
	const folderOf = "folder of "
	owner, former, here, there := r.recorder.Run.Owner, r.formerOwner(), ledger.Hash(r.Root), ""
	r.ledger.Facts.Put(folderOf+owner, here)
	if former == "" || !r.ledger.Facts.Get(folderOf+former, &there) || there != here {
		return nil
	}
	if err = history.Adopt(ctx, conn, r.engine.Database(), owner, former); err != nil && ctx.Err() == nil {
		r.emit(Event{Warning: diag.Warnf(diag.Pos{}, "the earlier runs stay under the name %s: %v", former, err)})
	}
	return ctx.Err()
}

// formerOwner returns the project that last built one of the selected nodes, if that had another name.
func (r *Runner) formerOwner() string {
	name, schema, _ := strings.Cut(r.recorder.Run.Owner, "/")
	for _, node := range r.Selected {
		if node.Package != name || !node.Builds() {
			continue
		}
		if last := r.ledger.Get(node.Relation).Node; last != node.ID {
			if parts := strings.SplitN(last, ".", 3); len(parts) == 3 && parts[0]+"."+name+"."+parts[2] == node.ID {
				return parts[1] + "/" + schema
			}
		}
	}
	return ""
}

// endRecord ends the run's record, and returns what enters it in the event log, if anything does.
// failure is what stopped the run as a whole.
func (r *Runner) endRecord(ctx context.Context, conn engine.Conn, failure error) func() error {
	c, database := r.recorder, r.engine.Database()
	if c == nil || !c.begun && failure == nil {
		return nil
	}
	if failure != nil {
		c.Run.Fault = history.FaultOf(failure, c.Redact)
	}
	c.Run.End(time.Now(), errors.Is(failure, ErrInterrupted))
	if !c.logged {
		return nil
	}
	r.prover.Wrote(history.Table(database))
	return func() error {
		if err := c.writeLog(ctx, conn, database); err != nil {
			return err
		}
		return r.pruneLog(ctx, conn, database)
	}
}

func (c *recorder) close() {
	if c != nil {
		ended := c.Run
		ended.Nodes = nil
		c.journal.Add(history.Entry{Ended: &ended})
		c.journal.Close()
	}
}

func (c *recorder) writeLog(ctx context.Context, conn engine.Conn, database string) error {
	if c.killed != nil {
		known, err := history.Read(ctx, conn, database, history.Query{Limit: 1, ID: c.killed.ID, Bare: true})
		if err == nil && len(known) == 0 {
			err = history.Write(ctx, conn, database, c.killed)
		}
		if err != nil {
			return err
		}
	}
	return history.Write(ctx, conn, database, &c.Run)
}

// pruneLog fails the run only if it spoils the transaction that holds the run's record. What it
// leaves, a later run deletes.
func (r *Runner) pruneLog(ctx context.Context, conn engine.Conn, database string) error {
	c := r.recorder
	defer conn.Compact(ctx, history.Table(database), "")
	counts := 0
	if c.KeepCounts {
		counts = recentBuilds
	}
	err := history.Prune(ctx, conn, database, c.Run.Owner, c.Run.Started.AddDate(0, 0, -c.Retention.Days), c.Retention.Runs, counts)
	if err == nil || conn.Aborted(ctx) {
		return err
	}
	if !engine.Transient(err) {
		r.emit(Event{Warning: diag.Warnf(diag.Pos{}, "old runs stay in the event log: %v", err)})
	}
	return nil
}

// Record enters a run that reached no node, because of failure, in the event log.
func (r *Runner) Record(ctx context.Context, failure error) error {
	r.recorder = &recorder{Recording: *r.Recording}
	if err := r.prepare(ctx, r.engine.Seal(ctx, false)); err != nil {
		return err
	}
	return r.closeLedger(ctx, failure)
}
