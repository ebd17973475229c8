package strategy

import (
	"strings"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/materialize/engine/duckdb"
)

var acrossRowsCases = map[string]string{
	"select a, left(b, 1), c is distinct from d from $ as s where x order by 1":                 "",
	"select * from $ s left join (select k, max(v) from t group by 1) m using (k)":              "",
	"select * from t right join $ s on true, unnest(s.list) as last(x)":                         "",
	"select (select count(*) from t), extract(year from d) from $ where a in (select a from t)": "",
	"with m as (select distinct a from t), s (a) as (from $) select * from s join m using (a)":  "",
	"select * from $ union all by name (select * from $)":                                       "",
	"select * from ($ a anti join t on true)":                                                   "",
	"select count(*) from $":                      "the aggregate count",
	"select round(Sum(a)) from (select * from $)": "the aggregate Sum",
	"select a from $ group by all":                "GROUP BY",
	"with s as materialized (select * from $), u as (from s) select distinct a from u":                "DISTINCT",
	"with s as (select * from $) (select a from s limit 1)":                                           "LIMIT",
	"select distinct on (a) * from $":                                                                 "DISTINCT ON",
	"select 1 + row_number() over (order by a) from $":                                                "a window function",
	"select * from $ a, $ b":                                                                          "a join of two streams",
	"with s as (from $) select * from s a join t on true join s b on true":                            "a join of two streams",
	"select * from t left outer join $ s on true":                                                     "a LEFT JOIN that looks for rows in a stream",
	"select * from $ s full join t on true":                                                           "a FULL JOIN that looks for rows in a stream",
	"select * from t where exists (select 1 from $)":                                                  "a subquery over a stream",
	"select * from t where coalesce(a in (with s as (from $) from s), false)":                         "a subquery over a stream",
	"select * from $ union select * from $":                                                           "UNION",
	"select * from $ except all select * from t":                                                      "EXCEPT",
	"select * from $ union all select 1":                                                              "a union of a stream and a table",
	"select * from (select * from $ union all select * from $ limit 3)":                               "LIMIT",
	"select * from $ pivot (sum(a) for b in (1))":                                                     "PIVOT, the aggregate sum",
	"with recursive r as (select a from $ union all select a + 1 from r where a < 3) select a from r": "a union of a stream and a table",
}

func TestAcrossRows(t *testing.T) {
	for query, want := range acrossRowsCases {
		if got := strings.Join(AcrossRows(strings.ReplaceAll(query, "$", MarkStream("(select max(a) from files)")), nil), ", "); got != want {
			t.Errorf("%s\ngave %q, want %q", query, got, want)
		}
	}
}

func FuzzAcrossRows(f *testing.F) {
	for query := range acrossRowsCases {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if found := AcrossRows(query, nil); found != nil && !strings.Contains(query, streamAlias) {
			t.Errorf("with no stream it gave %v", found)
		}
		AcrossRows(strings.ReplaceAll(query, "$", MarkStream("t")), nil)
	})
}

func TestEveryAggregateIsKnown(t *testing.T) {
	database := duckdb.New(project.Target{Path: ":memory:"})
	defer database.Close()
	conn, err := database.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Release()
	rows, err := conn.Run(t.Context(), diag.Plain("select distinct function_name from duckdb_functions() where function_type = 'aggregate'"))
	if err != nil || len(rows.Values) == 0 {
		t.Fatal(rows, err)
	}
	for _, row := range rows.Values {
		if !isAggregate(row[0].(string)) {
			t.Errorf("%s is not known", row[0])
		}
	}
}
