package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/materialize/engine"
)

// The names by which users' predicates know the table and the batch.
const (
	storedAlias = "DBT_INTERNAL_DEST"
	batchAlias  = "DBT_INTERNAL_SOURCE"
)

const doubledKeyHint = "make the query give one row for each key, or use the delete+insert strategy if a key may cover many rows"

// checkFirstKeys holds a merge's first load to the rule for its later ones.
func (j Job) checkFirstKeys() Plan {
	config := &j.Node.Config
	if config.Materialized != graph.Incremental || config.Incremental.Strategy != graph.Merge || len(config.UniqueKey) == 0 {
		return nil
	}
	return describe(selectAll(j.Target), func(fields []graph.Field) (Plan, error) {
		return j.refuseDoubled(j.newKey(config.UniqueKey, fields), j.Target.SQL(), doubledKeyHint), nil
	})
}

// batchOnly keeps a microbatch's rows within its range, which is all that a rerun replaces.
func (j Job) batchOnly(query diag.Text) diag.Text {
	if j.Batch == nil {
		return query
	}
	return diag.Surround("select * from (\n", query, "\n) as batch where "+j.inRange())
}

// inRange is true of the rows of the job's microbatch.
func (j Job) inRange() string {
	return j.Batch.Filter(j.Node.Config.EventTime, j.Syntax.Traits().TimeType)
}

func (j Job) increment() Plan {
	return j.stage(j.batchOnly(j.Query), j.Node.Config.Incremental.OnSchemaChange, func(rows batch) Plan {
		config := &j.Node.Config
		parts := config.UniqueKey
		if j.Added != nil && j.takesWhole(rows) {
			j.Added(rows.sql)
		}
		switch strategy := config.Incremental.Strategy; {
		case j.Trial:
			return nil
		case j.WriteBatch != nil:
			return Plan{{Then: func(*graph.Rows) (Plan, error) { return nil, j.WriteBatch(rows.scratch, rows.fields) }}}
		case strategy == graph.Microbatch:
			return append(j.remove(j.within(j.inRange())), j.insert(rows))
		case strategy == graph.InsertOverwrite:
			parts = config.Incremental.PartitionBy
		case strategy == graph.Append || len(config.UniqueKey) == 0:
			return Plan{j.insert(rows)}
		case strategy == graph.Merge:
			k := j.newKey(config.UniqueKey, rows.fields)
			return join(j.refuseDoubled(k, rows.sql, doubledKeyHint), j.unlessRepeated(rows, parts, func() Plan {
				return k.findNulls(rows.sql, func(k key) Plan { return j.merge(rows, k) })
			}))
		}
		return j.unlessRepeated(rows, parts, func() Plan { return j.deleteInsert(rows, parts) })
	})
}

// takesWhole reports whether every row that the table gains or changes becomes a row of the batch.
func (j Job) takesWhole(rows batch) bool {
	config := &j.Node.Config.Incremental
	return j.WriteBatch == nil && !rows.altered && len(rows.fields) == len(rows.stored) &&
		len(config.UpdateColumns)+len(config.ExcludeColumns)+config.UpdateExpressions.Len() == 0
}

func (j Job) insert(rows batch) Step {
	return j.counted(engine.Append{Target: j.Target, Fields: rows.fields, Rows: rows.sql})
}

func (j Job) remove(part engine.Part) Plan {
	return Plan{{Change: engine.Remove{Target: j.Target, Part: part}}}
}

// revise must come before statements that update or delete rows, and covers all that they touch.
func (j Job) revise(part engine.Part) Step {
	return Step{Change: engine.Revise{Target: j.Target, Part: part}}
}

// deleteInsert replaces all stored rows of each key that the batch has.
func (j Job) deleteInsert(rows batch, parts []string) Plan {
	if len(parts) == 0 {
		return append(j.remove(j.within("")), j.insert(rows))
	}
	return j.newKey(parts, rows.fields).findNulls(rows.sql, func(k key) Plan {
		return append(j.remove(j.inBatch(rows.sql, k)), j.insert(rows))
	})
}

// within is the stored rows that meet the user's predicates, and condition unless that is empty.
func (j Job) within(condition string) engine.Part {
	part := engine.Part{Where: strings.TrimPrefix(and(condition)+j.predicates(), " and ")}
	if strings.Contains(j.predicates(), storedAlias) {
		part.Alias = storedAlias
	}
	return part
}

// inBatch is the stored rows that meet the user's predicates, and whose key one of rows has.
func (j Job) inBatch(rows string, k key) engine.Part {
	within := j.within("")
	part := k.part(cmp.Or(within.Alias, sqlscan.QuoteName(j.Target.Name)), rows)
	part.Where = within.Where
	return part
}

// predicates returns the user's conditions, each after an AND, with one name for the table.
func (j Job) predicates() string {
	all := list(j.Node.Config.Incremental.Predicates, "", and)
	var out strings.Builder
	done := 0
	for token := range sqlscan.Tokens(all) {
		if token.Is("dbt_incremental_target") || token.Is("dbt_internal_dest") {
			out.WriteString(all[done:token.Start] + storedAlias)
			done = token.End()
		}
	}
	return out.String() + all[done:]
}

func and(condition string) string {
	if condition == "" {
		return ""
	}
	return " and (" + condition + "\n)"
}

func (j Job) merge(rows batch, k key) Plan {
	config := &j.Node.Config.Incremental
	for _, name := range slices.Concat(config.UpdateColumns, config.ExcludeColumns) {
		if graph.FindField(rows.fields, unquoted(name)) < 0 {
			return fail(j.errorf("the merge settings of %s name the column %s, which it does not have", j.Node.Name, name).
				WithSuggestion(name, names(rows.fields)))
		}
	}
	var assignments []string
	for _, field := range rows.fields {
		if source := j.updateSource(field, k); source != "" {
			assignments = append(assignments, quoted(field)+" = "+source)
		}
	}
	update := ""
	if len(assignments) > 0 {
		update = fmt.Sprintf(" when matched%s then update set %s", and(config.UpdateCondition), strings.Join(assignments, ", "))
	}
	touched := k.part(storedAlias, rows.sql)
	if where := j.predicates(); !strings.Contains(strings.ToUpper(where), batchAlias) && sqlscan.Sources(where) == nil {
		touched.Where = strings.TrimPrefix(where, " and ")
	}
	return Plan{j.revise(touched), writing("merge into %s as %s using %s as %s on %s%s%s when not matched%s then insert (%s) values (%s)",
		j.Target.SQL(), storedAlias, rows.sql, batchAlias, k.match(storedAlias, batchAlias), j.predicates(), update, and(config.InsertCondition),
		list(rows.fields, ", ", quoted), list(rows.fields, ", ", func(f graph.Field) string { return batchAlias + "." + quoted(f) }))}
}

// updateSource returns what a merge assigns to a matched row's column, or "" to leave it.
func (j Job) updateSource(field graph.Field, k key) string {
	config := &j.Node.Config.Incremental
	isField := func(name string) bool { return graph.FoldName(unquoted(name)) == graph.FoldName(field.Name) }
	for name, expression := range config.UpdateExpressions.All() {
		if isField(value.Str(name)) {
			return value.Str(expression)
		}
	}
	if slices.ContainsFunc(k.parts, isField) || slices.ContainsFunc(config.ExcludeColumns, isField) ||
		len(config.UpdateColumns) > 0 && !slices.ContainsFunc(config.UpdateColumns, isField) {
		return ""
	}
	return batchAlias + "." + quoted(field)
}

func unquoted(name string) string { return sqlscan.Token{Text: name}.Value() }

// fail is a plan that stops with err.
func fail(err error) Plan { return Plan{{Err: err}} }
