package adapter_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/dbt/adapter"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

func fields(namesAndTypes ...string) (all []graph.Field) {
	for pair := range slices.Chunk(namesAndTypes, 2) {
		all = append(all, graph.Field{Name: pair[0], Type: pair[1]})
	}
	return all
}

func readAs(sql string) *adapter.Relation {
	return adapter.NewRelation(graph.Reference{Relation: orders(), SQL: sql}, adapter.RelationOptions{})
}

func TestBuiltinMacrosParseAndNameOnlyWhatExists(t *testing.T) {
	w := newWorld(t, adapter.Host{})
	frontEnd := strings.Fields("target this sql render pre_hooks post_hooks dbt_version range return caller context should_full_refresh materialization_incremental_default")
	for _, block := range builtinBlocks(t) {
		if err := block.Macro.Check(); err != nil {
			t.Fatal(err)
		}
		for _, name := range block.Macro.Names() {
			root, attribute, _ := strings.Cut(name, ".")
			object, ok := w.Lookup(root)
			if getter, isObject := object.(value.AttrGetter); isObject && attribute != "" {
				_, ok = getter.Attr(attribute)
			}
			if !ok && !slices.Contains(frontEnd, root) {
				t.Errorf("%s uses %s, which does not exist", block.Name, name)
			}
		}
	}
	for _, name := range w.Names() {
		if _, ok := w.Context.Lookup(name); !ok {
			t.Errorf("%s is listed but unknown", name)
		}
	}
}

func TestRelation(t *testing.T) {
	w := newWorld(t, adapter.Host{})
	filtered := graph.Reference{Relation: orders(), Whole: orders().SQL(), SQL: `(select * from "db"."s"."Orders" limit 0)`}
	w.names["file"], w.names["empty"] = readAs("'o.csv'"), adapter.NewRelation(filtered, adapter.RelationOptions{})
	w.expect(t,
		`{{ orders }} {{ [orders] }}`, `"db"."s"."Orders" [<DuckDBRelation "db"."s"."Orders">]`,
		`{{ orders.include(database=false).quote(schema=false) }} {{ orders.without_identifier() }}`, `s."Orders" "db"."s"`,
		`{{ orders is mapping }} {{ orders.get('metadata') }} {{ orders['name'] }} {{ 'table' in orders }}`, `True {'type': 'DuckDBRelation'} Orders True`,
		`{{ orders.incorporate(path={'schema': none, 'identifier': 'a"b'}, type='view') }}`, `"db"."a""b"`,
		`{{ orders.type }} {{ orders.incorporate(type=orders.View).is_view }} {{ orders.path.schema }}`, `None True s`,
		`{{ orders.information_schema('tables') }}`, `"db".INFORMATION_SCHEMA.tables`,
		`{{ {orders: 1}[api.Relation.create('db', 's', 'Orders')] }} {{ orders == orders.quote(false) }}`, `1 False`,
		`{{ orders.matches(schema='S') }} {{ orders.matches(identifier='x') }}`, `True False`,
		`{{ api.Relation.create(identifier='t', type='tabel') }}`, `!'tabel' is not a type of relation`,
		`{{ file }} {{ file.include(database=false) }} {{ file.replace_path(identifier='x') }}`, `'o.csv' 'o.csv' "db"."s"."x"`,
		`{{ empty.include(database=false) }} {{ empty.render() }}`, `(select * from "s"."Orders" limit 0) "db"."s"."Orders"`,
		`{{ make_backup_relation(orders, 'view') }}`, `"db"."s"."Orders__dbt_backup"`,
	)
	newWorld(t, adapter.Host{Quoting: value.NewDict("schema", false)}).expect(t,
		`{{ api.Relation.create(schema='a', identifier='b') }} {{ adapter.quote_as_configured('a', 'schema') }}`, `a."b" a`)
}

func TestColumn(t *testing.T) {
	newWorld(t, adapter.Host{}).expect(t,
		`{{ api.Column('a', 'VARCHAR').data_type }} {{ api.Column.create('a', 'string').dtype }}`, `character varying(256) TEXT`,
		`{% set c = api.Column.from_description('a', 'numeric(10, 2)') %}{{ c.literal(1) }} {{ c.is_number() }}`, `1::numeric(10,2) True`,
		`{{ api.Column('a', 'text', 5).can_expand_to(api.Column('a', 'varchar', 300)) }}`, `True`,
		`{% for c in api.Column('s', 'STRUCT(a DECIMAL(2,1), "b, c" STRUCT(d DATE), e STRUCT(f INT)[])').flatten() %}{{ c.quoted }} {{ c.dtype }}; {% endfor %}`,
		`"s.a" DECIMAL(2,1); "s.b, c.d" DATE; "s.e" STRUCT(f INT)[];`,
		`{{ api.Column('a', 'INTEGER').string_size() }}`, `!has no string size`,
	)
}

func leafNames(t interface{ Fatal(...any) }, w *world, dtype string) string {
	w.names["dtype"] = dtype
	got, err := w.render(`{{ api.Column('s', dtype).flatten() | map(attribute='name') | join('|') }}`)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestStructMembersKeepTheirNames(t *testing.T) {
	w := newWorld(t, adapter.Host{})
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.StringMatching(`[a-c(),"'-]{1,5}`), 1, 5).Draw(t, "names")
		var members []string
		for _, name := range names {
			members = append(members, sqlscan.QuoteName(name)+" ENUM(')', ',')")
		}
		if got := leafNames(t, w, "STRUCT("+strings.Join(members, ", ")+")"); got != "s."+strings.Join(names, "|s.") {
			t.Fatalf("got %s", got)
		}
	})
}

func FuzzStructType(f *testing.F) {
	f.Add(`STRUCT(a STRUCT("b" INT)[], c DECIMAL(1,2))`)
	f.Add(`struct(a struct(,`)
	w := newWorld(f, adapter.Host{})
	f.Fuzz(func(t *testing.T, dtype string) {
		if got := leafNames(t, w, dtype); !strings.HasPrefix(got, "s") {
			t.Errorf("got %q", got)
		}
	})
}

func TestCellsAreAgates(t *testing.T) {
	day := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	session := &fakeSession{
		fields: fields("n", "INTEGER", "n", "DOUBLE", "d", "DATE", "t", "TIMESTAMP", "s", "STRUCT(d DATE, t TIMESTAMP[])", "i", "INTERVAL", "l", "LIST"),
		rows:   [][]any{{1, 2.5, day, day, value.NewDict("d", day, "t", value.NewList(day)), 25 * time.Hour, value.NewList(day, day.Add(time.Hour))}},
	}
	newWorld(t, adapter.Host{Session: session}).expect(t,
		`{{ run_query('q')[0].values() }}`,
		`(1, Decimal('2.5'), datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 0, 0), '{"d": "2024-01-02", "t": ["2024-01-02T00:00:00"]}', '1 day, 1:00:00', '["2024-01-02", "2024-01-02T01:00:00"]')`,
		`{% set r = run_query('q') %}{{ r.column_names[:2] }} {{ adapter.convert_type(r, 1) }} {{ adapter.convert_type(r, 2) }}`, `('n', 'n_2') float8 date`,
	)
}

func TestTable(t *testing.T) {
	w := newWorld(t, adapter.Host{Session: &fakeSession{
		fields: fields("k", "VARCHAR", "v", "DOUBLE"),
		rows:   [][]any{{"b", 1234.5}, {"a,z", nil}, {"b", -0.25}},
	}})
	w.names["has_v"] = jinja.Builtin(func(a jinja.Args) any {
		v, _ := a.At(0).(value.ItemGetter).Item("v")
		return v != nil
	})
	const r = `{% set r = run_query('q') %}`
	w.expect(t,
		r+`{{ r | length }} {{ r.rows[-1].v }} {{ r[0]['k'] }} {{ r[0].get('x', 7) }} {{ r.columns[0][:2] }}`, `3 -0.25 b 7 ('b', 'a,z')`,
		r+`{% for k, v in r.limit(1) %}{{ k }}={{ v }}{% endfor %} {{ r[1].dict() }} {{ r.columns.keys() }}`, `b=1234.5 {'k': 'a,z', 'v': None} ('k', 'v')`,
		r+`{{ r.columns.k.values_distinct() }} {{ r.columns['v'].values_without_nulls() | join(' ') }}`, `('b', 'a,z') 1234.5 -0.25`,
		r+`{{ r.order_by('v').columns.v | join(' ') }} {{ r.order_by(['k', 'v'], true).columns.v | join(' ') }}`, `-0.25 1234.5 None 1234.5 -0.25 None`,
		r+`{{ r.distinct('k') | length }} {{ r.group_by('k')['b'] | length }} {{ r.exclude('k').rename({'v': 'w'}).column_names }}`, `2 2 ('w',)`,
		r+`{{ r.limit(2).where(has_v).rows }}`, `<agate.MappedSequence: (<agate.Row: ('b', Decimal('1234.5'))>)>`,
		r+`{{ r.merge([r.select('v').limit(1), r.limit(1, 2)]) | map('list') | list }}`, `[[Decimal('1234.5'), None], [None, 'a,z']]`,
		r+`{{ r.select('x') }}`, `!no column 'x'`,
		r+`{{ r.pivot('k') }}`, `!does not support the method 'pivot'`,
		r+`{% do r.print_table() %}{% do r.print_csv() %}{% do r.limit(1).print_json() %}{% do r.print_table(1, 1) %}`, ``,
	)
	expectLines(t, w.printed,
		"| k   |        v |", "| --- | -------- |", "| b   | 1,234.50 |", "| a,z |          |", "| b   |    -0.25 |",
		"k,v", "b,1234.5", `"a,z",`, "b,-0.25",
		`[{"k": "b", "v": 1234.5}]`,
		"| k | ... |", "| - | --- |", "| b | ... |", "| ... | ... |")
}

func TestStatements(t *testing.T) {
	session := &fakeSession{fields: fields("a", "INTEGER"), rows: [][]any{{1}, {2}}}
	w := newWorld(t, adapter.Host{Session: session})
	w.expect(t,
		`{% call statement('s', fetch_result=true) %}one{% endcall %}{% set r = load_result('s') %}{{ r.data }} {{ r.response }}`, `[(1,), (2,)] OK`,
		`{{ load_result('s') }}`, `!loaded already`,
		`{{ load_result('never') }} {{ adapter.execute('two', fetch=true, limit=1)[1] | length }}`, `None 1`,
		`{% call noop_statement('main', 'SKIP') %}unsent{% endcall %}{{ load_result('main').response }}`, `SKIP`,
		`{% do adapter.add_query("insert '?', ?, ?", bindings=["it's", none]) %}{% do adapter.commit() %}`, ``,
		`{% do adapter.drop_relation(orders) %}{% do adapter.create_schema(orders) %}`, ``,
		`{% do adapter.rename_relation(orders, make_intermediate_relation(orders)) %}`, ``,
		`{% do adapter.drop_relation(none) %}`, `!needs a relation`,
		`{% do adapter.store_relation() %}`, `!does not support adapter.store_relation`,
	)
	expectLines(t, session.sent, "one", "two", "insert '?', 'it''s', null", "commit", `drop table if exists "db"."s"."Orders" cascade`,
		`create schema if not exists "db"."s"`, `alter table "db"."s"."Orders" rename to "Orders__dbt_tmp"`)
	w.expect(t,
		"{% call statement() %}\nselect\n  nosuch{% endcall %}", `!m.sql:3:3`,
		"\n{% do run_query('select nosuch') %}", `!m.sql:2:`,
		"\n\n{% do get_columns_in_query('select nosuch') %}", `!m.sql:3:`,
	)
}

func TestNothingRunsWhileParsing(t *testing.T) {
	newWorld(t, adapter.Host{}).expect(t,
		`{% call statement('s') %}{{ 1 / 0 }}{% endcall %}{{ load_result('s') }} {{ run_query('q') is undefined }}`, `None True`,
		`{{ adapter.get_relation('db', 's', 't') }} {{ adapter.get_columns_in_relation(orders) }} {{ adapter.drop_relation(none) }}`, `None [] None`,
		`{{ dbt.get_intervals_between('a', 'b', 'day') }}`, `1`,
	)
}

func TestColumnsOfWhateverARefReads(t *testing.T) {
	session := &fakeSession{fields: fields("a", "INTEGER")}
	inlined := &graph.Node{ID: "e", Relation: graph.Relation{Name: "e"}, Template: graph.Fixed(diag.Plain("select 1 as a"))}
	inlined.Config.Materialized = graph.Ephemeral
	nodes, err := graph.New(graph.Parts{Nodes: []*graph.Node{inlined}})
	if err != nil {
		t.Fatal(err)
	}
	scope := &graph.Scope{Run: &graph.Run{Graph: nodes}}
	w := newWorld(t, adapter.Host{Session: session, Scope: scope})
	w.names["sources"] = value.NewList(adapter.NewRelation(scope.Ref(inlined), adapter.RelationOptions{}), readAs("'o.csv'"), readAs("nosuch_mock"))
	w.expect(t,
		`{% for s in sources %}{{ adapter.get_columns_in_relation(s)[0].name }}{% endfor %}`, `aaa`,
		`{{ adapter.get_columns_in_relation(orders.replace_path(identifier='gone')) }}`, `[]`,
		`{{ adapter.get_relation('DB', 'S', 'orders') }} {{ adapter.list_relations_without_caching(orders)[0].type }}`, `"db"."s"."Orders" view`,
	)
	if !strings.Contains(session.sent[0], "select 1 as a") || session.sent[1] != "select * from 'o.csv'" {
		t.Errorf("sent %q", session.sent)
	}
}

func TestOnlyOddColumnNamesCostAQuery(t *testing.T) {
	session := &fakeSession{fields: fields("Unit Price", "INTEGER", "order", "INTEGER")}
	w := newWorld(t, adapter.Host{Session: session})
	w.expect(t, `{{ column_sql(orders, 'id') }} {{ column_sql(orders, '"order"') }}`, `id "order"`)
	expectLines(t, session.sent)
	w.expect(t, `{{ column_sql(orders, 'unit price') }} {{ column_sql('(from t) q', 'order') }} {{ column_sql(orders, 'a || b') }}`, `"Unit Price" "order" a || b`)
}

func TestExceptions(t *testing.T) {
	var warned []string
	newWorld(t, adapter.Host{Warn: func(m *diag.Message) error {
		warned = append(warned, m.Pos.String()+" "+m.Event+" "+m.Text)
		return nil
	}}).expect(t,
		`{{ exceptions.warn('100% odd') }}`, ``,
		`{{ exceptions.raise_compiler_error('100% wrong', model) }}`, "!100% wrong\n",
		`{{ exceptions.missing_config({'unique_id': 'model.p.m'}, 'key') }}`, `!model.p.m needs the config 'key'`,
		`{{ exceptions.raise_contract_error([{'name': 'a', 'data_type': 'INT'}], []) }}`, `!only the contract has [a INT]`,
		`{{ partition_range('20240228,20240301') }}`, `['20240228', '20240229', '20240301']`,
		`{{ partition_range('soon') }}`, `!'soon' is not in the format`,
		`{{ validation.any('a', 'b')('c') }}`, `!'c' is not one of ['a', 'b']`,
	)
	if len(warned) != 1 || !strings.HasPrefix(warned[0], "m.sql:1:") || !strings.HasSuffix(warned[0], "JinjaLogWarning 100% odd") {
		t.Errorf("warned %q", warned)
	}
}
