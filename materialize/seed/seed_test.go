package seed_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
	"xform/materialize/seed"
)

func connect(t testing.TB) engine.Conn {
	t.Helper()
	db := duckdb.New(project.Target{Path: ":memory:", Database: "memory", Schema: "main"})
	conn, err := db.Connect(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		conn.Release()
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	if _, err := conn.Run(context.Background(), diag.Plain("set TimeZone = 'UTC'")); err != nil {
		t.Fatal(err)
	}
	return conn
}

func writeSeed(t testing.TB, path, content string, config graph.SeedConfig) *graph.Node {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	config.File = path
	return &graph.Node{Pos: (&diag.File{Path: "seeds/s.csv"}).At(0), Config: graph.Config{Seed: &config}}
}

// load returns the seed's table and its cells as text.
func load(conn engine.Conn, node *graph.Node) (table *seed.Table, cells [][]any, err error) {
	ctx := context.Background()
	if table, err = seed.Read(ctx, node); err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, table.Close()) }()
	if _, err := conn.Run(ctx, diag.Plain("create or replace table loaded as "+table.Query())); err != nil {
		return table, nil, table.Explain(context.Background(), err)
	}
	rows, err := conn.Run(ctx, diag.Plain("select columns(*)::varchar from loaded"))
	if err != nil {
		return table, nil, err
	}
	if len(rows.Values) != table.Rows {
		return table, nil, fmt.Errorf("counted %d rows, loaded %d", table.Rows, len(rows.Values))
	}
	return table, rows.Values, nil
}

// show gives "name TYPE, ... / cell|cell / ...", with ∅ for NULL, or the error.
func show(conn engine.Conn, node *graph.Node) string {
	table, cells, err := load(conn, node)
	if err != nil {
		return err.Error()
	}
	var fields []string
	for _, field := range table.Fields {
		fields = append(fields, field.Name+" "+field.Type)
	}
	lines := []string{strings.Join(fields, ", ")}
	for _, row := range cells {
		var texts []string
		for _, cell := range row {
			if cell == nil {
				cell = "∅"
			}
			texts = append(texts, value.Str(cell))
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return strings.Join(lines, " / ")
}

func TestInference(t *testing.T) {
	conn, path := connect(t), filepath.Join(t.TempDir(), "s.csv")
	for _, c := range []struct{ cells, sqlType, values string }{
		{"1|-2|+3|0", "INTEGER", "1|-2|3|0"},
		{"1.0|2.|1e3|10000000000000000000e-10", "INTEGER", "1|2|1000|1000000000"},
		{"2147483647|-2147483648", "INTEGER", ""},
		{"2147483648|1", "BIGINT", ""},
		{"-9223372036854775808|9223372036854775807", "BIGINT", ""},
		{"12345678901234567890|1", "DECIMAL(38,0)", ""},
		{strings.Repeat("9", 39), "VARCHAR", ""},
		{"1.50|.5|2|1E-3", "DOUBLE", "1.5|0.5|2.0|0.001"},
		{"0.30000000000000004|0.10000000000000001", "DOUBLE", "0.30000000000000004|0.1"},
		{"6.02e23", "DOUBLE", "6.02e+23"},
		{"1.5|NaN|-inf", "DOUBLE", "1.5|nan|-inf"},
		{"1234567890.123456789012|1.5", "DECIMAL(38,12)", "1234567890.123456789012|1.500000000000"},
		{"9007199254740993|0.5", "DECIMAL(38,1)", "9007199254740993.0|0.5"},
		{"00420|1", "VARCHAR", ""},
		{"17_003", "VARCHAR", ""},
		{"+14155552671", "VARCHAR", ""},
		{"$5|5%|0x10", "VARCHAR", ""},
		{"1e999", "VARCHAR", ""},
		{"Nan", "VARCHAR", ""},
		{" 5|6 | |nULL|NULL", "INTEGER", "5|6|∅|∅|∅"},
		{"|null", "INTEGER", "∅|∅"},
		{"True|FALSE| true", "BOOLEAN", "true|false|true"},
		{"yes|t", "VARCHAR", ""},
		{"2024-02-29|2020-1-5", "DATE", "2024-02-29|2020-01-05"},
		{"2023-02-29", "VARCHAR", ""},
		{"01/02/2024", "VARCHAR", ""},
		{"2020-01-05 1:2:3", "TIMESTAMP", "2020-01-05 01:02:03"},
		{"2020-01-05T01:02|2020-01-05T01:02:03.5Z", "TIMESTAMP", "2020-01-05 01:02:00|2020-01-05 01:02:03.5"},
		{"2020-01-05T01:02:03+02:00", "TIMESTAMP", "2020-01-05 01:02:03"},
		{"2020-01-05T12:00:00+02:00|2020-01-05T11:00:00-0030", "TIMESTAMP WITH TIME ZONE", "2020-01-05 10:00:00+00|2020-01-05 11:30:00+00"},
		{"2020-01-05 01:02:03.123", "VARCHAR", ""},
		{"2020-01-05|2020-01-05 01:02:03", "VARCHAR", ""},
		{" a | |NULL|null", "VARCHAR", " a | |∅|null"},
		{"a|''|'it''s'", "VARCHAR", "a|∅|it's"},
		{"'tis|'a'", "VARCHAR", ""},
	} {
		if c.values == "" {
			c.values = c.cells
		}
		content := "k,v\n1," + strings.ReplaceAll(c.cells, "|", "\n1,") + "\n"
		want := "k INTEGER, v " + c.sqlType + " / 1|" + strings.ReplaceAll(c.values, "|", " / 1|")
		if got := show(conn, writeSeed(t, path, content, graph.SeedConfig{})); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.cells, got, want)
		}
	}
}

func TestForms(t *testing.T) {
	const clean = "id INTEGER, town VARCHAR / 1|Ely / 2|Bath"
	const japaneseText, japaneseTable = "番号,金額（円）[税込]\n1,表\n", "番号 INTEGER, 金額（円）[税込] VARCHAR / 1|表"
	shiftJIS, _ := japanese.ShiftJIS.NewEncoder().String(japaneseText)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(japaneseText)
	conn, path := connect(t), filepath.Join(t.TempDir(), "it's [a] s*.csv.gz")
	for _, c := range []struct {
		name, content, want string
		config              graph.SeedConfig
	}{
		{name: "no last line end", content: "id,town\n1,Ely\n2,Bath", want: clean},
		{name: "BOM and CRLF", content: "\uFEFF\"id\",town\r\n1,Ely\r\n2,Bath\r\n", want: clean},
		{name: "mixed line ends", content: "id,town\r1,Ely\r\n2,Bath\n", want: clean},
		{name: "semicolons", content: "id;town\n1;Ely\n2;Bath\n", want: clean},
		{name: "tabs", content: "id\ttown\n1\tEly\n2\tBath\n", want: clean},
		{name: "sep line", content: "sep=:\nid:town\n1:Ely\n2:Bath\n", want: clean},
		{name: "wide delimiter", content: "id、town\n1、Ely\n2、Bath\n", want: clean, config: graph.SeedConfig{Delimiter: "、"}},
		{name: "empty lines", content: "\nid,town\n\n1,Ely\n  \n2,Bath\n\n\n", want: clean},
		{name: "spaces around quotes", content: "id,town\n1, \"Ely\"\n2,\"Bath\" \n", want: clean},
		{name: "Japanese", content: japaneseText, want: japaneseTable},
		{name: "Shift-JIS", content: shiftJIS, want: japaneseTable, config: graph.SeedConfig{Encoding: "Shift_JIS"}},
		{name: "UTF-16", content: utf16, want: japaneseTable},
		{name: "only the header suggests", content: "dish\nsoup\nsalt;pepper\n", want: "dish VARCHAR / soup / salt;pepper"},
		{name: "missing values", content: "id,paid,note\n1,true,NA\n2,,None\n3,null,null\n4,false,\n",
			want: "id INTEGER, paid BOOLEAN, note VARCHAR / 1|true|NA / 2|∅|None / 3|∅|null / 4|false|∅"},
		{name: "a row of missing values", content: "a,b\n,\n1,2\nNULL,\n", want: "a INTEGER, b INTEGER / ∅|∅ / 1|2 / ∅|∅"},
		{name: "nothing but missing values", content: "a,b\n,\n", want: "a INTEGER, b INTEGER / ∅|∅"},
		{name: "a spreadsheet's empty rows", content: "id;town\n;\n1;Ely\n;\n2;Bath\n", want: clean},
		{name: "a spreadsheet's leftover rows", content: "id,town\n1,Ely\n2,Bath\n,\n,\n", want: clean},
		{name: "one column", content: "a\n1\n\n2\n\n", want: "a INTEGER / 1 / ∅ / 2"},
		{name: "header only", content: "a,b", want: "a INTEGER, b INTEGER"},
		{name: "odd names", content: "x,,x,X, y,it's\n", want: "x INTEGER, b INTEGER, x_2 INTEGER, X_3 INTEGER,  y INTEGER, it's INTEGER"},
		{name: "quotes", content: "a,b\n\"x,\"\"y\"\"\r\nz\",5\" nail\n", want: "a VARCHAR, b VARCHAR / x,\"y\"\r\nz|5\" nail"},
		{name: "text after a quote", content: "a,b\n\"12\" disc,1\n", want: "a VARCHAR, b INTEGER / \"12\" disc|1"},
		{name: "backslash escapes", content: "a,b\n\"say \\\"hi\\\"\",1\n", want: "a VARCHAR, b INTEGER / say \"hi\"|1"},
		{name: "decimal commas", content: "n;price\n1.200;1,5\n", want: "n VARCHAR, price VARCHAR / 1.200|1,5"},
		{name: "declared", content: "zip,n,at\n420,007,2020-01-05 01:02:03.5\n1, ,null\n",
			config: graph.SeedConfig{ColumnTypes: map[string]string{"zip": "varchar(5)", "n": "bigint", "at": "timestamp", "other": "date"}},
			want:   "zip varchar(5), n bigint, at timestamp / 420|7|2020-01-05 01:02:03.5 / 1|∅|∅"},
		{name: "a long row", content: "a,b\n1,\"" + strings.Repeat("x\n", 1<<21) + "\"\n", want: "a INTEGER, b VARCHAR / 1|" + strings.Repeat("x\n", 1<<21)},
	} {
		if got := show(conn, writeSeed(t, path, c.content, c.config)); got != c.want {
			t.Errorf("%s:\n got %.300q\nwant %.300q", c.name, got, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	conn, path := connect(t), filepath.Join(t.TempDir(), "s.csv")
	for _, c := range []struct {
		content, want string
		config        graph.SeedConfig
	}{
		{content: "id,town\n1,Ely,x\n2,Bath,y\n", want: "seeds/s.csv:2:7: error: line 2 has 3 fields, but the header on line 1 has 2"},
		{content: "a,b\n\"x\ny\",1\n2\n", want: "seeds/s.csv:4:2: error: line 4 has 1 field,"},
		{content: "a,b\n1,\"x\n2,y\n", want: "seeds/s.csv:2:3: error: this quote is not closed"},
		{content: "a,b\n1,\"x\n2,\"y\"\n", want: "seeds/s.csv:2:3: error: this quote is not closed"},
		{content: "Sales\n\na,b\n1,2\n", want: "remove any title"},
		{content: "Sales,\n,\na,b\n1,2\n", want: "line 1 looks like a title, and line 3 like the header"},
		{content: "a\ncaf\xe9\n", want: "seeds/s.csv:2:4: error: this line is not valid UTF-8"},
		{content: "a\n\x81\n", want: "not valid cp932", config: graph.SeedConfig{Encoding: "cp932"}},
		{content: "a\x00,\x00", want: "NUL"},
		{content: "\n", want: "the seed is empty"},
		{content: "a\n", want: "unknown encoding 'klingon'", config: graph.SeedConfig{Encoding: "klingon"}},
		{content: "a\n", want: "cannot be a seed's delimiter", config: graph.SeedConfig{Delimiter: "||"}},
		{content: "a;n\r\n\"x\ny\";1\n\nz;many\n", want: "seeds/s.csv:5:3: error: column n: 'many' cannot be read as int",
			config: graph.SeedConfig{ColumnTypes: map[string]string{"n": "int"}}},
		{content: "d\n2020-01-01\n31/01/2020\n", want: "seeds/s.csv:3:1: error: column d: '31/01/2020' cannot be read as date",
			config: graph.SeedConfig{ColumnTypes: map[string]string{"d": "date"}}},
	} {
		if got := show(conn, writeSeed(t, path, c.content, c.config)); !strings.Contains(got, c.want) {
			t.Errorf("%q:\n got %s\nwant %s", c.content, got, c.want)
		}
	}
}

func TestWarnings(t *testing.T) {
	conn, path := connect(t), filepath.Join(t.TempDir(), "s.csv")
	for content, want := range map[string]string{
		"a,b\n1,x\nnull,null\n":         "seeds/s.csv:3:6: warning: column b is text",
		"a,b\n1,x\n,\n2,y\n":            "loaded 1 row of only delimiters as missing values, the first from line 3",
		"a,b\n1,x\n,\n,\n":              "left out 2 rows",
		"Who,,Sums\nid,name,n\n1,x,2\n": "column 2 has no name",
		"Sales\na;b\n1;2\n":             "every row holds a semicolon",
		"n;price\n1.200;1,5\n":          "column n stays text",
	} {
		table, _, err := load(conn, writeSeed(t, path, content, graph.SeedConfig{}))
		if err != nil || len(table.Warnings) != 1 || !strings.Contains(table.Warnings.Error(), want) {
			t.Errorf("%q: got %v, %v", content, table, err)
		}
	}
}

func TestOnlyAnUntidyFileIsCopiedAndCloseRemovesTheCopy(t *testing.T) {
	path, temporary := filepath.Join(t.TempDir(), "s.csv"), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for content, want := range map[string]int{"a;b\r\n\"x\";null\r\n": 0, "a,b\n1, 2\n": 1} {
		table, err := seed.Read(t.Context(), writeSeed(t, path, content, graph.SeedConfig{}))
		if err != nil {
			t.Fatal(err)
		}
		during, _ := os.ReadDir(temporary)
		err = table.Close()
		if after, _ := os.ReadDir(temporary); err != nil || len(during) != want || len(after) != 0 {
			t.Errorf("%q: %d copies, then %d; %v", content, len(during), len(after), err)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := seed.Read(ctx, writeSeed(t, filepath.Join(t.TempDir(), "s.csv"), "a\n1\n", graph.SeedConfig{})); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func BenchmarkRead(b *testing.B) {
	content := "id,status,amount,day,note\n" + strings.Repeat("1234567,shipped,1234.56,2026-03-14,\"left at the door, as asked\"\n", 200_000)
	node := writeSeed(b, filepath.Join(b.TempDir(), "s.csv"), content, graph.SeedConfig{})
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		if _, err := seed.Read(b.Context(), node); err != nil {
			b.Fatal(err)
		}
	}
}
