package trino

import (
	"context"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

const typedAnswer = `{"id": "q", "columns": [
	{"name": "a", "typeSignature": {"rawType": "decimal", "arguments": [{"value": 5}, {"value": 2}]}},
	{"name": "b", "typeSignature": {"rawType": "timestamp with time zone", "arguments": [{"value": 3}]}},
	{"name": "c", "typeSignature": {"rawType": "array", "arguments": [{"value": {"rawType": "varchar", "arguments": [{"value": 1}]}}]}},
	{"name": "d", "typeSignature": {"rawType": "row", "arguments": [{"value": {"fieldName": {"name": "x"}, "typeSignature": {"rawType": "bigint"}}}]}},
	{"name": "e", "typeSignature": {"rawType": "double"}},
	{"name": "f", "typeSignature": {"rawType": "interval day to second"}}],
	"data": [["1.50", "2024-01-31 12:00:00.500 +02:00", ["z", null], [9007199254740993], "-Infinity", "-1 02:00:00.000"]]}`

func idleQuery() *query {
	return &query{client: &client{base: &url.URL{}}, sql: diag.Plain("select 1")}
}

func TestCellsAndTypes(t *testing.T) {
	q := idleQuery()
	must(t, q.take([]byte(typedAnswer)))
	var got []string
	for i, field := range q.rows.Fields {
		got = append(got, field.Type+" "+graph.CellText(q.rows.Values[0][i], field.Type))
	}
	want := `DECIMAL(5,2) 1.50|TIMESTAMP(6) WITH TIME ZONE 2024-01-31 10:00:00.5+00|ARRAY(VARCHAR) ['z', NULL]|ROW("x" BIGINT) {'x': 9007199254740993}|DOUBLE -inf|INTERVAL DAY TO SECOND -1 day -02:00:00`
	if strings.Join(got, "|") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, "|"), want)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(typedAnswer)
	f.Add(`{"id": "q", "error": {"message": "line 9:9: no", "errorLocation": {"lineNumber": 9, "columnNumber": 9}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		q := idleQuery()
		if q.take([]byte(text)) != nil {
			return
		}
		for _, row := range q.rows.Values {
			if len(row) != len(q.rows.Fields) {
				t.Errorf("a row has %d cells for %d columns", len(row), len(q.rows.Fields))
			}
		}
	})
}

func TestOffsetCountsCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("a é😀\r\n")))
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		line := before[strings.LastIndexByte(before, '\n')+1:]
		if got := offsetOf(before+after, strings.Count(before, "\n")+1, len([]rune(line))+1); got != len(before) {
			t.Fatalf("got %d, want %d", got, len(before))
		}
	})
}

// drafting returns a connection on which c.s.t is staged as c.s.staged.
func drafting() *conn {
	c := New(project.Target{Database: "c", Schema: "s", Cluster: &project.Cluster{}}).connect()
	c.draftFor(graph.Relation{Name: "t"}).whole = &stagedTable{Relation: graph.Relation{Name: "staged"}}
	return c
}

func TestRedirect(t *testing.T) {
	for sql, want := range map[string]string{
		`select t.a, C.S.T.b from "c"."s"."t" where x`:  `select t.a, "t".b from "staged" as "t" where x`,
		`select * from s.t u join t as v on 'c.s.t'`:    `select * from "staged" u join "staged" as v on 'c.s.t'`,
		`with t as (select t from other.t) from t`:      ``,
		`select * from c.s.t for version as of 1, s.tt`: ``,
	} {
		got, err := drafting().redirect(context.Background(), diag.Plain(sql), redirection{})
		if must(t, err); got.Body != want && (want != "" || got.Body != sql) {
			t.Errorf("%s became %s", sql, got.Body)
		}
	}
}

func FuzzStatement(f *testing.F) {
	for _, sql := range []string{"merge into c.s.t using t on true", "alter table if exists t rename to u", "delete from t where d < now()", "drop table"} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		c, s := drafting(), parse(diag.Plain(sql), true)
		if s.subject != nil && !s.is("create") && len(s.writtenNames()) == 0 {
			t.Errorf("%s writes nothing", sql)
		}
		_, err := c.redirect(context.Background(), diag.Plain(c.stopClock(s.whereClause().Body)), redirection{})
		must(t, err)
	})
}
