package strategy

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// Apply plans bringing the table up to date with the log. With Extend it works out the rows of the
// keys that this commit's events touch, and changes the table in one statement.
func (c Changes) Apply() Plan {
	log := selectAll(c.Log.Target)
	return describe(log, func(fields []graph.Field) (Plan, error) {
		k := keyOf(c.Flow.CDC.Keys, fields)
		if !c.Extend {
			return join(c.finished(c.rows(log, log, fields), Job.addRows), c.compact(k, "true")), nil
		}
		touched := c.Syntax.Scratch("touched")
		isTouched := fmt.Sprintf("exists (select 1 from %s as t where %s)", touched.SQL(), k.match("t", outer))
		events := diag.Plain(fmt.Sprintf("select * from %s as %s where %s", c.Log.Target.SQL(), outer, isTouched))
		merge := c.finished(c.rows(events, log, fields), func(j Job) Plan {
			return j.stage(j.Query, graph.SchemaAppend, func(rows batch) Plan {
				return Plan{c.revise(k.part("o", touched.SQL())), c.merge(rows, isTouched)}
			})
		})
		return join(c.findTouched(touched), merge, c.compact(k, isTouched), Plan{statement("drop table %s", touched.SQL())}), nil
	})
}

// finished gives rows the declared shape, and passes them to write.
func (c Changes) finished(rows diag.Text, write func(Job) Plan) Plan {
	job := c.Job
	job.Query, job.Quarantine, job.Added = rows, nil, nil
	return job.shaped(func(job Job) Plan { return screen{Job: job, required: c.Node.Config.Shape.Required()}.apply(write) })
}

// findTouched stores the keys of the new events, and those that a new truncation reaches.
func (c Changes) findTouched(touched graph.Relation) Plan {
	log, isNew := c.Log.Target.SQL(), fmt.Sprint(commitColumn, " >= ", c.Commit)
	truncations := fmt.Sprintf("from %s where %s and %s = %s", log, isNew, actionColumn, actTruncate)
	return ask("select count(*) "+truncations, func(found *graph.Rows) (Plan, error) {
		condition := isNew
		if found.Values[0][0] != 0 {
			condition += fmt.Sprintf(" or %s < (select max(%[1]s) %s)", sequenceColumn, truncations)
		}
		keys := fmt.Sprintf("select distinct %s from %s where %s <> %s and (%s)", sqlscan.QuoteNames(c.Flow.CDC.Keys), log, actionColumn, actTruncate, condition)
		return Plan{{SQL: c.Syntax.CreateScratch(touched, diag.Plain(keys))}}, nil
	})
}

// RowIdentity returns the columns that tell the rows of a CDC target apart.
func RowIdentity(cdc *graph.CDC) []string {
	if cdc.History {
		return append(slices.Clone(cdc.Keys), startColumn)
	}
	return cdc.Keys
}

// merge makes rows the only ones of the touched keys. A row that is already right is left alone.
func (c Changes) merge(rows batch, isTouched string) Step {
	identity := RowIdentity(c.Flow.CDC)
	k, columns := keyOf(identity, rows.fields), list(rows.fields, ", ", quoted)
	changes := fmt.Sprintf("select %s, false as __xform_gone from %s as r union all select %[1]s, true from %[3]s as "+outer+" where %[4]s and not exists (select 1 from %[2]s as r where %[5]s)",
		columns, rows.sql, c.Target.SQL(), isTouched, k.match("r", outer))
	var assignments []string
	for _, field := range rows.fields {
		if !named(identity, field.Name) {
			assignments = append(assignments, quoted(field)+" = n."+quoted(field))
		}
	}
	update := ""
	if assignments != nil {
		update = fmt.Sprintf(" when matched and %s is distinct from %s then update set %s", c.Syntax.Exact("o", rows.fields), c.Syntax.Exact("n", rows.fields), strings.Join(assignments, ", "))
	}
	return writing("merge into %s as o using (%s) as n on %s when matched and n.__xform_gone then delete%s when not matched then insert (%s) values (%s)",
		c.Target.SQL(), changes, k.match("o", "n"), update, columns, list(rows.fields, ", ", func(f graph.Field) string { return "n." + quoted(f) }))
}

// compact forgets the events that can no longer matter, where a key's last event alone decides its
// row. A last event that is a delete stays, as the key's tombstone.
func (c Changes) compact(k key, isTouched string) Plan {
	if c.Flow.CDC.History || c.Flow.CDC.IgnoreNulls != nil {
		return nil
	}
	last := fmt.Sprintf("(select %s, max(%s) as %[2]s from %[3]s as "+outer+" where %[4]s <> %[5]s and %[6]s group by %[1]s having count(*) > 1)",
		k.over(outer), sequenceColumn, c.Log.Target.SQL(), actionColumn, actTruncate, isTouched)
	part := k.part("o", last)
	part.Match += fmt.Sprintf(" and o.%s < %s.%s", sequenceColumn, engine.KeysAlias, engine.KeyColumn(part.Width))
	k.parts = append(slices.Clone(k.parts), sequenceColumn)
	part.Keys, part.Width, part.Where = k.columns("r", last), len(k.parts), "o."+actionColumn+" <> "+actTruncate
	return Plan{{Change: engine.Remove{Target: c.Log.Target, Part: part}}}
}
