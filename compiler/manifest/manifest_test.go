package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

func noon() time.Time { return time.Date(2024, 5, 6, 12, 0, 0, 0, time.UTC) }

func shop(secrets ...string) *project.Project {
	invocation := project.Invocation{ID: "id", Started: noon(), Command: "build", Args: value.NewDict("vars", value.NewDict("key", "hunter\"2"), "threads", 1)}
	return &project.Project{
		Dir: "/shop", TargetPath: "/shop/target", Root: &project.Package{Name: "shop"}, Target: project.Target{Type: "duckdb"},
		Options: project.Options{Invocation: invocation}, Secrets: secrets,
	}
}

func bare(kind graph.Kind, name string, parents ...string) *graph.Node {
	return &graph.Node{
		ID: string(kind) + ".shop." + name, Kind: kind, Name: name, Package: "shop", FQN: []string{"shop", name},
		Path: "models/" + name + ".sqlx", DependsOn: parents, Relation: graph.Relation{Database: "db", Schema: "main", Name: name},
	}
}

// sample has a node of each kind with nothing but its name, and a few with more.
func sample(t testing.TB, more ...*graph.Node) Manifest {
	nodes := more
	for _, kind := range []graph.Kind{graph.Model, graph.Seed, graph.Snapshot, graph.Source, graph.Test, graph.UnitTest,
		graph.Analysis, graph.Operation, graph.Exposure, graph.Metric, graph.SemanticModel, graph.SavedQuery} {
		nodes = append(nodes, bare(kind, "a_"+string(kind)))
	}
	orders := bare(graph.Model, "orders", "source.shop.a_source", "seed.shop.a_seed")
	orders.Group, orders.PatchPath, orders.Config.Materialized = "finance", "models/schema.yml", graph.Table
	orders.Pos = (&diag.File{Path: orders.Path, Text: "select 'hunter\"2'\n"}).At(0)
	orders.Settings = value.NewDict("tags", "daily", "post_hook", "vacuum", "meta", nil, "docs", value.NewDict("show", false), "own", 1,
		"pre-hook", value.NewList(value.NewDict("sql", "a", "transaction", false)))
	orders.Columns = []graph.Column{{Name: "id", Type: "int", Constraints: []graph.Constraint{{Type: "not_null"}}, Details: value.NewDict("quote", true, "own", 2)}}
	orders.Config.Constraints = []graph.Constraint{{Type: "unique", Columns: []string{"id"}}}
	orders.Details = func() *value.Dict {
		return value.NewDict("language", "python", "depends_on", value.NewDict("macros", value.NewList("macro.shop.m")), "foreign", 3)
	}
	check := bare(graph.Test, "unique_id", orders.ID)
	check.Check = &graph.Check{Subject: orders.ID, Generic: "unique", WarnOnly: true}
	check.Details = func() *value.Dict { return value.NewDict("path", "unique_id.sql") }
	unit := bare(graph.UnitTest, "sums", orders.ID)
	unit.Unit = &graph.Unit{Model: orders.ID, Given: []graph.Fixture{{Node: "seed.shop.a_seed", Query: diag.Plain("select 1")}},
		Expect: graph.Fixture{Columns: []string{"id"}, Rows: [][]any{{1}}}}
	g, err := graph.New(graph.Parts{Nodes: append(nodes, orders, check, unit), Disabled: []*graph.Node{bare(graph.Model, "old"), bare(graph.Model, "old")}})
	if err != nil {
		t.Fatal(err)
	}
	named := func(id, name string) *value.Dict {
		return value.NewDict(id, value.NewDict("name", name, "unique_id", id))
	}
	return Manifest{Project: shop(), Graph: g, Compiled: map[string]string{orders.ID: "select 1", check.ID: "select 2"},
		Extras: Extras{Macros: named("macro.shop.m", "m"), Docs: named("doc.shop.d", "d"), Groups: named("group.shop.finance", "finance")}}
}

func written(t *testing.T, write func(io.Writer) error) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil || !json.Valid(out.Bytes()) {
		t.Fatalf("%v\n%s", err, &out)
	}
	return out.Bytes()
}

// expect compares the JSON at each path, whose steps are separated by spaces.
func expect(t *testing.T, data []byte, wanted map[string]string) {
	t.Helper()
	document, err := value.ParseJSON(data)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range wanted {
		at := document
		for step := range strings.FieldsSeq(path) {
			if items, ok := value.AsSlice(at); ok {
				at = items[step[0]-'0']
			} else if at, ok = asDict(at).Lookup(step); !ok {
				at = "absent"
			}
		}
		if got := string(value.AppendJSON(nil, at)); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestAppendNode(t *testing.T) {
	expect(t, AppendNode(nil, sample(t).Graph.Node("model.shop.orders")), map[string]string{
		"path": `"orders.sqlx"`, "patch_path": `"shop://models/schema.yml"`, "relation_name": `"\"db\".\"main\".\"orders\""`,
		"raw_code": `"select 'hunter\"2'"`, "checksum name": `"sha256"`, "language": `"python"`, "foreign": "3", "compiled": `"absent"`,
		"depends_on":          `{"macros":["macro.shop.m"],"nodes":["source.shop.a_source","seed.shop.a_seed"]}`,
		"config materialized": `"table"`, "config tags": `["daily"]`, "config meta": "{}", "config own": "1", "config post_hook": `"absent"`,
		"config post-hook": `[{"sql":"vacuum","transaction":true,"index":null}]`, "config pre-hook 0 transaction": "false",
		"docs": `{"show":false,"node_color":null}`, "columns id data_type": `"int"`, "columns id quote": "true", "columns id own": "2",
		"columns id constraints 0 type": `"not_null"`, "constraints 0 columns": `["id"]`,
	})
}

func TestWrite(t *testing.T) {
	t.Setenv("DBT_ENV_CUSTOM_ENV_RUN", "7")
	m := sample(t)
	expect(t, written(t, func(w io.Writer) error { return Write(w, m) }), map[string]string{
		"metadata env": `{"RUN":"7"}`, "metadata invocation_started_at": `"2024-05-06T12:00:00.000000Z"`, "selectors": "{}",
		"nodes model.shop.orders foreign": `"absent"`, "nodes model.shop.orders compiled_code": `"select 1"`,
		"nodes model.shop.orders compiled_path":   `"target/compiled/shop/models/orders.sqlx"`,
		"nodes test.shop.unique_id compiled_path": `"target/compiled/shop/models/unique_id.sqlx/unique_id.sql"`,
		"nodes test.shop.unique_id test_metadata": `{"name":"unique","kwargs":{},"namespace":null}`,
		"nodes test.shop.unique_id relation_name": "null", "nodes test.shop.unique_id config severity": `"WARN"`,
		"nodes test.shop.a_test test_metadata": `"absent"`, "nodes seed.shop.a_seed depends_on": `{"macros":[]}`,
		"sources source.shop.a_source identifier": `"a_source"`, "saved_queries saved_query.shop.a_saved_query exports": "[]",
		"unit_tests unit_test.shop.sums given 0 input": `"ref('a_seed')"`, "unit_tests unit_test.shop.sums expect rows": `[{"id":1}]`,
		"disabled model.shop.old 1 config enabled": "false", "macros macro.shop.m resource_type": `"macro"`,
		"parent_map model.shop.orders": `["seed.shop.a_seed","source.shop.a_source"]`,
		"child_map model.shop.orders":  `["test.shop.unique_id","unit_test.shop.sums"]`, "group_map": `{"finance":["model.shop.orders"]}`,
	})
}

func many(count int) (nodes []*graph.Node) {
	for i := range count {
		node := bare(graph.Model, fmt.Sprint("m", i))
		if i%4 > 0 {
			node = bare(graph.Test, fmt.Sprint("t", i), nodes[i-i%4].ID)
			node.Check = &graph.Check{Generic: "unique"}
		}
		node.Settings = value.NewDict("tags", value.NewList("a"))
		details := value.NewDict("raw_code", strings.Repeat("select 1\n", 20), "refs", value.NewList(value.NewDict("name", "m0")))
		node.Details = func() *value.Dict { return details }
		nodes = append(nodes, node)
	}
	return nodes
}

func TestManyChunks(t *testing.T) {
	m := sample(t, many(1000)...)
	var file struct{ Nodes map[string]struct{} }
	if err := json.Unmarshal(written(t, func(w io.Writer) error { return Write(w, m) }), &file); err != nil || len(file.Nodes) != 1008 {
		t.Error(len(file.Nodes), err)
	}
	_, closed := io.Pipe()
	_ = closed.Close()
	if err := Write(closed, m); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

func BenchmarkWrite(b *testing.B) {
	m := sample(b, many(4000)...)
	for b.Loop() {
		_ = Write(io.Discard, m)
	}
}

func results(g *graph.Graph) []*graph.Result {
	day := graph.Batch{Start: noon(), End: noon().AddDate(0, 0, 1)}
	return []*graph.Result{
		{Node: g.Node("model.shop.orders"), Status: graph.PartialSuccess, Err: errors.New(`bad hunter"2`), SQL: "select 1", RowsAffected: new(5),
			Started: noon(), Rendered: noon().Add(time.Second), Finished: noon().Add(2 * time.Second), Done: []graph.Batch{day}, Left: []graph.Batch{day, day}},
		{Node: g.Node("test.shop.unique_id"), Status: graph.Fail, Failures: new(3)},
		{Node: g.Node("seed.shop.a_seed"), Status: graph.Skipped},
	}
}

func TestRunResultsAreReadBack(t *testing.T) {
	ran := results(sample(t).Graph)
	data := written(t, func(w io.Writer) error { return WriteRunResults(w, shop(`hunter"2`), ran, time.Second) })
	expect(t, data, map[string]string{
		"elapsed_time": "1.0", "args which": `"build"`, "args vars": `{"key":"*****"}`, "results 0 message": `"bad *****"`, "results 0 execution_time": "2.0",
		"results 0 timing 1":                 `{"name":"execute","started_at":"2024-05-06T12:00:01.000000Z","completed_at":"2024-05-06T12:00:02.000000Z"}`,
		"results 0 batch_results successful": `[["2024-05-06T12:00:00+00:00","2024-05-07T12:00:00+00:00"]]`,
		"results 0 adapter_response":         `{"rows_affected":5}`, "results 1 failures": "3", "results 2 timing": "[]", "results 2 compiled": "null",
	})
	run, err := ReadRunResults(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	want := PastResult{"model.shop.orders", graph.PartialSuccess, ran[0].Done, ran[0].Left}
	if run.Command != "build" || run.Args.At("threads") != 1 || fmt.Sprint(run.Masked) != "[vars]" || !reflect.DeepEqual(run.Results[0], want) {
		t.Errorf("%+v", run)
	}
	for _, other := range []string{"", "{}", string(data[:len(data)/2])} {
		if _, err := ReadRunResults(strings.NewReader(other)); err == nil {
			t.Errorf("%q is read", other)
		}
	}
}

func freshness() []*graph.Result {
	source := bare(graph.Source, "s")
	source.Freshness = &graph.Freshness{Field: "at", WarnAfter: graph.Age{Count: 2, Period: "hour"}}
	return []*graph.Result{
		{Node: source, Status: graph.Skipped},
		{Node: source, Status: graph.Warn, LoadedAt: noon().Add(-3 * time.Hour), CheckedAt: noon()},
		{Node: source, Status: graph.Fail, CheckedAt: noon()},
		{Node: source, Status: graph.RuntimeError, Err: errors.New("no table")},
	}
}

func TestSources(t *testing.T) {
	expect(t, written(t, func(w io.Writer) error { return WriteSources(w, shop(), freshness(), 0) }), map[string]string{
		"results 0 max_loaded_at_time_ago_in_s": "10800.0", "results 0 criteria warn_after": `{"count":2,"period":"hour"}`,
		"results 1 status": `"error"`, "results 1 max_loaded_at": `"0001-01-01T00:00:00+00:00"`,
		"results 2": `{"unique_id":"source.shop.s","error":"no table","status":"runtime error"}`,
	})
}

func relations() []CatalogRelation {
	return []CatalogRelation{
		{Relation: graph.Relation{Database: "db", Schema: "MAIN", Name: "Orders"}, Columns: []CatalogColumn{{"id", "INTEGER", "key"}}},
		{Relation: graph.Relation{Database: "db", Schema: "main", Name: "a_source"}, IsView: true},
		{Relation: graph.Relation{Database: "db", Schema: "main", Name: "stray"}},
	}
}

func TestCatalog(t *testing.T) {
	expect(t, written(t, func(w io.Writer) error { return WriteCatalog(w, shop(), sample(t).Graph, relations()) }), map[string]string{
		"nodes model.shop.orders columns id": `{"type":"INTEGER","index":1,"name":"id","comment":"key"}`,
		"nodes model.shop.a_model":           `"absent"`, "sources source.shop.a_source metadata type": `"VIEW"`,
	})
}

func TestShortSecretsLeaveTheStructure(t *testing.T) {
	m := sample(t)
	m.Project = shop(`hunter"2`, "test", "1", "n", `"`)
	expect(t, written(t, func(w io.Writer) error { return Write(w, m) }), map[string]string{
		"nodes model.shop.orders raw_code": `"select '*****'"`, "nodes test.shop.a_test resource_type": `"test"`,
		"nodes model.shop.orders config own": "1", "metadata invocation_started_at": `"2024-05-06T12:00:00.000000Z"`,
	})
}

func TestRedactKeepsJSONValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`["\\n\n:,é{]{1,4}`)
		p, sql := shop(text.Draw(t, "secret")), text.Draw(t, "sql")
		var got struct{ SQL []string }
		if err := json.Unmarshal(redact(p, value.AppendJSON(nil, value.NewDict("sql", value.NewList(sql)))), &got); err != nil || got.SQL[0] != p.Redact(sql) {
			t.Fatal(got, err)
		}
	})
}

func FuzzReadRunResults(f *testing.F) {
	f.Add(`{"metadata":{"dbt_schema_version":"/run-results/"},"args":[],"results":[null,{"batch_results":{"failed":[[]]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if run, err := ReadRunResults(strings.NewReader(text)); err == nil && run.Args == nil {
			t.Fatal("no args")
		}
	})
}
