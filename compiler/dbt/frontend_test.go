package dbt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// files maps paths to contents.
type files map[string]string

func (all files) with(more files) files {
	merged := files{"dbt_project.yml": "name: p\n"}
	for _, from := range []files{all, more} {
		for name, text := range from {
			merged[name] = text
		}
	}
	return merged
}

func load(t testing.TB, all files, target string) *project.Project {
	t.Helper()
	dir := t.TempDir()
	for name, text := range all.with(nil) {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	p, err := project.Load(project.Options{Dir: dir, ProfilesDir: dir, Target: target, Invocation: project.Invocation{Started: time.Now()}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func link(p *project.Project, foreign ...*graph.Node) (graph.Parts, diag.List) {
	f, messages := Parse(context.Background(), p, func(*diag.File) bool { return false })
	parts, more := f.Link(foreign, nil)
	return parts, append(messages, more...)
}

func compile(t testing.TB, all files, target string, foreign ...*graph.Node) *graph.Graph {
	t.Helper()
	parts, messages := link(load(t, all, target), foreign...)
	g, err := graph.New(parts)
	if messages.Add(err); messages.Err() != nil {
		t.Fatal(messages.Err())
	}
	return g
}

func render(t *testing.T, g *graph.Graph, id string, inputs *graph.Inputs) string {
	t.Helper()
	scope := &graph.Scope{Run: &graph.Run{Graph: g}, Inputs: inputs}
	text, err := scope.Compile(context.Background(), g.Node(id))
	if err != nil {
		t.Fatal(err)
	}
	return text.Body
}

func TestRules(t *testing.T) {
	project := files{"models/m.sql": "select 1", "models/o.sql": "select 1", "models/s.yml": `
models:
  - name: m
    columns:
      - name: a
        data_tests:
          - unique
          - not_null: {config: {where: a > 0}}
          - accepted_values: {arguments: {values: ["it's", null, 2]}}
          - relationships: {to: ref('o'), field: id}
      - name: b
        data_tests:
          - accepted_values: {values: ["{{ target.name }}"]}
`}
	rules := func(all files) (rules []string) {
		for _, node := range compile(t, all, "").Nodes {
			if node.Check != nil && node.Check.Rule != nil {
				rules = append(rules, fmt.Sprint(node.Check.Subject, *node.Check.Rule))
			}
		}
		return rules
	}
	want := []string{"model.p.m{1 [a] []  }", "model.p.m{2 [a] ['it''s' '2']  }", "model.p.m{3 [a] [] model.p.o id}"}
	if got := rules(project); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, override := range []string{"ref", "get_where_subquery", "default__get_where_subquery"} {
		overridden := project.with(files{"macros/o.sql": "{% macro " + override + "(x) %}{{ return(builtins.ref('m')) }}{% endmacro %}"})
		if got := rules(overridden); len(got) > 0 {
			t.Errorf("with %s overridden there are rules: %q", override, got)
		}
	}
}

func TestInputsReplay(t *testing.T) {
	model := files{"models/m.sql": `{{ var('set') }} {{ var('unset', 'a') }} {{ env_var('XFORM_TEST_REGION', 'none') }} {{ target.schema }}
{{ run_started_at }} {{ modules.datetime.datetime.now() }} {{ modules.datetime.date.today() }} {{ modules.datetime.date(2020, 1, 2) }}`}
	inputs := &graph.Inputs{Values: value.NewDict()}
	first := render(t, compile(t, model.with(files{"dbt_project.yml": "name: p\nvars: {set: 1}"}), ""), "model.p.m", inputs)

	t.Setenv("XFORM_TEST_REGION", "eu")
	later := compile(t, model.with(files{"dbt_project.yml": "name: p\nvars: {set: 2, unset: b}"}), "")
	if live := render(t, later, "model.p.m", nil); !strings.HasPrefix(live, "2 b eu main") {
		t.Errorf("without inputs: %s", live)
	}
	if replayed := render(t, later, "model.p.m", inputs); replayed != first {
		t.Errorf("replayed %q, want %q", replayed, first)
	}
}

func TestForeignNodes(t *testing.T) {
	script := &graph.Node{ID: "model.p.script", Kind: graph.Model, Name: "script", Package: "p", FQN: []string{"p", "script"}, Relation: graph.Relation{Name: "script"}}
	declared := &graph.Node{ID: "source.p.raw.events", Kind: graph.Source, Name: "events", SourceName: "raw", Package: "p", Relation: graph.Relation{Schema: "raw", Name: "events"}}
	g := compile(t, files{
		"models/m.sql": "{{ ref('script') }} {{ ref('events') }} {{ source('raw', 'events') }}",
		"models/s.yml": "models: [{name: script, description: d, config: {tags: t}, columns: [{name: id, tests: [unique]}]}]",
	}, "", script, declared)
	if got, want := render(t, g, "model.p.m", nil), `"script" "raw"."events" "raw"."events"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if script.Description != "d" || !slices.Equal(script.Tags, []string{"t"}) || len(g.Children(script)) != 2 {
		t.Errorf("the entry did not reach the node: %+v", script)
	}
}

func TestForeignKeys(t *testing.T) {
	g := compile(t, files{"models/m.sql": "select 1", "models/o.sql": "select 1", "models/s.yml": `
models:
  - name: m
    constraints: [{type: foreign_key, columns: [a], to: ref('o'), to_columns: [id]}]
    columns: [{name: parent, constraints: [{type: foreign_key, to: ref('m'), to_columns: [id]}]}]
`}, "")
	m := g.Node("model.p.m")
	if got := []string{m.Config.Constraints[0].To, m.Columns[0].Constraints[0].To}; !slices.Equal(got, []string{"model.p.o", "model.p.m"}) {
		t.Errorf("the keys point at %q", got)
	}
	if !slices.Equal(m.DependsOn, []string{"model.p.o"}) {
		t.Errorf("m depends on %q", m.DependsOn)
	}
}

// FuzzProperties checks that no property file makes the front end panic, or fail without a place.
func FuzzProperties(f *testing.F) {
	for _, seed := range []string{
		"models: [{name: m, config: 1, columns: [1, {name: a, tests: [null, [], {a: 1, b: 2}, {unique: 1}]}], versions: [{v: 1}, {}], constraints: [{}]}]",
		"sources: [{name: s, freshness: 1, quoting: 1, meta: {external_location: '{'}, tables: [{name: t, config: {freshness: {warn_after: 1}}}, 1]}]",
		"unit_tests: [{name: u, model: m, given: [{}, {input: x}, {input: this, format: csv}], expect: 1, overrides: {macros: 1}}]",
		"metrics: [{name: a, type: ratio, type_params: {numerator: a, window: x}}]\nsemantic_models: [{name: s, measures: [{create_metric: true}]}]",
		"snapshots: [{name: s, relation: 1}]\nexposures: [{name: e, depends_on: [1]}]\nsaved_queries: [{name: q, exports: [{}]}]\ngroups: [{name: g}]",
		"models: [{name: m, config: {materialized: external, options: 1, pre_hook: [1, {}], indexes: 1, tags: {}, contract: 1, meta: []}}]",
		"models: [{name: m, config: '{{ {\"post_hook\": [1]} }}'}]",
	} {
		f.Add(seed)
	}
	p := load(f, files{"models/m.sql": "select 1", "models/s.yml": ""}, "")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(p.Dir, "models/s.yml"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		parts, messages := link(p)
		for _, message := range messages {
			if !message.Pos.Known() {
				t.Errorf("no place: %v", message)
			}
		}
		if messages.Err() == nil {
			for _, node := range slices.Concat(parts.Nodes, parts.Disabled) {
				node.Fingerprint()
				if entryOf(node).At("unique_id") != node.ID {
					t.Errorf("the entry of %s is not JSON", node.ID)
				}
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	all := files{"models/m0.sql": "select 1", "macros/m.sql": "{% macro cents(c) %}round({{ c }} / 100, 2){% endmacro %}"}
	for i := 1; i < 1000; i++ {
		all[fmt.Sprintf("models/g%d/m%d.sql", i%20, i)] = fmt.Sprintf("{{ config(materialized='table') }}\nselect id, {{ cents('a') }} from {{ ref('m%d') }}", i/2)
		all[fmt.Sprintf("models/g%d/m%d.yml", i%20, i)] = fmt.Sprintf(`models:
  - name: m%d
    description: One row per id.
    columns:
      - name: id
        data_tests: [unique, not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [a, b, c]}
`, i)
	}
	p := load(b, all, "")
	b.ReportAllocs()
	for b.Loop() {
		if _, messages := link(p); len(messages) > 0 {
			b.Fatal(messages)
		}
	}
}
