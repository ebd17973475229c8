package strategy

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

func (j Job) view(query diag.Text) Plan {
	var plan Plan
	if j.Existing != nil && !j.Existing.IsView {
		plan = Plan{statement("drop table %s", j.Existing.Relation.SQL())}
	}
	return append(plan, Step{Change: engine.Replace{Target: j.Target, Query: query, View: true, Config: &j.Node.Config}})
}

// table replaces whatever has the node's name with the query's rows.
func (j Job) table(query diag.Text) Plan {
	wasView := j.Existing != nil && j.Existing.IsView
	var before, after Plan
	if j.Existing != nil && (wasView || j.Node.Config.Contract && j.Syntax.Traits().Constraints) && strings.Contains(query.Body, j.Node.Relation.SQL()) {
		// The query reads what is about to be dropped.
		stage := j.Syntax.Scratch("rows")
		before, after = Plan{{SQL: j.Syntax.CreateScratch(stage, query)}}, Plan{statement("drop table %s", stage.SQL())}
		query = selectAll(stage)
	}
	if wasView {
		before = append(before, statement("drop view %s", j.Existing.Relation.SQL()))
	}
	if j.Node.Config.Contract {
		return join(before, j.contractTable(query), after, j.indexes())
	}
	return join(before, Plan{j.replace(query)}, after, j.indexes())
}

func (j Job) replace(query diag.Text) Step {
	return j.counted(engine.Replace{Target: j.Target, Query: query, Config: &j.Node.Config})
}

func (j Job) indexes() Plan {
	if len(j.Node.Config.Indexes) == 0 {
		return nil
	}
	return describe(selectAll(j.Target), func(fields []graph.Field) (plan Plan, _ error) {
		for i, index := range j.Node.Config.Indexes {
			kind := "index"
			if index.Unique {
				kind = "unique index"
			}
			name := sha256.Sum256(fmt.Append(nil, j.Target.Key().Name, "/", i))
			plan = append(plan, statement(`create %s "index_%x" on %s (%s)`, kind, name[:12], j.Target.SQL(),
				list(index.Columns, ", ", func(column string) string { return graph.ColumnSQL(fields, column) })))
		}
		return plan, nil
	})
}

// comments stores the descriptions of the relation and of those of its columns that it has.
func (j Job) comments() Plan {
	var plan Plan
	if j.Node.Config.CommentRelation && j.Node.Description != "" {
		kind := "table"
		if j.Node.Config.Materialized == graph.View || j.Node.Config.Materialized == graph.External {
			kind = "view"
		}
		plan = Plan{statement("comment on %s %s is %s", kind, j.Target.SQL(), sqlscan.QuoteString(j.Node.Description))}
	}
	if !j.Node.Config.CommentColumns || len(j.Node.Columns) == 0 {
		return plan
	}
	return append(plan, describe(selectAll(j.Target), func(fields []graph.Field) (plan Plan, _ error) {
		for _, column := range j.Node.Columns {
			if i := graph.FindField(fields, column.Name); i >= 0 && column.Description != "" {
				plan = append(plan, statement("comment on column %s.%s is %s", j.Target.SQL(), quoted(fields[i]), sqlscan.QuoteString(column.Description)))
			}
		}
		return plan, nil
	})...)
}

// StageRows plans the first half of an external model: its rows go to a scratch table. write
// receives the table and its columns, and plans the files.
func StageRows(job Job, write func(stage graph.Relation, fields []graph.Field) Plan) Plan {
	stage := job.Syntax.Scratch("rows")
	return join(
		Screen(job, func(job Job) Plan {
			return append(job.checkDeclaredColumns(), Step{SQL: job.Syntax.CreateScratch(stage, job.Query), Writes: true})
		}),
		describe(selectAll(stage), func(fields []graph.Field) (Plan, error) { return write(stage, fields), nil }))
}

// ViewFiles plans the view through which other nodes read an external model's files.
func ViewFiles(job Job, query string) Plan {
	return join(job.view(diag.Plain(query)), job.comments())
}
