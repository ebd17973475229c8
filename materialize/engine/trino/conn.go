package trino

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// conn implements engine.Conn.
type conn struct {
	*Cluster
	session *session
	// scratch gives the SQL that stands for each scratch name.
	scratch map[string]string
	// staged holds what the connection has made and must drop.
	staged []*stagedTable

	open   bool
	home   graph.Relation // the schema in which to stage
	began  time.Time
	drafts []*draft
	main   *draft
	// untested lets a statement change stored rows at once, where keeping it back takes a copy of them.
	untested bool
	exposed  bool
	held     []diag.Text // statements about a published relation, which wait for Commit
}

// start gives a statement its ID.
func (c *conn) start(ctx context.Context, sql diag.Text) (*query, error) {
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	if sql, err = c.confined(sql); err != nil {
		return nil, err
	}
	return client.submit(ctx, c.session, sql)
}

// exec runs a statement once, as it stands.
func (c *conn) exec(ctx context.Context, sql diag.Text) (rows *graph.Rows, id string, err error) {
	q, err := c.start(ctx, sql)
	if err != nil {
		return nil, "", err
	}
	rows, err = q.finish(ctx)
	return rows, q.id, err
}

func (c *conn) do(ctx context.Context, format string, args ...any) error {
	_, _, err := c.exec(ctx, diag.Plain(fmt.Sprintf(format, args...)))
	return err
}

// persistence says how many attempts a statement gets if it fails in a way.
type persistence func(*failure) int

// afterLostTasks is for a statement that is safe to repeat.
func (c *conn) afterLostTasks(f *failure) int {
	if f.lostTask() {
		return c.target.Cluster.Attempts
	}
	return 1
}

// inRaces is for such a statement about what other runs change meanwhile.
func (c *conn) inRaces(attempts int) persistence {
	return func(f *failure) int {
		switch {
		case f.lostCommit():
			return attempts
		case f.raced():
			return min(attempts, readAttempts)
		}
		return c.afterLostTasks(f)
	}
}

// repeating runs what is safe to repeat, and again after a failure that may pass at once.
func (c *conn) repeating(ctx context.Context, attempts persistence, run func() error) error {
	for attempt := 1; ; attempt++ {
		err := run()
		if !failedAs(err, func(f *failure) bool { return attempt < attempts(f) }) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(time.Duration(attempt) * 200 * time.Millisecond)):
		}
	}
}

func (c *conn) execRepeating(ctx context.Context, attempts persistence, sql diag.Text) (rows *graph.Rows, err error) {
	err = c.repeating(ctx, attempts, func() error {
		rows, _, err = c.exec(ctx, sql)
		return err
	})
	return rows, err
}

// read runs a statement that writes nothing.
func (c *conn) read(ctx context.Context, sql diag.Text) (*graph.Rows, error) {
	if strings.Contains(sql.Body, sqlscan.QuoteName(graph.LedgerSchema)) {
		return c.execRepeating(ctx, c.inRaces(readAttempts), sql)
	}
	return c.execRepeating(ctx, c.afterLostTasks, sql)
}

// ask reads what the catalog holds, which other runs change meanwhile.
func (c *conn) ask(ctx context.Context, format string, args ...any) ([][]any, error) {
	rows, err := c.execRepeating(ctx, c.inRaces(readAttempts), plain(format, args...))
	if err != nil {
		return nil, err
	}
	return rows.Values, nil
}

func (c *conn) Run(ctx context.Context, sql diag.Text) (*graph.Rows, error) {
	rows, err := c.route(ctx, parse(sql, false))
	return rows, c.withOwnNames(err)
}

func (c *conn) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	rows := &graph.Rows{}
	for _, sql := range sqlscan.Split(script) {
		var err error
		switch s := parse(sql, true); {
		case s.verb == "rollback" && c.open:
			err = sql.ErrorAt(0, "ROLLBACK would undo the model's own staging").WithHint("remove it; xform publishes nothing when a statement or a test fails")
		case s.verb == "rollback":
			err = sql.ErrorAt(0, "ROLLBACK cannot undo anything on Trino, where each statement commits by itself").WithHint("remove it")
		case s.verb != "begin" && s.verb != "start" && s.verb != "commit" && s.verb != "end":
			if _, err = c.confined(sql); err == nil { // now, since routing may put it off
				rows, err = c.route(ctx, s)
			}
		}
		if err != nil {
			return nil, diag.Wrap(sql.ErrorAt(0, "").Pos, c.withOwnNames(err))
		}
	}
	return rows, nil
}

// withOwnNames puts in a message the names for which staged tables stand.
func (c *conn) withOwnNames(err error) error {
	if message, ok := errors.AsType[*diag.Message](err); ok && failedAs(err, func(*failure) bool { return true }) {
		for i := range c.staged {
			// The later ones come first, since their numbers may start with an earlier one's.
			table := c.staged[len(c.staged)-1-i]
			message.Text = strings.ReplaceAll(message.Text, table.Name, table.standsFor)
		}
	}
	return err
}

func (c *conn) Describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	query, err := c.redirect(ctx, sqlscan.TrimSemicolons(query), redirection{unstaged: true})
	if err != nil {
		return nil, err
	}
	return c.describe(ctx, query)
}

func (c *conn) describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	rows, err := c.read(ctx, diag.Surround("select * from (\n", query, "\n) where false"))
	if err != nil {
		return nil, err
	}
	return rows.Fields, nil
}

func (c *conn) Begin(_ context.Context, target graph.Relation) (graph.Relation, error) {
	c.Rollback()
	c.open, c.began, c.home = true, time.Now(), graph.Relation{Database: target.Database, Schema: target.Schema}
	if target.Name != "" {
		c.main = c.draftFor(target)
	}
	return target, nil
}

func (c *conn) Created(stored graph.Stored) { c.catalog.put(c.qualified(stored.Relation), &stored) }

func (c *conn) Untested() { c.untested = true }

func (c *conn) Exposed() bool { return c.exposed }

func (*conn) Aborted(context.Context) bool { return false }

func (c *conn) Rollback() {
	for _, d := range c.drafts {
		if d.publication != nil && d.publication.query != nil {
			d.publication.query.cancel()
		}
	}
	c.open, c.untested, c.exposed, c.drafts, c.main, c.held = false, false, false, nil, nil, nil
	c.dropStaged()
}

func (c *conn) Mock(ctx context.Context, table graph.Relation, query diag.Text) error {
	query, err := c.redirect(ctx, query, redirection{})
	if err == nil {
		c.scratch[table.Name] = "(\n" + query.Body + "\n)"
		_, err = c.describe(ctx, query)
	}
	return err
}

func (c *conn) Carry(ctx context.Context, query diag.Text) (diag.Text, error) {
	table := c.Syntax().Scratch(fmt.Sprint("carried_", c.staging.count.Add(1)))
	_, err := c.Run(ctx, c.Syntax().CreateScratch(table, query))
	return diag.Plain("select * from " + table.SQL()), err
}

func (c *conn) Release() {
	clear(c.scratch)
	c.Rollback()
}
