package duckdb

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"xform/compiler/diag"
	"xform/materialize/filestate"
)

// headerBytes covers the file's two database headers, which count its checkpoints.
const headerBytes = 3 * 4096

// logPath returns where DuckDB keeps the write-ahead log: beside the file, not beside a link to it.
func (d *Database) logPath() string {
	file, _ := filepath.EvalSymlinks(d.target.Path) // with no file there is no log either
	return cmp.Or(file, d.target.Path) + ".wal"
}

// Seal implements engine.Engine. It reads the file while DuckDB holds the lock, so that no other
// process can write between the last statement and the seal.
func (d *Database) Seal(ctx context.Context, checkpoint bool) string {
	c := &conn{db: d}
	defer c.Release()
	statement := "select 1"
	if checkpoint {
		statement = "checkpoint"
	}
	if _, err := c.Run(ctx, diag.Plain(statement)); err != nil {
		return ""
	}
	if log, err := os.Stat(d.logPath()); err == nil && log.Size() > 0 {
		return ""
	}
	if d.file == nil {
		// It stays open: closing any descriptor of a file drops the process's locks on it.
		file, err := os.Open(d.target.Path)
		if err != nil {
			return ""
		}
		d.file = file
	}
	header := make([]byte, headerBytes)
	state, err := filestate.Of(d.target.Path)
	if _, readErr := d.file.ReadAt(header, 0); err != nil || readErr != nil {
		return ""
	}
	return fmt.Sprintf("%s %x", state, sha256.Sum256(header))
}
