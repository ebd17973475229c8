package jinja_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func isInternal(err error) bool {
	return err != nil && strings.Contains(err.Error(), "error: internal error")
}

func FuzzParse(f *testing.F) {
	f.Add(definitions)
	for _, c := range recordedCases(f) {
		f.Add(c.Macros + c.Template)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, templateErr := jinja.Parse(macroFile(text))
		_, blocksErr := parseBlocks(macroFile(text))
		_, expressionErr := jinja.ParseExpression(text, diag.Pos{})
		for _, err := range []error{templateErr, blocksErr, expressionErr} {
			if isInternal(err) {
				t.Fatal(err)
			}
		}
	})
}

func FuzzRender(f *testing.F) {
	for _, c := range recordedCases(f) {
		f.Add(c.Macros, c.Template)
	}
	f.Fuzz(func(t *testing.T, macros, template string) {
		g, err := newGlobals(macroFile(macros))
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := renderWith(g, template, jinja.Options{Context: ctx}); isInternal(err) {
			t.Fatal(err)
		}
	})
}

func evaluate(t *rapid.T, expression string, g globals) any {
	parsed, err := jinja.ParseExpression(expression, diag.Pos{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := parsed.Eval(g, jinja.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestReprReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := value.NewList(rapid.String().Draw(t, "text"), rapid.Int().Draw(t, "int"), rapid.Float64().Draw(t, "float"))
		if got := evaluate(t, value.Repr(v), nil); !value.Equal(got, v) {
			t.Fatalf("%s became %s", value.Repr(v), value.Repr(got))
		}
	})
}

func TestIntegerArithmeticNeverOverflows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := globals{"a": rapid.Int().Draw(t, "a"), "b": rapid.Int().Draw(t, "b")}
		const laws = "a + b - b == a and (a + b > a) == (b > 0) and (b == 0 or a * b // b == a and a // b * b + a % b == a)"
		if evaluate(t, laws, g) != true {
			t.Fatal("the laws do not hold")
		}
	})
}

// Fuzzing by bytes seldom reaches a library function with arguments of the wrong kind.
func TestAnyCallFailsCleanly(t *testing.T) {
	operands := rapid.SampledFrom(strings.Fields(`none nothing true 0 1 -1 3 9223372036854775807 -9223372036854775808 2**70
		1.5 1e308*9 '' 'a' 'é,b' '%s{}' '(a)|\\1' 'a'|e [] [1,'a'] [[1,2]] ('a',) {} {'a':1} {'a':1}.items() range(3) set([1])
		[1]|select range modules.datetime.datetime(2024,1,2) modules.datetime.timedelta(1) modules.pytz.utc`))
	each := func(format, names string) (calls []string) {
		for name := range strings.FieldsSeq(names) {
			calls = append(calls, fmt.Sprintf(format, name))
		}
		return calls
	}
	forms := rapid.SampledFrom([][]string{
		each("X | %s(ARGS)", `abs attr batch center default dictsort filesizeformat first float format groupby indent int items
			join last map max pprint random reject rejectattr replace reverse round slice sort striptags sum title tojson trim
			truncate unique urlencode urlize wordwrap xmlattr`),
		each("'a,é b'.%s(ARGS)", "center count endswith expandtabs find format index join ljust partition replace rsplit split strip zfill"),
		each("X.%s(ARGS)", "count index insert pop remove sort get update setdefault fromkeys union add isoformat replace astimezone localize"),
		each("X %s X", "+ - * / // % ** < == in ~"),
		{"X[X]", "X[X:X:X]", "-X", "X(ARGS)", "X(*X)", "range(ARGS)", "dict(ARGS)", "zip(ARGS)", "toyaml(ARGS)", "diff_of_two_dicts(ARGS)"},
		each("modules.re.%s(ARGS)", "sub split findall match compile('a').search"),
		each("modules.datetime.%s(ARGS)", "date timedelta datetime.strptime datetime.fromtimestamp date.fromisocalendar time.fromisoformat"),
		each("modules.itertools.%s(ARGS) | first", "islice product permutations combinations tee accumulate repeat zip_longest"),
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			expression := rapid.SampledFrom(forms.Draw(t, "forms")).Draw(t, "form")
			expression = strings.Replace(expression, "ARGS", strings.Repeat("X,", rapid.IntRange(0, 4).Draw(t, "count")), 1)
			for strings.Contains(expression, "X") {
				expression = strings.Replace(expression, "X", "("+operands.Draw(t, "operand")+")", 1)
			}
			if _, err := render("", "{% set v = "+expression+" %}{{ v | list if v is iterable else v }}"); isInternal(err) {
				t.Fatal(err)
			}
		}
	})
}
