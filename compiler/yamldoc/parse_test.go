package yamldoc

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/value"
)

func parse(text string) (*Node, error) { return Parse(&diag.File{Path: "f.yml", Text: text}) }

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "None",
		"# nothing\n---\n":                      "None",
		"---\na: 1\n---\n":                      "{'a': 1}",
		"[yes, No, on, OFF, y, 'yes', ~, nULL]": "[True, False, True, False, 'y', 'yes', None, 'nULL']",
		"[010, 0x1F, 0b11, 1_000, 09, 0o7, 123456789012345678901]": "[8, 31, 3, 1000, '09', '0o7', 123456789012345678901]",
		"[1.5, 1e3, 1.0e+3, .5, 1., 1.2.3, 12:30, -.inf]":          "[1.5, '1e3', 1000.0, 0.5, 1.0, '1.2.3', '12:30', -inf]",
		"[!!str 1, !!int '2', !!float 3]":                          "['1', 2, 3.0]",
		"{1: a, yes: b, null: c}":                                  "{1: 'b', None: 'c'}",
		"a: 1\nb: 2\na: 3":                                         "{'a': 3, 'b': 2}",
		"- &k {n: 1, t: [x]}\n- {t: [y], <<: *k}":                  "[{'n': 1, 't': ['x']}, {'n': 1, 't': ['y']}]",
		"<<: [{a: 1}, {a: 2, b: 2}]":                               "{'a': 1, 'b': 2}",
		"'<<': 1":                                                  "{'<<': 1}",
		"models: [{tests: [a]}]\nmodels: [{tests: [b]}]":           "{'models': [{'tests': ['a']}, {'tests': ['b']}]}",
		"tests: [a]\ntests:":                                       "{'tests': ['a']}",
	} {
		node, err := parse(text)
		if got := value.Repr(node.Value()); err != nil || got != want {
			t.Errorf("%q gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestTimestamps(t *testing.T) {
	for text, want := range map[string]string{
		"2024-01-02": "2024-01-02", "2024-01-02T03:04:05.5Z": "2024-01-02 03:04:05.500000+00:00", "2024-01-02 03:04:05": "2024-01-02 03:04:05",
	} {
		node, _ := parse(text)
		if _, ok := node.Scalar.(Timestamp); !ok || node.Text() != want {
			t.Errorf("%s gives %#v", text, node.Scalar)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a:\n\tb: 1":        "f.yml:2:1: error: invalid YAML",
		"a: 1\nb: c: d":     "f.yml:2:1",
		"a: 1\nb: 2\n- c":   "f.yml:3:1",
		"a:\n  - b\n  c: 1": "f.yml:3:3",
		"a: 1\nb: *nosuch":  "f.yml:2:4",
		"a: 1\nb: 'x\x01'":  "f.yml:2:6",
		"m:\n" + strings.Repeat("  - name: a\n    b: c\n", 50) + "   d: e\n  - f": "f.yml:102:4",
		"a: 1\nb: 'open\nc: 2\n": "f.yml:2:1",
		"a: {{ var('x') }}":      "put quotes around",
		"a: 1\n---\nb: 2":        "f.yml:3:1: error: a second YAML document",
		"a: &a [*a]":             "inside its own anchor",
		"<<: 1":                  "'<<' takes a mapping",
		"tests: [a]\ntests: b":   "the first is at f.yml:1:1",
		"models: [{columns: [{tests: [a]}]}]\nmodels: {}": "appears twice",
		bomb:                       "aliases expand",
		strings.Repeat("[", 20000): "invalid YAML",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %.300v; want %q", text, err, want)
		}
	}
}

func TestPositions(t *testing.T) {
	node, _ := parse("größe:\n  - {é: 1, b: x}")
	item := node.Get("größe").Items[0]
	if got := item.Entries[1].Pos().String() + " " + item.Get("b").Pos().String(); got != "f.yml:2:12 f.yml:2:15" {
		t.Error(got)
	}
	if absent := node.Get("a").Get("b"); !absent.IsNull() || absent.Pos().Known() || absent.Text() != "" {
		t.Error("an absent value is something")
	}
}

func TestOverlay(t *testing.T) {
	base, _ := parse("{a: {b: 1, c: [1]}, d: 1}")
	over, _ := parse("{a: {c: [2], e: 3}, d: null}")
	if got := value.Repr(Overlay(base, over).Value()) + value.Repr(base.Value()); got != "{'a': {'b': 1, 'c': [2], 'e': 3}, 'd': 1}{'a': {'b': 1, 'c': [1]}, 'd': 1}" {
		t.Error(got)
	}
}

func TestJSONIsReadAsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := value.NewDict()
		for _, key := range rapid.SliceOf(rapid.StringMatching(`[ -~é\n]{0,6}`)).Draw(t, "keys") {
			want.Set(key, value.NewList(key, rapid.Int().Draw(t, "number"), rapid.Bool().Draw(t, "flag"), nil))
		}
		node, err := parse(string(value.AppendJSON(nil, want)))
		if err != nil || !value.Equal(node.Value(), want) || !value.Equal(node.With(want).Value(), want) {
			t.Fatalf("%s gives %s, %v", value.Repr(want), value.Repr(node.Value()), err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &a {b: [1, 2.5, 2024-01-01]}\nc: {<<: *a, *a : 1}", "? [a]\n: b", "- !!int ''\n- |\n  x", "---\n...\n---"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		node, err := parse(text)
		if err != nil && !strings.HasPrefix(err.Error(), "f.yml:") {
			t.Fatalf("an error without a place: %v", err)
		}
		same := node.MapScalars(func(_ string, scalar *Node) *Node {
			if pos := scalar.Pos(); pos.Known() && pos != pos.File.AtLine(scalar.line, scalar.column) && scalar.line < len(scalar.starts) {
				t.Fatalf("line %d is at %v", scalar.line, pos)
			}
			return scalar
		})
		if value.Repr(same.Value()) != value.Repr(node.Value()) {
			t.Fatal("a copy differs")
		}
	})
}
