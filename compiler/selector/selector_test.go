package selector_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/selector"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// newNode makes a node whose ID is its name, unless a version is added to it.
func newNode(kind graph.Kind, file string, parents ...string) *graph.Node {
	parts := strings.Split(strings.TrimSuffix(file, filepath.Ext(file)), "/")
	name := parts[len(parts)-1]
	node := &graph.Node{ID: name, Kind: kind, Name: name, Package: "shop", Path: file, DependsOn: parents,
		FQN: append([]string{"shop"}, parts[1:]...), Relation: graph.Relation{Database: "db", Schema: "main", Name: name}}
	if kind == graph.Model {
		node.Config.Materialized = graph.View
	}
	return node
}

// shop is raw -> stg_orders -> orders -> report, with people -> stg_people -> orders beside it.
func shop(t testing.TB) *graph.Graph {
	t.Helper()
	raw := newNode(graph.Source, "models/raw.yml")
	raw.SourceName = "erp"
	orders := newNode(graph.Model, "models/marts/orders.sql", "stg_orders", "stg_people")
	orders.Tags, orders.Group, orders.Access, orders.PatchPath = []string{"nightly"}, "sales", "public", "models/schema.yml"
	orders.Config.Materialized = graph.Table
	orders.Settings = value.NewDict("meta", value.NewDict("owner", "Ann", "pii", true), "unique_key", value.NewList("id", "day"))
	unique := newNode(graph.Test, "tests/unique_orders.sql", "orders")
	unique.Check, unique.Settings = &graph.Check{Subject: "orders", Generic: "unique"}, value.NewDict("severity", "WARN")
	related := newNode(graph.Test, "tests/related.sql", "stg_people", "orders")
	related.Check = &graph.Check{Subject: "orders", Generic: "relationships"}
	foreign := newNode(graph.Model, "models/staging/util.sql")
	foreign.Package, foreign.FQN[0] = "kit", "kit"
	nodes := []*graph.Node{raw, newNode(graph.Seed, "seeds/people.csv"),
		newNode(graph.Model, "models/staging/stg_orders.sql", "raw"), newNode(graph.Model, "models/staging/stg_people.sql", "people"),
		orders, unique, related, newNode(graph.Test, "tests/totals.sql", "stg_orders", "raw"),
		newNode(graph.UnitTest, "models/rounds.yml", "orders"), newNode(graph.Exposure, "models/report.yml", "orders"), foreign}
	for _, version := range []int{1, 2, 10} {
		node := newNode(graph.Model, "models/dim.sql")
		suffix := "v" + value.Str(version)
		node.ID, node.Relation.Name, node.FQN, node.Version, node.Latest = "dim_"+suffix, "dim_"+suffix, append(node.FQN, suffix), version, 2
		nodes = append(nodes, node)
	}
	g, err := graph.New(graph.Parts{Nodes: nodes, Disabled: []*graph.Node{newNode(graph.Model, "models/retired.sql")}})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// answer returns the selected IDs in the graph's order, or the error.
func answer(g *graph.Graph, r selector.Request) string {
	r.Root = "shop"
	selection, err := selector.Select(g, r)
	if err != nil {
		return err.Error()
	}
	var ids []string
	for _, node := range selection.Nodes {
		ids = append(ids, node.ID)
	}
	return strings.Join(ids, " ")
}

func projectDir(t *testing.T) string {
	dir := t.TempDir()
	for _, folder := range []string{"models/staging", "models/marts", "macros"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestMethodsAndOperators(t *testing.T) {
	g, dir := shop(t), projectDir(t)
	for text, want := range map[string]string{
		"orders": "orders", "shop.marts.orders": "orders", "marts": "orders", "staging": "stg_orders stg_people util",
		"shop.staging.*": "stg_orders stg_people", "stg_*": "stg_orders stg_people", "stg_[!o]*": "stg_people", "kit": "util",
		"dim": "dim_v1 dim_v2 dim_v10", "dim.v1": "dim_v1", "dim_v2": "dim_v2",
		"version:old": "dim_v1", "version:latest": "dim_v2", "version:prerelease": "dim_v10", "version:none,marts": "orders",
		"+orders": "raw people stg_orders stg_people orders", "1+orders": "stg_orders stg_people orders", "0+orders": "orders",
		"people+1": "people stg_people", "source:erp+1": "raw stg_orders totals", "1+stg_people+1": "people stg_people orders related",
		"@stg_people": "raw people stg_orders stg_people orders unique_orders related rounds report",
		"tag:night*":  "orders", "group:sales": "orders", "access:public": "orders", "package:kit": "util", "package:this,staging": "stg_orders stg_people",
		"source:erp.raw": "raw", "source:shop.erp.*": "raw", "1+exposure:shop.report": "orders report", "unit_test:rounds": "rounds", "metric:*": "",
		"models/staging/": "stg_orders stg_people util", "./models/*/o*.sql": "orders", "path:models/schema.yml": "orders", "path:macros": "",
		filepath.Join(dir, "models/marts"): "orders", "people.csv": "people", "file:orders": "orders",
		"config.materialized:table": "orders", "config.materialized:test": "unique_orders related totals", "config.meta.owner:Ann": "orders",
		"config.meta.pii:TRUE": "orders", "config.unique_key:day": "orders", "config.tags:nightly": "orders",
		"config.severity:warn": "unique_orders", "config.severity:error": "related totals", "config.schema:none": "",
		"resource_type:seed": "people", "test_name:unique": "unique_orders", "test_type:generic": "unique_orders related",
		"test_type:singular": "totals", "test_type:unit": "rounds", "test_type:data": "unique_orders related totals",
		"people  orders": "people orders", "staging,+orders": "stg_orders stg_people", "people,orders": "", "": "",
	} {
		if got := answer(g, selector.Request{Select: []string{text}, Indirect: "empty", Dir: dir}); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestRequests(t *testing.T) {
	g, dir := shop(t), projectDir(t)
	tests := []graph.Kind{graph.Test}
	list := strings.Fields
	for _, c := range []struct {
		request selector.Request
		want    string
	}{
		{selector.Request{Select: list("stg_people")}, "stg_people related"},
		{selector.Request{Select: list("orders"), Indirect: "cautious"}, "orders unique_orders rounds"},
		{selector.Request{Select: list("orders stg_people"), Indirect: "cautious", Kinds: tests}, "unique_orders related"},
		{selector.Request{Select: list("orders"), Indirect: "buildable", Kinds: tests}, "unique_orders related"},
		{selector.Request{Select: list("stg_people"), Indirect: "buildable"}, "stg_people"},
		{selector.Request{Select: list("orders,test_name:unique")}, "unique_orders"},
		{selector.Request{Exclude: list("stg_people nosuch"), Kinds: tests}, "unique_orders totals"},
		{selector.Request{Exclude: list("stg_people"), Kinds: tests, Indirect: "cautious"}, "unique_orders related totals"},
		{selector.Request{Select: list("orders"), ExcludeKinds: tests}, "orders rounds"},
		{selector.Request{Select: list("./orders.sql"), Indirect: "empty", Dir: dir, WorkDir: filepath.Join(dir, "models/marts")}, "orders"},
		{selector.Request{Actions: list("stg_people,db.main.people")}, "people stg_people"},
		{selector.Request{Actions: list("main.stg_*")}, "stg_orders stg_people"},
		{selector.Request{Tags: list("nightly")}, "orders unique_orders related"},
		{selector.Request{Actions: list("stg_people"), IncludeDeps: true}, "people stg_people"},
		{selector.Request{Actions: list("orders"), IncludeDependents: true}, "orders unique_orders related rounds report"},
	} {
		if got := answer(g, c.request); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.request, got, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	g, dir := shop(t), projectDir(t)
	for text, want := range map[string]string{
		"ordres+": "did you mean 'orders'?", "tag:nighty": "did you mean 'nightly'?", "models/mart": "did you mean 'models/marts'?",
		"source:erp.row": "did you mean 'erp.raw'?", "raw": "source:erp.raw", "nightly": "tag:nightly", "retired": "model retired is disabled",
		"tga:x": "unknown selector method 'tga'", "@orders+": "both @", "orders,": "comma", "+": "names nothing", "config:x": "names no setting",
		"state:modified": "--state", "resource_type:modle": "did you mean 'model'?", "source:a.b.c.d": "too many dots",
	} {
		if got := answer(g, selector.Request{Select: []string{text}, Dir: dir}); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if got := answer(g, selector.Request{Actions: []string{"dim"}}); !strings.Contains(got, "db.main.dim_v1, db.main.dim_v2") {
		t.Errorf("an ambiguous action gave %q", got)
	}
}

func TestWhy(t *testing.T) {
	g := shop(t)
	state := func(string) (func(*graph.Node) (bool, string), error) {
		return func(node *graph.Node) (bool, string) { return node.ID == "stg_people", "its SQL changed" }, nil
	}
	selection, err := selector.Select(g, selector.Request{Select: []string{"+state:modified+1 util"}, Methods: map[string]selector.Method{"state": state}})
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]string{"stg_people": "its SQL changed", "people": "upstream of stg_people",
		"orders": "downstream of stg_people", "unique_orders": "tests orders", "util": "matches util", "raw": ""} {
		if node := g.Node(id); selection.Why(node) != want || slices.Contains(selection.Nodes, node) != (want != "") {
			t.Errorf("%s: got %q, want %q", id, selection.Why(node), want)
		}
	}
}

func TestNameSelectsItsNode(t *testing.T) {
	g := shop(t)
	for _, node := range g.Nodes {
		if got := answer(g, selector.Request{Select: []string{selector.Name(node)}, Indirect: "empty"}); got != node.ID {
			t.Errorf("%s selects %q", selector.Name(node), got)
		}
	}
}

func TestBlankModelsAreLeftOut(t *testing.T) {
	blank := newNode(graph.Model, "models/blank.sql")
	blank.Pos = (&diag.File{Path: blank.Path, Text: " \n"}).At(0)
	g, err := graph.New(graph.Parts{Nodes: []*graph.Node{blank}})
	if err != nil {
		t.Fatal(err)
	}
	if got := []string{answer(g, selector.Request{}), answer(g, selector.Request{KeepEmpty: true})}; !slices.Equal(got, []string{"", "blank"}) {
		t.Errorf("got %q", got)
	}
}

const definitions = `selectors:
  - {name: text, definition: 1+stg_people}
  - {name: pair, definition: {tag: nightly}, default: true}
  - name: full
    definition: {method: fqn, value: orders, parents: true, parents_depth: 1, indirect_selection: cautious, exclude: [stg_orders]}
  - name: nested
    definition:
      union:
        - {method: selector, value: text}
        - intersection: [staging, "package:kit"]
        - exclude: ["resource_type:test", people]
  - {name: stale, definition: {union: [people, "tag:gone"]}}
  - {name: gone, definition: "tag:gone"}
  - {name: loop, definition: {method: selector, value: loop}}
  - {name: beside, definition: {union: [people], exclude: [people]}}
  - {name: list, definition: [people]}
`

func TestDefinitions(t *testing.T) {
	g := shop(t)
	file, err := yamldoc.Parse(&diag.File{Path: "selectors.yml", Text: definitions})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"text": "people stg_people related", "": "orders unique_orders related rounds", "nested": "stg_people util",
		"full": "stg_people orders unique_orders related rounds", "stale": "people",
		"gone": "selectors.yml:13:30: error: the project has no tag 'gone'", "loop": "in terms of itself",
		"beside": "cannot stand beside", "list": "not a selector's definition", "nestd": "did you mean 'nested'?",
	} {
		got := answer(g, selector.Request{Selector: name, Definitions: file})
		if got != want && (!strings.Contains(got, "error") || !strings.Contains(got, want)) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if got := answer(g, selector.Request{Select: []string{"people"}, Definitions: file}); got != "people" {
		t.Errorf("--select did not replace the default selector: %q", got)
	}
}
