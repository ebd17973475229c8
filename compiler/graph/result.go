package graph

import (
	"fmt"
	"strings"
	"time"

	"xform/compiler/sqlscan"
)

// Status is how a node ended, in dbt's spelling.
type Status string

// The statuses.
const (
	Success        Status = "success"
	PartialSuccess Status = "partial success"
	Pass           Status = "pass"
	Warn           Status = "warn"
	Fail           Status = "fail"
	Error          Status = "error"
	RuntimeError   Status = "runtime error" // of a freshness check
	Skipped        Status = "skipped"
	NoOp           Status = "no-op"
)

// Failed reports whether the status fails the command.
func (s Status) Failed() bool {
	return s == Fail || s == Error || s == RuntimeError || s == PartialSuccess
}

// Result is what became of one node in a run.
type Result struct {
	Node    *Node
	Status  Status
	Message string
	Err     error // what went wrong, for Error
	// Unchanged marks a success or a verdict that stands from an earlier run.
	Unchanged bool
	// Untouched marks a build that found nothing to write.
	Untouched bool
	// LogicChanged marks an incremental model whose logic differs from that which built its rows.
	LogicChanged bool
	// Reason says why the node could not be skipped as unchanged.
	Reason string

	Started, Rendered, Finished time.Time
	Worker                      int

	SQL          string // the compiled query
	RowsAffected *int
	Failures     *int  // of a test
	Sample       *Rows // a few failing rows
	Stored       bool  // the failing rows are kept under the test's Relation

	// Tallies counts the rows under each expectation, and Dropped those that were left out.
	Tallies []Tally
	Dropped int
	// Streams holds what a streaming table's flows streamed from, as far as they got.
	Streams []Input
	// TableRows is how many rows the published table holds, where that is known.
	TableRows *int
	// Alerts describes each threshold for a warning that the node crossed.
	Alerts []string

	// Done and Left are the batches of a microbatch model that did and did not commit.
	Done, Left []Batch
	// LoadedAt and CheckedAt come from a freshness check.
	LoadedAt, CheckedAt time.Time
}

// Batch is a range of event times, from Start up to but not including End.
type Batch struct {
	Start, End time.Time
}

// Filter returns the condition that keeps the rows of the batch. column may be an expression.
// The offset is spelled out, so that the machine's zone moves no row to another batch.
// timeType stands before each literal.
func (b Batch) Filter(column, timeType string) string {
	if sqlscan.IsReserved(column) || !strings.ContainsAny(column, `(".:+-`) && !sqlscan.IsPlainName(column) && !strings.Contains(column, "'") {
		column = sqlscan.QuoteName(column)
	}
	const layout = "2006-01-02 15:04:05+00:00"
	return fmt.Sprintf("%s >= %s'%s' and %[1]s < %[2]s'%[4]s'", column, timeType, b.Start.UTC().Format(layout), b.End.UTC().Format(layout))
}
