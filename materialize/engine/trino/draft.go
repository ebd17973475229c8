package trino

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// draft is what a relation will be once it is published. At most one of dropped, pending, whole
// and edit is set.
type draft struct {
	target  graph.Relation
	dropped bool
	// pending is a replacement that has not run. A view's never does, and a table's only if it is
	// read: what nothing tests is published straight from its query.
	pending *engine.Replace
	wrote   func(rows int)
	valid   bool // the pending view's query has been checked
	// view is the definition, after the name, of a pending view that a project's statement made.
	view diag.Text
	// follows marks a view that reads the main draft, and so is published after it.
	follows bool
	// onDemand marks a pending table whose query reads nothing that may change before the publication.
	onDemand bool
	// whole holds all of the new rows.
	whole *stagedTable
	edit  *edit

	declaration
	// sole marks a table whose rows cannot be made again, which must not replace one that has
	// appeared meanwhile.
	sole bool
	// origin is the snapshot from which a whole table's rows were derived, if they were.
	origin *int

	publication *publication
}

func (d *draft) changed() bool {
	return d.dropped || d.pending != nil || d.whole != nil || d.edit != nil
}

func (c *conn) draftFor(target graph.Relation) *draft {
	target = c.qualified(target)
	if i := slices.IndexFunc(c.drafts, func(d *draft) bool { return d.target == target }); i >= 0 {
		return c.drafts[i]
	}
	c.drafts = append(c.drafts, &draft{target: target})
	return c.drafts[len(c.drafts)-1]
}

func (c *conn) Apply(ctx context.Context, change engine.Change, wrote func(rows int)) error {
	if permit, ok := change.(engine.Permit); ok {
		return c.permit(ctx, permit)
	}
	if table := change.Table(); table.Schema == "" && strings.HasPrefix(table.Name, scratchPrefix) {
		return c.applyAtOnce(ctx, change, wrote)
	}
	if c.open {
		return c.withOwnNames(c.apply(ctx, c.draftFor(change.Table()), change, wrote))
	}
	if _, err := c.Begin(ctx, change.Table()); err != nil {
		return err
	}
	defer c.Rollback()
	if err := c.Apply(ctx, change, wrote); err != nil {
		return err
	}
	return c.Commit(ctx)
}

// applyAtOnce runs the statement of a change to a table that no reader sees.
func (c *conn) applyAtOnce(ctx context.Context, change engine.Change, wrote func(rows int)) error {
	sql := change.Statement(c.Syntax())
	if remove, ok := change.(engine.Remove); ok && remove.Part.Alias+remove.Part.Keys != "" {
		sql = diag.Plain(editStatement(remove.Target, &remove.Part, nil, "", "true"))
	}
	if sql.Body == "" {
		return nil
	}
	rows, err := c.Run(ctx, sql)
	if err != nil {
		return err
	}
	if count, known := engine.Count(rows); known {
		wrote(count)
	}
	return nil
}

func (c *conn) apply(ctx context.Context, d *draft, change engine.Change, wrote func(rows int)) error {
	if replace, ok := change.(engine.Replace); ok {
		return c.replace(ctx, d, replace, wrote)
	}
	if err := c.stage(ctx, d); err != nil {
		return err
	}
	if alter, ok := change.(engine.Alter); ok && alter.Action == engine.RetypeColumn {
		return c.retype(ctx, d, alter.Field)
	}
	if d.whole != nil {
		return c.applyAtOnce(ctx, change, wrote)
	}
	if err := c.beginEdit(ctx, d); err != nil {
		return err
	}
	switch change := change.(type) {
	case engine.Alter:
		d.edit.alter(change)
	case engine.Revise:
		return c.revise(ctx, d, change.Part)
	case engine.Append:
		if d.edit.working == nil {
			return c.add(ctx, d, change, wrote)
		}
		return c.applyAtOnce(ctx, change, wrote)
	case engine.Remove:
		if d.edit.removed == nil {
			return c.remove(ctx, d, change.Part)
		}
		if err := c.revise(ctx, d, engine.Part{}); err != nil {
			return err
		}
		return c.applyAtOnce(ctx, change, wrote)
	}
	return nil
}

func (c *conn) replace(ctx context.Context, d *draft, change engine.Replace, wrote func(rows int)) (err error) {
	if !change.View {
		if err := c.needIceberg(ctx, d.target.Database); err != nil {
			return err
		}
	}
	d.dropped = false
	if change.Query, err = c.redirect(ctx, change.Query, redirection{}); err != nil {
		return err
	}
	change.Config = cmp.Or(change.Config, &graph.Config{})
	kind := change.Config.Materialized
	*d = draft{
		target: d.target, pending: &change, wrote: wrote, declaration: declaration{properties: change.Config.Properties},
		sole: kind == graph.Incremental || kind == graph.History || kind == graph.Streaming,
	}
	return nil
}

func (c *conn) Stage(ctx context.Context) error {
	for _, d := range c.drafts {
		if d.onDemand {
			continue
		}
		if err := c.stage(ctx, d); err != nil {
			return c.withOwnNames(err)
		}
	}
	return nil
}

func (c *conn) stage(ctx context.Context, d *draft) error {
	if d.pending == nil || d.valid {
		return nil
	}
	if d.pending.View {
		_, err := c.describe(ctx, d.pending.Query)
		d.valid = err == nil
		return err
	}
	table, rows, err := c.createStaged(ctx, d.target, d.target.Name, "table", tableDefinition(withoutLocation(d.properties), d.pending.Query))
	if err != nil {
		return err
	}
	if count, known := engine.Count(rows); known && d.wrote != nil {
		d.wrote(count)
	}
	d.pending, d.wrote, d.whole = nil, nil, table
	return nil
}

// rowsOf returns what stands after FROM to read a draft.
func (c *conn) rowsOf(ctx context.Context, d *draft, unstaged bool) (string, error) {
	if d.pending != nil && !d.pending.View && !unstaged {
		if err := c.stage(ctx, d); err != nil {
			return "", err
		}
	}
	switch {
	case d.pending != nil:
		return "(\n" + d.pending.Query.Body + "\n)", nil
	case d.whole != nil:
		return d.whole.SQL(), nil
	case d.edit != nil:
		return d.edit.rows(d.target), nil
	}
	return d.target.SQL(), nil
}

// writable returns the staged table on which a statement has the effect that it would on the draft.
func (c *conn) writable(ctx context.Context, d *draft, s statement) (*stagedTable, error) {
	if d.whole == nil && s.changesColumns() {
		if err := c.rewrite(ctx, d, "*"); err != nil {
			return nil, err
		}
	}
	if d.whole != nil {
		return d.whole, nil
	}
	err := c.beginEdit(ctx, d)
	switch {
	case err != nil:
	case s.verb != "insert" && (s.byUser || !d.edit.revised):
		err = c.revise(ctx, d, engine.Part{})
	case d.edit.working == nil:
		err = c.gather(ctx, d, d.edit.additions())
	}
	if err != nil {
		return nil, err
	}
	return d.edit.working, nil
}

// retype changes a column's type: in place where Iceberg can, and otherwise by writing all rows anew.
func (c *conn) retype(ctx context.Context, d *draft, field graph.Field) error {
	rows, err := c.rowsOf(ctx, d, false)
	if err != nil {
		return err
	}
	fields, err := c.describe(ctx, diag.Plain("select * from "+rows))
	at := graph.FindField(fields, field.Name)
	if err != nil || at < 0 {
		return err
	}
	if d.whole == nil && widens(fields[at].Type, field.Type) {
		if err = c.beginEdit(ctx, d); err == nil {
			d.edit.alter(engine.Alter{Target: d.target, Action: engine.RetypeColumn, Field: field})
		}
		return err
	}
	wanted := slices.Clone(fields)
	wanted[at].Type = field.Type
	return c.rewrite(ctx, d, projection(wanted, fields))
}

func widens(from, to string) bool {
	var digits, scale, newDigits, newScale int
	if _, err := fmt.Sscanf(from+" "+to, "DECIMAL(%d,%d) DECIMAL(%d,%d)", &digits, &scale, &newDigits, &newScale); err == nil {
		return scale == newScale && digits < newDigits
	}
	return from == "INTEGER" && to == "BIGINT" || from == "REAL" && to == "DOUBLE"
}

// rewrite turns a draft into a whole table of the given columns of its rows.
func (c *conn) rewrite(ctx context.Context, d *draft, columns string) (err error) {
	if d.whole == nil {
		if err = c.beginEdit(ctx, d); err != nil {
			return err
		}
		if d.declaration, err = c.declarationOf(ctx, d.target); err != nil {
			return err
		}
		d.origin = &d.edit.base
	}
	rows, err := c.rowsOf(ctx, d, false)
	if err != nil {
		return err
	}
	d.pending, d.whole, d.edit = &engine.Replace{Query: diag.Plain("select " + columns + " from " + rows)}, nil, nil
	return c.stage(ctx, d)
}

func isLocation(p graph.Property) bool { return strings.HasSuffix(strings.ToLower(p.Name), "location") }

func withoutLocation(properties []graph.Property) []graph.Property {
	return slices.DeleteFunc(slices.Clone(properties), isLocation)
}

// tableDefinition is what follows the name in CREATE TABLE.
func tableDefinition(properties []graph.Property, query diag.Text) diag.Text {
	var out diag.Builder
	out.Append(withClause(properties))
	out.Append(diag.Surround(" as (\n", query, "\n)"))
	return out.Text()
}

func withClause(properties []graph.Property) diag.Text {
	var out diag.Builder
	for i, property := range properties {
		if i == 0 {
			out.Plain(" with (")
		} else {
			out.Plain(", ")
		}
		out.Generated(sqlscan.QuoteName(property.Name)+" = "+property.SQL+"\n", property.Pos)
	}
	if len(properties) > 0 {
		out.Plain(")")
	}
	return out.Text()
}
