package jinja_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/jinja"
)

func messageOf(t *testing.T, err error) *diag.Message {
	t.Helper()
	var message *diag.Message
	if !errors.As(err, &message) {
		t.Fatalf("got %v, want a message", err)
	}
	return message
}

func TestErrorsPointAtTheMistake(t *testing.T) {
	const macros = "{% macro cents(amount) %}\n  {{ amount / 100 }}\n{% endmacro %}"
	for _, c := range []struct{ template, place, says string }{
		{"a\n  {% if x %}\nb", "model.sql:2:3", "{% endif %}"},
		{"{% for x in y %}\n{% if x %}\n{% endfor %}", "model.sql:3:4", "still open; it starts at model.sql:2:1"},
		{"{% endif %}", "model.sql:1:4", "no block is open"},
		{"a {{ b", "model.sql:1:3", "never closed"},
		{"{{ b }\nfrom t", "model.sql:1:6", "must end with }}"},
		{"{% set a = 1 }}", "model.sql:1:14", "must end with %}"},
		{"{{ 'b }}", "model.sql:1:4", "string is never closed"},
		{"a {# b", "model.sql:1:3", "#}"},
		{"{% raw %}", "model.sql:1:1", "{% endraw %}"},
		{"{{ ref({{ x }}) }}", "model.sql:1:8", "without braces"},
		{"{{ f(a=1\n  b=2) }}", "model.sql:2:3", "expected ',' or ')'"},
		{"{{ x | uper }}", "model.sql:1:8", "did you mean 'upper'"},
		{"{{ x | split }}", "model.sql:1:8", "text.split("},
		{"{{ x is defind }}", "model.sql:1:9", "did you mean 'defined'"},
		{"{% iff x %}", "model.sql:1:4", "did you mean 'if'"},
		{"{% if a = 1 %}{% endif %}", "model.sql:1:9", "'=='"},
		{"{{ [x for x in y] }}", "model.sql:1:7", "no comprehensions"},
		{"{% set d['k'] = 1 %}", "model.sql:1:9", "d.update("},
		{"é {{ cent(1) }}", "model.sql:1:6", "did you mean 'cents'"},
		{"{{ len([]) }}", "model.sql:1:4", "x | length"},
		{"{% macro m() %}{% endmacro %}{{ m() }}", "model.sql:1:33", "macro folder"},
		{"{{ {'name': 1}.nme.x }}", "model.sql:1:20", "did you mean 'name'"},
		{"{{ modules.re.serch('a') }}", "model.sql:1:15", "did you mean 'search'"},
		{"{{ 'a' + 1 }}", "model.sql:1:8", "use ~"},
		{"{% for x in 5 %}{% endfor %}", "model.sql:1:13", "cannot loop"},
		{"{{ cents(amont=1) }}", "model.sql:1:4", "did you mean 'amount'"},
		{"\n{{ cents('a') }}", "macros.sql:2:13", "in macro 'cents', called at model.sql:2:4"},
		{"a {{ return(1) }}", "model.sql:1:6", "inside a macro"},
	} {
		_, err := render(macros, c.template)
		if message := messageOf(t, err); message.Pos.String() != c.place || !strings.Contains(err.Error(), c.says) {
			t.Errorf("want %s and %q, got\n%v", c.place, c.says, err)
		}
	}
}

func TestErrorInBuiltinMacroBlamesItsCaller(t *testing.T) {
	builtin := &diag.File{Path: "builtin.sql", Builtin: true, Text: "{% macro inner() %}{{ fail() }}{% endmacro %}"}
	g, err := newGlobals(builtin, macroFile("{% macro outer() %}{{ through(inner) }}{% endmacro %}"))
	if err != nil {
		t.Fatal(err)
	}
	cause := errors.New("no connection")
	var seen diag.Pos
	g["through"] = jinja.Func(func(c *jinja.Call) (any, error) { return c.Invoke(c.Args[0], nil, nil) })
	g["fail"] = jinja.Func(func(c *jinja.Call) (any, error) {
		seen = c.UserPos()
		return nil, fmt.Errorf("query failed: %w", cause)
	})
	_, err = renderWith(g, "{{ outer() }}", jinja.Options{})
	message := messageOf(t, err)
	if message.Pos.String() != "macros.sql:1:23" || seen != message.Pos || !errors.Is(err, cause) || len(message.Notes) != 2 {
		t.Errorf("got %v, seen from %v", err, seen)
	}
}

func TestSettingsReportOnePlace(t *testing.T) {
	pos := (&diag.File{Path: "schema.yml", Text: "a: b\nc: d"}).At(8)
	if _, err := jinja.ParseAt("some text {{ 1 + }}", pos); messageOf(t, err).Pos != pos {
		t.Errorf("got %v", err)
	}
}

func TestPanicInHostCodeIsAnError(t *testing.T) {
	g := globals{"broken": jinja.Func(func(c *jinja.Call) (any, error) { return c.Args[5], nil })}
	if _, err := renderWith(g, "{{ broken() }}", jinja.Options{}); !strings.Contains(messageOf(t, err).Text, "internal error") {
		t.Errorf("got %v", err)
	}
}

func TestContextEndsARender(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	g := globals{"cancel": func(*jinja.Call) (any, error) {
		cancel()
		return nil, nil
	}}
	_, err := renderWith(g, "{% do cancel() %}{% for i in range(100000) %}{% endfor %}", jinja.Options{Context: ctx})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRunawayTemplatesStop(t *testing.T) {
	const macros = `{% macro forever() %}{{ forever() }}{% endmacro %}
		{% macro twice(n) %}{% if n %}{% do twice(n - 1) %}{% do twice(n - 1) %}{% endif %}{% endmacro %}`
	// repeatedly assigns to ns.v.
	repeatedly := func(start, next string) string {
		return "{% set ns = namespace(v=" + start + ") %}{% for i in range(1000) %}{% set ns.v = " + next + " %}{% endfor %}"
	}
	for name, c := range map[string]struct{ template, says string }{
		"recursion":        {"{{ forever() }}", "nested deeper"},
		"loop recursion":   {"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "nested deeper"},
		"stacked maps":     {repeatedly("[1]", "ns.v | map('int')") + "{{ ns.v | list }}", "nested deeper"},
		"loop asks itself": {"{% set ns = namespace(l={}) %}{% for x in range(9999) if not ns.l.last %}{% set ns.l = loop %}{% endfor %}", "nested deeper"},
		"exponential":      {"{{ twice(60) }}", "steps"},
		"nested loops":     {"{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}", "steps"},
		"endless search":   {"{{ none in modules.itertools.count() }}", "steps"},
		"hoarding":         {"{% set l = [] %}{% for i in range(9999) %}{% do l.append('a' * 10**7) %}{% endfor %}", "steps"},
		"growing list":     {"{% set l = [1] %}{% for x in l %}{% do l.append(x) %}{% endfor %}", "items"},
		"endless list":     {"{{ modules.itertools.repeat(1) | list }}", "items"},
		"list product":     {"{{ [1] * 10**10 }}", "items"},
		"output":           {"{% for i in range(100000) %}{{ 'a' * 1000 }}{% endfor %}", "MB"},
		"string product":   {"{{ 'a' * 10**10 }}", "MB"},
		"doubling":         {repeatedly("'a'", "ns.v ~ ns.v"), "MB"},
		"padding":          {"{{ '{:9999999999}'.format(1) }}", "MB"},
		"replace":          {"{{ ('a' * 100000).replace('a', 'b' * 100000) }}", "MB"},
		"shared lists":     {repeatedly("[]", "[ns.v, ns.v] if i < 50 else ns.v") + "{{ ns.v }}", "MB"},
		"power":            {"{{ 2 ** (10**9) }}", "bits"},
		"squaring":         {repeatedly("3", "ns.v * ns.v"), "bits"},
		"backtracking":     {"{{ modules.re.match('(a|aa)+$', 'a' * 99 ~ 'b') }}", "takes too long"},
		"brackets":         {"{{ " + strings.Repeat("(", 100000), "nested deeper"},
		"signs":            {"{{ " + strings.Repeat("- ", 100000), "nested deeper"},
		"blocks":           {strings.Repeat("{% if x %}", 100000), "nested deeper"},
		"chain":            {"{{ 1" + strings.Repeat("+1", 100000) + " }}", "operations"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := render(macros, c.template); !strings.Contains(messageOf(t, err).Text, c.says) {
				t.Errorf("got %v, want %q", err, c.says)
			}
		})
	}
}

func TestLimitsLeaveRoomForLargeProjects(t *testing.T) {
	got, err := render("{% macro quoted(v) %}'{{ v }}'{% endmacro %}", `
		{%- set seen = [] %}{% set ns = namespace(sql='') %}
		{%- for i in range(5000) if 'model.' ~ i not in seen %}
			{%- do seen.append('model.' ~ i) %}
			{%- set row %}{% for column in range(30) %}{{ quoted(column) }}{% endfor %}{% endset %}
			{%- set ns.sql = ns.sql ~ row %}
		{%- endfor %}{{ ns.sql | length }}`)
	if err != nil || got.Body != "550000" {
		t.Errorf("got %q, %v", got.Body, err)
	}
}
