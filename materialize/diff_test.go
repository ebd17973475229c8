package materialize_test

import (
	"fmt"
	"testing"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/engine/duckdb"
	"xform/testsuite"
)

func TestDiff(t *testing.T) {
	database := duckdb.New(project.Target{Path: ":memory:"})
	defer database.Close()
	conn, err := database.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Release()
	rows := func(columns, values string) string { return "(from (values " + values + ") t(" + columns + "))" }
	pairs := func(values string) string { return rows("id, v", values) }
	for _, c := range []struct {
		name, before, after string
		key                 []string
		want                string // added, removed, changed; their samples; the sums that differ
	}{
		{"by key", pairs("(1, 1), (2, 2), (3, 3)"), pairs("(2, 2), (3, null), (4, 4)"), []string{"ID"}, "1 1 1 [[4 4]] [[1 1]] [[3 v 3 <nil>]] id"},
		{"no key", pairs("(1, 1), (1, 1), (2, 2)"), pairs("(1, 1), (2, 3)"), nil, "1 2 0 [[2 3]] [[1 1] [2 2]] [] id"},
		{"NULL key", pairs("(null::int, 1)"), pairs("(null::int, 2)"), []string{"id"}, "0 0 1 [] [] [[<nil> v 1 2]] v"},
		{"doubled key", pairs("(1, 1), (1, 2), (1, 2)"), pairs("(1, 2)"), []string{"id"}, "0 2 0 [] [[1 1] [1 2]] [] id v"},
		{"expression", pairs("(1, 1)"), pairs("(1, 2)"), []string{"id + 1"}, "0 0 1 [] [] [[2 v 1 2]] v"},
		{"list in one string", rows("a, b, v", "(1, 1, 'x')"), rows("a, b, v", "(1, 1, 'y')"), []string{"a, b"}, "0 0 1 [] [] [[(1, 1) v x y]]"},
		{"lost key", pairs("(1, 1)"), rows("v", "(1)"), []string{"id"}, "0 0 0 [] [] []"},
		{"reordered", pairs("(1, 2)"), rows("v, id", "(2, 1)"), nil, "0 0 0 [] [] []"},
		{"widened", pairs("(1, 1), (2, 3)"), pairs("(1::bigint, 1.0), (2, 2.5)"), []string{"id"}, "0 0 1 [] [] [[2 v 3.0 2.5]] v"},
		{"narrowed", pairs("(1, 1.0), (2, 2.5)"), pairs("(1, 1), (2, 3)"), []string{"id"}, "0 0 1 [] [] [[2 v 2.5 3]] v"},
		{"unrelated types", pairs("(1, {'a': 1})"), pairs("(1, {'b': [1]})"), []string{"id"}, "0 0 1 [] [] [[1 v {'a': 1} {'b': [1]}]]"},
		{"order of addition", pairs("(1, 0.1e0 + 0.2e0 + 0.3e0), (2, 0.1e0 + 0.2e0 - 0.3e0)"), pairs("(1, 0.3e0 + 0.2e0 + 0.1e0), (2, 0e0)"), nil, "0 0 0 [] [] []"},
		{"a cent", pairs("(1, 1000000.01e0)"), pairs("(1, 1000000.02e0)"), []string{"id"}, "0 0 1 [] [] [[1 v 1000000.01 1000000.02]] v"},
		{"infinity", pairs("(1, 'inf'::double), (2, 'nan'::double)"), pairs("(1, 1e0), (2, 'nan'::double)"), []string{"id"}, "0 0 1 [] [] [[1 v inf 1.0]]"},
		{"huge sums", pairs("(1, 1e38::hugeint), (2, 1e38::hugeint)"), pairs("(1, 1e38::hugeint), (2, 1e38::hugeint)"), nil, "0 0 0 [] [] []"},
		{"nothing shared", rows("a", "(1)"), rows("b", "(1), (2)"), nil, "2 1 0 [] [] []"},
	} {
		d, err := testsuite.Diff(t.Context(), conn, c.before, c.after, c.key, 5)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		got := fmt.Sprint(d.Added, d.Removed, d.Changed, valuesOf(d.AddedSample), valuesOf(d.RemovedSample), valuesOf(d.ChangedSample))
		for _, sum := range d.Sums {
			if sum.Differs {
				got += " " + sum.Column
			}
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func valuesOf(rows *graph.Rows) [][]any {
	if rows == nil {
		return nil
	}
	return rows.Values
}
