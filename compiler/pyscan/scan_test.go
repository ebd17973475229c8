package pyscan

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/value"
)

func scan(t interface{ Fatal(...any) }, text string) (*diag.File, Tokens) {
	file := &diag.File{Path: "m.py", Text: text}
	tokens, err := Scan(file)
	if err != nil {
		t.Fatal(err)
	}
	return file, tokens
}

func TestLayoutChangesNothingButBlocksDo(t *testing.T) {
	_, plain := scan(t, "if a:\n  f(1, 2)\ng()")
	_, spread := scan(t, "# why\nif a :  # so\n\n\tf(1,\n 2)\ng \\\n ()\n\n")
	_, nested := scan(t, "if a:\n  f(1, 2)\n  g()")
	if plain.String() != spread.String() || plain.String() == nested.String() {
		t.Errorf("%q\n%q\n%q", plain, spread, nested)
	}
}

func TestStringsAreOneToken(t *testing.T) {
	for _, text := range []string{`'a\'#'`, `r"\""`, "'''a\n'b'''", `f"{a["k"]} {{"`, `f"{x:'>10}"`, `f'{f'{1}'}'`, `rf"\{a}"`, `""`, `f"{a!r:{w}}"`} {
		if _, tokens := scan(t, text); len(tokens) != 2 || tokens[0].Text != text {
			t.Errorf("%s gives %v", text, tokens)
		}
	}
}

func TestFaultsHaveAPlace(t *testing.T) {
	for text, want := range map[string]string{"a\nf(1": "m.py:2:2", "x = 'a\n'": "m.py:1:5", "a)": "m.py:1:2"} {
		if _, err := Scan(&diag.File{Path: "m.py", Text: text}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestImports(t *testing.T) {
	_, tokens := scan(t, "import a.b as c, d\nfrom . import e\ndef f():\n  from ..g.h import (i as j,\n k)\n  yield from z\n  import_module('l')\n'import no'")
	if got, want := Imports(tokens), []string{"a.b", "d", ".", ".e", "..g.h", "..g.h.i", "..g.h.k", "l"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLiterals(t *testing.T) {
	file, tokens := scan(t, `("a" 'b\n', r"\d", -1_0, 1e-2, (1), (1,), k={"x": [None, True]},)`)
	got, err := Literals(file, tokens, 0)
	if text := value.Repr(value.NewList(append(got.Positional, got.Named)...)); err != nil || text != `['ab\n', '\\d', -10, 0.01, 1, [1], {'k': {'x': [None, True]}}]` {
		t.Errorf("got %s, %v", text, err)
	}
	for _, text := range []string{"(a)", `(f"{a}")`, "(1 + 2)", "(**k)"} {
		file, tokens := scan(t, text)
		if _, err := Literals(file, tokens, 0); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestTextSurvivesPrintingAndReading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		file, tokens := scan(t, "("+value.Repr(text)+")")
		if got, err := Literals(file, tokens, 0); err != nil || got.Positional[0] != text {
			t.Fatalf("got %q, %v", got.Positional, err)
		}
	})
}

func FuzzScan(f *testing.F) {
	f.Add("import a\ndef model(dbt, s):\n  return dbt.ref('a', v=[1, {'b': f'{c}'}])")
	f.Fuzz(func(_ *testing.T, text string) {
		file := &diag.File{Text: text}
		tokens, _ := Scan(file)
		Imports(tokens)
		for i, token := range tokens {
			Embedded(file, token)
			_, _ = Literals(file, tokens, i)
		}
	})
}
