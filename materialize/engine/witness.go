package engine

import (
	"context"
	"slices"
	"strings"
	"sync"

	"xform/compiler/graph"
)

// Witness is what a connection can say about whether a query's inputs have changed.
type Witness interface {
	// Named returns at least the relations that a dotted name may mean.
	Named(ctx context.Context, name []string) ([]graph.Stored, error)
	// Measure returns the size of a table, or ErrForeign.
	Measure(ctx context.Context, table graph.Relation) (Size, error)
	// Digest returns a hash of a table's columns and of its rows in order, or ErrForeign.
	Digest(ctx context.Context, table graph.Relation, size Size) (string, error)
	// ViewSQL returns a view's definition, or ErrForeign.
	ViewSQL(ctx context.Context, view graph.Relation) (string, error)
	// Definitions returns the SQL behind each macro and type that users have added, by folded name.
	// It has the tables with a collation too, which no digest of rows shows.
	// A function that may give another result each time is defined by a call of one that does.
	Definitions(ctx context.Context) (map[string]string, error)
	// Settings returns users' SQL so far that may change what a statement on this connection means.
	Settings() string
	// Glob returns the files that a reader of pattern would read.
	Glob(ctx context.Context, pattern string) ([]string, error)
}

// Size is how large a table is. Columns is zero where it is not known.
type Size struct{ Rows, Columns int }

// Function is what a built-in function's result depends on.
type Function int

// The kinds of function.
const (
	Ordinary     Function = iota // its arguments, if it gives a value; unknown if it gives a table
	Volatile                     // the clock, chance or the session
	VolatileWord                 // the same, and it needs no brackets
	Generator                    // gives a table from its arguments alone
	FileReader                   // gives a table from the files in its first argument
)

// Writes records when relations may have changed during a run, on a clock of its own that
// starts at zero. It is safe for concurrent use.
type Writes struct {
	mu    sync.Mutex
	clock int
	last  map[graph.Relation]int
	all   int
	// users is the time of the last write by users' SQL, which may also have touched files.
	users, definitions int
	settings           []string
	open               int // users' writes that may be visible before they are noted
}

// Now returns the time of the last write.
func (w *Writes) Now() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.clock
}

// Relation notes that xform wrote a relation.
func (w *Writes) Relation(relation graph.Relation) {
	w.note(func() { w.last[relation.Key()] = w.clock })
}

// Begin notes that users' SQL is about to write. The function that it returns is Statement, to be
// called once the write is committed or undone.
func (w *Writes) Begin(names []string) (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open++
	return func() {
		w.Statement(names)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.open--
	}
}

// Quiet reports whether every write by users' SQL so far has been noted.
func (w *Writes) Quiet() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.open == 0
}

// Statement notes users' SQL that may have written whatever has one of the folded names, or,
// if names is nil, anything at all.
func (w *Writes) Statement(names []string) {
	w.note(func() {
		w.users = w.clock
		if names == nil {
			w.all, w.definitions = w.clock, w.clock
		}
		for _, name := range names {
			w.last[graph.Relation{Name: name}] = w.clock
			if name == "macro" || name == "function" || name == "type" || name == "trigger" || name == "cascade" {
				w.definitions = w.clock
			}
		}
	})
}

// Setting notes users' SQL that may change what later statements mean.
func (w *Writes) Setting(statement string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.settings = append(slices.DeleteFunc(w.settings, func(earlier string) bool { return earlier == statement }), statement)
}

// Settings returns those statements so far.
func (w *Writes) Settings() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.settings, ";")
}

func (w *Writes) note(record func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.clock++; w.last == nil {
		w.last = map[graph.Relation]int{}
	}
	record()
}

// Since reports whether a relation may have been written after the given time.
func (w *Writes) Since(relation graph.Relation, time int) bool {
	key := relation.Key()
	w.mu.Lock()
	defer w.mu.Unlock()
	return max(w.all, w.last[key], w.last[graph.Relation{Name: key.Name}]) > time
}

// BuiltSince is Since for xform's own writes alone.
func (w *Writes) BuiltSince(relation graph.Relation, time int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.last[relation.Key()] > time
}

// ByUsers returns when users' SQL last wrote anything, and last defined a macro or a type.
func (w *Writes) ByUsers() (anything, definitions int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.users, w.definitions
}
