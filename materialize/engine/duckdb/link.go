package duckdb

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"xform/compiler/diag"
	"xform/materialize/engine"
)

// link is one of DuckDB's connections.
type link struct {
	handle mapping.Connection
	pins   string // the last of the lake's that it has run
	// measured is set once DuckDB has been asked to keep the progress of its statements.
	measured bool
}

func (l *link) close() { mapping.Disconnect(&l.handle) }

func (l *link) run(ctx context.Context, sql diag.Text, read func(*mapping.Result)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if nul := strings.IndexByte(sql.Body, 0); nul >= 0 {
		// The C API would run the text before it as if that were all.
		return sql.ErrorAt(nul, "SQL cannot hold a NUL character")
	}
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	finish := l.interruptOn(ctx)
	ended := engine.GaugeIn(ctx).Track(l.progress)
	state := mapping.Query(l.handle, sql.Body, &result)
	ended()
	finish()
	if state == mapping.StateSuccess {
		read(&result)
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return explain(sql, mapping.ResultError(&result))
}

// interruptOn interrupts the link from when ctx ends until the returned function is called.
// One interrupt is not enough: DuckDB forgets it when a statement starts.
func (l *link) interruptOn(ctx context.Context) (finish func()) {
	finished, quiet := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(quiet)
		for {
			mapping.Interrupt(l.handle)
			select {
			case <-finished:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	return func() {
		if !stop() {
			close(finished)
			<-quiet
		}
	}
}

const (
	syntaxHint     = "check the SQL just before this point; `xform compile` shows the whole query"
	unwritableHint = "DuckDB writes both the file and its folder; only to read, give the target `config_options: {access_mode: read_only}`"
)

func isUnwritable(problem string) bool {
	return strings.Contains(problem, "Permission denied") || strings.Contains(problem, "Read-only file system")
}

// explain turns DuckDB's error into a message at the user's line.
func explain(sql diag.Text, reported string) error {
	var problem struct {
		Type     string `json:"exception_type"`
		Message  string `json:"exception_message"`
		Position string `json:"position"`
	}
	if json.Unmarshal([]byte(reported), &problem) != nil {
		return &diag.Message{Text: reported}
	}
	text, hint := splitHint(problem.Message)
	message := &diag.Message{}
	if offset, err := strconv.Atoi(problem.Position); err == nil {
		message = sql.ErrorAt(offset, "")
	}
	message.Text, message.Hint = problem.Type+" Error: "+text, hint
	lower := strings.ToLower(text)
	switch {
	case strings.HasPrefix(problem.Type, "Transaction") && strings.Contains(lower, "conflict"):
		message.Cause = engine.ErrConflict
	case problem.Type == "Catalog" || problem.Type == "Binder" && strings.HasPrefix(text, "Catalog "):
		message.Cause = engine.ErrMissing
	case strings.Contains(lower, "no space left") || strings.Contains(lower, "file too large") || strings.Contains(lower, "quota exceeded"):
		message.Hint = "the disk is full: free some space and run again; what was published is intact"
	case strings.Contains(lower, ".wal") && isUnwritable(text):
		message.Hint = unwritableHint
	case problem.Type == "Out of Memory":
		message.Hint, message.Cause = "raise memory_limit under the profile's settings, or run with --threads 1", engine.ErrTransient
	case strings.Contains(lower, "storage version"):
		explainStorageVersion(message, sql)
	case mayPass(problem.Type, lower):
		message.Cause = engine.ErrTransient
	case hint == "" && problem.Type == "Parser":
		message.Hint = syntaxHint
	}
	return message
}

// mayPass recognizes a locked file, a broken connection and an overloaded server.
func mayPass(class, lower string) bool {
	signs := []string{"could not set lock", "database is locked", "connection", "timeout", "timed out", "could not resolve", "http 429", "http 50"}
	return (class == "IO" || class == "HTTP" || class == "Connection") && slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) })
}

// splitHint takes DuckDB's suggestion out of its message.
func splitHint(message string) (text, hint string) {
	for _, marker := range []string{"\nDid you mean", "\nCandidate bindings"} {
		if at := strings.Index(message, marker); at >= 0 {
			return message[:at], strings.ToLower(message[at+1:at+2]) + strings.TrimSpace(message[at+2:])
		}
	}
	return strings.TrimSpace(message), ""
}
