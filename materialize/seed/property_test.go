package seed_test

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/graph"
	"xform/materialize/engine"
)

// checkLoads checks that DuckDB loads whatever Read accepts, and that it finds the same cells in
// the file itself as in the copy that an empty first line forces.
func checkLoads(t testing.TB, conn engine.Conn, path, content string) error {
	table, direct, err := load(conn, writeSeed(t, path, content, graph.SeedConfig{}))
	if table == nil && strings.HasPrefix(err.Error(), "seeds/s.csv:") {
		return nil
	}
	if err != nil || content[0] >= 0xef { // a byte-order mark must stay first
		return err
	}
	_, copied, err := load(conn, writeSeed(t, path, "\n"+content, graph.SeedConfig{}))
	if err == nil && !reflect.DeepEqual(direct, copied) {
		return fmt.Errorf("the file gives %q, its copy %q", direct, copied)
	}
	return err
}

func FuzzRead(f *testing.F) {
	for _, content := range []string{
		"a,b\n1,x\n", "a;b\r\n\"x\"\"\ny\";1.5e3\r\n\r\n", "a\n\n''\n", "a,b\n2020-01-05T01:02:03.5+02:00,null\n",
		"a\tb\n12345678901234567890.5\t2020-1-5 1:2:3\n", "a,b\n \"x\" ,\"y\\\"\"\n", "a|b\nTrue|-.5\n",
	} {
		f.Add(content)
	}
	conn, path := connect(f), filepath.Join(f.TempDir(), "s.csv")
	f.Fuzz(func(t *testing.T, content string) {
		if err := checkLoads(t, conn, path, content); err != nil {
			t.Fatal(err)
		}
	})
}

func TestWhateverIsAcceptedLoads(t *testing.T) {
	conn, path := connect(t), filepath.Join(t.TempDir(), "s.csv")
	piece := rapid.SampledFrom([]string{"", "1", "0", "-", "+", ".", "e", "x", " ", "\t", `"`, `""`, `"x"`, "\"\n\"", "\"\r\n\"", "\",\"", `\`, "'",
		"#", "\x00", "\uFEFF", "\u00a0", "null", "NULL", "true", "inf", "12345678901234567", "2020-01-05", " 1:2:3", "T01:02", ":03", "Z", "+02"})
	cell := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(rt *rapid.T) {
		width := rapid.IntRange(1, 2).Draw(rt, "width")
		delimiter := rapid.SampledFrom([]string{",", ";", "\t"}).Draw(rt, "delimiter")
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\n\n", "\r\n\r\n"}).Draw(rt, "line end")
		var lines []string
		for _, row := range rapid.SliceOfN(rapid.SliceOfN(cell, width, width), 1, 4).Draw(rt, "rows") {
			lines = append(lines, strings.Join(row, delimiter))
		}
		content := strings.Join(lines, lineEnd) + rapid.SampledFrom([]string{lineEnd, ""}).Draw(rt, "end")
		if err := checkLoads(t, conn, path, content); err != nil {
			rt.Fatalf("%q: %v", content, err)
		}
	})
}

func TestWrittenTextSurvives(t *testing.T) {
	conn, path := connect(t), filepath.Join(t.TempDir(), "s.csv")
	rapid.Check(t, func(rt *rapid.T) {
		cell := rapid.StringOfN(rapid.SampledFrom([]rune("a1 ,;\t\"\\\n#é表")), 1, 900, -1)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 0, 40).Draw(rt, "rows")
		var content strings.Builder
		writer := csv.NewWriter(&content)
		writer.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(rt, "delimiter")
		if err := writer.WriteAll(append([][]string{{"a", "b"}}, rows...)); err != nil {
			rt.Fatal(err)
		}
		config := graph.SeedConfig{ColumnTypes: map[string]string{"a": "text", "b": "text"}}
		_, cells, err := load(conn, writeSeed(t, path, content.String(), config))
		if err != nil || len(cells) != len(rows) {
			rt.Fatalf("%d rows, %v", len(cells), err)
		}
		for i, row := range rows {
			if cells[i][0] != row[0] || cells[i][1] != row[1] {
				rt.Fatalf("wrote %q, read %q", row, cells[i])
			}
		}
	})
}

func TestNumbersSurvive(t *testing.T) {
	conn, path := connect(t), filepath.Join(t.TempDir(), "s.csv")
	rapid.Check(t, func(rt *rapid.T) {
		number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?(e-?[0-9]{1,2})?`)
		written := rapid.SliceOfN(number, 1, 3).Draw(rt, "numbers")
		table, cells, err := load(conn, writeSeed(t, path, "n\n"+strings.Join(written, "\n"), graph.SeedConfig{}))
		if err != nil {
			rt.Fatal(err)
		}
		for i, text := range written {
			want, _ := new(big.Rat).SetString(text)
			got, _ := new(big.Rat).SetString(cells[i][0].(string))
			wantFloat, _ := want.Float64()
			gotFloat, _ := got.Float64()
			if got.Cmp(want) != 0 && (table.Fields[0].Type != "DOUBLE" || gotFloat != wantFloat) {
				rt.Fatalf("wrote %s, read %s as %s", text, cells[i][0], table.Fields[0].Type)
			}
		}
	})
}
