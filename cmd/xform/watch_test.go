package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestWatch(t *testing.T) {
	t.Parallel()
	const settings = "on-run-end: \"copy (select random()) to 'written_by_a_hook.csv'\"\n"
	f := newFolder(t, "xform.yml", settings, "seeds/raw.csv", "n\n1\n", "data/rate.csv", "r\n1\n",
		"macros/twice.sql", "{% macro twice(x) %}2 * {{ x }}{% endmacro %}",
		"models/a.sql", "{{ config(materialized='table') }} select {{ twice('n') }} as n from {{ ref('raw') }}",
		"models/b.sql", "{{ config(materialized='external', location='b.parquet') }} select n from {{ ref('a') }}",
		"models/clock.sql", "{{ config(materialized='table') }} select now() as at, r from 'data/rate.csv'",
		"tests/small.sql", "from {{ ref('a') }} where n > 10", "tests/positive.sql", "from {{ ref('a') }} where n < 0")
	f.has(f.start("build", "--watch", "--continuous").ends(2), "neither --continuous")

	const idle = "Watching for saves"
	p := f.start("build", "--watch")
	p.await(idle, 1)
	save := func(path, text string) string {
		before := p.text()
		f.write(path, text)
		p.await(idle, strings.Count(before, idle)+1)
		return strings.TrimPrefix(p.text(), before)
	}
	pass := save("macros/twice.sql", "{% macro twice(x) %}3 * {{ x }}{% endmacro %}")
	f.has(pass, "Changed: macros/twice.sql", "main.a", "main.b", "test small")
	f.lacks(pass, "main.clock", "main.raw")
	f.has(fmt.Sprint(f.query("select n from a")), "[3]")

	f.has(save("xform.yml", "a: ["), "xform.yml:1:")
	f.has(save("seeds/raw.csv", "n\n5\n"), "xform.yml:1:")
	pass = save("xform.yml", settings)
	f.has(pass, "main.raw", "Failed: test small")
	f.lacks(pass, "main.clock", "xform retry")

	// Only the test changes, but it had held its model back.
	f.has(save("tests/small.sql", "from {{ ref('a') }} where n > 100"), "main.b", "test positive", "ERROR=0")
	f.has(fmt.Sprint(f.query("select n from a")), "[15]")
	f.has(save("README.md", "notes"), "No selected node has changed")
	if passes := strings.Count(p.text(), idle); passes != 7 {
		t.Errorf("%d passes for 6 saves:\n%s", passes, p.text())
	}

	// A data file that lands just as a pass ends is taken for its output, so it is saved until seen.
	var saved time.Time
	p.until("a pass for the data file", func() bool {
		seen := strings.Contains(p.text(), "Changed: data/rate.csv")
		if !seen && time.Since(saved) > 300*time.Millisecond {
			f.write("data/rate.csv", "r\n2\n")
			saved = time.Now()
		}
		return seen
	})
	p.await(idle, 8)
	f.has(p.stop(), "Stopped.")
	f.has(fmt.Sprint(f.query("select r from clock")), "[2]")
}

func TestWatchRebuildsADatabaseInMemory(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", "profile: p", "profiles.yml", "p: {target: dev, outputs: {dev: {type: duckdb}}}",
		"models/a.sql", "select 1 as n", "models/b.sql", "from {{ ref('a') }}")
	p := f.start("run", "--watch")
	p.await("Watching for saves", 1)
	f.write("models/b.sql", "select n + 1 as n from {{ ref('a') }}")
	p.await("PASS=2", 2)
	p.stop()
}
