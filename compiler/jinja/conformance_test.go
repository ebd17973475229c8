package jinja_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
)

// globals stands in for dbt's context.
type globals map[string]any

func (g globals) Lookup(name string) (any, bool) {
	if v, ok := g[name]; ok {
		return v, true
	}
	return pylib.Lookup(name)
}

func (g globals) Names() []string { return slices.AppendSeq(pylib.Names(), maps.Keys(g)) }

// noVars is var and env_var where nothing is set.
type noVars struct{}

func (noVars) Call(c *jinja.Call) (any, error) {
	args, err := c.Unpack("name", "default")
	if err != nil {
		return nil, err
	}
	return args[1], nil
}

func (noVars) Attr(name string) (any, bool) { return giving(false), name == "has_var" }

func giving(result any) jinja.Func { return func(*jinja.Call) (any, error) { return result, nil } }

func newGlobals(macroFiles ...*diag.File) (globals, error) {
	context := value.NewDict()
	g := globals{"var": noVars{}, "env_var": noVars{}, "log": giving(""), "context": context}
	for _, file := range macroFiles {
		blocks, err := parseBlocks(file, "macro")
		if err != nil {
			return nil, err
		}
		for _, block := range blocks {
			g[block.Name] = block.Macro.Bind(g)
			context.Set(block.Name, g[block.Name])
		}
	}
	return g, nil
}

func macroFile(text string) *diag.File { return &diag.File{Path: "macros.sql", Text: text} }

func renderWith(g jinja.Globals, template string, o jinja.Options) (diag.Text, error) {
	t, err := jinja.Parse(&diag.File{Path: "model.sql", Text: template})
	if err != nil {
		return diag.Text{}, err
	}
	return t.Render(g, o)
}

func render(macros, template string) (diag.Text, error) {
	g, err := newGlobals(macroFile(macros))
	if err != nil {
		return diag.Text{}, err
	}
	return renderWith(g, template, jinja.Options{})
}

// recordedCase is a template and what dbt-core made of it.
type recordedCase struct {
	Name, Macros, Template, Output string
	Error                          bool
}

func recordedCases(t testing.TB) (cases []recordedCase) {
	for _, path := range []string{"testdata/cases.json", "testdata/expressions.json"} {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var some []recordedCase
		if err := json.Unmarshal(data, &some); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, some...)
	}
	return cases
}

func TestRendersAsDbtDoes(t *testing.T) {
	for _, c := range recordedCases(t) {
		got, err := render(c.Macros, c.Template)
		switch {
		case err != nil && (!c.Error || strings.Contains(err.Error(), "internal error")):
			t.Errorf("%s: %v\nwant %q", c.Name, err, c.Output)
		case err == nil && c.Error:
			t.Errorf("%s: %s\n got %q\nwant an error", c.Name, c.Template, got.Body)
		case got.Body != c.Output:
			t.Errorf("%s: %s\n got %q\nwant %q", c.Name, c.Template, got.Body, c.Output)
		}
	}
}
