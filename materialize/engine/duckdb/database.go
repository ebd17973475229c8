// Package duckdb is the embedded engine. It calls DuckDB's C API directly, because a prepared
// statement, which database/sql always makes, adds half again to the cost of a small query.
package duckdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/materialize/delta"
	"xform/materialize/engine"
)

// LockWait is how long Connect waits for another process to release the database file.
const LockWait = 5 * time.Second

// Database is a DuckDB target. The file is opened when a statement first needs it.
type Database struct {
	target   project.Target
	catalog  catalog
	governor governor
	writes   engine.Writes
	lake     delta.Lake
	views    struct {
		sync.Mutex
		sql  map[graph.Relation]string
		read int // on the clock of writes
	}

	described sync.Map // the []graph.Field of each question

	opening sync.Once
	openErr error
	handle  mapping.Database
	created bool     // there was no file before
	file    *os.File // for the seal

	mu   sync.Mutex
	idle []*link
}

// New returns the target's engine without touching its file.
func New(target project.Target) *Database { return &Database{target: target} }

// Version returns the version of the linked DuckDB.
func Version() string { return mapping.LibraryVersion() }

// Syntax implements engine.Engine.
func (d *Database) Syntax() engine.Syntax { return syntax{&d.target} }

// Database implements engine.Engine.
func (d *Database) Database() string { return d.target.Database }

// Attaches implements engine.Engine.
func (d *Database) Attaches() bool {
	return slices.ContainsFunc(d.target.Setup, func(statement diag.Text) bool { return sqlscan.Verb(statement.Body) == "attach" })
}

// Writes implements engine.Engine.
func (d *Database) Writes() *engine.Writes { return &d.writes }

// Exists implements engine.Engine.
func (d *Database) Exists() bool {
	_, err := os.Stat(d.target.Path)
	return err == nil || !filepath.IsAbs(d.target.Path)
}

// Connect implements engine.Engine.
func (d *Database) Connect(context.Context) (engine.Conn, error) { return &conn{db: d}, nil }

// take returns an idle link or a new one.
func (d *Database) take(ctx context.Context) (*link, error) {
	if d.opening.Do(func() { d.openErr = d.open(ctx) }); d.openErr != nil {
		return nil, d.openErr
	}
	d.mu.Lock()
	if last := len(d.idle) - 1; last >= 0 {
		l := d.idle[last]
		d.idle = d.idle[:last]
		d.mu.Unlock()
		return l, nil
	}
	d.mu.Unlock()
	return d.newLink(ctx, nil)
}

func (d *Database) put(l *link) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = append(d.idle, l)
}

func (d *Database) newLink(ctx context.Context, setup []diag.Text) (*link, error) {
	l := &link{}
	if mapping.Connect(d.handle, &l.handle) != mapping.StateSuccess {
		return nil, errors.New("cannot connect to DuckDB")
	}
	own := diag.Plain("set errors_as_json = true; set lambda_syntax = 'ENABLE_SINGLE_ARROW'")
	for _, statement := range append(append([]diag.Text{own}, setup...), d.target.Settings...) {
		if err := whileLocked(ctx, func() error { return l.run(ctx, statement, func(*mapping.Result) {}) }); err != nil {
			l.close()
			return nil, atSetting(statement, err)
		}
	}
	return l, nil
}

// atSetting points an error at the line of the profile from which statement was made.
func atSetting(statement diag.Text, err error) error {
	pos, _ := statement.Locate(0)
	placed := diag.Wrap(pos, err)
	if placed.Hint == syntaxHint {
		placed.Hint = "" // the user wrote no SQL
	}
	return placed
}

func (d *Database) open(ctx context.Context) error {
	defer d.announce()()
	options := map[string]string{
		// Users' other tools, on DuckDB 1.4 or later, must be able to open the file.
		"storage_compatibility_version": "v1.4.0",
		// A misspelt column in one test must not hide the verdicts of the others.
		"default_transaction_invalidation_policy": "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE",
	}
	maps.Copy(options, d.target.Config)
	var config mapping.Config
	mapping.CreateConfig(&config)
	defer mapping.DestroyConfig(&config)
	for name, setting := range options {
		if mapping.SetConfig(config, name, setting) != mapping.StateSuccess {
			return diag.Errorf(d.target.Pos, "DuckDB refuses the value of '%s' in config_options", name)
		}
	}
	if filepath.IsAbs(d.target.Path) {
		if strings.Contains(d.target.Path, "?") {
			return diag.Errorf(d.target.Pos, "cannot open %s: DuckDB reads what follows '?' as options", d.target.Path).WithHint("rename the file or the folder")
		}
		if err := os.MkdirAll(filepath.Dir(d.target.Path), 0o777); err != nil {
			return diag.Wrap(d.target.Pos, err)
		}
	}
	err := whileLocked(ctx, func() error {
		var problem string
		d.created = !d.Exists() || d.target.Path == ":memory:"
		if mapping.OpenExt(d.target.Path, &d.handle, config, &problem) != mapping.StateSuccess {
			failure := diag.Errorf(d.target.Pos, "cannot open %s: %s", d.target.Path, problem)
			if isUnwritable(problem) {
				failure.Hint = unwritableHint
			}
			return failure
		}
		return nil
	})
	if err != nil {
		return err
	}
	first, err := d.newLink(ctx, d.target.Setup)
	if err != nil {
		return err
	}
	d.put(first)
	if err := d.refuseDataFile(ctx, first); err != nil {
		return err
	}
	own := &link{}
	if mapping.Connect(d.handle, &own.handle) == mapping.StateSuccess {
		d.governor.start(ctx, own)
	}
	return nil
}

// refuseDataFile catches a path to a CSV or the like, which DuckDB opens as a view in a database
// that is in memory, and so would keep nothing.
func (d *Database) refuseDataFile(ctx context.Context, l *link) error {
	if d.created || !filepath.IsAbs(d.target.Path) || filepath.Ext(d.target.Path) == ".duckdb" {
		return nil
	}
	stored := false
	err := l.run(ctx, diag.Plain("select 1 from duckdb_databases() where path is not null and "+sameName("database_name", d.target.Database)),
		func(result *mapping.Result) { stored = len(readRows(result).Values) > 0 })
	if err == nil && !stored && d.target.Database != "" {
		return diag.Errorf(d.target.Pos, "%s is a data file, not a DuckDB database", d.target.Path).
			WithHint("set path to a .duckdb file, and read this one as a source with external_location")
	}
	return err
}

// whileLocked repeats open for as long as another process holds the file, up to LockWait.
func whileLocked(ctx context.Context, open func() error) error {
	for deadline := time.Now().Add(LockWait); ; {
		err := open()
		if err == nil {
			return nil
		}
		_, lock, locked := strings.Cut(diag.Wrap(diag.Pos{}, err).Text, "Could not set lock on file ")
		if !locked {
			return err
		}
		if time.Now().After(deadline) {
			return lockError(lock)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func lockError(detail string) error {
	file, holder, known := strings.Cut(detail, ": Conflicting lock is held in ")
	if !known {
		holder = "another process"
	}
	if end := strings.Index(holder, ". "); end > 0 {
		holder = holder[:end]
	}
	return &diag.Message{
		Text:  fmt.Sprintf("the database %s is locked by %s", file, holder),
		Hint:  "close that program or wait for it; DuckDB lets one process at a time write a file",
		Cause: engine.ErrTransient, Public: true,
	}
}
