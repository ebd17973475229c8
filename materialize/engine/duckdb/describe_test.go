package duckdb

import (
	"testing"

	"xform/compiler/diag"
)

func TestDescribeFollowsTablesMacrosAndSettings(t *testing.T) {
	first := memory(t)
	for _, step := range []struct{ change, query, want string }{
		{"create table t as select 1 as a", "select a from t", "INTEGER"},
		{"create or replace table t as select 'x' as a", "select a from t", "VARCHAR"},
		{"create macro m() as 1", "select m()", "INTEGER"},
		{"create or replace macro m() as 'x'", "select m()", "VARCHAR"},
		{"select 1", "select 1 / 2", "DOUBLE"},
		{"set global integer_division = true", "select 1 / 2", "INTEGER"},
	} {
		query(t, first, step.change)
		other := &conn{db: first.(*conn).db}
		for range 2 {
			fields, err := other.Describe(t.Context(), diag.Plain(step.query))
			if err != nil || fields[0].Type != step.want {
				t.Fatalf("after %s: %s gives %v, %v; want %s", step.change, step.query, fields, err, step.want)
			}
			fields[0].Type = "changed by the caller"
		}
		other.Release()
	}
}
