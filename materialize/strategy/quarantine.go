package strategy

import (
	"fmt"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// Side is a table that is written together with a node's own.
type Side struct {
	Target   graph.Relation // where its unpublished rows go
	Existing *graph.Stored
}

// beside returns the job that writes query to a side table, as a plain table of the node's name.
func (j Job) beside(side Side, query diag.Text, extend bool) Job {
	node := &graph.Node{Name: j.Node.Name, Pos: j.Node.Pos, Relation: side.Target, Config: graph.Config{Materialized: graph.Table}}
	return Job{Node: node, Syntax: j.Syntax, Query: query, Target: side.Target, Existing: side.Existing, Extend: extend && side.Existing != nil, isSide: true}
}

// uncounted keeps the rows that a plan writes from passing for the node's.
func uncounted(plan Plan) Plan {
	var before *int
	return join(Plan{{Note: func(result *graph.Result) { before = result.RowsAffected }}}, plan,
		Plan{{Note: func(result *graph.Result) { result.RowsAffected = before }}})
}

// quarantine keeps the screened rows that break a quarantining rule. Like the node's own table it
// is replaced or added to.
func (s screen) quarantine(screened graph.Relation, fields []graph.Field) Plan {
	if s.Quarantine == nil {
		return nil
	}
	if graph.FindField(fields, graph.BrokenColumn) >= 0 {
		return fail(s.errorf("%s has a column %s, which its quarantine table needs for itself", s.Node.Name, graph.BrokenColumn).
			WithHint("rename it, or leave it out of the query"))
	}
	broken := ""
	for i, rule := range s.rules {
		broken += fmt.Sprintf(", case when not %s then %s end", flag(i), sqlscan.QuoteString(rule.Name))
	}
	rejected := fmt.Sprintf("select %s, split(concat_ws(chr(31)%s), chr(31)) as %s from %s where not %s",
		list(fields, ", ", quoted), broken, graph.BrokenColumn, screened.SQL(), s.meets(graph.Expectation.Quarantines))
	side := s.beside(*s.Quarantine, diag.Plain(rejected), s.Extend)
	if !side.Extend || s.Node.Config.Materialized == graph.Streaming {
		return uncounted(side.addRows())
	}
	return uncounted(side.stage(side.Query, graph.SchemaAppend, func(rows batch) Plan {
		// An incremental model may read a row again, and one that was rejected all the more.
		rows.sql = fmt.Sprintf("(select %[1]s from %[2]s as r except all select %[1]s from %[3]s)", list(rows.fields, ", ", quoted), rows.sql, side.Target.SQL())
		return append(s.superseded(side, batch{sql: screened.SQL(), fields: fields}), side.insert(rows))
	}))
}

// EmptyQuarantine plans a quarantine with no rows, for a table that was made with none to screen.
func EmptyQuarantine(job Job) Plan {
	if job.Quarantine == nil {
		return nil
	}
	query := fmt.Sprintf("select *, split('', chr(31)) as %s from %s limit 0", graph.BrokenColumn, job.Target.SQL())
	return uncounted(job.beside(*job.Quarantine, diag.Plain(query), false).addRows())
}

// superseded deletes from the quarantine what the batch would replace in the node's own table.
func (s screen) superseded(side Job, rows batch) Plan {
	config := &s.Node.Config
	parts := config.UniqueKey
	switch strategy := config.Incremental.Strategy; {
	case s.Trial || s.WriteBatch != nil || strategy == graph.Append:
		return nil
	case strategy == graph.Microbatch:
		return side.remove(side.within(s.inRange()))
	case strategy == graph.InsertOverwrite:
		if parts = config.Incremental.PartitionBy; len(parts) == 0 {
			return side.remove(side.within(""))
		}
	case len(parts) == 0:
		return nil
	}
	// Two rejected rows that both lack their key are not the same row.
	k := side.newKey(parts, rows.fields)
	k.nullable = slices.Repeat([]bool{false}, len(k.parts))
	return side.remove(side.inBatch(rows.sql, k))
}

// addRows makes the table of the query's rows or, with Extend, appends them by name.
func (j Job) addRows() Plan {
	if !j.Extend {
		return j.table(j.Query)
	}
	return j.stage(j.Query, graph.SchemaAppend, func(rows batch) Plan {
		if j.Added != nil && j.takesWhole(rows) {
			j.Added(rows.sql)
		}
		return Plan{j.insert(rows)}
	})
}
