package testsuite

import (
	"context"
	"fmt"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// Freshness holds the age of a source's newest row to the source's limits.
func Freshness(ctx context.Context, scope *graph.Scope, result *graph.Result) error {
	limits := result.Node.Freshness
	if err := MeasureAge(ctx, scope, limits, result); err != nil {
		return err
	}
	exceeds := func(limit graph.Age) bool {
		return limit.Period != "" && result.CheckedAt.Sub(result.LoadedAt) > limit.Duration()
	}
	switch {
	case exceeds(limits.ErrorAfter):
		result.Status = graph.Error
	case exceeds(limits.WarnAfter):
		result.Status = graph.Warn
	default:
		result.Status = graph.Pass
	}
	return nil
}

// MeasureAge finds when a source's newest row was loaded. A time with no zone is taken as UTC.
func MeasureAge(ctx context.Context, scope *graph.Scope, limits *graph.Freshness, result *graph.Result) error {
	source := result.Node
	var query diag.Text
	switch {
	case limits.Query != nil:
		own, err := limits.Query.Render(ctx, scope)
		if err != nil {
			return err
		}
		query = diag.Surround("select (\n", sqlscan.TrimSemicolons(own), "\n)")
	case limits.Field == "":
		return diag.Errorf(source.Pos, "the source %s has no loaded_at_field, and the engine does not say when a table changed", source.Name).
			WithHint("set loaded_at_field or loaded_at_query")
	default:
		sql := fmt.Sprintf("select max(%s) from %s", limits.Field, scope.Ref(source).SQL)
		if limits.Filter != "" {
			sql += " where " + limits.Filter
		}
		query = diag.Generated(sql, source.Pos)
	}
	rows, err := scope.Session.Query(ctx, query)
	if err != nil {
		return err
	}
	newest, isTime := rows.Values[0][0].(time.Time)
	if !isTime && rows.Values[0][0] != nil {
		return diag.Errorf(source.Pos, "the load time of %s is %s, not a timestamp", source.Name, rows.Fields[0].Type).WithHint("cast it to timestamp")
	}
	result.LoadedAt, result.CheckedAt = newest, time.Now().UTC()
	if result.Message = "it has no rows"; isTime {
		result.Message = "its newest row is " + result.CheckedAt.Sub(newest).Round(time.Second).String() + " old"
	}
	return nil
}
