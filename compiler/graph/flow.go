package graph

import "xform/compiler/diag"

// StreamConfig configures a Streaming node: a table that its flows add to.
type StreamConfig struct {
	Flows []*Flow
	// Protected spares the table in a full refresh of everything, and fails one that names it.
	Protected bool
}

// Flow is one query that feeds a streaming table. Its progress is kept under its name.
type Flow struct {
	Name string
	Pos  diag.Pos
	// Template reads what is new through Scope.Read. It is nil where Snapshots is set.
	Template Template
	// Once runs the flow at the table's first build and after a full refresh only.
	Once bool
	// CDC, if set, applies the rows as changes, where otherwise they are appended by name.
	CDC *CDC
}

// CDC says how change events, or whole snapshots, become a table's rows. Expressions are in the
// engine's SQL, over the columns of the flow's query; an empty one is absent.
type CDC struct {
	Keys                     []string
	Sequence                 RowExpression
	DeleteWhen, TruncateWhen RowExpression
	// IgnoreNulls, if set, names the columns in which NULL keeps the earlier value.
	IgnoreNulls *ColumnSet
	Columns     ColumnSet
	// History keeps every version (type 2), and Track names the columns whose change makes one.
	History bool
	Track   ColumnSet
	// Snapshots, if set, gives whole states to compare in place of events.
	Snapshots Snapshots
}

// ColumnSet is the named columns, or with Except all others. The zero value is every column.
type ColumnSet struct {
	Names  []string
	Except bool
}

// ExpectAction is what happens to a row that does not meet an expectation.
type ExpectAction string

// The actions.
const (
	ExpectWarn       ExpectAction = "warn"
	ExpectDrop       ExpectAction = "drop"
	ExpectFail       ExpectAction = "fail"
	ExpectQuarantine ExpectAction = "quarantine"
)

// Expectation is a rule for each row that a node writes. Only TRUE meets it.
type Expectation struct {
	Name      string
	Condition RowExpression
	Action    ExpectAction
	Pos       diag.Pos
}

// Tally is how an expectation fared in one run.
type Tally struct {
	Name           string
	Action         ExpectAction
	Passed, Failed int
}

// Shape is the columns that a node declares for its table. Rows are matched to them by name,
// and cast.
type Shape []ShapeColumn

// ShapeColumn is one column of a Shape. Its SQL is the engine's.
type ShapeColumn struct {
	Name      string
	Type      string
	NotNull   bool
	Generated RowExpression // computed from the other columns, if not empty
	Pos       diag.Pos
}
