package ledger

import (
	"testing"
)

func TestEditsOfLogic(t *testing.T) {
	const (
		harmless = iota
		columns  // harmless under on_schema_change
		logic
	)
	for _, c := range []struct {
		kind          int
		before, after string
	}{
		{harmless, `select a, b as c from t x join u using (a)`, "SELECT \"a\",\n B c, -- why\n FROM t AS x INNER JOIN u USING (a)"},
		{harmless, `select a, b, sum(c) as s from t group by 1, 2`, `select sum(c) as s, b, a from t group by 2, 3`},
		{harmless, `select a, b from t union all select c, d from u`, `select b, a from t union all select d, c from u`},
		{harmless, `with cte_e as (select a from t) select a from cte_e`, `select a from "e"`},
		{harmless, `with cte_e as (select a from t), x as (from cte_e) from x`, `with x as (from "e") from x`},
		{harmless, `with cte_e as (select a from t) select a from cte_e`, `with cte_e as (select b, a from t) select a from cte_e`},

		{columns, `with x as (select a from t) select a from x`, `with x as (select b * 2 n, a from t) select n, a from x`},
		{columns, `select a from t`, `select a, count(*) over (), n: 1, b::int from t`},
		{columns, `select a, sum(c) as s from t group by 1 order by 2`, `select max(c) as m, a, sum(c) as s from t group by 2 order by 3`},
		{columns, `select a, sum(c) as s from t group by all`, `select a, 'x' as k, max(c) as m, sum(c) as s from t group by all`},
		{columns, `select a, b from t union all select c, d from u`, `select a, 1 as n, b from t union all select c, 2, d from u`},
		{columns, `select a from t union all by name select a from u`, `select n, a from t union all by name select a from u`},
		{columns, `select * from t`, `select * exclude (b) from t`},
		{columns, `select distinct on (a) a from t`, `select distinct on (a) b, a from t`},
		{columns, `select a from range(3) t(a)`, `select 1 as b, a from range(3) t(a)`},

		{logic, `select a from t where a > 1`, `select a from t where a >= 1`},
		{logic, `select 'a' as k`, `select 'A' as k`},
		{logic, `select a from t join u using (a)`, `select a from t left join u using (a)`},
		{logic, `select a + 1 n from t`, `select a + 2 n from t`},
		{logic, `select n: a from t`, `select n: b from t`},
		{logic, `with x as (select a * 2 as p from t) from x`, `with x as (select a * 3 as p from t) from x`},
		{logic, `with x as (select a, a * 2 as p from t) select * from x`, `with x as (select a from t) select *, a * 3 as p from x`},
		{logic, `select * from t`, `select * exclude (p), p * 2 as p from t`},
		{logic, `select a, b from t union all select c, d from u`, `select a, b from t union all select d, c from u`},
		{logic, `select a, b from t union all select c, d from u`, `select a, b from t union all select c, e from u`},
		{logic, `(select a, b from t) union all (select a, b from u)`, `(select a, b from t) union all (select b, a from u)`},
		{logic, `with x as (select a, b from t) select * from u union all select * from x`, `with x as (select b, a from t) select * from u union all select * from x`},
		{logic, `with x(p, q) as (select a, b from t) from x`, `with x(p, q) as (select b, a from t) from x`},
		{logic, `from (select a, b from t) as x(p, q)`, `from (select b, a from t) as x(p, q)`},
		{logic, `select a, b from t order by 1 limit 1`, `select b, a from t order by 1 limit 1`},
		{logic, `select a, sum(c) as s from t group by 1`, `select a, b, sum(c) as s from t group by 1, 2`},
		{logic, `select a, sum(c) as s from t group by all`, `select a, b, sum(c) as s from t group by all`},
		{logic, `select distinct a from t`, `select distinct a, b from t`},
		{logic, `select a from t union select a from u`, `select a, b from t union select a, b from u`},
		{logic, `select distinct * from (select a from t)`, `select distinct * from (select a, b from t)`},
		{logic, `select a from t`, `select a, unnest(l) as e from t`},
		{logic, `from t natural join (select a from u)`, `from t natural join (select a, b from u)`},
		{logic, `from t where a > all (select b from u)`, `from t where a > all (select c from u)`},
		{logic, `from t where a is distinct from (select b from u)`, `from t where a is distinct from (select c from u)`},
		{logic, `with cte_e as (select a from t) from cte_e`, `with cte_e as (select a from t where a > 0) from cte_e`},
		{logic, `with cte_e as (select a from t) select distinct * from cte_e`, `with cte_e as (select a, b from t) select distinct * from cte_e`},
	} {
		inlined := map[string]string{"cte_e": `"e"`}
		before, after := LogicOf(c.before, inlined), LogicOf(c.after, inlined)
		for _, pair := range [][2]*Logic{{before, after}, {after, before}} {
			if strict, lenient := pair[0].Same(pair[1], false), pair[0].Same(pair[1], true); strict != (c.kind == harmless) || lenient != (c.kind != logic) {
				t.Errorf("%s\n%s\nsame: %t; but for columns: %t", c.before, c.after, strict, lenient)
			}
		}
	}
}

func TestAColumnReturnsOnlyAsItWas(t *testing.T) {
	first, second := LogicOf("select a, a * 2 as p from t", nil), LogicOf("select a from t", nil)
	second.Remember(first)
	if !second.Same(first, true) || second.Same(LogicOf("select a, a * 3 as p from t", nil), true) {
		t.Errorf("remembered %v", second.Dropped)
	}
}

func FuzzLogicIgnoresComments(f *testing.F) {
	for _, seed := range []string{"with e as (select distinct on (", "with e as (select 1), ", "select * exclude", "select a from t group by 1 union select", ") select"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		inlined := map[string]string{"e": `"x"`}
		if !LogicOf(query, inlined).Same(LogicOf("/* why */ "+query, inlined), false) {
			t.Error("a comment changed the logic")
		}
	})
}
