package dataform

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

func TestNoScriptsNoRuntime(t *testing.T) {
	c := setup{}.build(t, plainSettings+"-- includes/x.js --\nthrow 1\n-- definitions/a.sqlx --\n${")
	equal(t, len(c.Nodes()), 0)
	equal(t, c.foreign, nil)
}

const shop = nativeSettings + `
-- includes/money.js --
const { pad } = require("text");
module.exports = { cents: (column) => ` + "`${pad?.(column) ?? ''} / 100`" + `, file: require("path").basename(__filename, ".js") };
-- node_modules/text/package.json --
{"main": "lib/main"}
-- node_modules/text/lib/main.js --
exports.pad = class { static #by = require("./by.json"); static pad = (s) => this.#by[0] + s + this.#by[1] }.pad;
-- node_modules/text/lib/by.json --
["(", ")"]
-- definitions/raw.js --
declare({schema: "raw", name: "orders", columns: {id: "The key"}});
-- definitions/marts/orders.sqlx --
config {
  type: "incremental", uniqueKey: ["id"], protected: true, onSchemaChange: "extend", onLogicChange: "accept",
  tags: ["daily"], description: "Orders", columns: {id: {type: "bigint", description: "The key"}},
  bigquery: {updatePartitionFilter: "day >= date '2020-01-01' and day < today()"},
  assertions: {uniqueKey: "id", nonNull: ["order"], rowConditions: ["state <> 'void' -- why"]}
}
js { const region = dataform.projectConfig.vars.region }
pre_operations { select ${incremental()} }
select ${money.cents("total")}, '${region} ${money.file}' from ${ref("raw", "orders")}
${when(incremental(), ` + "`where id > (select max(id) from ${self()})`" + `)}
incremental_where { id > 0 }
-- definitions/more.js --
publish("off").type("table").disabled().query(ctx => "select * from " + ctx.ref({schema: "shop", name: "orders"}));
publish("after", {type: "table"}).query(ctx => "from " + ctx.ref("off")).postOps(["select 1", "select 2"]);
operate("grant").dependencies({name: "orders", schema: "shop", includeDependentAssertions: true}).queries(["select 1 -- a", "select 2"]);
assert("positive").tags("late").query(ctx => "select * from " + ctx.ref("after") + " where id < 0");
test("keeps").dataset("after").input("off", "select 1 as id").expect("select 1 as id");
-- definitions/sql/actions.yaml --
actions:
- view: {filename: plain.sql, dependencyTargets: [{name: after}], columns: [{path: [a], description: One}]}
-- definitions/sql/plain.sql --
select '${untouched}' as a
`

func TestActionsBecomeNodes(t *testing.T) {
	c := setup{}.build(t, shop)
	const orders, unique, rows = "model.demo.orders", "test.demo.shop_orders_assertions_uniqueKey_0", "test.demo.shop_orders_assertions_rowConditions"
	c.wantSQL(orders, `select (total) / 100, 'eu money' from "db"."raw"."orders"`)
	equal(t, c.render(orders, graph.Scope{Incremental: true}),
		`select * from ( select (total) / 100, 'eu money' from "db"."raw"."orders" where id > (select max(id) from "db"."shop"."orders") ) as subquery where id > 0`)
	node := c.get(orders)
	config := node.Config
	equal(t, fmt.Sprint(node.FQN, node.Tags, config.UniqueKey, *config.FullRefresh, config.CheckTypes, config.CommentRelation, config.CommentColumns),
		"[demo marts orders] [daily] [id] false true true true")
	inc := config.Incremental
	equal(t, fmt.Sprintln(inc.Strategy, inc.OnSchemaChange, inc.OnLogicChange, inc.Predicates),
		"merge extend accept [DBT_INTERNAL_DEST.day >= date '2020-01-01' and DBT_INTERNAL_DEST.day < today()]\n")
	for _, next := range []bool{false, true} {
		hook, err := config.PreHooks[0].Template.Render(t.Context(), &graph.Scope{Incremental: next})
		must(t, err)
		equal(t, hook.Body, fmt.Sprintf(" select %v ", next))
	}

	c.wantParents(orders, "source.demo.orders")
	c.wantParents("model.demo.after", orders)
	c.wantSQL("model.demo.after", `from "db"."shop"."off"`)
	equal(t, c.Disabled()[0].Name, "off")
	c.wantParents("model.demo.grant", orders, unique, rows)
	c.wantSQL("model.demo.grant", "select 1 -- a ; select 2")
	equal(t, c.get("model.demo.grant").Config.NoOutput, true)
	c.wantSQL("model.demo.plain", "select '${untouched}' as a")
	c.wantParents("model.demo.plain", "model.demo.after")

	equal(t, c.get(unique).Check.Rule.Kind, graph.Unique)
	equal(t, fmt.Sprintln(c.get(rows).Relation, c.get(rows).Tags, c.get(rows).Check.Subject), "checks.shop_orders_assertions_rowConditions [daily] "+orders+"\n")
	contains(t, c.render(rows, graph.Scope{}), `SELECT 'state <> ''void'' -- why' AS`, `-- why )`, `NOT ("order" IS NOT NULL)`)
	unit := c.get("unit_test.demo.keeps").Unit
	equal(t, fmt.Sprintln(unit.Model, unit.Given[0].Node, unit.Given[0].Query.Body, unit.Ordered), "model.demo.after model.demo.off select 1 as id true\n")
}

func TestSQLPointsAtTheFile(t *testing.T) {
	c := setup{}.build(t, plainSettings+"-- models/a.sqlx --\nconfig {type: 'view'}\nselect ${'a\\nb'},\n  ${self()}.x, wrong")
	text, err := c.get("model.demo.a").Template.Render(t.Context(), &graph.Scope{})
	must(t, err)
	for word, want := range map[string]string{"wrong": "models/a.sqlx:3:16", "b,": "models/a.sqlx:2:8", `"db"`: "models/a.sqlx:3:3"} {
		pos, _ := text.Locate(strings.Index(text.Body, word))
		equal(t, pos.String(), want)
	}
}

func TestJSONKeepsDataformsNames(t *testing.T) {
	flags := project.Options{Dataform: project.DataformOverrides{TablePrefix: "p"}}
	c := setup{options: flags, schema: "ann"}.build(t, shop+"-- definitions/where.sqlx --\nselect '${database()}.${schema()}'")
	c.wantSQL("model.demo.where", "select 'db.shop_ann'")
	var out strings.Builder
	must(t, c.WriteJSON(&out, nil))
	var printed map[string]any
	must(t, json.Unmarshal([]byte(out.String()), &printed))
	contains(t, fmt.Sprint(printed["operations"]), "queries:[select 'cloud.shop'\n]", "target:map[database:cloud name:p_where schema:shop]")
	contains(t, fmt.Sprint(printed["tables"]), "from `cloud.raw.orders`", "query:from `cloud.shop.p_off`", "onSchemaChange:EXTEND", "disabled:true")
	contains(t, fmt.Sprint(printed["assertions"]), `'state <> \'void\' -- why'`, "parentAction:map[database:cloud name:p_orders schema:shop]")
	contains(t, fmt.Sprint(printed["tests"]), "testQuery:from (select 1 as id)")
}

func TestWhereActionsAreStored(t *testing.T) {
	const files = `
-- models/a.sqlx --
config {type: "view", assertions: {nonNull: "id"}}
select 1
-- models/b.sqlx --
config {type: "view", schema: "marts"}
select 1
-- models/c.sqlx --
config {type: "declaration", schema: "raw"}
`
	flags := func(overrides project.DataformOverrides) project.Options { return project.Options{Dataform: overrides} }
	for _, c := range []struct {
		settings string
		setup    setup
		want     string
	}{
		{plainSettings, setup{}, "db:main_assertions db:main db:marts db:raw"},
		{plainSettings, setup{schema: "ann"}, "db:ann_assertions db:ann db:ann_marts db:raw"},
		{nativeSettings, setup{}, "db:checks db:shop db:marts db:raw"},
		{nativeSettings, setup{schema: "ann"}, "db:checks_ann db:shop_ann db:marts_ann db:raw"},
		{nativeSettings, setup{schema: "ann", options: flags(project.DataformOverrides{SchemaSuffix: "ci"})}, "db:checks_ci db:shop_ci db:marts_ci db:raw"},
		{nativeSettings + "projectSuffix: dev\n", setup{}, "db:checks db:shop db:marts db:raw"},
		{nativeSettings, setup{options: flags(project.DataformOverrides{DatabaseSuffix: "ci"})}, "cloud_ci:checks cloud_ci:shop cloud_ci:marts db:raw"},
		{"-- dataform.json --\n{\n\t\"defaultSchema\": \"old\", \"gcloudProjectId\": \"g\", \"useRunCache\": false}", setup{}, "db:old db:old db:marts db:raw"},
	} {
		var got []string
		for _, node := range c.setup.build(t, c.settings+files).Nodes() {
			got = append(got, node.Relation.Database+":"+node.Relation.Schema)
		}
		equal(t, strings.Join(got, " "), c.want)
	}
}

func TestFolderSettings(t *testing.T) {
	marts := func(fqn []string) *value.Dict {
		if strings.Join(fqn[:2], ".") != "demo.marts" {
			return nil
		}
		return value.NewDict("materialized", "table", "schema", "marts", "tags", value.NewList("mart"), "enabled", fqn[2] != "off")
	}
	c := setup{folders: marts}.build(t, plainSettings+`
-- models/marts/bare.sqlx --
select 1
-- models/marts/off.sqlx --
select 1
-- models/marts/own.sqlx --
config {type: "view", schema: "mine", tags: ["own"]} select 1
-- models/marts/raw.sqlx --
config {type: "declaration"}
-- models/outside.sqlx --
select 1
`)
	var got []string
	for _, node := range c.Nodes() {
		got = append(got, fmt.Sprint(node.Relation, ":", node.Config.Materialized, node.Tags))
	}
	equal(t, strings.Join(got, " "), "main_marts.bare:table[mart] mine.own:view[mart own] main.raw:[] main.outside:script[]")
	equal(t, c.Disabled()[0].Name, "off")
}

func TestDataform2Config(t *testing.T) {
	c := setup{}.build(t, `-- dataform.json --
{"defaultSchema": "s"}
-- definitions/a.js --
publish("a", "select 1").type("table").config({uniqueKey: ["id"], redshift: {distKey: "id"}, assertions: {uniqueKey: [["x", "y"]]}});
publish("a", {schema: "t", type: "inline"}).query("select 2");`)
	contains(t, c.errs.Error(), "a.js:1:48: warning: 'uniqueKey' does not apply")
	equal(t, c.get("model.demo.s.a").Config.Materialized, graph.Table)
	equal(t, c.get("model.demo.t.a").Config.Materialized, graph.Ephemeral)
	equal(t, fmt.Sprint(c.get("test.demo.s_a_assertions_uniqueKey_0").Check.Rule.Columns), "[x y]")
}

func TestVariables(t *testing.T) {
	t.Setenv("TEST_REGION", "us")
	const settings = plainSettings + "vars: {n: 1, ids: [1, 2], region: \"{{ env_var('TEST_REGION') }}\", table: \"{{ ref('a') }}\", demo: {own: x}}\n"
	c := setup{options: project.Options{Vars: value.NewDict("n", 5)}}.build(t, settings+
		"-- models/a.sqlx --\njs {const {n, ids, region, own} = dataform.projectConfig.vars}\n${n + 1} ${ids.join('|')} ${region} ${own}")
	c.wantSQL("model.demo.a", "6 1|2 us x")
	contains(t, setup{}.try(t, settings+"-- models/a.sqlx --\n${dataform.projectConfig.vars.table}").errs.Error(), "xform.yml:2:")

	c = setup{options: project.Options{Vars: value.NewDict("n", 5)}}.build(t,
		"-- workflow_settings.yaml --\nvars: {country: NO}\n-- definitions/a.sqlx --\n${JSON.stringify({...dataform.projectConfig.vars})}")
	c.wantSQL("model.demo.a", `{"country":"NO","n":"5"}`)
}

func TestForeignNodes(t *testing.T) {
	foreign := func(kind graph.Kind, name string, how graph.Materialization) *graph.Node {
		return &graph.Node{ID: string(kind) + ".demo." + name, Kind: kind, Name: name, Package: "demo", Config: graph.Config{Materialized: how},
			Relation: graph.Relation{Database: "db", Schema: "main", Name: name}, Template: graph.Fixed(diag.Plain("select 1 as id"))}
	}
	source, check := foreign(graph.Source, "t", ""), foreign(graph.Test, "check", "")
	source.SourceName, source.Location, check.Check = "files", "read_csv('t.csv')", &graph.Check{Subject: "model.demo.t"}
	c := setup{foreign: []*graph.Node{foreign(graph.Model, "t", graph.Table), foreign(graph.Model, "e", graph.Ephemeral), foreign(graph.Seed, "s", graph.SeedTable), source, check}}.
		build(t, plainSettings+`
-- models/a.sqlx --
config {type: "view", dependOnDependencyAssertions: true}
select ${ref("t")}.id, '${ref("t")}' from ${ref("t")}, ${resolve("e")}, ${ref("s")} -- ${ref("none")}
-- models/b.sqlx --
config {type: "view"}
select ${ref("files", "t")}.id from ${ref("files", "t")} join ${ref("files", "t")} other using (id)
-- models/c.sqlx --
create table c as from ${ref("e")}
-- models/s.sqlx --
config {type: "declaration"}
`)
	c.wantParents("model.demo.a", "model.demo.t", "test.demo.check", "model.demo.e", "seed.demo.s")
	contains(t, c.render("model.demo.a", graph.Scope{}), "with __dbt__cte__e as (",
		`select "db"."main"."t".id, '"db"."main"."t"' from "db"."main"."t", __dbt__cte__e, "db"."main"."s"`)
	c.wantSQL("model.demo.b", `select "source.demo.t".id from (select * from read_csv('t.csv')) as "source.demo.t" join read_csv('t.csv') other using (id)`)
	c.wantSQL("model.demo.c", "create table c as from (select 1 as id )")
}

func TestPathModule(t *testing.T) {
	c := setup{}.build(t, plainSettings+`-- models/a.sqlx --
js { const p = require("node:path") }
${[p.join("a", "../b/"), p.dirname("/a"), p.dirname("a/b/"), p.extname(".a"), p.extname("a.b.c"), p.relative("/a/b", "/a/c"),
   p.format(p.parse("x/y.z")), p.parse("x/y.z").name, p.resolve("/a", "b"), p.normalize("")].join(" ")}`)
	c.wantSQL("model.demo.a", "b/ / a .c ../c x/y.z y /a/b .")
}
