package sqlscan

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"pgregory.net/rapid"

	"xform/compiler/diag"
)

func openDuckDB(t *testing.T) *sql.DB {
	t.Helper()
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestReservedWordsAreDuckDBs(t *testing.T) {
	db := openDuckDB(t)
	var keywords string
	if err := db.QueryRow("select string_agg(distinct keyword_name, ' ') from duckdb_keywords()").Scan(&keywords); err != nil {
		t.Fatal(err)
	}
	for _, word := range strings.Fields(keywords) {
		var category string
		var got int
		if err := db.QueryRow("select string_agg(keyword_category) from duckdb_keywords() where keyword_name = ?", word).Scan(&category); err != nil {
			t.Fatal(err)
		}
		err := db.QueryRow("select (" + word + ") from (select 42 as " + QuoteName(word) + ")").Scan(&got)
		needsQuotes := err != nil || got != 42 || slices.Contains(strings.Split(category, ","), "reserved")
		if needsQuotes != IsReserved(strings.ToUpper(word)) {
			t.Errorf("%s (%s) needs quotes: %v", word, category, needsQuotes)
		}
	}
}

func TestSplit(t *testing.T) {
	for script, want := range map[string]string{
		"-- a;\n/* b; /* c; */ d; */ ;;":          "",
		"select ';', \";\"\"\"; select 2 -- x;":   `select ';', ";"""|select 2`,
		`select E'\';', '\'; b`:                   `select E'\';', '\'|b`,
		"select $$;$$, $a$ $$; $a$; select $1; c": "select $$;$$, $a$ $$; $a$|select $1|c",
		"select a$b$; c$b$":                       "select a$b$|c$b$",
		"select 'open; b":                         "select 'open; b",
	} {
		var got []string
		for _, statement := range Split(diag.Plain(script)) {
			got = append(got, statement.Body)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q gives %q", script, got)
		}
	}
}

func TestPrependCTEs(t *testing.T) {
	db := openDuckDB(t)
	ctes := []CTE{{"a", diag.Plain("select 3 as n; -- end")}, {"b", diag.Plain("with c as (from a) select n + 4 as n from c -- end")}}
	for _, query := range []string{
		"select n from b;", "from b", "-- with\n/* x */ WITH z as (from b) from z", "(select n from b) union (from b)",
		"with /* x */ recursive r(n) as (from a union all select n + 1 from r where n < (from b)) select max(n) from r",
		"(with z as (from b) from z);", "(with z as (from b) from z) union (from b) -- end",
	} {
		var got int
		whole := PrependCTEs(diag.Plain(query), ctes).Body
		if err := db.QueryRow(whole).Scan(&got); err != nil || got != 7 {
			t.Errorf("%s gives %d, %v", whole, got, err)
		}
	}
}

func TestNormalize(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"SELECT a,b -- c\nFROM t", "select a , b /* d */ from t", true},
		{"a=-1", "a = - 1", true},
		{"select A", "select a", false},
		{"'a  b'", "'a b'", false},
		{"a<=b", "a< =b", false},
		{"1e-3", "1e - 3", false},
	} {
		if (Normalize(c.a) == Normalize(c.b)) != c.same {
			t.Errorf("%q and %q", Normalize(c.a), Normalize(c.b))
		}
	}
}

func TestPlainNames(t *testing.T) {
	for name, want := range map[string]bool{"a_1": true, "Order": false, "unit price": false, "größe": false, "1a": false, "": false} {
		if IsPlainName(name) != want {
			t.Errorf("%q", name)
		}
	}
}

func TestQuotedTextIsOneToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`['"\\;a$\n/*-]*`).Draw(t, "text")
		for _, quoted := range []string{QuoteName(text), QuoteString(text)} {
			if tokens := slices.Collect(Tokens(quoted + ";")); len(tokens) != 2 || tokens[0].Value() != text {
				t.Fatalf("%s gives %v", quoted, tokens)
			}
		}
	})
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{"select e'\\", "$a$ $", "/* /* */", "1.e--x\n;\"a", "with recursive", "1e+"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for s := NewScanner(text); ; {
			token := s.NextOrComment()
			if strings.ContainsFunc(text[end:token.Start], func(r rune) bool { return r > ' ' }) || token.Text != text[token.Start:token.End()] {
				t.Fatalf("text is lost before %v", token)
			}
			if end = token.End(); token.Kind == End {
				break
			}
		}
		if end != len(text) {
			t.Fatal("the scan stopped early")
		}
		for _, statement := range Split(diag.Plain(text)) {
			if again := Split(statement); len(again) != 1 || again[0].Body != statement.Body {
				t.Fatalf("%q splits again", statement.Body)
			}
		}
	})
}
