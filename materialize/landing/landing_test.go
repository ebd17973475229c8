package landing

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
)

type (
	files    map[string]string
	settings map[string]string
)

// fataler is a testing.T or a rapid.T.
type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T) engine.Conn {
	database := duckdb.New(project.Target{Path: ":memory:", Database: "memory"})
	conn, err := database.Connect(t.Context())
	must(t, err)
	t.Cleanup(func() {
		conn.Release()
		must(t, database.Close())
	})
	return conn
}

func write(t fataler, folder string, contents files) {
	for name, text := range contents {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
}

// fields reads "a INTEGER; b VARCHAR".
func fields(text string) (parsed []graph.Field) {
	for column := range strings.SplitSeq(text, "; ") {
		if name, sqlType, found := strings.Cut(column, " "); found {
			parsed = append(parsed, graph.Field{Name: name, Type: sqlType})
		}
	}
	return parsed
}

// inputAt takes the reader, the format, a pattern, the schema and the hints from the settings.
func inputAt(folder string, given settings) graph.Input {
	input := &graph.Files{Path: folder, Reader: graph.ReadFiles, Options: map[string]string{}}
	for name, value := range given {
		switch name {
		case "reader":
			input.Reader = graph.FileReader(value)
		case "format":
			input.Format = value
		case "path":
			input.Path += "/" + value
		case "schema":
			input.Schema = fields(value)
		case "hints":
			input.Hints = fields(value)
		case "metadata":
			input.Metadata = true
		default:
			input.Options[strings.ToLower(name)] = value
		}
	}
	return graph.Input{Files: input}
}

// table gives a query's columns, then its rows in order, with / between them.
func table(ctx context.Context, conn engine.Conn, from string) (string, error) {
	described, err := conn.Describe(ctx, diag.Plain("from "+from))
	if err != nil {
		return "", err
	}
	var columns, lines []string
	for _, f := range described {
		columns = append(columns, f.Name+" "+f.Type)
	}
	rows, err := conn.Run(ctx, diag.Plain("select coalesce(cast(columns(*) as VARCHAR), '-') from "+from))
	if err != nil {
		return "", err
	}
	for _, row := range rows.Values {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintln(row...), "\n"))
	}
	slices.Sort(lines)
	return strings.Join(append([]string{strings.Join(columns, "; ")}, lines...), " / "), nil
}

// whole reads a folder, and gives its table and warnings, or the error, without the folder's name.
func whole(t *testing.T, conn engine.Conn, folder string, given settings) (text, sql string) {
	cache := &Cache{}
	defer cache.Close()
	sql, warnings, err := cache.Open(t.Context(), inputAt(folder, given), conn.Run)
	if err == nil {
		text, err = table(t.Context(), conn, sql)
	}
	if err != nil {
		text = err.Error()
	}
	for _, warning := range warnings {
		text += fmt.Sprintf(" ! %s %s", warning.Pos, warning.Hint)
	}
	return strings.NewReplacer(folder+"/", "", "; _rescued_data VARCHAR", "; R").Replace(text), sql
}

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

func TestRows(t *testing.T) {
	shiftJIS, _ := japanese.ShiftJIS.NewEncoder().String("商品,数\n表示,2\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\tb\r\né\t1\r\n")
	conn := connect(t)
	for name, test := range map[string]struct {
		files files
		given settings
		want  string
	}{
		"types": {files{"a.csv": "i,l,d,b,day,at,zip,none\n1,3000000000,1.5,TRUE,2024-1-2,2024-01-02T03:04:05+09:00,007,\n 2,1,2,false,,2024-01-03,12,\n"}, nil,
			"i INTEGER; l BIGINT; d DOUBLE; b BOOLEAN; day DATE; at TIMESTAMP; zip VARCHAR; none VARCHAR; R / 1 3000000000 1.5 true 2024-01-02 2024-01-01 18:04:05 007 - - / 2 1 2.0 false - 2024-01-03 00:00:00 12 - -"},
		"auto loader gives strings": {files{"a.json": `{"b":1.50,"a":{"x": [1]}}`}, settings{"reader": "cloud_files"}, `a VARCHAR; b VARCHAR; R / {"x":[1]} 1.50 -`},
		"spark.read has no header":  {files{"a.csv": "a,b\n1,2\n"}, settings{"reader": "spark.read", "format": "csv"}, "_c0 VARCHAR; _c1 VARCHAR / 1 2 / a b"},
		"by name":                   {files{"a.csv": "a,b\n1,x\n", "b.csv": "c,a,B\ny,2,z\n"}, nil, `a INTEGER; b VARCHAR; c VARCHAR; R / 1 x - - / 2 - y {"B":"z","_file_path":"b.csv"}`},
		"one column":                {files{"a.csv": "dish\nsoup\nsalt;pepper\n"}, nil, "dish VARCHAR; R / salt;pepper - / soup -"},
		"too wide":                  {files{"a.csv": "id,town\n1,Ely,x\n"}, nil, `id INTEGER; town VARCHAR; R / 1 Ely {"_c2":"x","_corrupt_record":"1,Ely,x","_file_path":"a.csv"} ! a.csv:2:1 malformed rows: 1, kept in _rescued_data`},
		"dropped":                   {files{"a.csv": "a,b\n1\n2,x\n"}, settings{"mode": "DROPMALFORMED"}, "a INTEGER; b VARCHAR; R / 2 x - ! a.csv:2:1 malformed rows: 1, dropped"},
		"hints rescue":              {files{"a.csv": "a\n1\nn/a\n300\n"}, settings{"hints": "a TINYINT; z DATE"}, `a TINYINT; z DATE; R / - - {"a":"300","_file_path":"a.csv"} / - - {"a":"n/a","_file_path":"a.csv"} / 1 - -`},
		"schema renames":            {files{"a.csv": "id,amount\n1,2.345\n"}, settings{"schema": "id INT; amt DECIMAL(3,2)"}, "id INTEGER; amt DECIMAL(3,2) / 1 2.35"},
		"schema picks":              {files{"a.csv": "b,x,A\n1,2,3\n"}, settings{"schema": "a INT; b INT"}, "a INTEGER; b INTEGER / 3 1"},
		"schema without header":     {files{"a.csv": "1,2\n3,4\n"}, settings{"schema": "a INT; b INT"}, "a INTEGER; b INTEGER / 1 2 / 3 4"},
		"corrupt column":            {files{"a.json": "{\"a\":1}\n{oops\n{\"a\":2}"}, settings{"schema": "a INT; _corrupt_record VARCHAR"}, "a INTEGER; _corrupt_record VARCHAR / - {oops / 1 - / 2 - ! a.json:2:2 malformed rows: 1, kept in _corrupt_record"},
		"dialect": {files{"a.csv": "Title \"x\n# note\na||b||c\n'x||''y'||NA||03/02/24\n\n"}, settings{"skipRows": "1", "comment": "#", "sep": "||", "quote": "'", "nullValue": "NA", "dateFormat": "dd/MM/yy"},
			"a VARCHAR; b VARCHAR; c DATE; R / x||'y - 2024-02-03 -"},
		"quotes":     {files{"a.csv": "a,b\n\"x\\\"y\",\"1\n2\"\n", "b.csv": "a;b\r\n\"c:\\\";\"q\"\"\"\r\n"}, nil, "a VARCHAR; b VARCHAR; R / c:\\ q\" - / x\"y 1\n2 -"},
		"time":       {files{"a.csv": "a\n1/2/2024 3:04 PM\n"}, settings{"timestampFormat": "M/d/yyyy h:mm[:ss] a", "timeZone": "Asia/Tokyo"}, "a TIMESTAMP; R / 2024-01-02 06:04:00 -"},
		"shift_jis":  {files{"売上.csv": shiftJIS}, settings{"encoding": "Shift_JIS"}, "商品 VARCHAR; 数 INTEGER; R / 表示 2 -"},
		"utf-16":     {files{"a.tsv.gz": gzipped(utf16)}, nil, "a VARCHAR; b INTEGER; R / é 1 -"},
		"odd header": {files{"a.csv": "\uFEFFa,,A\n1,2,3\na,,A\n"}, nil, "a0 INTEGER; _c1 INTEGER; A2 INTEGER; R / 1 2 3 -"},
		"nested": {files{"a.json": "[\n {\"u\": {\"n\": 1, \"t\": [1, 2.5]},\n  \"s\": \"\\u00e9\"},\n {\"u\": null, \"s\": 3}\n]\n"}, nil,
			"s VARCHAR; u STRUCT(n BIGINT, t DOUBLE[]); R / 3 - - / é {'n': 1, 't': [1.0, 2.5]} -"},
		"nested rescue": {files{"a.json": `{"u":{"n":"x","new":1},"m":{"k":1},"l":[1,"y"]}`}, settings{"schema": "u STRUCT(n INT); m MAP(VARCHAR, INT); l INT[]", "rescuedDataColumn": "r"},
			`u STRUCT(n INTEGER); m MAP(VARCHAR, INTEGER); l INTEGER[]; r VARCHAR / {'n': NULL} {k=1} [1, NULL] {"u.n":"x","u.new":1,"l.1":"y","_file_path":"a.json"}`},
		"nested hint": {files{"a.json": `{"u":{"d":"2024-01-02"}}`}, settings{"hints": "u.d DATE"}, "u STRUCT(d DATE); R / {'d': 2024-01-02} -"},
		"hidden": {files{"a.csv": "a\n1\n", "d/[it's]*.csv": "a\n2\n", "_SUCCESS": "x", ".a.crc": "x", "_tmp/b.csv": "x", "c.csv.tmp": "x", "empty.csv": "", "head.csv": "a\n"}, nil,
			"a INTEGER; R / 1 - / 2 -"},
		"glob":   {files{"x1/a.csv": "a\n1\n", "x2/d/b.csv": "a\n2\n", "x2/b.txt": "a\n3\n", "y/a.csv": "a\n4\n"}, settings{"path": "x{1,2}", "pathGlobFilter": "*.csv"}, "a INTEGER; R / 1 - / 2 -"},
		"a file": {files{"[a].csv": "a\n1\n", "a.csv": "a\n2\n"}, settings{"path": "[a].csv"}, "a INTEGER; R / 1 -"},
		"partitions": {files{"m=01/c=a%2Fb/x.csv": "a\n1\n", "m=__HIVE_DEFAULT_PARTITION__/x.csv": "a\n2\n", "m=x/x.csv": "a\n3\n"}, settings{"hints": "m INT"},
			`a INTEGER; m INTEGER; c VARCHAR; R / 1 1 a/b - / 2 - - - / 3 - - {"m":"x","_file_path":"m=x/x.csv"}`},
		"no files": {nil, settings{"format": "json", "schema": "a INT"}, "a INTEGER"},
		"text":     {files{"a.txt": "\"x\r\n\ny"}, nil, "value VARCHAR /  / \"x / y"},
		"binary":   {files{"a.gz": "\x00\xff'"}, settings{"format": "binaryFile", "schema": "length BIGINT; content BLOB"}, `length BIGINT; content BLOB / 3 \x00\xFF\x27`},
	} {
		folder := t.TempDir()
		write(t, folder, test.files)
		if got, _ := whole(t, conn, folder, test.given); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestErrors(t *testing.T) {
	conn := connect(t)
	for _, test := range []struct {
		files files
		given settings
		want  string
	}{
		{files{"a.csv": "a,b\n1,2\n3,\"x\n4,5\n"}, nil, "a.csv:3:3: this quote is not closed"},
		{files{"a.csv": "Sales,,\n\nid,name,day\n1,2,3\n"}, nil, "a.csv:1:1: this line looks like a title"},
		{files{"a.csv": "# Exported\n# by us\nid,name\n"}, nil, "looks like a title"},
		{files{"a.csv": "a,b\n1,2,3\n"}, settings{"mode": "FAILFAST"}, "a.csv:2:1: expected 2 values in the row, found 3"},
		{files{"a.csv": "a\n1\nx\n"}, settings{"schema": "a INT"}, `a.csv:3:1: column a: "x" cannot be read as INT`},
		{files{"a.csv": "a\n\x95\x5c\n"}, nil, "a.csv:2:1: this line is not valid UTF-8"},
		{files{"a.json": "{\"a\":\"\xff\"}"}, nil, "a.json:1:7: this text is not valid UTF-8"},
		{files{"a.json": "{\"a\":1}\n{\"a\":1,}\n"}, nil, "a.json:2:8: invalid JSON: expected a name"},
		{files{"a.json": "[{\"a\":1},\n"}, nil, "the file ends inside"},
		{files{"a.json": "{\"a\":" + strings.Repeat("[", 1000)}, nil, "no more than 100 levels"},
		{files{"a.csv.gz": gzipped("a\n1\n2\n")[:22]}, nil, "a.csv.gz:1:1: cannot read the file: it is cut short"},
		{files{"a.zip": "PK"}, settings{"format": "csv"}, ".zip files are not supported"},
		{files{"a.parquet": "PAR1 and no more"}, nil, "a.parquet:1:1: this is not a whole Parquet file"},
		{files{"a.parquet": "PAR1 broken inside PAR1"}, nil, "a.parquet:1:1: cannot read the file"},
		{files{"a.csv": "a", "b.json": "{}"}, nil, "do not tell one format"},
		{nil, settings{"format": "avro"}, "the file format avro is not supported"},
		{nil, settings{"headr": "true"}, "did you mean header?"},
		{nil, settings{"ignoreCorruptFiles": "true"}, "ignoreCorruptFiles cannot be 'true'"},
		{nil, settings{"dateFormat": "QQ"}, "dateFormat cannot be 'QQ'"},
		{nil, settings{"path": "typo"}, "typo does not exist"},
		{nil, nil, "tells the columns"},
	} {
		folder := t.TempDir()
		write(t, folder, test.files)
		if got, _ := whole(t, conn, folder, test.given); !strings.Contains(strings.Replace(got, " error:", "", 1), test.want) {
			t.Errorf("got %s\nwant %s", got, test.want)
		}
	}
}

func TestParquet(t *testing.T) {
	conn, folder := connect(t), t.TempDir()
	for name, query := range map[string]string{
		"a":       "1::utinyint as id, 'x' as v, {'p': 1} as s, timestamptz '2024-01-02 03:00:00+00' as t",
		"k=1/[b]": "3000000000 as id, 'y' as \"V\", {'p': 2, 'q': 'z'} as s",
	} {
		must(t, os.MkdirAll(folder+"/k=1", 0o777))
		_, err := conn.Run(t.Context(), diag.Plain(fmt.Sprintf("copy (select %s) to '%s/%s.parquet'", query, folder, name)))
		must(t, err)
	}
	for want, given := range map[string]settings{
		`id BIGINT; v VARCHAR; s STRUCT(p INTEGER, q VARCHAR); t TIMESTAMP; k INTEGER; R / 1 x {'p': 1, 'q': NULL} 2024-01-02 03:00:00 - - / 3000000000 - {'p': 2, 'q': z} - 1 {"V":"y","_file_path":"k=1/[b].parquet"}`: nil,
		`id INTEGER; k INTEGER; r VARCHAR / - 1 {"id":3000000000,"V":"y","s":{"p":2,"q":"z"},"_file_path":"k=1/[b].parquet"}`:                                                                                            {"schema": "id INT", "rescuedDataColumn": "r", "path": "k=*"},
		"k=1/[b].parquet: a value of the column id cannot be read as INT":                                                                                                                                                {"schema": "id INT"},
	} {
		if got, _ := whole(t, conn, folder, given); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

// A large file is read in place if it is regular. Its gzip is always copied, and must read the same.
func TestInPlaceEqualsCopied(t *testing.T) {
	conn := connect(t)
	pad := strings.Repeat("x", 20_000)
	csv, json := "-1,1e3,True,2024-2-3,2024-01-02T03:04:05.5Z,\"a,\"\"b\",NA,"+pad, `{"i":-1,"d":1.5,"s":{"l":[1,null],"t":"2024-01-02"},"v":7,"p":"`+pad+"\"}\n"
	for _, test := range []struct {
		name, head, row, tail string
		given                 settings
		inPlace               bool
	}{
		{"a.csv", "\uFEFFi,d,b,day,at,s,n,p\r\n", csv + "\r\n", "+2,2,false,,2024-01-02,\"\", ,\"x\"", settings{"nullValue": "NA", "metadata": ""}, true},
		{"a.csv", "i,d,b,day,at,s,n,p\n", csv + "\n", "", settings{"schema": "p VARCHAR; i SMALLINT; zz DATE"}, true},
		{"a.csv", "a,b\n", "1,\"" + pad + "\n2,3\"\n", "", nil, true},
		{"a.csv", "a,b\n", "1," + pad + "\n", "1.5,x\n", settings{"hints": "a INT"}, false},
		{"a.csv", "a,b\n", "1," + pad + "\n", "1,x,y\n", nil, false},
		{"a.json", "", json, `{"v":"x"}`, settings{"hints": "s.t DATE"}, true},
		{"a.json", "", json, `{"v":1.50}`, settings{"hints": "v VARCHAR"}, false},
		{"a.json", "", json, `{"s":{"z":1}}`, settings{"schema": "i INT; s STRUCT(l INT[], y DATE)"}, true},
		{"a.json", "", json, `{"I":2}`, nil, false},
		{"a.json", "", json, `{"i":2,"i":3}`, nil, false},
	} {
		text := test.head + strings.Repeat(test.row, 110) + test.tail
		var results []string
		for name, content := range map[string]string{test.name: text, test.name + ".gz": gzipped(text)} {
			folder, cache := t.TempDir(), &Cache{}
			write(t, folder, files{"k=1/" + name: content})
			sql, _, err := cache.Open(t.Context(), inputAt(folder, test.given), conn.Run)
			must(t, err)
			if strings.Contains(sql, "/linked") != (test.inPlace && name == test.name) {
				t.Errorf("%.40q: %s", test.tail, sql)
			}
			got, err := table(t.Context(), conn, "(select columns(c -> c != '_metadata') from "+sql+")")
			must(t, err)
			results = append(results, strings.NewReplacer(folder, "", pad, "", ".gz", "").Replace(got))
			must(t, cache.Close())
		}
		if results[0] != results[1] || strings.Count(results[0], " / ") < 110 {
			t.Errorf("%.40q:\n%.400s\n%.400s", test.tail, results[0], results[1])
		}
	}
}

func TestCacheFollowsContents(t *testing.T) {
	conn, folder, cache := connect(t), t.TempDir(), &Cache{Folder: t.TempDir()}
	open := func(text string) string {
		write(t, folder, files{"a.csv": text})
		sql, _, err := cache.Open(t.Context(), inputAt(folder, nil), conn.Run)
		must(t, err)
		must(t, cache.Close())
		return sql
	}
	if first := open("a\n1\n"); open("a\n1\n") != first || open("a\n2\n") == first {
		t.Error("the query must change with the contents, and only with them")
	}
	if states, _ := filepath.Glob(cache.Folder + "/*/*"); len(states) != 1 {
		t.Errorf("the cache holds %v", states)
	}
}
