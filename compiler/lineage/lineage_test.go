package lineage_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
)

// The tables o and p are left out, so that their columns are not known.
const tables = `
	create table t as from (values (1, 10, 100), (2, 20, 200), (3, 20, 300)) v(a, b, c);
	create table u as from (values (1, 5), (3, 6), (4, 7)) v(a, d);
	create table n (s struct(f int, "g h" struct(i int)), l int[], ls struct(x int, y int)[], j json, k int)`

type database struct{ engine.Conn }

func open(t testing.TB) database {
	memory := duckdb.New(project.Target{Path: ":memory:", Config: map[string]string{"threads": "1", "enable_external_access": "false"}})
	conn, _ := memory.Connect(context.Background())
	t.Cleanup(func() { conn.Release(); _ = memory.Close() })
	if _, err := conn.Query(context.Background(), diag.Plain(tables)); err != nil {
		t.Fatal(err)
	}
	return database{conn}
}

func (db database) trace(node, sql string, parents ...*lineage.Table) (*lineage.Table, error) {
	ctx := context.Background()
	pinned, _ := lineage.PinPivots(diag.Plain(sql))
	rows, err := db.Run(ctx, diag.Plain("select json_serialize_sql("+sqlscan.QuoteString(pinned.Body)+", skip_null := true, skip_default := true)"))
	if err != nil {
		return nil, err
	}
	tree, err := lineage.Parse(rows.Values[0][0].(string))
	if err != nil {
		return nil, err
	}
	return lineage.Trace(node, tree, func(name graph.Relation) *lineage.Table {
		if i := slices.IndexFunc(parents, func(p *lineage.Table) bool { return p.Node == name.Name }); i >= 0 {
			return parents[i]
		}
		fields, err := db.Describe(ctx, diag.Plain("from "+name.SQL()))
		return lineage.Stored(name.Name, fields, err != nil)
	}), nil
}

func showRefs(refs []lineage.Ref, unknown bool) string {
	var parts []string
	for _, ref := range refs {
		parts = append(parts, ref.Node+"."+ref.Column)
	}
	if unknown {
		parts = append(parts, "?")
	}
	return strings.Join(parts, ",")
}

// show writes "name=origins" for each column, "*" if there may be more, and "| filters".
func show(table *lineage.Table) string {
	var parts []string
	for _, c := range table.Columns {
		parts = append(parts, c.Name+"="+showRefs(c.From, c.Unknown))
	}
	if table.Open() {
		parts = append(parts, "*")
	}
	if filters := showRefs(table.Filters, table.FiltersUnknown); filters != "" {
		parts = append(parts, "|", filters)
	}
	return strings.Join(parts, " ")
}

func TestTrace(t *testing.T) {
	db := open(t)
	for _, c := range [][2]string{
		{"select a, B + c as x, 1 as one, current_date as d from main.t where c > 0", "a=t.a x=t.b,t.c one= d= | t.c"},
		{"select a + 1 from t", "(a + 1)=t.a"},
		{"select memory.main.t.a, #2 from t", "a=t.a b=t.b"},
		{"with t(x) as (select b from t), v as (from t), idle as (from u where d > 0) select x from v", "x=t.b"},
		{"with recursive r(x, y, z) as (select a, b, c from t union all select y, z, z from r where x < 9) from r", "x=t.a,t.b,t.c y=t.b,t.c z=t.c | t.a,t.b,t.c"},
		{"select * exclude (a) replace (a + b as b) rename (c as z) from t", "b=t.a,t.b z=t.c"},
		{"select * exclude (t.a) from t, u", "b=t.b c=t.c a=u.a d=u.d"},
		{"select * from t, u", "a=t.a b=t.b c=t.c a_1=u.a d=u.d"},
		{`select min(columns('^(a|b)$')) as "least_\1", max(columns(['c', 'a'])) from t`, "least_a=t.a least_b=t.b a=t.a c=t.c"},
		{"select columns(x -> x not like 'a%' and x != 'c') + a from t", "b=t.a,t.b"},
		{"select coalesce(*columns(* exclude (a))) as x, * ilike 'C' from t", "x=t.b,t.c c=t.c"},
		{"from t join u using (a)", "a=t.a b=t.b c=t.c d=u.d | t.a,u.a"},
		{"select a, t.a as ours from t right join u using (a)", "a=u.a ours=t.a | t.a,u.a"},
		{"from t natural full join u", "a=t.a,u.a b=t.b c=t.c d=u.d | t.a,u.a"},
		{"from u anti join t on b = d", "a=u.a d=u.d | t.b,u.d"},
		{"select a from u semi join t using (a)", "a=u.a | t.a,u.a"},
		{"select z from t, lateral (select b + d from u) as l(z)", "z=t.b,u.d"},
		{"select a, b from t union all select d, 1 from u", "a=t.a,u.d b=t.b"},
		{"select b, a from t union all by name select a, d from u", "b=t.b a=t.a,u.a d=u.d"},
		{"select a from t union select d from u", "a=t.a,u.d | t.a,u.d"},
		{"select a from t except select d from u", "a=t.a | t.a,u.d"},
		{"select sum(a) over w as x, row_number() over (order by c) as y from t window w as (partition by b) qualify y = 1", "x=t.a,t.b y=t.c | t.c"},
		{"select b, sum(a) filter (where c > 0) as x, count(*) as n from t group by 1", "b=t.b x=t.a,t.c n= | t.b"},
		{"select (select max(d) from u where u.a = b) as x, exists (from u where d = c) as y, a in (select d from u) as z from t", "x=t.b,u.a,u.d y=t.c,u.d z=t.a,u.d"},
		{"select b as x, x + 1 as y, c as a, a as z from t", "x=t.b y=t.b a=t.c z=t.a"},
		{"select distinct on (b) a from t order by c", "a=t.a | t.b,t.c"},
		{"select a from t order by c", "a=t.a"},
		{"select s.f, n.s['g h'].i as i, s.*, unnest(s, recursive := true) from n", "f=n.s i=n.s f_1=n.s g h=n.s f_2=n.s i_1=n.s"},
		{"select p.x, (p).y as y, unnest(p) from (select {'x': a, 'y': b} as p from t)", "x=t.a y=t.b x_1=t.a y_1=t.b"},
		{"select list_transform(l, j -> j + k) as x, [k for k in l] as y, j -> 'a' as z, k.abs() as w from n", "x=n.k,n.l y=n.l z=n.j w=n.k"},
		{"select unnest(l) as e, unnest(ls, recursive := true) from n", "e=n.l x=n.ls y=n.ls | n.l,n.ls"},
		{"select e.x, i, r, range from n, unnest(ls) with ordinality as z(e, i), range(k) as r", "x=n.ls i=n.ls r=n.k range=n.k | n.k,n.ls"},
		{"select x, y from t, (values (a, 1), (b, 2)) v(x, y)", "x=t.a,t.b y="},
		{"select u as whole from u", "whole=u.a,u.d"},
		{"from t pivot (sum(c) as s, count(*) as n for b in (10 as ten, 20))", "a=t.a ten_s=t.b,t.c ten_n=t.b 20_s=t.b,t.c 20_n=t.b | t.a"},
		{"pivot t on b using sum(c) group by a", "a=t.a 10=t.b,t.c 20=t.b,t.c | t.a"},
		{"from t unpivot (v for name in (b, c))", "a=t.a name= v=t.b,t.c | t.b,t.c"},
		{"unpivot t on columns(* exclude (c)) into name k value v", "c=t.c k= v=t.a,t.b | t.a,t.b"},
		{"select columns(x -> length(x) = 1) from u", "a=? d=?"},
		{"select column_name from (describe t)", "column_name=? | ?"},

		{"with s as (select * from o) select id as k, X from s where y", "k=o.id X=o.x | o.y"},
		{"select * exclude (x), 1 as one from o", "one= *"},
		{"select b, x, o.y from t join o on t.a = o.a", "b=t.b x=o.x y=o.y | o.a,t.a"},
		{"select id, x, p.y from o join p using (id)", "id=o.id x=? y=p.y | o.id,p.id"},
		{"select x + 1 as y, y as z from o", "y=o.x z=?"},
		{"select a, b from t union all select * from o", "a=t.a,? b=t.b,?"},
		{"select x from (from o) as renamed(x)", "x=?"},
		{"select (select max(b) from o) as x from t", "x=?"},
	} {
		table, err := db.trace("m", c[0])
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
			continue
		}
		if fields, err := db.Describe(context.Background(), diag.Plain("from ("+c[0]+")")); err == nil {
			if !table.Open() && len(fields) != len(table.Columns) {
				t.Errorf("%s: traced %s, but DuckDB has %v", c[0], show(table), fields)
			}
			table.Fit(fields)
		} else if !strings.Contains(err.Error(), "Table with name") {
			t.Errorf("%s: %v", c[0], err)
		}
		if got := show(table); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestGraph(t *testing.T) {
	db := open(t)
	all := []*lineage.Table{lineage.Stored("o", nil, true)}
	for _, model := range [][3]string{
		{"staged", "select * from o", "o"},
		{"paid", "select id, amount * 2 as twice from staged where status = 'paid'", "staged"},
		{"copied", "select * exclude (status) from o", "o"},
		{"total", "select count(*) as n, sum(twice) as total from paid", "paid"},
	} {
		table, err := db.trace(model[0], model[1], all...)
		if err != nil {
			t.Fatal(err)
		}
		table.Parents, all = []string{model[2]}, append(all, table)
	}
	opaque := lineage.Untraced("opaque", []graph.Field{{Name: "x"}}, "it is a script")
	opaque.Parents = []string{"total"}
	g := lineage.NewGraph(append(all, opaque))
	var up []lineage.Ref
	for _, step := range g.Upstream(lineage.Ref{Node: "total", Column: "TOTAL"}) {
		up = append(up, step.Ref)
	}
	for want, got := range map[string][]lineage.Ref{
		"paid.twice,staged.amount,o.amount":                             up,
		"staged.amount,paid.twice,copied.amount,total.total,opaque.x":   g.Affected([]lineage.Ref{{Node: "o", Column: "amount"}}),
		"staged.status,paid.id,paid.twice,total.n,total.total,opaque.x": g.Affected([]lineage.Ref{{Node: "o", Column: "status"}}),
	} {
		if showRefs(got, false) != want {
			t.Errorf("got %s, want %s", showRefs(got, false), want)
		}
	}
}

// query draws a query with the columns x and y.
func query(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"select a as x, b as y from t", "select c as x, a + b as y from t", "select * rename (a as x, d as y) from u"}).Draw(t, "leaf")
	}
	shape := rapid.SampledFrom([]string{
		"select y as x, x as y from (%s)", "select x, 1 as y from (%s) where y > 6", "select * replace (x + y as y) from (%s)",
		"select x, sum(y) as y from (%s) group by x", "select x, rank() over (order by y) as y from (%s)", "with w as (%s) select distinct * from w",
		"(%s) union all (%s)", "(%s) except (%s)", "(select y, x from (%s)) union by name (%s)",
		"select x, r.y from (%s) as l full join (%s) as r using (x)", "select l.* from (%s) as l anti join (%s) as r on l.x = r.y",
		"select x, (select max(y) from (%s) as i where i.x = e.y) as y from (%s) as e",
	}).Draw(t, "shape")
	var inner []any
	for range strings.Count(shape, "%s") {
		inner = append(inner, query(t, depth-1))
	}
	return fmt.Sprintf(shape, inner...)
}

// TestOnlyOriginsMatter changes an input column, and finds the output columns that do not name it unchanged.
func TestOnlyOriginsMatter(t *testing.T) {
	db, ctx := open(t), context.Background()
	rapid.Check(t, func(t *rapid.T) {
		sql := query(t, rapid.IntRange(1, 3).Draw(t, "depth"))
		table, err := db.trace("m", sql)
		if err != nil || strings.Contains(show(table), "?") {
			t.Fatalf("%s: %v", sql, err)
		}
		changed := rapid.SampledFrom([]lineage.Ref{{Node: "t", Column: "a"}, {Node: "t", Column: "b"}, {Node: "t", Column: "c"}, {Node: "u", Column: "d"}}).Draw(t, "changed")
		edited := fmt.Sprintf("with %s as (select * replace (%s %% 3 as %[2]s) from main.%[1]s) ", changed.Node, changed.Column)
		for _, c := range table.Columns {
			if slices.Contains(c.From, changed) || slices.Contains(table.Filters, changed) {
				continue
			}
			values := "select list_sort(list(" + c.Name + "))::varchar from (" + sql + ")"
			rows, err := db.Run(ctx, diag.Plain("select ("+values+") is not distinct from ("+edited+values+")"))
			if err != nil || rows.Values[0][0] != true {
				t.Fatalf("%s depends on %v in %s, traced as %s: %v", c.Name, changed, sql, show(table), err)
			}
		}
	})
}

func FuzzTrace(f *testing.F) {
	f.Add("with recursive r as (select * from o union select 1 from r) select columns(*), unnest() from r natural join n")
	f.Add("pivot (unpivot t on (a, b) into name k value x, y) on k in (select 1), x using sum(y)")
	db := open(f)
	f.Fuzz(func(_ *testing.T, sql string) {
		if table, err := db.trace("m", sql); err == nil {
			lineage.NewGraph([]*lineage.Table{table}).Upstream(lineage.Ref{Node: "m", Column: "a"})
		}
	})
}
