package sparksql

import (
	"testing"

	"xform/compiler/diag"
)

// One query is rendered twice for each type of its input. A view of the first SQL outlives them all.
func TestAnInputChangesItsType(t *testing.T) {
	db := openDuckDB(t)
	query, err := ParseQuery(diag.Plain("select cast(d / 3 as string) from t"), DuckDB)
	if err != nil {
		t.Fatal(err)
	}
	check := func(sql, want string) {
		t.Helper()
		var got string
		if err := db.QueryRow(sql).Scan(&got); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", sql, got, err, want)
		}
	}
	var first string
	for _, step := range [][2]string{{"decimal(20,2)", "0.500000"}, {"decimal(20,8)", "0.5000000000"}, {"double", "0.5"}} {
		if _, err := db.Exec("create or replace table t as select 1.5::" + step[0] + " as d"); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			sql, err := query.Render(func(Read) (string, error) { return "t", nil }, describer(db))
			if err != nil {
				t.Fatal(err)
			}
			if check(sql.Body, step[1]); first == "" {
				first = sql.Body
			}
		}
		check(first, "0.500000")
	}
}
