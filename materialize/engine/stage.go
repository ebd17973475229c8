package engine

import (
	"context"
	"errors"
	"fmt"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Traits is what an engine can do.
type Traits struct {
	// Transactions says that any statements, the ledger's too, commit together or not at all.
	Transactions bool
	// Embedded says that it runs in this process: it reads local files, shares the machine's
	// cores, and a statement costs next to nothing.
	Embedded bool
	// Constraints says that tables enforce their own NOT NULL, UNIQUE and CHECK.
	Constraints bool
	// TimeType is the word before a literal that is compared with times, where one is needed.
	TimeType string
	// KeepOrder is the statement, if one is needed, after which a subquery's ORDER BY orders the result.
	KeepOrder string
}

// Stager is how a connection keeps writes from readers until they have been tested.
type Stager interface {
	// Apply makes a change. wrote gets the number of rows, perhaps as late as Commit.
	Apply(ctx context.Context, change Change, wrote func(rows int)) error
	// Stage does the work that Apply has put off, so that its errors do not pass for a reader's.
	Stage(ctx context.Context) error
	// Untested says that nothing will judge the open transaction's rows, so that a project's statement
	// may change a stored table at once if keeping it back would take a copy of the table.
	Untested()
	// Exposed reports that a project's statement in the open transaction may have changed the relation
	// being built in a way that Rollback does not undo.
	Exposed() bool
	// Mock makes a scratch relation of a few rows.
	Mock(ctx context.Context, table graph.Relation, query diag.Text) error

	// Receipts names the publication that Commit is about to make, if any, and those of the tables
	// beside it, which it makes now. Only the ledger of an engine without transactions needs them.
	Receipts(ctx context.Context) (main string, beside map[graph.Relation]string, err error)
	// Revert starts the changes to a table from the publication of a receipt, if that is still kept.
	Revert(ctx context.Context, table graph.Relation, receipt string) error
	// Published reports whether a table holds the publication of a receipt, or gives ErrExpired.
	Published(ctx context.Context, table graph.Relation, receipt string) (bool, error)
	// Compact gathers one of xform's own tables if many small writes have scattered it, and then
	// first runs prune, unless that is empty. A failure only leaves the table as it was.
	Compact(ctx context.Context, table graph.Relation, prune string)
}

// ErrOvertaken says that another writer changed a table while it was being built, so that nothing
// was published.
var ErrOvertaken = fmt.Errorf("overtaken by another writer: %w", ErrTransient)

// ErrExpired says that a table no longer has the versions that would show a publication.
var ErrExpired = errors.New("its earlier versions have expired")

// Stamper gives versions of relations that the engine itself keeps, such as snapshot IDs.
type Stamper interface {
	// Survey reads at once the stamps that a run will ask for. Commit refuses to add to a table
	// whose stamp has changed since. It also clears away what dead runs have staged.
	Survey(ctx context.Context, relations []graph.Relation) error
	// Stamp returns a relation's stamp, ErrForeign if it has none, or ErrNoStamps. That of a table
	// which this run has published is provisional.
	Stamp(ctx context.Context, stored graph.Stored) (Stamp, error)
	// Confirm returns the lasting stamps of what this run has published, by key.
	Confirm(ctx context.Context) map[graph.Relation]Stamp
}

// Stamp is the same again only while a relation is.
type Stamp struct {
	ID   string
	Rows int // about how many, or -1
}

// ErrNoStamps says that the engine keeps no versions, so that rows must be compared.
var ErrNoStamps = errors.New("the engine keeps no versions")
