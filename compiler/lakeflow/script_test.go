package lakeflow

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/value"
)

func newFrontend() *Frontend {
	return New(&project.Project{
		Root:    &project.Package{Name: "p"},
		Target:  project.Target{Type: "duckdb", Database: "db", Schema: "main"},
		Options: project.Options{Vars: value.NewDict("name", "t", "nested", "${name}_2", "loop", "${loop}", "in", value.NewDict("path", "/a"))},
	})
}

func sqlFile(text string) *diag.File { return &diag.File{Path: "models/a.sql", Text: text} }

// outline gives what a script declares in a line, or its first error.
func outline(text string) string {
	s := newFrontend().parseScript(sqlFile(text))
	if err := s.messages.Err(); err != nil {
		return err.Error()
	}
	var parts []string
	for _, d := range s.datasets {
		parts = append(parts, fmt.Sprintf("%s %s in%v private=%t %q %v", d.Kind, d.Name, d.In, d.Private, d.Comment, d.Properties))
		for _, c := range d.Columns {
			parts = append(parts, fmt.Sprintf("column %s %t %q", c.Name, c.NotNull, c.Comment))
		}
		for _, e := range d.Expectations {
			parts = append(parts, fmt.Sprintf("expect %s %s", e.Name, e.Action))
		}
		parts = append(parts, d.Query.code())
	}
	for _, flow := range s.flows {
		parts = append(parts, fmt.Sprintf("flow %s into %s once=%t%s", flow.Name, flow.Target, flow.Once, flow.Query.code()))
		if c := flow.CDC; c != nil {
			parts = append(parts, fmt.Sprintf("keys%v delete=%t truncate=%t nulls=%v columns=%v history=%t track=%v",
				c.Keys, c.DeleteWhen.Body != "", c.TruncateWhen.Body != "", c.IgnoreNulls, c.Columns, c.History, c.Track))
		}
	}
	return strings.Join(parts, "; ")
}

var statements = [...]struct{ sql, want string }{
	{"create live table a as select 1", "materialized view a in{ } private=false"},
	{"CREATE OR REFRESH TEMPORARY LIVE TABLE a AS (SELECT 1)", "materialized view a in{ } private=true"},
	{"create or replace private materialized view `a b`.c as select 1", "materialized view a b.c in{ } private=true"},
	{"create incremental live table live.a as select 1", "streaming table live.a"},
	{"create streaming table if not exists c.s.a;", "streaming table c.s.a"},
	{"create temporary streaming live view a as select 1", "temporary view a"},
	{"create live view a as select 1", "temporary view a"},
	{"create view a as select 1", "view a"},
	{"create view identifier('s.' || '`a-b`') as select 1", "view s.a-b"},
	{"set name; create view ${name} as select 1", "view t in"},
	{"use catalog c; use s; create view a as select 1", "in{c s}"},
	{"use c.s; use catalog 'd'; create view a as select 1", "in{d }"},
	{"set k = 'v'; create view ${nested} comment '${in.path}' as select ${k} -- ${no}", `view t_2 in{ } private=false "/a" map[];  select "v"`},
	{"create live table a tblproperties (a.b = true, 'c' = 'd', e 1) as select 1", "map[a.b:true c:d e:1]"},
	{"create live table a as (constraint c expect (a > 0)) comment 'x' select 1 a", `"x" map[]; expect c warn;  select 1 a`},
	{"create live table a (m map<string, struct<comment: int, b: int>> not null comment 'x', `comment` int) as select 1", `column m true "x"; column comment false`},
	{"create live table a (k int constraint f foreign key references s.b (k) rely, constraint p primary key (k)) as select 1", "column k false"},
	{"create live table a (constraint a expect (a) on violation drop row constraint `b c` expect (b) on violation quarantine) as select 1", "expect a drop; expect b c quarantine"},
	{"create flow f comment 'x' as insert once into a by name select 1", "flow f into a once=true select 1"},
	{"create flow f as insert into once by name select 1", "flow f into once once=false"},
	{"create streaming table a flow insert once by name select 1", "flow  into a once=true"},
	{"create flow f as auto cdc once into a from b keys (k) sequence by n", "once=true select * from b;"},
	{
		"apply changes into a from b keys (k, j) ignore null updates on * except (x) apply as truncate when t sequence by struct(n, m) apply as delete when d columns k, j",
		"select * from stream b; keys[k j] delete=true truncate=true nulls=&{[x] true} columns={[k j] false} history=false",
	},
	{"auto cdc into a from stream(b) keys (k) sequence by n stored as scd type 2 track history on * except (x)", "history=true track={[x] true}"},

	{"create live table a as select 1\ncreate live table b as select 1", "end the statement before it with a semicolon"},
	{"set a = 1\ncreate live table b as select 1", "end the statement before it with a semicolon"},
	{"create materialised view a as select 1", "did you mean 'MATERIALIZED'"},
	{"create live table my-table as select 1", "1:21: error: a name with a hyphen needs backticks"},
	{"create live table a.b.c.d as select 1", "more than three parts"},
	{"create live table a", "expected AS and a query, but the statement ends"},
	{"create live table a comment 'x as select 1", "1:29: error: this quote is never closed"},
	{"create live table a (expect (a)) as select 1", "this expectation has no name"},
	{"create live table a (constraint c expect (a) on violation drop) as select 1", "expected DROP ROW, FAIL UPDATE or QUARANTINE"},
	{"create live table a (n int default 1) as select 1", "does not support a column's DEFAULT"},
	{"create streaming table a (n bigint generated always as identity)", "does not support an IDENTITY column"},
	{"create streaming table a flow replace where x by name select 1", "does not support flows that REPLACE"},
	{"auto cdc into a from b keys (k) sequence by n stored as bitemporal", "does not support BITEMPORAL"},
	{"auto cdc into a from b keys (k) sequence by n columns to update c", "does not support COLUMNS TO UPDATE"},
	{"auto cdc into a from b keys (k) sequence by n sequence by m", "given twice"},
	{"auto cdc into a from b keys (k) sequence by n stored as scd type 3", "expected 1 or 2"},
	{"set spark.sql.session.timeZone = Asia/Tokyo", "does not support spark.sql.session.timeZone"},
	{"create view a as select ${loop}", "holds itself"},
}

func TestStatements(t *testing.T) {
	for _, c := range statements {
		if got := outline(c.sql); !strings.Contains(got, c.want) {
			t.Errorf("%s\n got: %s\nwant: %s", c.sql, got, c.want)
		}
	}
}

func TestClaimLeavesDbtItsModels(t *testing.T) {
	for text, want := range map[string]bool{
		"select 1 -- create streaming table":                         false,
		"{{ config(materialized='ddl') }} create view a as select 1": false,
		"create materialized view {{ this }} as select 1":            false,
		"create macro view_of(a) as a":                               false,
		"-- Databricks notebook source\nselect 1":                    false,
		"-- Databricks notebook source\n-- MAGIC %md only prose":     true,
		"/* a */ create or refrsh streaming table a":                 true,
		"set a = b; create live table a as select '{{' as braces":    true,
		"apply changes into a from b keys (k) sequence by n":         true,
		"import dlt\n": true,
		"import os\nfrom pyspark import pipelines as dp\n":                 true,
		"import dlt\ndef model(dbt, session):\n  return dlt.load('a.b')\n": false,
	} {
		file := sqlFile(text)
		if strings.HasPrefix(text, "import") {
			file.Path = "models/a.py"
		}
		if got := newFrontend().Claim(file); got != want {
			t.Errorf("%q: claimed is %t", text, got)
		}
	}
}

func TestLayoutAndCellsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Fields(`CREATE STREAMING TABLE a ( n INT NOT NULL , CONSTRAINT c EXPECT ( n > 0 ) ON VIOLATION FAIL UPDATE ) COMMENT ";" ;
			AUTO CDC INTO a FROM STREAM ( b ) KEYS ( k ) APPLY AS DELETE WHEN op = 'd' SEQUENCE BY n COLUMNS * EXCEPT ( op ) ;`)
		var varied strings.Builder
		for _, word := range words {
			if word == ";" && rapid.Bool().Draw(t, "cell") {
				word = "\n-- COMMAND ----------\n"
			}
			varied.WriteString(word + rapid.SampledFrom([]string{" ", "\n\t", " /* ; ' */ ", " -- ${x} \"\n", "\u3000"}).Draw(t, "gap"))
		}
		if got, want := outline(varied.String()), outline(strings.Join(words, " ")); got != want || !strings.Contains(got, "keys[k]") {
			t.Fatalf("%s\n got: %s\nwant: %s", &varied, got, want)
		}
	})
}

func FuzzScript(f *testing.F) {
	for _, c := range statements {
		f.Add(c.sql)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pipeline, file := newFrontend(), sqlFile(text)
		pipeline.take(file)
		nodes, _ := pipeline.Declare(nil, func([]string) *value.Dict { return nil })
		_, messages := pipeline.Link(nil)
		for _, message := range messages {
			if message.Pos.File != file {
				t.Errorf("no place for: %v", message)
			}
		}
		for _, node := range nodes {
			node.Fingerprint()
		}
	})
}
