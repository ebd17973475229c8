package landing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/feed"
	"xform/materialize/storage"
)

// The first schema of a stream is inferred from this much, however small its batches are.
const (
	sampleFiles = 1000
	sampleBytes = 256 << 20
)

// Source is files as a stream, which gives each of them once. It lists them once, so a build ends
// however fast they arrive.
type Source struct {
	// Quiet, if set, is how long a file on this machine must stay as it is before it is read.
	Quiet time.Duration

	*options
	store storage.Store
	// waiting is the files that were unread when listed, oldest first, and taken how many of them
	// have been given by the position that has that count.
	waiting  []*file
	listed   bool
	first    int // the position's count when they were listed
	swept    sweep
	warnings diag.List
	folder   string // of the last batch
}

// position is what a stream keeps beside the names of its files.
type position struct {
	Files   int           `json:"files"` // how many have been read
	Format  string        `json:"format,omitempty"`
	Columns []graph.Field `json:"columns,omitempty"`
	Swept   sweep         `json:"swept,omitzero"`
}

// NewSource checks an input's options. It reads nothing yet.
func NewSource(input graph.Input) (*Source, error) {
	o, err := newOptions(input)
	return &Source{options: o}, err
}

// Close removes what the batches were read from.
func (s *Source) Close() error { return s.store.Close() }

// Next gives the oldest files that progress lacks.
func (s *Source) Next(ctx context.Context, conn engine.Conn, progress feed.Progress) (feed.Batch, error) {
	var at position
	started := progress.Position() != ""
	if started {
		if err := json.Unmarshal([]byte(progress.Position()), &at); err != nil {
			return feed.Batch{}, diag.Errorf(s.pos, "the progress of this stream is not that of files").WithHint("run with --full-refresh")
		}
	}
	s.format = cmp.Or(s.format, at.Format)
	if !s.listed || at.Files < s.first || at.Files > s.first+len(s.waiting) {
		if err := s.findNew(ctx, progress, at.Swept); err != nil {
			return feed.Batch{}, err
		}
		s.listed, s.first = true, at.Files
	}
	waiting := s.waiting[at.Files-s.first:]
	files := head(waiting, s.maxFiles, s.maxBytes)
	read := files
	if s.skipPresent && !started {
		files, read = nil, waiting
	}
	b, err := s.settleBatch(ctx, conn.Run, files, waiting, parseFields(at.Columns))
	if err != nil {
		return feed.Batch{}, err
	}
	if len(b.columns) == 0 && s.skipPresent && !started {
		// Without a table nothing would record this moment, and the first files to come would be passed over.
		return feed.Batch{}, diag.Errorf(s.pos, "includeExistingFiles is false, and no file in %s tells the columns", s.Path).WithHint("declare them with schema")
	}
	if len(b.columns) == 0 && len(files) > 0 { // they hold no records, so there is no query to commit with
		return feed.Batch{Empty: true, Warnings: s.warnings}, nil
	}
	sql, err := b.stage(ctx)
	if err != nil {
		return feed.Batch{}, err
	}

	at.Files, at.Format, at.Columns = at.Files+len(read), s.format, nil
	if len(read) > 0 { // a sweep alone is not worth a commit
		at.Swept = s.swept
	}
	for _, column := range b.columns {
		at.Columns = append(at.Columns, graph.Field{Name: column.name, Type: column.sql})
	}
	if text, _ := json.Marshal(at); string(text) != progress.Position() { // it holds only plain values
		progress.SetPosition(string(text))
	}
	items := make([]string, len(read))
	for i, f := range read {
		it := f.item()
		if !storage.IsURL(f.location) {
			it.print = printOf(f.location, f.Size)
		}
		items[i] = it.text(f.name)
	}
	progress.AddItems(items)
	warnings := append(s.warnings, b.warnings...)
	s.warnings = nil
	return feed.Batch{SQL: sql, Empty: len(files) == 0, More: len(read) < len(waiting), Explain: b.explain, Confirm: b.confirm, Warnings: warnings}, nil
}

// head returns the first files within the limits that are not 0, and at least one.
func head(files []*file, count int, bytes int64) []*file {
	total := int64(0)
	for i, f := range files {
		if total += f.Size; i > 0 && (i == count || bytes > 0 && total > bytes) {
			return files[:i]
		}
	}
	return files
}

func (s *Source) surveyed(ctx context.Context, query Querier, files []*file) (b *batch, err error) {
	b = &batch{options: s.options, store: &s.store, query: query, files: files}
	if len(files) > 0 {
		err = os.RemoveAll(s.folder)
		var made error
		s.folder, made = s.store.Scratch()
		if b.folder, b.home, err = s.folder, s.folder, errors.Join(err, made); err != nil {
			return nil, err
		}
	}
	return b, b.survey(ctx)
}

// settleBatch surveys files, and chooses the columns to read them as.
func (s *Source) settleBatch(ctx context.Context, query Querier, files, waiting []*file, kept []field) (*batch, error) {
	var sample *batch
	if len(kept) == 0 && len(s.declared) == 0 {
		// A fault in a later file is for its own batch to report. Until then, less is looked at.
		for count := len(head(waiting, sampleFiles, sampleBytes)); count > len(files) && sample == nil; count /= 2 {
			if wider, err := s.surveyed(ctx, query, waiting[:count]); err == nil {
				sample = wider
			}
		}
	}
	b, err := s.surveyed(ctx, query, files)
	if err != nil {
		return nil, err
	}
	sample = cmp.Or(sample, b)
	b.columns, err = s.settle(kept, slices.Concat(sample.found, b.found), slices.Concat(sample.partitions, b.partitions))
	return b, err
}
