package duckdb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/tempdir"
)

// owner says who opened a connection's transaction.
type owner int

const (
	nobody owner = iota
	user
	runner
)

// conn implements engine.Conn. It takes a link when it first runs a statement.
type conn struct {
	db   *Database
	link *link

	transaction owner
	failed      bool           // a statement failed in the open transaction
	created     []graph.Stored // in the open transaction
	written     []func()       // notes each of users' statements in it
	// altered is set once users' SQL may have left settings or temporary objects on the link.
	altered bool
	session string // the settings that hold for this connection alone
	carried []*tempdir.Folder
}

func (c *conn) Run(ctx context.Context, statement diag.Text) (rows *graph.Rows, err error) {
	err = c.use(ctx, statement, func(result *mapping.Result) { rows = readRows(result) })
	return rows, err
}

func (c *conn) use(ctx context.Context, statement diag.Text, read func(*mapping.Result)) (err error) {
	if c.link == nil {
		if c.link, err = c.db.take(ctx); err != nil {
			return err
		}
		c.link.measure(ctx)
	}
	if statement, err = c.withDeltaTables(ctx, statement); err != nil {
		return err
	}
	finished := c.db.governor.watch()
	err = c.link.run(ctx, statement, read)
	finished()
	c.failed = c.failed || err != nil && c.transaction != nobody
	return err
}

func (c *conn) exec(ctx context.Context, statement string) error {
	_, err := c.Run(ctx, diag.Plain(statement))
	return err
}

func (c *conn) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	rows := &graph.Rows{}
	for _, statement := range sqlscan.Split(script) {
		var err error
		switch verb := sqlscan.Verb(statement.Body); verb {
		case "begin", "start", "commit", "end", "rollback", "abort":
			err = c.userTransaction(ctx, verb, statement)
		default:
			rows, err = c.userStatement(ctx, verb, statement)
		}
		if err != nil {
			origin := statement.ErrorAt(0, "")
			return nil, diag.Wrap(origin.Pos, err)
		}
	}
	return rows, nil
}

func (c *conn) userStatement(ctx context.Context, verb string, statement diag.Text) (*graph.Rows, error) {
	if sqlscan.OnlyReads(statement.Body) {
		if !generatesTables(statement.Body) {
			return c.Run(ctx, statement)
		}
		verb = "call"
	}
	if !slices.Contains([]string{"with", "insert", "update", "delete", "merge", "truncate"}, verb) {
		c.altered = true
		c.db.catalog.doubt(verb, statement.Body)
	}
	if slices.Contains([]string{"set", "reset", "pragma", "load"}, verb) {
		c.noteSetting(statement.Body)
		c.db.governor.yieldTo(statement.Body)
	}
	names := writtenNames(verb, statement.Body)
	if c.transaction != nobody {
		c.written = append(c.written, c.db.writes.Begin(names))
	}
	defer c.db.writes.Begin(names)()
	return c.Run(ctx, statement)
}

func (c *conn) userTransaction(ctx context.Context, verb string, statement diag.Text) error {
	opens, undoes := verb == "begin" || verb == "start", verb == "rollback" || verb == "abort"
	switch {
	case undoes && c.transaction == runner:
		return statement.ErrorAt(0, "ROLLBACK would undo the model's own transaction").
			WithHint("remove it; xform rolls back by itself when a statement or a test fails")
	case undoes:
		c.Rollback()
	case opens && c.transaction == nobody:
		return c.begin(ctx, user)
	case !opens && c.transaction == user:
		return c.Commit(ctx)
	}
	return nil
}

func (c *conn) Begin(ctx context.Context, target graph.Relation) (graph.Relation, error) {
	if c.transaction == user {
		if err := c.Commit(ctx); err != nil {
			return target, err
		}
	}
	return target, c.begin(ctx, runner)
}

func (c *conn) begin(ctx context.Context, by owner) error {
	// Whoever opens a transaction must know that it is open, cancelled or not.
	if err := c.exec(context.WithoutCancel(ctx), "begin"); err != nil {
		return err
	}
	c.transaction = by
	return nil
}

func (c *conn) Created(stored graph.Stored) {
	if c.transaction == nobody {
		c.db.catalog.add(stored)
		return
	}
	c.created = append(c.created, stored)
}

func (c *conn) Aborted(ctx context.Context) bool { return c.failed && c.exec(ctx, "select 1") != nil }

func (c *conn) Commit(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if c.Aborted(ctx) {
		// DuckDB would report success and publish nothing.
		c.Rollback()
		return errors.New("an earlier error undid the transaction")
	}
	if err := c.exec(ctx, "commit"); err != nil {
		c.Rollback()
		return err
	}
	c.db.catalog.add(c.created...)
	c.ended()
	return nil
}

func (c *conn) ended() {
	for _, note := range c.written {
		note()
	}
	c.transaction, c.failed, c.created, c.written = nobody, false, nil, nil
}

func (c *conn) Rollback() {
	if c.transaction != nobody && c.exec(context.Background(), "rollback") != nil {
		c.altered = true
	}
	c.ended()
}

// Carry goes through Parquet as text, since Parquet itself lacks some of DuckDB's types.
func (c *conn) Carry(ctx context.Context, query diag.Text) (diag.Text, error) {
	query = diag.Surround("select * from (\n", query, "\n)")
	fields, err := c.Describe(ctx, query)
	if err != nil {
		return diag.Text{}, err
	}
	folder, err := tempdir.Make("rows")
	if err != nil {
		return diag.Text{}, err
	}
	c.carried = append(c.carried, folder)
	file := sqlscan.QuoteString(filepath.Join(folder.Path, "rows.parquet"))
	var out, back []string
	for i, field := range fields {
		out = append(out, fmt.Sprintf("cast(#%d as varchar) as c%d", i+1, i))
		back = append(back, fmt.Sprintf("%s as %s", cast(fmt.Sprint("c", i), field.Type), sqlscan.QuoteName(field.Name)))
	}
	_, err = c.Run(ctx, diag.Surround("copy (select "+strings.Join(out, ", ")+" from (", query, ")) to "+file))
	return diag.Plain("select " + strings.Join(back, ", ") + " from read_parquet(" + file + ")"), err
}

func (c *conn) Release() {
	c.Rollback()
	for _, folder := range c.carried {
		_ = folder.Remove() // a later process tries again
	}
	if c.link != nil && c.altered {
		c.link.close()
	} else if c.link != nil {
		c.db.put(c.link)
	}
	*c = conn{db: c.db}
}
