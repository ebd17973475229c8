package trino

import (
	"context"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// All runs on a catalog share the tables of the ledger's schema, and race for them.
const (
	// recordAttempts is for what must be stored. Each race has a winner, so a run's turn comes.
	recordAttempts = 24
	// readAttempts is for a read that meets what another run is making or removing.
	readAttempts = 5
	// tidyAttempts is for a DELETE, which loses to any commit beside it, and which a later run makes up for.
	tidyAttempts = 3
	// scatteredFiles is the number of files from which a small table is worth gathering.
	scatteredFiles = 40
)

// isShared reports one of xform's own statements whose subject is in the ledger's schema.
func (c *conn) isShared(s statement) bool {
	return !s.byUser && s.subject != nil && c.relationOf(s.subject).Schema == graph.LedgerSchema
}

// writeShared runs sql, which stands for s, and again if it loses a race.
func (c *conn) writeShared(ctx context.Context, s statement, sql diag.Text) (rows *graph.Rows, err error) {
	switch {
	case s.verb == "insert":
		return c.appendOnce(ctx, c.relationOf(s.subject), sql)
	case s.verb == "create" && s.says("exists"):
		return &graph.Rows{}, c.ensure(ctx, sql)
	case s.verb == "update": // each of xform's leaves nothing for its repetition to change
		return c.execRepeating(ctx, c.inRaces(recordAttempts), sql)
	case s.verb == "delete":
		return c.execRepeating(ctx, c.inRaces(tidyAttempts), sql)
	}
	rows, _, err = c.exec(ctx, sql)
	return rows, err
}

// appendOnce repeats an INSERT until the table shows it, since one that fails may still have committed.
// A commit can also land after that look, so readers take a row that is there twice for one.
func (c *conn) appendOnce(ctx context.Context, table graph.Relation, sql diag.Text) (*graph.Rows, error) {
	return &graph.Rows{}, c.repeating(ctx, c.inRaces(recordAttempts), func() error {
		_, id, err := c.exec(ctx, sql)
		if id != "" && failedAs(err, func(f *failure) bool { return f.raced() || f.lostTask() }) {
			if made, _ := c.ask(ctx, "select 1 from %s where %s", metadata(table, "snapshots"), madeBy(id)); len(made) > 0 {
				return nil
			}
		}
		return err
	})
}

// ensure runs a CREATE with IF NOT EXISTS, which another run may be sending too.
func (c *conn) ensure(ctx context.Context, sql diag.Text) error {
	return c.repeating(ctx, c.inRaces(readAttempts), func() error {
		if _, _, err := c.exec(ctx, sql); !failedAs(err, (*failure).lostName) {
			return err
		}
		return nil
	})
}

func (c *conn) Compact(ctx context.Context, table graph.Relation, prune string) {
	files, err := c.ask(ctx, "select 1 from %s limit %d", metadata(table, "files"), scatteredFiles)
	if err != nil || len(files) < scatteredFiles {
		return
	}
	// Each step stands alone. One that fails has mostly lost to another run that does the same.
	if prune != "" {
		_ = c.do(ctx, "%s", prune)
	}
	if c.do(ctx, "alter table %s execute optimize", table.SQL()) == nil {
		_ = c.do(ctx, "alter table %s execute expire_snapshots", table.SQL())
	}
}
