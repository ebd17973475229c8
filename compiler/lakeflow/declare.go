package lakeflow

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Name is a table's name in one to three parts, without quotes. A first part LIVE is allowed.
type Name []string

// String returns the parts with dots between them.
func (n Name) String() string { return strings.Join(n, ".") }

// Namespace is the catalog and the schema that complete a short name. An empty part is the
// pipeline's own.
type Namespace struct{ Catalog, Schema string }

// Kind is what a dataset stores.
type Kind int

// The kinds of dataset.
const (
	MaterializedView Kind = iota
	StreamingTable
	View          // stored as a view
	TemporaryView // not stored
)

// String returns the kind as messages spell it.
func (k Kind) String() string {
	return [...]string{"materialized view", "streaming table", "view", "temporary view"}[k]
}

// Dataset is a table or a view as a pipeline's code declares it.
type Dataset struct {
	Name    Name
	In      Namespace
	Pos     diag.Pos
	Kind    Kind
	Private bool
	Comment string
	// Properties holds TBLPROPERTIES. With PartitionBy and ClusterBy they are recorded, and but
	// for pipelines.reset.allowed have no effect.
	Properties             map[string]string
	PartitionBy, ClusterBy []string
	// Columns is empty, or all of the columns. Their types may be absent.
	Columns      []Column
	Expectations []graph.Expectation
	// Query is nil for a streaming table that only flows feed.
	Query *Query
	// Location, if set, is where the rows are kept as a Delta table, as the user spells it.
	Location string
	// Code is the declaration as the user wrote it, for the manifest.
	Code string
	// Broken marks a declaration with an error. It holds its name, so that readers add no more errors.
	Broken bool
}

// Column is a declared column. Its SQL is the engine's.
type Column struct {
	graph.ShapeColumn
	Comment string
}

// Flow is a query that feeds a streaming table, which any file may declare.
type Flow struct {
	Name   string // empty: the target's
	Target Name
	In     Namespace
	Pos    diag.Pos
	Once   bool
	CDC    *graph.CDC
	// Query has no Template where CDC.Snapshots is set, and may then be nil.
	Query *Query
	// Broken marks a flow with an error, of which only Target is known.
	Broken bool
}

// Query is code that gives rows.
type Query struct {
	// Template turns each read into SQL with Frontend.Input and Scope.Read.
	Template graph.Template
	// Reads is what the code is known to read before it runs. The edges come from it.
	Reads []Read
	// Partial is set where the code may read more than Reads.
	Partial bool
	// PassesRows is where the code is known to take rows into Python or out of it, if it is.
	PassesRows diag.Pos
	// Code changes when the query's meaning does, and not with comments or layout.
	Code string
}

// Read is a table or files, as a query names them. It has a Table or a Path.
type Read struct {
	Pos    diag.Pos
	Stream bool

	Table    Name
	In       Namespace
	EventLog bool // the events of Table, or of everything if there is none

	Path   string // as the user spells it
	Format string // csv, json, parquet or delta; the option "format" and the files' names may tell
	Reader graph.FileReader
	// Metadata is set where the query mentions _metadata.
	Metadata bool

	// Options holds the reader's options as the user spells them: cloudFiles.schemaHints, schema,
	// versionAsOf, skipChangeCommits and so on. A schema is Spark's DDL.
	Options map[string]string
}
