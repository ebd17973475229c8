package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"xform/compiler/graph"
)

// ErrOvertaken says that another writer has committed since the table was opened.
var ErrOvertaken = errors.New("another writer committed to the Delta table first")

// Batch is the rows that a model gives a table.
type Batch struct {
	Model  string // its ID
	Config *graph.DeltaConfig
	// Refresh replaces the rows that the model has appended so far.
	Refresh bool

	Rows   string // a table in DuckDB
	Fields []graph.Field
	Count  int
	Origin Origin

	// Folder holds files until they are committed, and what a killed write leaves behind.
	Folder string
}

// Write is a batch on its way into a table. No reader sees it before Commit.
type Write struct {
	Batch
	// Query gives the rows that the table holds after Commit.
	Query string
	// Repeated is set where the table has the batch already, so that Commit changes nothing.
	Repeated bool

	table      *Table
	conn       Runner
	batch      *dataType
	last, next *snapshot // last is nil for a new table
	marks      marks
	added      []*file

	staging    *staging
	tried      bool       // the commit may have happened
	unrecorded []*staging // of earlier writes that committed, and were then killed
}

func (w *Write) appends() bool { return w.Config.Append && !w.Refresh && w.last != nil }

// Stage checks a batch against the table, and writes its files aside. Close must follow, also
// after an error.
func (t *Table) Stage(ctx context.Context, conn Runner, batch Batch) (w *Write, err error) {
	w = &Write{Batch: batch, table: t, conn: conn, batch: structOf(batch.Fields), next: t.newSnapshot(t.Version + 1)}
	if w.Folder, err = filepath.Abs(w.Folder); err != nil {
		return w, err
	}
	for _, step := range []func(context.Context) error{w.clearLeftovers, w.open, w.findRepeat, w.stage} {
		if err := step(ctx); err != nil {
			return w, err
		}
	}
	files := w.added
	if w.appends() || w.Repeated {
		files = slices.Concat(w.last.files(), w.added)
	}
	w.Query, err = w.next.scan(false).query(ctx, conn, files)
	return w, err
}

// Preview returns a query with no rows and the columns that a new table would have.
func Preview(fields []graph.Field) (string, error) {
	schema, err := storable("", structOf(fields))
	if err != nil {
		return "", err
	}
	return scan{columns: asWritten(schema, false)}.noRows(), nil
}

func (w *Write) open(ctx context.Context) (err error) {
	if !w.table.Exists() {
		err = w.table.checkVacant(ctx)
	} else if w.last, err = w.table.at(ctx, w.conn, w.table.Version); err == nil {
		err = w.last.checkWritable()
	}
	if err != nil {
		return err
	}
	return w.plan()
}

func (w *Write) stage(ctx context.Context) (err error) {
	if w.Repeated {
		return nil
	}
	if err := errors.Join(w.checkReplacement(), w.newStaging()); err != nil || w.Count == 0 {
		return err
	}
	if err := w.checkRows(ctx); err != nil {
		return err
	}
	w.added, err = w.writeFiles(ctx)
	return err
}

func (w *Write) checkReplacement() error {
	if w.last == nil || w.appends() || len(w.last.live) == 0 {
		return nil
	}
	foreign := func(f *file) bool { return f.Tags[modelTag] == nil || *f.Tags[modelTag] != w.Model }
	switch {
	case strings.EqualFold(w.next.metadata.Configuration["delta.appendOnly"], "true"):
		return errorf("the rows of %s cannot be replaced, because it sets delta.appendOnly", w.table.Location).
			WithHint("append to it, without --full-refresh")
	case w.Config.Append && slices.ContainsFunc(w.last.files(), foreign):
		return errorf("a full refresh would remove rows that others have written to %s", w.table.Location).
			WithHint("set full_refresh to false; or, to replace them, run it once with mode 'overwrite'")
	}
	return nil
}

// Commit makes the batch the table's next version, or fails with ErrOvertaken.
func (w *Write) Commit(ctx context.Context) error {
	if w.Repeated {
		return nil
	}
	store, attempt := &w.table.lake.store, intent{ID: uuid.NewString(), Version: w.next.version}
	for _, f := range w.added {
		attempt.Paths = append(attempt.Paths, f.Path)
	}
	text, _ := json.Marshal(attempt) // plain data always encodes
	err := store.Create(ctx, filepath.Join(w.staging.folder, intentFile), text)
	if err == nil {
		err = transferAll(w.added, func(f *file) error { return store.Upload(ctx, f.location, resolve(w.table.Location, f.Path)) })
	}
	if err = errors.Join(err, ctx.Err()); err == nil {
		err = w.checkSameTable(ctx)
	}
	if ctx = context.WithoutCancel(ctx); err == nil {
		w.tried = true
		if err = store.Create(ctx, w.table.logFile(commitName(attempt.Version)), formatActions(w.actions(attempt.ID))); !errors.Is(err, fs.ErrExist) {
			return err // after which the commit may yet have happened, so its files stay
		}
		err = ErrOvertaken
	}
	_, undoErr := w.table.undo(ctx, w.staging)
	w.tried = undoErr != nil
	return errors.Join(err, undoErr)
}

// checkSameTable finds a table that was replaced, or whose log was trimmed past this write's
// version. The name of the commit would then be free, and the commit lost.
func (w *Write) checkSameTable(ctx context.Context) error {
	now := &Table{Location: w.table.Location, lake: w.table.lake}
	if err := now.list(ctx); err != nil || now.ID == w.table.ID {
		return err
	}
	return ErrOvertaken
}

func (w *Write) actions(id string) []action {
	now := time.Now().UnixMilli()
	partitions, _ := json.Marshal(w.next.metadata.Partitions) // names always encode
	parameters := map[string]string{"mode": "Append", "partitionBy": string(partitions)}
	actions := []action{{Info: &commitInfo{Timestamp: now, Operation: "WRITE", Parameters: parameters, Engine: "xform", ID: id}}}
	if w.last == nil {
		actions = append(actions, action{Protocol: w.next.protocol})
	}
	if w.redescribed() {
		actions = append(actions, action{Metadata: w.next.metadata})
	}
	actions = append(actions, w.marks.actions(w.Model, now)...)
	if !w.appends() {
		parameters["mode"], actions[0].Info.Replacement = "Overwrite", w.marks.replacement()
	}
	if !w.appends() && w.last != nil {
		for _, f := range w.last.files() {
			actions = append(actions, action{Remove: &file{
				Path: f.Path, Partition: f.Partition, Size: f.Size, Deleted: now, DataChange: true, Extended: f.Partition != nil && f.Size > 0,
			}})
		}
	}
	for _, f := range w.added {
		actions = append(actions, action{Add: f})
	}
	return actions
}

// Checkpoint writes one after Commit, if one is due. table is the write's, reopened.
func (w *Write) Checkpoint(ctx context.Context, conn Runner, table *Table) error {
	if w.Repeated {
		return nil
	}
	s, err := table.at(ctx, conn, table.Version)
	if err != nil || !s.checkpointDue() || s.checkWritable() != nil {
		return err
	}
	return s.writeCheckpoint(ctx, conn, w.staging.folder)
}

// Close removes the write's files. Unless the caller has recorded its outcome, the next write
// learns of a commit that happened.
func (w *Write) Close(recorded bool) {
	if w.staging != nil {
		w.staging.release(w.tried && !recorded)
	}
	for _, left := range w.unrecorded {
		left.release(!recorded)
	}
}
