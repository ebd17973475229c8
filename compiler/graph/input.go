package graph

import (
	"context"

	"xform/compiler/diag"
)

// Input is something that a query reads and that only the runner can turn into SQL. One of Node,
// Files, Delta and EventLog is set.
type Input struct {
	Node     *Node
	Files    *Files
	Delta    *DeltaTable
	EventLog bool // with Node, that node's events alone

	// Stream gives a flow only what it has not read yet. Elsewhere it gives everything.
	Stream bool
	// SkipChanges lets a stream pass over updates and deletes, which are otherwise an error.
	SkipChanges bool
	Pos         diag.Pos
}

// Files is data files under a folder or a pattern.
type Files struct {
	Path   string // absolute, or a URL; mounts are applied
	Format string // csv, json or parquet; empty where the files' names tell
	Reader FileReader
	// Options holds the reader's other options, under lower-case names without a prefix.
	Options map[string]string
	// Schema is the declared columns, and Hints the types of some inferred ones.
	Schema, Hints []Field
	// Metadata adds the column _metadata, which the query hides from its stars.
	Metadata bool
}

// FileReader is the function through which files are read. Each has defaults of its own.
type FileReader string

// The readers.
const (
	ReadFiles  FileReader = "read_files"
	AutoLoader FileReader = "cloud_files"
	SparkRead  FileReader = "spark.read"
)

// DeltaTable is a Delta table, as it is now unless a version or a time is given.
type DeltaTable struct {
	Path      string // absolute, or a URL; mounts are applied
	Version   *int
	Timestamp string
}

// Snapshots gives the states of a table in order, for CDC.
type Snapshots interface {
	// Next returns the query of the state after the version last, which is nil at first. A
	// version is an int, a string or a time.Time. A nil version means that there is none yet.
	Next(ctx context.Context, scope *Scope, last any) (query diag.Text, version any, err error)
}

// Read returns what stands after FROM for an input.
func (s *Scope) Read(ctx context.Context, input Input) (string, error) {
	switch {
	case input.Node != nil && !input.EventLog && (!input.Stream || s.Stream == nil):
		return s.Ref(input.Node).SQL, nil
	case input.Stream && s.Stream != nil:
		return s.Stream(ctx, s, input)
	case s.Open == nil:
		return "", diag.Errorf(input.Pos, "this command cannot read files, Delta tables or the event log")
	}
	return s.Open(ctx, s, input)
}
