package duckdb

import (
	"testing"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/engine"
)

func memory(t *testing.T) engine.Conn {
	t.Helper()
	database := New(project.Target{Path: ":memory:", Database: "memory"})
	conn, err := database.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Release(); _ = database.Close() })
	return conn
}

func query(t *testing.T, conn engine.Conn, sql string) *graph.Rows {
	t.Helper()
	rows, err := conn.Query(t.Context(), diag.Plain(sql))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// A new DuckDB may bring new functions of the clock, which would make skipping wrong.
func TestEveryVolatileFunctionIsKnown(t *testing.T) {
	rows := query(t, memory(t), `select distinct function_name from duckdb_functions()
		where stability <> 'CONSISTENT' and function_name <> 'error'
		or function_type = 'macro' and regexp_matches(macro_definition, '(?i)current_(time|date)|now\(|random\(|uuid\(|duckdb_|pragma_')`)
	if len(rows.Values) < 20 {
		t.Fatalf("only %d volatile functions", len(rows.Values))
	}
	for _, row := range rows.Values {
		if kind := (syntax{}).Function(row[0].(string)); kind != engine.Volatile && kind != engine.VolatileWord {
			t.Errorf("%s is not known to be volatile", row[0])
		}
	}
}

func TestDigestTellsTablesApart(t *testing.T) {
	conn, table := memory(t), graph.Relation{Database: "memory", Schema: "main", Name: "t"}
	seen := map[string]string{}
	for _, sql := range []string{
		"select 0::hugeint as a", "select -1::hugeint as a", "select 0::bigint as a", "select 0::bigint as b", "select null::bigint as a",
		"select 0::double as a", "select -(0::double) as a", "select interval 1 month as a", "select interval 30 day as a",
		"select 1.0 as a", "select 1.00 as a", "select '' as a", "select null::text as a", "select 'a long text, not inline' as a",
		"select 'a long text, not inlinE' as a", "select []::int[] as a", "select [null]::int[] as a", "select {'x': 1} as a", "select {'y': 1} as a",
		"select 'x'::enum('x') as a", "select 'x'::enum('x', 'y') as a", "select '1'::json as a", "select '1' as a", "select 'a'::blob as a",
		"values ('a', 'bc')", "values ('ab', 'c')", "values (1), (2)", "values (2), (1)", "select 1 as a where false",
		"select i, 0 as j from range(1500000) t(i)", "select i, (i = 1499999)::int as j from range(1500000) t(i)",
	} {
		var digests [2]string
		for i := range digests {
			query(t, conn, "create or replace table t as "+sql)
			size, err := conn.Measure(t.Context(), table)
			if err == nil {
				digests[i], err = conn.Digest(t.Context(), table, size)
			}
			if err != nil {
				t.Fatal(sql, err)
			}
		}
		if digests[0] != digests[1] {
			t.Errorf("%s has two digests", sql)
		}
		if other, taken := seen[digests[0]]; taken {
			t.Errorf("%s and %s have one digest", sql, other)
		}
		seen[digests[0]] = sql
	}
}

func TestCellsOfEveryType(t *testing.T) {
	conn := memory(t)
	for sql, want := range map[string]string{
		"-170141183460469231731687303715884105727::hugeint": "-170141183460469231731687303715884105727",
		"18446744073709551615::ubigint":                     "18446744073709551615",
		"-0.050::decimal(30,3)":                             "-0.050",
		"date '1969-12-31'":                                 "1969-12-31",
		"time '01:02:03.5'":                                 "01:02:03.5",
		"timestamp_ns '2024-02-29 01:02:03.000000004'":      "2024-02-29 01:02:03.000000004",
		"'0f8fad5b-d9cb-469f-a165-70867728950e'::uuid":      "0f8fad5b-d9cb-469f-a165-70867728950e",
		"'b'::enum('a', 'b')":                               "b",
		`'a\x00'::blob`:                                     `a\x00`,
		"[[1, null], null]":                                 "[[1, NULL], NULL]",
		"[1, 2]::int[2]":                                    "[1, 2]",
		"{'a': map {1: 'x'}}":                               "{'a': {'1': 'x'}}",
		"2::union(s text, n int)":                           "2",
	} {
		rows := query(t, conn, "select "+sql)
		if got := graph.CellText(rows.Values[0][0], rows.Fields[0].Type); got != want {
			t.Errorf("%s gives %s, want %s", sql, got, want)
		}
	}
}
