package trino

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// publication is the statement that makes a draft visible, with those that must surround it.
type publication struct {
	before, after []diag.Text
	sql           diag.Text // may be empty
	query         *query    // of sql, once it has an ID
	// renamed is the staged relation that sql renames.
	renamed *stagedTable
	// displaced is a relation of the other kind, whose name it takes.
	displaced *graph.Stored
	// base is the snapshot that the table must still have, and fresh says that it must not exist.
	base  *int
	fresh bool
}

// receipt is the ID of the query that made, or will make, the published snapshot.
func (p *publication) receipt() string {
	switch {
	case p.renamed != nil:
		return p.renamed.lastWrite
	case p.query != nil:
		return p.query.id
	}
	return ""
}

func plain(format string, args ...any) diag.Text { return diag.Plain(fmt.Sprintf(format, args...)) }

func dropStatement(stored *graph.Stored) diag.Text {
	return plain("drop %s %s", kindOf(stored), stored.Relation.SQL())
}

// guard is a condition that fails its statement unless the table is at the given snapshot.
func guard(table graph.Relation, snapshot int) string {
	return fmt.Sprintf("if((%s) = %d, true, fail('the table has changed'))", currentSnapshot(table), snapshot)
}

// prepare plans a draft's publication, and has it given an ID.
func (c *conn) prepare(ctx context.Context, d *draft) error {
	if d.publication != nil {
		return nil
	}
	existing, err := c.lookupPublished(ctx, d.target)
	if err != nil {
		return err
	}
	p := &publication{}
	switch {
	case d.edit != nil:
		c.planEdit(d, p)
	case d.dropped && existing != nil:
		p.sql = dropStatement(existing)
	case d.pending != nil && d.pending.View:
		err = c.planView(ctx, d, p, existing)
	case d.pending != nil || d.whole != nil:
		err = c.planTable(ctx, d, p, existing)
	}
	if err == nil && p.sql.Body != "" {
		p.query, err = c.start(ctx, p.sql)
	}
	d.publication = p
	return err
}

func (c *conn) planEdit(d *draft, p *publication) {
	e := d.edit
	for _, change := range e.alterations {
		if change.Action == engine.DropColumn {
			p.after = append(p.after, change.Statement(c.Syntax()))
		} else {
			p.before = append(p.before, change.Statement(c.Syntax()))
		}
	}
	if isEmpty := e.working != nil && e.working.rows == 0 && (e.removed == nil || e.revised && !e.removesAll()); !e.isPlain() && !isEmpty {
		p.base = &e.base
		p.sql = diag.Plain(editStatement(d.target, e.removed, e.fields, strings.Join(e.additions(), " union all "), guard(d.target, e.base)))
	}
}

func (c *conn) planView(ctx context.Context, d *draft, p *publication, existing *graph.Stored) error {
	definition := d.view
	if definition.Body == "" {
		security := " security definer as\n"
		if d.pending.Config.InvokerRights {
			security = " security invoker as\n"
		}
		definition = diag.Surround(security, d.pending.Query, "\n")
	}
	p.sql = diag.Surround("create or replace view "+d.target.SQL(), definition, "")
	if existing == nil || existing.IsView {
		return nil
	}
	// The table gives way only once such a view could be made. Not every metastore could rename that one in.
	p.displaced = existing
	_, _, err := c.createStaged(ctx, d.target, d.target.Name, "view", definition)
	return err
}

func (c *conn) planTable(ctx context.Context, d *draft, p *publication, existing *graph.Stored) (err error) {
	isNew, placed := existing == nil || existing.IsView, slices.ContainsFunc(d.properties, isLocation)
	if existing != nil && existing.IsView {
		// The rows must be where they stay before the view gives up its name.
		if err = c.stage(ctx, d); err == nil && placed {
			d.whole, _, err = c.createStaged(ctx, d.target, d.target.Name, "table", tableDefinition(d.properties, plain("select * from %s", d.whole.SQL())))
		}
		if err != nil {
			return err
		}
		p.displaced = existing
	}
	if isNew && d.whole != nil && (!placed || p.displaced != nil) {
		p.fresh, p.renamed, p.sql = true, d.whole, renameStatement("table", d.whole.Relation, d.target)
		return nil
	}
	for _, column := range slices.Sorted(maps.Keys(d.comments)) {
		subject := "table " + d.target.SQL()
		if column != "" {
			subject = "column " + d.target.SQL() + "." + column
		}
		p.after = append(p.after, plain("comment on %s is %s", subject, d.comments[column]))
	}
	var query diag.Text
	switch {
	case d.whole == nil:
		query = d.pending.Query
	case d.origin != nil && !isNew:
		p.base, query = d.origin, plain("select * from %s where %s", d.whole.SQL(), guard(d.target, *d.origin))
	default:
		query = plain("select * from %s", d.whole.SQL())
	}
	verb := "create or replace table "
	if p.fresh = isNew && d.sole; p.fresh {
		verb = "create table "
	}
	p.sql = diag.Surround(verb+d.target.SQL(), tableDefinition(d.properties, query), "")
	return nil
}

// publishSides publishes the tables that are written beside the main one. They come first, since a
// run that ends between the two is repeated.
func (c *conn) publishSides(ctx context.Context) (map[graph.Relation]string, error) {
	receipts := map[graph.Relation]string{}
	for _, d := range slices.Clone(c.drafts) {
		if d == c.main || d.follows {
			continue
		}
		if err := c.prepare(ctx, d); err != nil {
			return nil, err
		}
		if receipt := d.publication.receipt(); receipt != "" {
			receipts[d.target] = receipt
		}
		if err := c.publish(ctx, d); err != nil {
			return nil, err
		}
	}
	return receipts, nil
}

func (c *conn) Receipts(ctx context.Context) (string, map[graph.Relation]string, error) {
	beside, err := c.publishSides(ctx)
	if err != nil || c.main == nil {
		return "", beside, c.withOwnNames(err)
	}
	if err := c.prepare(ctx, c.main); err != nil || c.main.pending != nil && c.main.pending.View {
		return "", beside, c.withOwnNames(err)
	}
	return c.main.publication.receipt(), beside, nil
}

func (c *conn) Revert(ctx context.Context, table graph.Relation, receipt string) error {
	d := c.draftFor(table)
	if stored, err := c.lookupPublished(ctx, table); d.changed() || stored == nil || stored.IsView {
		return err
	}
	now, err := c.snapshotNow(ctx, d.target)
	if err != nil {
		return err
	}
	rows, err := c.ask(ctx, "select snapshot_id from %s where %s", metadata(d.target, "snapshots"), madeBy(receipt))
	if len(rows) == 0 || rows[0][0] == now {
		return err
	}
	d.pending = &engine.Replace{Query: plain("select * from %s for version as of %v", d.target.SQL(), rows[0][0])}
	d.declaration, err = c.declarationOf(ctx, d.target)
	return err
}

func (c *conn) Published(ctx context.Context, table graph.Relation, receipt string) (bool, error) {
	if stored, err := c.lookupPublished(ctx, table); stored == nil || stored.IsView {
		return false, err
	}
	rows, err := c.ask(ctx, "select 1 from %s join %s using (snapshot_id) where is_current_ancestor and %s",
		metadata(table, "snapshots"), metadata(table, "history"), madeBy(receipt))
	if err != nil || len(rows) > 0 {
		return len(rows) > 0, err
	}
	// A query's ID starts with its time in UTC. A later commit whose parent is gone may have followed it.
	rows, err = c.ask(ctx, `select 1 from %s where parent_id not in (select snapshot_id from %[1]s)
		and format_datetime(committed_at at time zone 'UTC', 'yyyyMMdd_HHmmss') >= substr(%s, 1, 15)`, metadata(table, "snapshots"), sqlscan.QuoteString(receipt))
	if len(rows) > 0 {
		return false, engine.ErrExpired
	}
	return false, err
}

// Commit gives way to a cancelled context, which leaves each table wholly old or wholly new.
func (c *conn) Commit(ctx context.Context) error {
	defer c.Rollback()
	_, err := c.publishSides(ctx)
	if err == nil && c.main != nil {
		err = c.publish(ctx, c.main)
	}
	if err != nil {
		return c.withOwnNames(err)
	}
	late := func(sql diag.Text, err error) error {
		return diag.Wrap(sql.ErrorAt(0, "").Pos, err).WithNote(diag.Pos{}, "the relation was published before this statement ran")
	}
	for _, d := range c.drafts {
		if !d.follows {
			continue
		}
		if err := c.publish(ctx, d); err != nil {
			return late(d.view, err)
		}
	}
	for _, sql := range c.held {
		if _, err := c.inPlace(ctx, parse(sql, true)); err != nil {
			return late(sql, err)
		}
	}
	return nil
}

func (c *conn) publish(ctx context.Context, d *draft) error {
	if err := c.prepare(ctx, d); err != nil {
		return err
	}
	p := d.publication
	if len(p.before)+len(p.after) > 0 {
		c.stamps.drop(d.target)
	}
	err := c.execAll(ctx, p.before)
	if err == nil && p.displaced != nil {
		err = c.swap(ctx, d)
	} else if err == nil && p.query != nil {
		err = c.finishPublication(ctx, d)
	}
	if err == nil {
		err = c.execAll(ctx, p.after)
	}
	if err != nil {
		c.catalog.doubt(d.target, false)
		c.stamps.drop(d.target)
		return err
	}
	isView := d.pending != nil && d.pending.View
	switch {
	case p.query == nil:
	case d.dropped:
		c.catalog.put(d.target, nil)
	case isView:
		c.catalog.put(d.target, &graph.Stored{Relation: d.target, IsView: true})
		c.noteView(ctx, d.target)
	default:
		c.catalog.put(d.target, &graph.Stored{Relation: d.target})
		c.stamps.put(d.target, version{id: "query " + p.receipt(), receipt: p.receipt(), own: true})
	}
	if p.renamed != nil {
		p.renamed.gone = true
	}
	*d = draft{target: d.target}
	return nil
}

func (c *conn) execAll(ctx context.Context, statements []diag.Text) error {
	for _, sql := range statements {
		if _, _, err := c.exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// finishPublication runs the statement. If that fails it looks at the table to see what happened.
func (c *conn) finishPublication(ctx context.Context, d *draft) error {
	p := d.publication
	rows, err := p.query.finish(ctx)
	if err == nil {
		if count, known := engine.Count(rows); known && d.wrote != nil {
			d.wrote(count)
		}
		return nil
	}
	if ctx.Err() != nil || !failedAs(err, func(f *failure) bool { return p.fresh || p.base != nil || f.lostCommit() }) {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	c.catalog.doubt(d.target, false)
	c.stamps.drop(d.target)
	now, lookErr := c.versionOf(ctx, d.target, true)
	if lookErr != nil {
		return err
	}
	switch published, lookErr := c.Published(ctx, d.target, p.receipt()); {
	case published:
		return nil
	case lookErr != nil || p.base != nil && now.snapshot == *p.base:
		return err
	}
	return &diag.Message{
		Text: fmt.Sprintf("another writer changed %s while it was being built, so nothing was published", d.target),
		Hint: "run again", Cause: engine.ErrOvertaken, Public: true,
	}
}
