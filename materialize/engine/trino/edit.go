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

// edit is a table as its stored rows, less a part of them, and more from staged tables. Tests read
// that union, and one MERGE publishes it, so the rows that stay are never copied.
type edit struct {
	base           int // the snapshot from which it started
	stored, fields []graph.Field
	alterations    []engine.Alter

	removed *engine.Part
	added   []engine.Append
	// working, if set, takes the place of added. Statements write to it.
	working *stagedTable
	// revised says that working has the rows of removed, and those are all that will be touched.
	revised bool
}

func (c *conn) beginEdit(ctx context.Context, d *draft) error {
	if d.edit != nil {
		return nil
	}
	if err := c.needIceberg(ctx, d.target.Database); err != nil {
		return err
	}
	base, err := c.baseOf(ctx, d.target)
	if err != nil {
		return err
	}
	fields, err := c.describe(ctx, diag.Plain("select * from "+d.target.SQL()))
	if err == nil {
		d.edit = &edit{base: base, stored: fields, fields: slices.Clone(fields)}
	}
	return err
}

// isPlain reports that no row has been added or removed so far.
func (e *edit) isPlain() bool { return e.removed == nil && e.added == nil && e.working == nil }

func (e *edit) removesAll() bool { return e.removed != nil && e.removed.Keys+e.removed.Where == "" }

func (e *edit) alter(change engine.Alter) {
	e.added, e.working, e.revised = e.sources(), nil, false
	e.alterations, e.fields = append(e.alterations, change), slices.Clone(e.fields)
	switch at := graph.FindField(e.fields, change.Field.Name); {
	case change.Action == engine.AddColumn:
		e.fields = append(e.fields, change.Field)
	case at < 0:
	case change.Action == engine.DropColumn:
		e.fields = slices.Delete(e.fields, at, at+1)
	default:
		e.fields[at].Type = change.Field.Type
	}
}

func (e *edit) sources() []engine.Append {
	if e.working != nil {
		return []engine.Append{{Fields: e.fields, Rows: e.working.SQL()}}
	}
	return e.added
}

// projection selects the wanted columns from rows that have others.
func projection(wanted, have []graph.Field) string {
	columns := make([]string, len(wanted))
	for i, field := range wanted {
		name := sqlscan.QuoteName(field.Name)
		switch at := graph.FindField(have, field.Name); {
		case at < 0:
			columns[i] = fmt.Sprintf("cast(null as %s) as %s", field.Type, name)
		case have[at].Type != field.Type:
			columns[i] = fmt.Sprintf("cast(%s as %s) as %[1]s", name, field.Type)
		default:
			columns[i] = name
		}
	}
	return strings.Join(columns, ", ")
}

// additions returns queries for the rows that the table gains.
func (e *edit) additions() (queries []string) {
	for _, source := range e.sources() {
		queries = append(queries, "select "+projection(e.fields, source.Fields)+" from "+source.Rows+" as r")
	}
	return queries
}

func aliasOf(part *engine.Part, table graph.Relation) string {
	if part == nil {
		return sqlscan.QuoteName(table.Name)
	}
	return cmp.Or(part.Alias, sqlscan.QuoteName(table.Name))
}

func outside(part *engine.Part) string { return "not coalesce(" + part.Condition() + ", false)" }

func (e *edit) storedRows(table graph.Relation, part *engine.Part, where string) string {
	return fmt.Sprintf("select * from (select %s from %s) as %s where %s", projection(e.fields, e.stored), table.SQL(), aliasOf(part, table), where)
}

// rows returns what stands after FROM to read the table as it will be.
func (e *edit) rows(table graph.Relation) string {
	if e.removesAll() && e.working != nil {
		return e.working.SQL()
	}
	kept := "true"
	if e.removed != nil {
		kept = outside(e.removed)
	}
	return "(" + strings.Join(append([]string{e.storedRows(table, e.removed, kept)}, e.additions()...), " union all ") + ")"
}

func (c *conn) add(ctx context.Context, d *draft, change engine.Append, wrote func(rows int)) error {
	rows, err := c.redirect(ctx, diag.Plain("select * from "+change.Rows+" as r"), redirection{})
	if err != nil {
		return err
	}
	count := -1
	if table := c.stagedAs(c.scratch[strings.Trim(change.Rows, `"`)]); table != nil {
		count = table.rows
	}
	if count < 0 {
		counted, err := c.ask(ctx, "select count(*) from (%s)", rows.Body)
		if err != nil {
			return err
		}
		count, _ = counted[0][0].(int)
	}
	if change.Rows = "(" + rows.Body + ")"; count > 0 {
		d.edit.added = append(d.edit.added, change)
	}
	wrote(count)
	return nil
}

func (c *conn) remove(ctx context.Context, d *draft, part engine.Part) error {
	for _, sql := range []*string{&part.Keys, &part.Where} {
		resolved, err := c.redirect(ctx, diag.Plain(*sql), redirection{})
		if err != nil {
			return err
		}
		*sql = resolved.Body
	}
	if part.Where = c.stopClock(part.Where); part.Where == "true" {
		part.Where = ""
	}
	e := d.edit
	var kept []engine.Append
	for _, rows := range e.additions() {
		rows = fmt.Sprintf("(select * from (%s) as %s where %s)", rows, aliasOf(&part, d.target), outside(&part))
		kept = append(kept, engine.Append{Fields: e.fields, Rows: rows})
	}
	e.removed, e.added, e.working = &part, kept, nil
	return nil
}

// revise moves a part of the rows to the working table. Once rows have changed it moves them all.
func (c *conn) revise(ctx context.Context, d *draft, part engine.Part) error {
	e := d.edit
	if e.removesAll() && e.working != nil {
		e.revised = true
		return nil
	}
	queries := e.additions()
	if e.removed != nil {
		queries, e.removed = []string{"select * from " + e.rows(d.target)}, &engine.Part{}
	} else if err := c.remove(ctx, d, part); err != nil {
		return err
	} else {
		queries = append(queries, e.storedRows(d.target, e.removed, e.removed.Condition()))
	}
	e.revised = true
	return c.gather(ctx, d, queries)
}

// gather makes the working table of the queries' rows.
func (c *conn) gather(ctx context.Context, d *draft, queries []string) (err error) {
	if len(queries) == 0 {
		queries = []string{d.edit.storedRows(d.target, nil, "false")}
	}
	d.edit.working, _, err = c.createStaged(ctx, d.target, d.target.Name, "table", tableDefinition(nil, diag.Plain(strings.Join(queries, " union all "))))
	d.edit.added = nil
	return err
}

// editStatement deletes a part of a table's rows and adds those of a query, in one commit. It is
// always a MERGE, which unlike an INSERT fails if another writer commits while it runs.
func editStatement(table graph.Relation, removed *engine.Part, fields []graph.Field, added, guard string) string {
	alias, on := aliasOf(removed, table), "false"
	columns := []string{"xform_adds"}
	removal, addition := []string{"false"}, []string{"true"}
	var names, values, sources []string
	for i, field := range fields {
		column := fmt.Sprint("xform_value_", i)
		columns, removal, addition = append(columns, column), append(removal, "null"), append(addition, sqlscan.QuoteName(field.Name))
		names, values = append(names, field.Name), append(values, engine.KeysAlias+"."+column)
	}
	actions := ""
	if removed != nil {
		for i := range removed.Width {
			columns, removal, addition = append(columns, engine.KeyColumn(i)), append(removal, engine.KeyColumn(i)), append(addition, "null")
		}
		// A path is never NULL, but the planner does not know that, and so joins by hash.
		on, actions = fmt.Sprintf(`%s.xform_adds = (%s."$path" is null)`, engine.KeysAlias, alias), " when matched then delete"
		sources = []string{"select " + strings.Join(removal, ", ")}
		if removed.Keys != "" {
			on, sources[0] = on+" and "+removed.Match, sources[0]+" from (select distinct * from ("+removed.Keys+"))"
		}
		if sqlscan.Sources("select "+removed.Where) != nil {
			actions = " when matched and (" + removed.Where + "\n) then delete" // a join's condition cannot hold every subquery
		} else if removed.Where != "" {
			on += " and (" + removed.Where + "\n)"
		}
	}
	if added != "" {
		sources = append(sources, "select "+strings.Join(addition, ", ")+" from ("+added+")")
		actions += fmt.Sprintf(" when not matched and %s.xform_adds then insert (%s) values (%s)", engine.KeysAlias, sqlscan.QuoteNames(names), strings.Join(values, ", "))
	}
	return fmt.Sprintf("merge into %s as %s using (select * from (%s) as r(%s) where %s) as %s on %s%s",
		table.SQL(), alias, strings.Join(sources, " union all "), strings.Join(columns, ", "), guard, engine.KeysAlias, on, actions)
}
