package duckdb

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Close writes the log into the file and frees the lock.
func (d *Database) Close() error {
	d.governor.stop()
	err := errors.Join(d.foldLog(), d.lake.Close())
	for _, l := range d.idle {
		l.close()
	}
	d.idle = nil
	if d.handle.Ptr != nil {
		mapping.Close(&d.handle)
	}
	if d.file != nil {
		return errors.Join(err, d.file.Close())
	}
	return err
}

// Leave implements engine.Engine. Freeing DuckDB's memory takes a tenth of a short build.
func (d *Database) Leave() error {
	if d.isAtRest() {
		return d.lake.Close()
	}
	return d.Close()
}

// isAtRest reports whether closing would do nothing on disk: the target's file is the only one,
// it has no log, and nothing has been spilled.
func (d *Database) isAtRest() bool {
	if _, err := os.Stat(d.logPath()); len(d.idle) == 0 || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	var rows [][]any
	err := d.idle[0].run(context.Background(), diag.Plain("select current_setting('temp_directory') from duckdb_databases() where not internal"),
		func(result *mapping.Result) { rows = readRows(result).Values })
	if err != nil || len(rows) != 1 {
		return false
	}
	_, err = os.Stat(graph.CellText(rows[0][0], ""))
	return errors.Is(err, fs.ErrNotExist)
}

// foldLog does what closing would, but closing keeps quiet about a failure.
func (d *Database) foldLog() error {
	log := d.logPath()
	if info, err := os.Stat(log); err != nil || info.Size() == 0 || len(d.idle) == 0 || strings.EqualFold(d.target.Config["access_mode"], "read_only") {
		return nil
	}
	if err := d.idle[0].run(context.Background(), diag.Plain("checkpoint"), func(*mapping.Result) {}); err != nil {
		return diag.Wrap(diag.Pos{}, err).WithNote(diag.Pos{}, "what was published is safe in %s; keep that file with the database", log)
	}
	return nil
}
