package sqlscan

import (
	"strings"
	"testing"

	"xform/compiler/diag"
)

func TestSparkTokens(t *testing.T) {
	for sql, want := range map[string]string{
		"`a``b`.\"c\\\"\" 'd'":          "a`b|.|c\"d",
		`r'\' x R"\n" , '\u3042\101\%'`: `\|x|\n|,|あA\%`,
		"1.5e-3BD 2nd .5 1L t.1a":       "1.5e-3BD|2nd|.5|1L|t|.|1a",
		"名前\u3000/*+ a /* b */ */ $$":   "名前|$|$",
		"e'a' -- 'b":                    "e|a",
	} {
		var got []string
		for token := range SparkTokens(sql) {
			got = append(got, token.Value())
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s gives %q", sql, got)
		}
	}
}

func TestSplitSpark(t *testing.T) {
	statements := SplitSpark(diag.Plain("a '\\';' `;`; b r'\\'; c \"open;"))
	if len(statements) != 3 || statements[1].Body != `b r'\'` {
		t.Fatal(statements)
	}
	for token := range SparkTokens(statements[0].Body + " , " + statements[2].Body) {
		if token.Unclosed() != (token.Text == `"open;`) {
			t.Error(token)
		}
	}
}

func FuzzSparkScan(f *testing.F) {
	for _, seed := range []string{`'\`, "r'", "`", `'\u12' "\uD83D\`, "1e+", ".", "\xff\u00a0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for token := range SparkTokens(text) {
			if token.Text == "" || token.Text != text[token.Start:token.End()] || len(token.Value()) > 2*len(token.Text) {
				t.Fatal(token)
			}
		}
	})
}
