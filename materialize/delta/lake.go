// Package delta reads and writes Delta tables. It keeps the log itself, and has DuckDB read and
// write the Parquet files, checkpoints included.
package delta

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/storage"
)

// Runner runs DuckDB's SQL.
type Runner interface {
	Run(ctx context.Context, statement diag.Text) (*graph.Rows, error)
}

// Lake is the Delta tables as one command sees them: each stays at the version at which it was
// first opened, until the command itself writes it. The zero value is ready, and is safe for
// concurrent use.
type Lake struct {
	store   storage.Store
	layouts sync.Map // of data files, by local path

	mu     sync.Mutex
	tables map[string]*Table
	pins   atomic.Pointer[string]
}

// Locate returns the absolute path or the URL of a table, however it is spelled.
func Locate(spelled string) (string, error) {
	if strings.TrimSpace(spelled) == "" {
		return "", errorf("the path of a Delta table is empty")
	}
	if spelled = strings.TrimPrefix(spelled, "file://"); storage.IsURL(spelled) {
		_, rest, _ := strings.Cut(spelled, "://")
		return "s3://" + strings.TrimRight(rest, "/"), storage.Check(spelled)
	}
	return filepath.Abs(spelled)
}

// Open returns the table at a path or a URL. It need not exist yet.
func (l *Lake) Open(ctx context.Context, spelled string) (*Table, error) {
	location, err := Locate(spelled)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if table := l.tables[location]; table != nil {
		return table, nil
	}
	table := &Table{Location: location, lake: l}
	if err := table.list(ctx); err != nil || !table.Exists() {
		return table, err
	}
	if table.pin = table.ID; storage.IsURL(location) {
		table.pin = digest(rand.Text()) // its files are copies, which end with the command
	}
	if l.tables == nil {
		l.tables = map[string]*Table{}
	}
	l.tables[location] = table
	l.notePins()
	return table, nil
}

// Reopen is Open at the table's newest version.
func (l *Lake) Reopen(ctx context.Context, spelled string) (*Table, error) {
	location, err := Locate(spelled)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	delete(l.tables, location)
	l.notePins()
	l.mu.Unlock()
	return l.Open(ctx, location)
}

func (l *Lake) notePins() {
	var pins strings.Builder
	for _, table := range l.tables {
		pins.WriteString(table.pin + " ")
	}
	l.pins.Store(new("set variable " + pinsVariable + " = '" + pins.String() + "'"))
}

// Pins returns the statement that lets a connection read views of the open tables even if those
// have moved on meanwhile. It is empty while no table is open.
func (l *Lake) Pins() string {
	if pins := l.pins.Load(); pins != nil {
		return *pins
	}
	return ""
}

// Close removes the copies of remote files.
func (l *Lake) Close() error { return l.store.Close() }

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// errorf returns an error that its caller gives a place.
func errorf(format string, args ...any) *diag.Message {
	return diag.Errorf(diag.Pos{}, format, args...)
}

func run(ctx context.Context, conn Runner, format string, args ...any) ([][]any, error) {
	rows, err := conn.Run(ctx, diag.Plain(fmt.Sprintf(format, args...)))
	if err != nil {
		return nil, err
	}
	return rows.Values, nil
}

// joined formats each item, and joins the results with commas.
func joined[T any](items []T, format func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return strings.Join(parts, ", ")
}
