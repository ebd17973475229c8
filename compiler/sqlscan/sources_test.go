package sqlscan

import (
	"strings"
	"testing"
)

func describeSources(query string) string {
	var all []string
	for _, source := range Sources(query) {
		text := strings.Join(source.Name, ".")
		if source.Call {
			text += "()"
		}
		if source.Recursive {
			text += "?"
		}
		all = append(all, text+strings.Join(source.Paths, "+"))
	}
	return strings.Join(all, " ")
}

func TestSources(t *testing.T) {
	for query, want := range map[string]string{
		`select a, b from "d"."s"."t" x, u join v on x.a = v.a, w where a in (b, c) order by a, b`: "d.s.t u v w",
		`from t select a, (select max(b) from u), c`:                                               "t u",
		`with t as (select * from t), u(a) as materialized (from t, v) from u, t`:                  "t v",
		`with recursive r as (select 1 union all from r, t) from r`:                                "r? t",
		`select * from (with t as (select 1) from t), t`:                                           "t",
		`select extract(year from d), a is not distinct from b, trim(both 'x' from s) from t`:      "t",
		`select trim((select s from u)), substring(select s from v) from t`:                        "u v t",
		`select distinct from t`: "t",
		`from (a join (b, c) using (k, j)) left join lateral (from d), x: e`:              "a b c d e",
		`from (values (1, x), (2, y)) t(a, b), u`:                                         "u",
		`from values (1, x), (2, 3) t(a, b), u`:                                           "u",
		`from 'a.csv', read_csv(['b', 'c'], header = true), read_csv('d' || e), range(3)`: "a.csv read_csv()b+c read_csv() range()",
		`pivot t on k using sum(v) group by a, b`:                                         "t",
		`from t pivot (sum(v) for k in (1, 2)), u`:                                        "t u",
		`select x::timestamp with time zone, y from t window w as (), t2 as ()`:           "t",
		`from a union all table b except (from c)`:                                        "a b c",
		`from t as "where", u, (select 1 as limit, 2 from v), w`:                          "t u v w",
		`select t.from, [x for x in l] from t`:                                            "t",
		`create view v as with t as (from u) from t`:                                      "u",
	} {
		if got := describeSources(query); got != want {
			t.Errorf("%s\n got %q\nwant %q", query, got, want)
		}
	}
}

func FuzzSources(f *testing.F) {
	f.Add(`with recursive r as (from a.b, read_csv(['x']) join (c)) from r`)
	f.Fuzz(func(t *testing.T, query string) {
		for _, source := range Sources(query) {
			if source.Start >= len(query) || source.Name == nil && source.Paths == nil {
				t.Fatalf("%+v", source)
			}
		}
	})
}
