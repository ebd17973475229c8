package engine

import (
	"context"
	"errors"

	"xform/compiler/graph"
)

// Follower is what streaming needs from a connection.
type Follower interface {
	// Appended returns the rows that a table has gained. It returns ErrRewritten if the earlier ones
	// have changed, or with SkipChanges ErrBlurred if the two cannot be told apart.
	Appended(ctx context.Context, from Following) (Appended, error)
	// Mark leaves a sign on a table that lasts until the table is replaced. Marked looks for it.
	Mark(ctx context.Context, table graph.Relation) error
	Marked(ctx context.Context, table graph.Relation) (bool, error)
}

// Following is a reader's place in a table.
type Following struct {
	Table graph.Relation
	// Position is that of the last Appended, or "" for the table's start.
	Position string
	// Stretch, unless empty, stays the same only while rows are appended and nothing else happens.
	Stretch     string
	SkipChanges bool
	// Keys is the columns or expressions by which the table's writer replaces rows, if it does.
	Keys []string
	// Rebuilt says that the table may have been written anew, in another order.
	Rebuilt bool
	// Notes names a table that the engine may keep for this reader. It commits with the position.
	Notes func() (graph.Relation, error)
}

// Appended is the rows after a position.
type Appended struct {
	SQL      string // stands after FROM
	Empty    bool
	Position string
}

// ErrRewritten says that rows which were read before have been updated, deleted or replaced.
var ErrRewritten = errors.New("rows that were read before have changed")

// ErrBlurred says that new rows cannot be told from changed ones.
var ErrBlurred = errors.New("its new rows cannot be told from its changed ones")
