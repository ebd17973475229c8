package strategy

import (
	"cmp"
	"fmt"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// AppendRows plans one batch of a flow. It makes the table or, with Extend, adds to it by name.
func AppendRows(job Job) Plan { return Screen(job, Job.addRows) }

// AppendSide plans adding a query's rows to a side table, which it makes if there is none.
func AppendSide(job Job, side Side, query diag.Text) Plan {
	return uncounted(job.beside(side, query, true).addRows())
}

// Recompute plans making the table equal to the job's query. Where the table lacks only some rows
// it appends those, so that it can still be streamed from; otherwise it calls replaced.
func Recompute(job Job, replaced func()) Plan {
	extend := job.Extend
	job.Extend = false // the quarantine is replaced
	return Screen(job, func(j Job) Plan {
		if !extend {
			return j.table(j.Query)
		}
		fresh := j.Syntax.Scratch("recomputed")
		replace := append(j.table(selectAll(fresh)), later(func() Plan { replaced(); return nil }))
		settle := describe(selectAll(fresh), func(fields []graph.Field) (Plan, error) {
			return describe(selectAll(j.Target), func(stored []graph.Field) (Plan, error) {
				if fmt.Sprint(fields) != fmt.Sprint(stored) {
					return replace, nil
				}
				lost := fmt.Sprintf("select 1 from (select * from %s except all select * from %s) as lost limit 1", j.Target.SQL(), fresh.SQL())
				return ask(lost, func(rows *graph.Rows) (Plan, error) {
					if len(rows.Values) > 0 {
						return replace, nil
					}
					return Plan{writing("insert into %s select * from %s except all select * from %[1]s", j.Target.SQL(), fresh.SQL())}, nil
				}), nil
			}), nil
		})
		return join(Plan{{SQL: j.Syntax.CreateScratch(fresh, j.Query)}}, settle, Plan{statement("drop table %s", fresh.SQL())})
	})
}

// Comments plans storing the node's descriptions.
func Comments(job Job) Plan { return job.comments() }

// NoRows returns a query of the declared columns that gives no rows.
func NoRows(shape graph.Shape) diag.Text {
	return inShape(shape, diag.Plain("select 1 as __xform_none where false"), nil)
}

// FlowRows is all that a flow would give, as one query.
type FlowRows struct {
	Flow  *graph.Flow
	Query diag.Text
	// Version is that of a snapshot.
	Version any
}

// Whole returns the query for what a full refresh of a streaming table would store.
func Whole(job Job, flows []FlowRows, fieldsOf func(diag.Text) ([]graph.Field, error)) (diag.Text, error) {
	w := &whole{Job: job, fieldsOf: fieldsOf}
	var parts []diag.Text
	for _, rows := range flows {
		job.Query = rows.Query
		c, err := Changes{Job: job, Flow: rows.Flow, Version: rows.Version}.typed(fieldsOf)
		if w.err != nil || err != nil {
			return diag.Text{}, cmp.Or(w.err, err)
		}
		if w.Node = c.Node; rows.Flow.CDC == nil {
			parts = append(parts, w.kept(w.shaped(rows.Query), c.Node.Config.Expectations))
			continue
		}
		fields := w.fields(rows.Query)
		if w.err == nil {
			w.err = c.checkColumns(fields)
		}
		kept := w.kept(castDeclared(job.Node.Config.Shape, rows.Query, fields), c.rules(fields))
		if sequence := w.fields(selectFrom(c.sequence(), kept)); w.err == nil {
			parts = append(parts, c.events(kept, fields, sequence[0].Type))
		}
	}
	if len(flows) == 0 {
		return NoRows(job.Node.Config.Shape), nil
	}
	query := w.unionByName(parts)
	if c := (Changes{Job: job, Flow: flows[0].Flow}); c.Flow.CDC != nil {
		query = w.shaped(c.rows(query, query, w.fields(query)))
	}
	return query, w.err
}

// whole builds one query, and keeps the first error.
type whole struct {
	Job
	fieldsOf func(diag.Text) ([]graph.Field, error)
	err      error
}

func (w *whole) fields(query diag.Text) (fields []graph.Field) {
	if w.err == nil {
		fields, w.err = w.fieldsOf(query)
	}
	return fields
}

func (w *whole) shaped(query diag.Text) diag.Text {
	if len(w.Node.Config.Shape) == 0 {
		return query
	}
	fields := w.fields(query)
	if w.err == nil {
		w.err = w.checkShape(fields)
	}
	return inShape(w.Node.Config.Shape, query, fields)
}

func (w *whole) kept(query diag.Text, rules []graph.Expectation) diag.Text {
	if len(rules) == 0 {
		return query
	}
	s := screen{Job: w.Job, rules: rules}
	return diag.Surround("select "+list(w.fields(query), ", ", quoted)+" from (\n", s.flagged(query), "\n) as r where "+s.meets(graph.Expectation.Rejects))
}

func (w *whole) unionByName(parts []diag.Text) diag.Text {
	if len(parts) == 1 {
		return parts[0]
	}
	var all []graph.Field
	each := make([][]graph.Field, len(parts))
	for i, part := range parts {
		each[i] = w.fields(part)
		for _, field := range each[i] {
			if graph.FindField(all, field.Name) < 0 {
				all = append(all, field)
			}
		}
	}
	var out diag.Builder
	for i, part := range parts {
		if i > 0 {
			out.Plain("\nunion all\n")
		}
		out.Append(selectFrom(diag.Plain(list(all, ", ", func(field graph.Field) string {
			if graph.FindField(each[i], field.Name) < 0 {
				return "null as " + quoted(field)
			}
			return quoted(field)
		})), part))
	}
	return out.Text()
}
