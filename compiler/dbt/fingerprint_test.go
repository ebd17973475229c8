package dbt

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/graph"
)

func fingerprinted() files {
	return files{
		"dbt_project.yml": `name: p
profile: p
vars: {read: 1, unread: 1, nested: "{{ var('inner') }}", inner: 1, hooked: 1}
models: {+schema: "{{ target.name }}", +post-hook: "select {{ var('hooked') }}"}`,
		"profiles.yml": "p: {target: dev, outputs: {dev: {type: duckdb, path: a.duckdb}, prod: {type: duckdb, path: b.duckdb, schema: s}}}",
		"models/m.sql": `{{ config(materialized='table', tags='t') }}{{ config(alias=target.name ~ '_m', pre_hook='select 1 from ' ~ this) }}
select 'a b', {{ var('read') }}, {{ var('nested') }}, {{ apply(passed) }}, {{ adapter.dispatch('sent')() }}
{% if is_incremental() %} {{ branch() }} {{ render("{{ late() }}") }} {% endif %}`,
		"macros/all.sql": `{% macro apply(f) %}{{ f() }}{% endmacro %}
{% macro passed() %}10{% endmacro %}
{% macro default__sent() %}20{% endmacro %}
{% macro branch() %}{{ env_var('XFORM_TEST_BRANCH', '30') }} {{ branch() }}{% endmacro %}
{% macro late() %}40{% endmacro %}
{% macro unused() %}50{% endmacro %}`,
		"seeds/s.csv":  "a,b\n1,\"x\ny\"\n",
		"models/s.yml": "sources: [{name: raw, schema: '{{ target.schema }}_raw', tables: [{name: t, identifier: u, description: d}]}]",
	}
}

func changedParts(a, b graph.Fingerprint) string {
	var parts []string
	for _, part := range [][3]string{{"body", a.Body, b.Body}, {"macros", a.Macros, b.Macros}, {"vars", a.Vars, b.Vars}, {"config", a.Config, b.Config}} {
		if part[1] != part[2] {
			parts = append(parts, part[0])
		}
	}
	return strings.Join(parts, " ")
}

func TestFingerprint(t *testing.T) {
	const model, seed, source = "model.p.m", "seed.p.s", "source.p.raw.t"
	before := compile(t, fingerprinted(), "")
	for _, edit := range []struct{ node, file, old, new, changes string }{
		{model, "models/m.sql", "select 'a b', ", "select -- why\r\n\t'a b' /* so */ , {# and #}", ""},
		{model, "models/m.sql", "{{ var('read') }}", "{{var( 'read' )}}", ""},
		{model, "models/m.sql", "'a b'", "'a  b'", "body"},
		{model, "models/m.sql", "'table'", "'view'", "body config"},
		{model, "macros/all.sql", "10", "11", "macros"},
		{model, "macros/all.sql", "20", "21", "macros"},
		{model, "macros/all.sql", "30", "31", "macros"},
		{model, "macros/all.sql", "40", "41", "macros"},
		{model, "macros/all.sql", "50", "51", ""},
		{model, "macros/all.sql", "unused", "duckdb__sent", "macros"},
		{model, "dbt_project.yml", "{read: 1", "{read: 2", "vars"},
		{model, "dbt_project.yml", "inner: 1", "inner: 2", "vars"},
		{model, "dbt_project.yml", "hooked: 1", "hooked: 2", "vars"},
		{model, "dbt_project.yml", "unread: 1", "unread: 2", ""},
		{model, "dbt_project.yml", "{+schema", "{+tags: x, +meta: {a: 1}, +schema", ""},
		{model, "dbt_project.yml", `"{{ target.name }}"`, `"{{ target.name }}_2"`, "config"},
		{seed, "seeds/s.csv", "b\n", "b\r\n", ""},
		{seed, "seeds/s.csv", "y\"\n", "y\"", ""},
		{seed, "seeds/s.csv", "x\n", "x\r\n", "body"},
		{seed, "seeds/s.csv", "1", "2", "body"},
		{source, "models/s.yml", "description: d", "description: e", ""},
		{source, "models/s.yml", "identifier: u", "identifier: v", "body"},
	} {
		edited := fingerprinted().with(files{edit.file: strings.Replace(fingerprinted()[edit.file], edit.old, edit.new, 1)})
		if edited[edit.file] == fingerprinted()[edit.file] {
			t.Fatalf("%s has no %q", edit.file, edit.old)
		}
		if got := changedParts(before.Node(edit.node).Fingerprint(), compile(t, edited, "").Node(edit.node).Fingerprint()); got != edit.changes {
			t.Errorf("%q to %q changes %q, want %q", edit.old, edit.new, got, edit.changes)
		}
	}
	for _, node := range compile(t, fingerprinted(), "prod").Nodes {
		if got := changedParts(before.Node(node.ID).Fingerprint(), node.Fingerprint()); got != "" {
			t.Errorf("another target changes the %s of %s", got, node.ID)
		}
	}
	t.Setenv("XFORM_TEST_BRANCH", "x")
	if got := changedParts(before.Node(model).Fingerprint(), compile(t, fingerprinted(), "").Node(model).Fingerprint()); got != "vars" {
		t.Errorf("the environment changes %q", got)
	}
}

func TestNormalizeKeepsWhatCanChangeOutput(t *testing.T) {
	for _, pair := range [][2]string{
		{"a{{ x }}", "a {{ x }}"},
		{"a {{ x }}", "a {{- x }}"},
		{"'{{ x }} b'", "'{{ x }}  b'"},
		{"{{ 'a b' }}", "{{ 'a  b' }}"},
		{"{{ '}}' ~ 1 }}", "{{ '}} ' ~ 1 }}"},
		{"-- {{ ref('a') }}", "-- {{ ref('b') }}"},
		{"{% if x %} -- {% endif %} a", "{% if x %} -- {% endif %} b"},
		{"{% if x %}'{% else %}'{% endif %}a b'", "{% if x %}'{% else %}'{% endif %}a  b'"},
		{"{% raw %}'{# a #}'{% endraw %}", "{% raw %}'{# b #}'{% endraw %}"},
	} {
		if normalize(pair[0]) == normalize(pair[1]) {
			t.Errorf("%q and %q count as the same", pair[0], pair[1])
		}
	}
}

func TestNormalizeIgnoresLayout(t *testing.T) {
	word := rapid.SampledFrom([]string{"select", "a", ",", "'x  y'", `"n"`, "{{ f(1, 'a') }}", "{% if x %}", "{% endif %}", "{{ {'a': {'b': 1}} }}"})
	gap := rapid.SampledFrom([]string{" ", "\n", "\t  ", " -- it's\n", " /* c */ ", " {# {{ it's #} "})
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(word).Draw(t, "words")
		var spread strings.Builder
		for _, word := range words {
			spread.WriteString(word + gap.Draw(t, "gap"))
		}
		if got, want := normalize(spread.String()), normalize(strings.Join(words, " ")); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzNormalize(f *testing.F) {
	for _, seed := range []string{"{{", "{%-", "{#-#}", "{{-}}", "{{ '", "{% raw %}{{{% endraw %}", "a {{- \"{{ x }}\" -}} b{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		templateLiterals(source)
		if normalize("x "+source) == normalize("y "+source) {
			t.Errorf("a change before %q is lost", source)
		}
	})
}
