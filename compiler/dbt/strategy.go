package dbt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"xform/compiler/dbt/adapter"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

// strategyMacro returns the macro that gives the SQL of the node's incremental strategy, or nil
// where xform's own strategy does the same or there is no such macro.
func (c configReader) strategyMacro() *macro {
	name := cmp.Or(c.text("incremental_strategy"), "default")
	entry := "get_incremental_" + strings.ReplaceAll(name, "+", "_") + "_sql"
	used := []string{entry}
	switch name {
	case "microbatch":
		return nil
	case "default":
		used = append(used, "get_incremental_delete_insert_sql", "get_delete_insert_merge_sql")
	case "delete+insert":
		used = append(used, "get_delete_insert_merge_sql")
	case "merge":
		used = append(used, "get_merge_sql")
	}
	overridden := slices.ContainsFunc(used, func(name string) bool { return !c.f.isStock(c.bundle, name) })
	if overridden || name == "merge" && slices.ContainsFunc([]string{"merge_clauses", "merge_on_using_columns"}, c.has) {
		return c.f.findMacro(c.bundle, entry)
	}
	return nil
}

// batchWriter adds a batch with the SQL that a get_incremental_*_sql macro gives.
type batchWriter struct {
	f        *Frontend
	resource *resource
	macro    *macro
}

// WriteBatch implements graph.BatchWriter.
func (w *batchWriter) WriteBatch(ctx context.Context, scope *graph.Scope, table, staged graph.Relation, fields []graph.Field) error {
	x := w.f.execution(ctx, w.resource, scope)
	defer x.done()
	relation := func(name graph.Relation) any {
		return adapter.NewRelation(graph.Reference{Relation: name, SQL: name.SQL()}, adapter.RelationOptions{Type: "table"})
	}
	var predicates any
	if given := w.resource.Config.Incremental.Predicates; len(given) > 0 {
		predicates = value.Strings(given)
	}
	args := value.NewDict("target_relation", relation(table), "temp_relation", relation(staged), "dest_columns", value.NewList(adapter.Columns(w.f.project.Target.Type, fields)...),
		"unique_key", value.DeepCopy(w.resource.Settings.At("unique_key")), "incremental_predicates", predicates)
	script, err := jinja.Invoke(x.bind(w.macro), []any{args}, nil, x.options())
	if err != nil {
		return diag.Wrap(w.resource.Pos, err)
	}
	_, err = scope.Session.Query(ctx, diag.Generated(textOf(script), w.resource.Pos))
	return err
}
