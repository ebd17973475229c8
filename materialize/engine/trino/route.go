package trino

import (
	"context"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// route runs a statement against the drafts, or keeps it for when they are published.
func (c *conn) route(ctx context.Context, s statement) (*graph.Rows, error) {
	if s.onlyReads() {
		sql, err := c.redirect(ctx, s.Text, redirection{nameOnly: s.is("show", "describe", "desc")})
		if err != nil {
			return nil, err
		}
		return c.read(ctx, sql)
	}
	if len(s.subject) == 1 && strings.HasPrefix(s.subject[0].Text, `"`+scratchPrefix) && s.is("create", "drop") {
		return c.routeScratch(ctx, s)
	}
	// What is put off must read its inputs before this statement can change them.
	if s.verb != "insert" || !c.isShared(s) {
		if err := c.Stage(ctx); err != nil {
			return nil, err
		}
	}
	if s.byUser {
		if names := s.writtenNames(); names == nil || len(names) > 0 {
			defer c.writes.Begin(names)()
		}
	}
	d, ordinary := c.draftNamed(s.subject), s.byUser && !s.says("materialized")
	switch {
	case ordinary && s.newName() != nil && (d != nil || c.draftNamed(s.newName()) != nil):
		return &graph.Rows{}, c.rename(ctx, s)
	case d != nil:
		if rows, handled, err := c.routeToDraft(ctx, d, s); handled || err != nil {
			return rows, err
		}
	case ordinary && s.verb == "create" && s.says("view"):
		if rows, handled, err := c.defineFollower(ctx, s); handled {
			return rows, err
		}
		return c.inPlace(ctx, s)
	}
	isLasting := !s.changesRows() && !s.says("table") || d != nil
	if isLasting && !s.is("set", "reset", "use", "prepare", "deallocate", "explain") &&
		slices.ContainsFunc(c.drafts, func(d *draft) bool { return d.changed() && s.mentions(d.target.Name) }) ||
		c.open && !s.byUser && s.verb == "drop" {
		c.held = append(c.held, s.Text)
		return &graph.Rows{}, nil
	}
	if c.main != nil && s.byUser {
		ofMain := d == c.main || c.draftNamed(s.newName()) == c.main
		c.exposed = c.exposed || ofMain && (s.says("materialized") || s.changesColumns()) || s.is("refresh", "call", "execute") && s.mentions(c.main.target.Name)
	}
	return c.inPlace(ctx, s)
}

// inPlace runs a statement that takes effect at once.
func (c *conn) inPlace(ctx context.Context, s statement) (rows *graph.Rows, err error) {
	how := redirection{subject: s.subject}
	if s.subject != nil {
		how.as = s.Body[s.subject[0].Start:s.subject[len(s.subject)-1].End()]
		if table, isScratch := c.scratch[s.subject[0].Value()]; isScratch {
			how.as = table
		}
	}
	sql, err := c.redirect(ctx, s.Text, how)
	if err != nil {
		return nil, err
	}
	id := ""
	defer func() { c.rebase(ctx, s, id) }()
	if s.changesNames() {
		defer c.catalog.doubt(c.relationOf(s.subject), s.verb == "alter")
	}
	if c.isShared(s) {
		return c.writeShared(ctx, s, sql)
	}
	q, err := c.start(ctx, sql)
	if err != nil {
		return nil, err
	}
	id = q.id
	c.stamps.sent.Store(id, true)
	rows, err = q.finish(ctx)
	if s.verb == "create" && !s.byUser && s.mentions("exists") && failedAs(err, (*failure).lostName) {
		return &graph.Rows{}, nil
	}
	return rows, err
}

// routeScratch gives a scratch name a table of its own. That stays until the transaction ends,
// because a draft may read it.
func (c *conn) routeScratch(ctx context.Context, s statement) (*graph.Rows, error) {
	name := s.subject[0].Value()
	if s.verb == "drop" {
		delete(c.scratch, name)
		return &graph.Rows{}, nil
	}
	definition, err := c.redirect(ctx, s.definition(), redirection{})
	if err != nil {
		return nil, err
	}
	table, rows, err := c.createStaged(ctx, c.home, strings.TrimPrefix(name, scratchPrefix), "table", definition)
	if err == nil {
		c.scratch[name] = table.SQL()
	}
	return rows, err
}

// routeToDraft handles a statement whose subject is being built, if it bears on its rows or columns.
func (c *conn) routeToDraft(ctx context.Context, d *draft, s statement) (rows *graph.Rows, handled bool, err error) {
	found, err := c.Lookup(ctx, d.target)
	switch {
	case err != nil:
		return nil, true, err
	case s.says("materialized") && d.dropped:
		return nil, false, c.publish(ctx, d) // Trino alone can stage a materialized view, and needs the name
	case s.says("materialized"):
		return nil, false, nil
	case s.verb == "create" && (s.byUser || s.says("table") && (s.says("replace") || d.dropped)):
		rows, err = c.define(ctx, d, s, found)
		return rows, true, err
	case found == nil && d.dropped && s.says("exists"):
		return &graph.Rows{}, true, nil
	case found == nil && d.dropped:
		return nil, true, s.ErrorAt(s.subject[0].Start, "%s does not exist: an earlier statement dropped it", d.target)
	case found == nil:
		return nil, false, nil
	case s.verb == "drop" && s.says("view") == found.IsView:
		*d = draft{target: d.target, dropped: true}
		return &graph.Rows{}, true, nil
	case found.IsView || !s.changesRows() && !(s.changesColumns() && d.changed()):
		return nil, false, nil
	}
	if err := c.stage(ctx, d); err != nil {
		return nil, true, err
	}
	if where := s.whereClause(); d.whole == nil && s.is("delete", "truncate") && (where.Body != "" || len(s.after) == 0) &&
		sqlscan.Sources("select "+where.Body) == nil && !d.changed() {
		return &graph.Rows{}, true, c.removeWhere(ctx, d, where)
	}
	if c.untested && s.verb != "insert" && !d.changed() {
		return nil, false, nil
	}
	table, err := c.writable(ctx, d, s)
	if err != nil {
		return nil, true, err
	}
	how := redirection{subject: s.subject, as: table.SQL()}
	if s.verb == "merge" && s.next(0).Is("using") {
		how.as += " as " + sqlscan.QuoteName(d.target.Name)
	} else if s.is("update", "delete") {
		how.unaliased = d
	}
	sql, err := c.redirect(ctx, s.Text, how)
	if s.verb == "truncate" {
		sql = diag.Plain("delete from " + table.SQL())
	}
	if err == nil {
		rows, err = c.write(ctx, table, sql)
	}
	return rows, true, err
}

// removeWhere takes a hook's DELETE as a change, so that the table need not be copied.
func (c *conn) removeWhere(ctx context.Context, d *draft, where diag.Text) error {
	if where.Body != "" {
		// An error in the condition is to point at the hook.
		if _, err := c.describe(ctx, diag.Surround("select 1 from "+d.target.SQL()+" where ", where, "\n")); err != nil {
			return err
		}
	}
	return c.Apply(ctx, engine.Remove{Target: d.target, Part: engine.Part{Where: where.Body}}, func(int) {})
}
