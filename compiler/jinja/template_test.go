package jinja_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

func TestOutputKnowsItsOrigins(t *testing.T) {
	const macros = "{% macro inner() %}\n  from_inner\n{% endmacro %}\n{% macro outer() %}{{ return(inner()) }}{% endmacro %}"
	for _, c := range []struct{ template, word, origin, caller string }{
		{"{# a #}\n{% if true -%}\n  select word{% endif %}", "word", "model.sql:3:10", ""},
		{"a\n{{ 'wo' ~ 'rd' }}", "rd", "model.sql:2:4", ""},
		{"a {{ inner() }}", "inner", "macros.sql:2:8", "model.sql:1:6"},
		{"a {{ outer() | trim }}", "inner", "macros.sql:2:8", "model.sql:1:6"},
		{"a {{ inner() | upper }}", "INNER", "model.sql:1:6", ""},
		{"{% set sql %}a word{% endset %}\n{{ sql }}", "word", "model.sql:1:16", "model.sql:2:4"},
	} {
		text, err := render(macros, c.template)
		if err != nil {
			t.Fatal(err)
		}
		if origin, caller := text.Locate(strings.Index(text.Body, c.word)); origin.String() != c.origin || caller.String() != c.caller {
			t.Errorf("%q: got %v called at %v", c.template, origin, caller)
		}
	}
}

func TestGoFunctionTakesACallBlock(t *testing.T) {
	var origin diag.Pos
	g := globals{"statement": jinja.Func(func(c *jinja.Call) (any, error) {
		body, err := c.Caller()
		origin, _ = c.Text(body).Locate(0)
		return "<" + body + ">", err
	})}
	const template = "{% call statement() %}select {{ 1 }}{% endcall %}"
	if got, err := renderWith(g, template, jinja.Options{}); err != nil || got.Body != "<select 1>" || origin.Offset != 22 {
		t.Errorf("got %q from %v, %v", got.Body, origin, err)
	}
	if got, err := renderWith(g, "{% call statement() %}{{ return('r') }}{% endcall %}!", jinja.Options{}); err != nil || got.Body != "r!" {
		t.Errorf("got %q, %v", got.Body, err)
	}
}

func TestLenientUndefined(t *testing.T) {
	got, err := renderWith(nil, "[{{ a.b['c'].d(1)[1:] }}]", jinja.Options{Lenient: true})
	if err != nil || got.Body != "[]" {
		t.Errorf("got %q, %v", got.Body, err)
	}
}

func TestRenderNative(t *testing.T) {
	g := globals{"list": value.NewList(1), "five": "5"}
	for template, want := range map[string]string{
		"":                              "''",
		"{{ list }}":                    "[1]",
		"{{ list }} ":                   "'[1] '",
		"{{ five }}":                    "'5'",
		"{{ 1 }}":                       "'1'",
		"{{ five | as_number }}":        "5",
		"{{ list | as_text }}":          "'[1]'",
		"{{ (five == '5') | as_bool }}": "True",
		"{% if 1 %}{{ -1.5 | as_number }}{% endif %}": "-1.5",
		`{{ "{'a': (1, None)}" | as_native }}`:        "{'a': (1, None)}",
		"{{ 'true' | as_native }}":                    "'true'",
		"{{ 'nope' | as_bool }}":                      "error",
		"{{ 'True' | as_number }}":                    "error",
	} {
		parsed, err := jinja.ParseAt(template, diag.Pos{})
		if err != nil {
			t.Fatal(err)
		}
		result, err := parsed.RenderNative(g, jinja.Options{})
		if got := value.Repr(result); (err != nil) != (want == "error") || err == nil && got != want {
			t.Errorf("%s: got %s, %v; want %s", template, got, err, want)
		}
	}
}

func TestDecimalsComputeAsInPython(t *testing.T) {
	price, err := value.ParseDecimal("12.50")
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := jinja.ParseExpression(`[d + 1, d * 2, d / 3, d / 5, -d // 5, d % 5, d | round, d | int, d | float,
		d > 12, d == 12.5, d is number, '{:.3f}'.format(d), '%d' % d] | join(' ')`, diag.Pos{})
	if err != nil {
		t.Fatal(err)
	}
	const want = "13.50 25.00 4.166666666666666666666666667 2.50 -2 2.50 12 12 12.5 True True True 12.500 12"
	if got, err := parsed.Eval(globals{"d": price}, jinja.Options{}); got != want {
		t.Errorf("got %v, %v", got, err)
	}
}

const definitions = `{{ broken {% nonsense %}
{# {% macro commented() %}{% endmacro %} #}{% raw %}{% macro raw() %}{% endraw %}
{%- macro first(a, b=other) -%} {{ pkg.helper(a) }}{{ adapter.dispatch(b, macro_namespace='pkg')("{% endmacro %}") }} {%- endmacro %}
{% test positive(model) %}t{% endtest %}
{% data_test negative(model) %}d{% enddata_test %}
{% materialization table, adapter='duckdb', supported_languages=['sql', 'python'] %}m{% endmaterialization %}
{% snapshot orders %}select {{ 1 }}{% endsnapshot %}
{% docs note %}It's {% raw %}{% enddocs %}{% endraw %}{% enddocs %}`

func TestParseBlocks(t *testing.T) {
	blocks, err := parseBlocks(macroFile(definitions))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, block := range blocks {
		got = append(got, block.Tag+" "+block.Name+block.Adapter)
	}
	want := []string{"macro first", "test positive", "data_test negative", "materialization tableduckdb", "snapshot orders", "docs note"}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	first := blocks[0].Macro
	if got := fmt.Sprint(first.Names()); got != "[adapter adapter.dispatch other pkg pkg.helper]" {
		t.Errorf("got %s", got)
	}
	if args, err := first.Calls("adapter.dispatch")[0].Unpack("name", "macro_namespace?"); err != nil || args[0] != jinja.Missing || args[1] != "pkg" {
		t.Errorf("got %v, %v", args, err)
	}
	if text, err := jinja.Invoke(blocks[3].Macro.Bind(nil), nil, nil, jinja.Options{}); err != nil || text != "m" {
		t.Errorf("got %q, %v", text, err)
	}
	if text, err := blocks[5].Template.Render(nil, jinja.Options{}); err != nil || text.Body != "It's {% enddocs %}" {
		t.Errorf("got %q, %v", text.Body, err)
	}
}

func TestBrokenBlocks(t *testing.T) {
	for text, place := range map[string]string{
		"\n{% macro a() %}": "macros.sql:2:1",
		"{% macro a() %}\n{% macro b() %}{% endmacro %}":        "macros.sql:1:1",
		"{% if x %}\n{% macro a() %}{% endmacro %}{% endif %}":  "macros.sql:2:1",
		"{% macro a() %}\n{{ 1 + }}{% endmacro %}":              "macros.sql:2:8",
		"{% macro a() %}\n{{ 'b }}{% endmacro %}":               "macros.sql:2:4",
		"{% docs %}{% enddocs %}":                               "macros.sql:1:9",
		"{% materialization m, fast %}{% endmaterialization %}": "macros.sql:1:23",
	} {
		if _, err := parseBlocks(macroFile(text)); messageOf(t, err).Pos.String() != place {
			t.Errorf("want %s, got %v", place, err)
		}
	}
}

func TestScannedMacroIsParsedOnceWhenCalled(t *testing.T) {
	blocks, err := jinja.ScanBlocks(macroFile("{% macro good(n) %}{{ n * 2 }}{% endmacro %}{% macro bad() %}{{ + }}{% endmacro %}"))
	if err != nil {
		t.Fatal(err)
	}
	var callers sync.WaitGroup
	for n := range 8 {
		callers.Go(func() {
			if got, err := jinja.Invoke(blocks[0].Macro.Bind(nil), []any{n}, nil, jinja.Options{}); got != value.Str(2*n) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	callers.Wait()
	if _, err := jinja.Invoke(blocks[1].Macro.Bind(nil), nil, nil, jinja.Options{}); err == nil {
		t.Error("a syntax error must show at the call")
	}
}

// parseBlocks scans a file and checks each of its macros.
func parseBlocks(file *diag.File, tags ...string) ([]*jinja.Block, error) {
	blocks, err := jinja.ScanBlocks(file, tags...)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		if block.Macro == nil {
			continue
		}
		if err := block.Macro.Check(); err != nil {
			return nil, err
		}
	}
	return blocks, nil
}
