package sparksql

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

func inFile(sql string) diag.Text {
	return diag.Copied(sql, (&diag.File{Path: "q.sql", Text: sql}).At(0))
}

func TestReads(t *testing.T) {
	three := 3
	none := map[string]string{}
	for from, want := range map[string][]Read{
		"LIVE.a join `b c`.d.e":                          {{Name: []string{"LIVE", "a"}}, {Name: []string{"b c", "d", "e"}}},
		"STREAM(a) x, stream b WITH (skipChangeCommits)": {{Name: []string{"a"}, Stream: true}, {Name: []string{"b"}, Stream: true, SkipChanges: true}},
		"stream": {{Name: []string{"stream"}}},
		"(with a as (select * from a) select * from A), a": {{Name: []string{"a"}}, {Name: []string{"a"}}},
		"stream read_files('/d/' || 'x', format => 'CSV', Header => true, `a.b` => 2)": {
			{Function: "read_files", Stream: true, Path: "/d/x", Format: "csv", Options: map[string]string{"header": "true", "a.b": "2"}},
		},
		`cloud_files("/d", "json", map("cloudFiles.X", "y"))`: {
			{Function: "cloud_files", Stream: true, Path: "/d", Format: "json", Options: map[string]string{"cloudfiles.x": "y"}},
		},
		"read_files('/d') f, read_files('/e') g where g._metadata.file_size > 0": {
			{Function: "read_files", Path: "/d", Options: none}, {Function: "read_files", Path: "/e", Options: none, Metadata: true},
		},
		"JSON.`/d` where input_file_name() > ''": {{Function: "path", Path: "/d", Format: "json", Metadata: true}},
		"delta.`/d` version as of 3, t@v3":       {{Function: "path", Path: "/d", Format: "delta", Version: &three}, {Name: []string{"t"}, Version: &three}},
		"parquet.`p`, json.t":                    {{Function: "path", Path: "p", Format: "parquet"}, {Name: []string{"json", "t"}}},
		"t for timestamp as of '2024-01-02'":     {{Name: []string{"t"}, Timestamp: "2024-01-02"}},
		"event_log(TABLE(s.t))":                  {{Function: "event_log", Name: []string{"s", "t"}}},
	} {
		query, err := ParseQuery(diag.Plain("select 1 from "+from), DuckDB)
		if err != nil {
			t.Errorf("%s: %v", from, err)
		} else if !reflect.DeepEqual(query.Reads, want) {
			t.Errorf("%s reads %+v", from, query.Reads)
		}
	}
}

// These are Databricks' own, so open-source Spark has no result to record.
func TestDatabricksSpellings(t *testing.T) {
	db := openDuckDB(t)
	for sql, want := range map[string]string{
		"select *, _metadata.file_path p from read_files('/d')":                   "id,doc,p",
		"select f.*, input_file_name() from read_files('/d') f":                   "id,doc,input_file_name()",
		"select id from stream(t) watermark date(doc) delay of interval 1 hour a": "id",
		"select * except (doc), _metadata from csv.`/d`":                          "id,_metadata",
		"select live.t.id, s.t.*, t.id x from live.t, s.t u where false":          "error",
		"select c.s.t.id, s.t.* from c.s.t":                                       "id,id,doc,_metadata",
		"select doc:a.B[1], doc:['a'].b[0]::int x, doc:A:b y from live.t":         "B,x,y",
	} {
		query, err := ParseQuery(diag.Plain(sql), DuckDB)
		if err != nil {
			t.Fatal(err)
		}
		rendered, _ := query.Render(func(Read) (string, error) {
			return `(select 1 as id, '{}' as doc, {'file_path': 'f'} as _metadata)`, nil
		}, describer(db))
		got := "error"
		if rows, err := db.Query(rendered.Body); err == nil {
			names, _ := rows.Columns()
			got = strings.Join(names, ",")
			_ = rows.Close()
		}
		if got != want {
			t.Errorf("%s gives %s", sql, got)
		}
	}
	for path, want := range map[string]string{
		"doc:key.list[1].n": "'2'", "doc:Key.List[*].N": "'[1,2]'", "doc:['key']": "NULL", "doc:['Key'].none": "NULL",
		"doc:key.list[0].n::int + 1": "2", "doc:`a b`": `'say "key": x'`, "'{':a": "NULL", "iff(len(doc) > 1, charindex('K', doc), 0)": "3",
	} {
		got, err := run(db, "select "+path+` from (select r'{"Key":{"list":[{"n":1},{"n":2}]},"a b":"say \"key\": x"}' doc)`, DuckDB, false)
		if _, got, _ = strings.Cut(got, " | "); got != want {
			t.Errorf("%s gives %s, %v", path, got, err)
		}
	}
}

func TestErrors(t *testing.T) {
	for sql, want := range map[string]string{
		"select a,\nfrom t":                           "q.sql:2:1|expected a column",
		"select 'a":                                   "1:8|never closed",
		"select (1":                                   "the SQL ends here",
		"select 1 from t where a b":                   "1:25|found b",
		"select strftime(a, 'x'),\n soundex(a)":       "1:8|strftime is not a function of Spark SQL|2:2|soundex of Spark SQL is not supported",
		"select main.list_sort(a)":                    "not a function of Spark SQL",
		"select regexp_matches(a, 'b')":               "regexp_matches is not a function",
		"select upper(a, b)":                          "upper is not supported with 2",
		"select upper(distinct a), nvl(a, b) over ()": "upper does not take DISTINCT|nvl does not take OVER",
		"select cast(a as strng)":                     "1:18|string",
		"select date_format(a, 'YYYY')":               "1:23|the year is yyyy",
		"select date_format(a, b)":                    "a date pattern must be a constant",
		"select a rlike '(?=x)'":                      "1:16|lookaround",
		"select explode(a), explode(b)":               "only one generator",
		"select 1 + explode(a)":                       "whole item",
		"select * from table_changes('t', 1)":         "table_changes is not supported|STREAM",
		"select * from avro.`/d`":                     "avro is not supported",
		"select * from t tablesample (1 percent)":     "TABLESAMPLE",
		"select * from read_files(a)":                 "must be a constant",
		"select * from t with (startingVersion 1)":    "startingVersion is not supported",
		"select interval 1.5 days":                    "not an interval",
		"select " + strings.Repeat("(", 300) + "1":    "nested more than 200",
		"select " + strings.Repeat("not ", 300) + "a": "nested more than 200",
		"select a" + strings.Repeat(" + 1", 5000):     "more than 1000 operators",
	} {
		_, err := ParseQuery(inFile(sql), DuckDB)
		for part := range strings.SplitSeq(want, "|") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%.50s lacks %q: %.400v", sql, part, err)
			}
		}
	}
	if _, err := Expression(inFile("try_cast(from_json(soundex(a), 'a int, b date').a as int)"), DuckDB); strings.Count(err.Error(), "not supported") != 1 {
		t.Error(err)
	}
	if _, err := Expression(inFile("a in (select b from t)"), DuckDB); err == nil || !strings.Contains(err.Error(), "cannot read a table") {
		t.Error(err)
	}
	_, err := ParseQuery(inFile("select * except (a), median(b) from t qualify c"), Trino)
	for _, name := range []string{"EXCEPT", "median", "QUALIFY"} {
		if err == nil || !strings.Contains(err.Error(), name+" of Spark SQL is not supported on Trino") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOutputPointsAtTheSource(t *testing.T) {
	query, err := ParseQuery(inFile("select a,\n  datediff(b, `c d`),\n  my_macro(e)\nfrom stream(t)"), DuckDB)
	if err != nil {
		t.Fatal(err)
	}
	sql, _ := query.Render(func(Read) (string, error) { return "filled_in", nil }, func(diag.Text) ([]graph.Field, error) { return nil, errors.New("not built") })
	for written, want := range map[string]string{`"c d"`: "q.sql:2:15", `"my_macro"`: "q.sql:3:3", "filled_in": "q.sql:4:13"} {
		if pos, _ := sql.Locate(strings.Index(sql.Body, written)); pos.String() != want {
			t.Errorf("%s is at %s", written, pos)
		}
	}
	missing := errors.New("no such table")
	if _, err := query.Render(func(Read) (string, error) { return "", missing }, nil); err == nil || !strings.Contains(err.Error(), missing.Error()) {
		t.Error(err)
	}
}

func TestSchema(t *testing.T) {
	ddl := diag.Plain("`a b` INT NOT NULL COMMENT 'x', 金額 decimal, m map<string, array<struct<x: long, y timestamp>>>")
	for dialect, nested := range map[Dialect]string{
		DuckDB: `MAP(VARCHAR, STRUCT("x" BIGINT, "y" TIMESTAMP)[])`,
		Trino:  `MAP(VARCHAR, ARRAY(ROW("x" BIGINT, "y" TIMESTAMP(6))))`,
	} {
		got, err := Schema(ddl, dialect)
		if want := []graph.Field{{Name: "a b", Type: "INTEGER"}, {Name: "金額", Type: "DECIMAL(10,0)"}, {Name: "m", Type: nested}}; !slices.Equal(got, want) {
			t.Errorf("%v, %v", got, err)
		}
	}
	for _, bad := range []string{"a int, A int", "array<int>", "a", "a decimal(39)", ""} {
		if _, err := Schema(diag.Plain(bad), DuckDB); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
	if got, _ := Type(diag.Plain("array<varchar(3)>"), DuckDB); got != "VARCHAR[]" {
		t.Error(got)
	}
}

// A name that is missing from the list would reach DuckDB with DuckDB's meaning.
func TestEveryDuckDBFunctionIsListed(t *testing.T) {
	var names string
	if err := openDuckDB(t).QueryRow(`select string_agg(distinct lower(function_name), ' ') from duckdb_functions()
		where function_type in ('scalar', 'aggregate', 'macro', 'window') and regexp_matches(function_name, '[a-z]')`).Scan(&names); err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(names) {
		if !isEngineFunction(name) {
			t.Errorf("add %s to library/duckdb_names.txt", name)
		}
	}
}

func TestNestingGrowsLinearly(t *testing.T) {
	for _, wrapper := range []string{"round(%s / b, 2)", "cast(cast(%s as int) as string)", "to_date(%s, 'yyyy')", "a / (%s)", "(%s)[i]", "concat('x', abs(%s))"} {
		sql := "a"
		for range 40 {
			sql = fmt.Sprintf(wrapper, sql)
		}
		if translated, err := Expression(diag.Plain(sql), DuckDB); err != nil || len(translated.Body) > 200_000 {
			t.Errorf("%s gives %d bytes, %v", wrapper, len(translated.Body), err)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	db := openDuckDB(t)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching("[a'\"`\\\\$#%{};\n-]{1,8}").Draw(t, "value")
		spelled := "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
		name := "`" + strings.ReplaceAll(value, "`", "``") + "`"
		got, err := run(db, fmt.Sprintf("select transform(array(named_struct(%s, %s)), x -> concat(x.%s, ''))[0] as %[3]s", spelled, spelled, name), DuckDB, true)
		if want := value + " VARCHAR | " + show(value); got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}

func FuzzParseQuery(f *testing.F) {
	for _, path := range caseFiles(f) {
		for _, c := range readCases(f, path) {
			f.Add(c.queries()[0])
		}
	}
	db := openDuckDB(f)
	createTables(f, db)
	f.Fuzz(func(t *testing.T, sql string) {
		for _, dialect := range []Dialect{DuckDB, Trino | ANSI} {
			if translated, err := translate(db, sql, dialect); err == nil && translated == "" {
				t.Fatalf("%q, %v", translated, err)
			}
		}
	})
}

func TestManualListsTheFunctions(t *testing.T) {
	manual, err := os.ReadFile("../../docs/spark-sql.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range functionNames() {
		if !strings.Contains(string(manual), "`"+name+"`") || isSparkFunction(name) {
			t.Errorf("%s is not in the manual, or is listed as refused", name)
		}
	}
}
