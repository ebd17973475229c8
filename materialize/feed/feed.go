// Package feed is what a flow needs from a source that grows: what is new in it, and a place to
// note that, which commits with the rows.
package feed

import (
	"context"

	"xform/compiler/diag"
	"xform/materialize/engine"
)

// Source is one streamed input of one flow, for one build of its table.
type Source interface {
	// Next returns the rows that follow those of progress, and advances it. It runs inside the
	// table's transaction, once for each batch, with what has been committed.
	Next(ctx context.Context, conn engine.Conn, progress Progress) (Batch, error)
	// Close frees what the batches' SQL needed.
	Close() error
}

// Batch is some new rows.
type Batch struct {
	// SQL stands after FROM. It has the input's columns even when there are no rows, and is ""
	// only if nothing tells those yet.
	SQL string
	// Empty says that nothing is new, and More that another batch is waiting.
	Empty, More bool
	// Explain, if set, turns an error in reading SQL into one that names the file at fault.
	Explain func(error) error
	// Confirm, if set, runs after SQL was read, and fails if it gave other rows than progress records.
	Confirm  func(context.Context) error
	Warnings diag.List
}

// Progress is how far one flow has read one input. Changes commit or roll back with the rows, and
// a full refresh clears it.
type Progress interface {
	// Position returns the text last set, or "".
	Position() string
	SetPosition(text string)
	// Items returns the names added so far, in no order. It is for sets that grow large.
	Items(ctx context.Context) ([]string, error)
	AddItems(names []string)
}
