// Package engine is what the runner needs from a database. An engine supplies connections,
// syntax and capabilities; what to run is the strategies' business.
package engine

import (
	"context"
	"errors"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/delta"
)

// Engine is an open target. It is safe for concurrent use.
type Engine interface {
	// Connect returns a connection with no transaction and no state left by an earlier user.
	Connect(ctx context.Context) (Conn, error)
	// Database returns the name of the target's own database.
	Database() string
	// Exists reports whether there is a database yet, without creating one.
	Exists() bool
	Syntax() Syntax
	// Attaches reports whether the profile attaches other databases.
	Attaches() bool
	// Writes returns the record of what has been written since the engine was opened.
	Writes() *Writes
	// Lake returns the Delta tables that its SQL reads, or nil if it reads none by path.
	Lake() *delta.Lake
	// Seal returns a text that is the same again only while nothing writes the target's own
	// database, or "". With checkpoint it first brings the database to rest.
	Seal(ctx context.Context, checkpoint bool) string
	Close() error
	// Leave is Close for a process that is about to end. Memory and locks may stay until it does.
	Leave() error
}

// Conn is one connection. Its Query runs users' SQL: while Begin's transaction is open, their
// own BEGIN and COMMIT do nothing, so that only the verdict of the tests publishes.
type Conn interface {
	graph.Session
	Witness
	Follower
	Stager
	Stamper

	Syntax() Syntax
	// Run executes one of xform's own statements. A write gives its row count as its one value.
	Run(ctx context.Context, statement diag.Text) (*graph.Rows, error)
	// CreateSchemas makes sure that the schemas of the relations exist.
	CreateSchemas(ctx context.Context, relations []graph.Relation) error
	// Native reports whether a database is the engine's own and writable, so can hold a ledger.
	Native(ctx context.Context, database string) (bool, error)

	// Begin starts the building of target, and returns the relation that holds its unpublished
	// rows. Other connections see nothing of it, nor of any Change, until Commit.
	Begin(ctx context.Context, target graph.Relation) (candidate graph.Relation, err error)
	// Created tells the catalog of a relation that Run made.
	Created(stored graph.Stored)
	// Aborted reports whether an error has spoilt the open transaction.
	Aborted(ctx context.Context) bool
	// Commit publishes. A cancelled context never leaves a relation half published.
	Commit(ctx context.Context) error
	// Rollback undoes the open transaction, if there is one.
	Rollback()

	// Carry saves a query's rows outside the transaction, and returns a query that reads them
	// after its end. Release frees them.
	Carry(ctx context.Context, query diag.Text) (diag.Text, error)
	// Release rolls back and gives the connection up.
	Release()
}

// Syntax writes the statements that engines spell differently.
type Syntax interface {
	Traits() Traits
	// Scratch names a table that only one connection sees.
	Scratch(name string) graph.Relation
	CreateScratch(table graph.Relation, query diag.Text) diag.Text
	ReplaceTable(table graph.Relation, query diag.Text) diag.Text
	ReplaceView(view graph.Relation, query diag.Text) diag.Text
	// ListColumns has queries that give, for at least those relations, every column in order, as:
	// database, schema, relation, whether that is
	// a view, its comment, the column's name, type and comment.
	ListColumns(relations []graph.Relation) []string
	// Function classes a built-in function, by its name in lower case. One that is called through
	// a qualifier has a dot before its name.
	Function(name string) Function
	// ListIndexes gives, for each index of a table, the statement that creates it. It is empty
	// where there are no indexes.
	ListIndexes(table graph.Relation) string
	// UseUTC makes UTC the connection's time zone. It is empty where the target names a zone.
	UseUTC() string
	// Exact turns a row into one value, which equals another only if they are the same to the bit.
	Exact(alias string, fields []graph.Field) string
	// Same is true if two values are equal or both NULL. sqlType is theirs, if it is known.
	Same(a, b, sqlType string) string
	// MD5 gives the hash of a text in hexadecimal.
	MD5(text string) string
	// Now is the transaction's time.
	Now() string
	// WriteFile and ReadFiles store a table in the configured format, and read it back.
	WriteFile(table graph.Relation, fields []graph.Field, path string, config *graph.ExternalConfig) string
	ReadFiles(paths []string, fields []graph.Field, config *graph.ExternalConfig) string
}

// ErrConflict marks a clash between two transactions, which does not recur when one runs alone.
var ErrConflict = errors.New("conflict between transactions")

// ErrMissing marks an error about a table, a schema, a function or the like that is not there.
var ErrMissing = errors.New("not in the catalog")

// ErrForeign says that the engine cannot vouch for something.
var ErrForeign = errors.New("its contents cannot be checked")

// Count returns the number of rows that a statement wrote, if its result says.
func Count(result *graph.Rows) (int, bool) {
	if len(result.Values) != 1 || len(result.Values[0]) != 1 {
		return 0, false
	}
	count, ok := result.Values[0][0].(int)
	return count, ok
}

// ApplyInPlace is Conn.Apply where a change needs no staging. Its statement goes through conn.Run.
func ApplyInPlace(ctx context.Context, conn Conn, change Change, wrote func(rows int)) error {
	statement := change.Statement(conn.Syntax())
	if statement.Body == "" {
		return nil
	}
	rows, err := conn.Run(ctx, statement)
	if err != nil {
		return err
	}
	if replace, ok := change.(Replace); ok {
		conn.Created(graph.Stored{Relation: replace.Target, IsView: replace.View})
	}
	if count, known := Count(rows); known {
		wrote(count)
	}
	return nil
}
