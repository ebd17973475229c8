package main

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWorkloadsAreTheSameEveryTime(t *testing.T) {
	for _, w := range append(workloads(), shapes()...) {
		changesLeaf := slices.Contains(names(w.steps), "modified")
		for _, size := range []int{1, 2, 5, 6, 50} {
			s := sizes{models: size, rows: size, stored: size, count: size}
			if p := w.generate(s); !maps.Equal(p.files, w.generate(s).files) || changesLeaf && p.files[p.leaf] == "" {
				t.Errorf("%s of size %d varies, or has no leaf", w.name, size)
			}
		}
	}
}

func TestCompareSeesEveryDifferenceButOrder(t *testing.T) {
	build := func(script string) map[string]string {
		dir := t.TempDir()
		if err := execute(t.Context(), dir, script); err != nil {
			t.Fatal(err)
		}
		summaries, err := summarize(t.Context(), dir, newProject("").private)
		if err != nil {
			t.Fatal(err)
		}
		return summaries
	}
	own := build("create table t as values (1, 'a'), (2, null)")
	for script, equal := range map[string]bool{
		"create table t as values (2, null), (1, 'a')":                                    true,
		"create table t as values (1, null), (2, 'a')":                                    false,
		"create table t as values (1::bigint, 'a'), (2, null)":                            false,
		"create table t as values (1, 'a'), (2, null); create view v as from warehouse.t": false,
	} {
		if err := compare(own, build(script), "peer"); (err == nil) != equal {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestReportJudgesEachTarget(t *testing.T) {
	const s = time.Second
	b := bench{taken: map[key]measurement{
		{"heavy", "cold", own}:       {size: "9 rows", took: 10 * s},
		{"heavy", "no-tests", own}:   {took: 8 * s},
		{"heavy", "cold", "dbt"}:     {took: 16 * s},
		{"wide", "cold", own}:        {took: 1001 * s},
		{"wide", "cold", "replay"}:   {took: 1000 * s},
		{"scale", "compile", own}:    {took: s, memory: 1 << 30},
		{"scale", "compile", "dbt2"}: {problem: "no driver"},
	}}
	text := b.report()
	for _, want := range []string{
		"| heavy, 9 rows | cold build | 10.00 s | dbt | 16.00 s | 1.60x as fast | at least 1.6x | met |",
		"| 1.25x the time | at most 1.15x | **missed** |",
		"| 0.99x as fast | at least 1x | **missed** |",
		"| 1024 MiB | under 1024 MiB | **missed** |",
		"| dbt2 |  |  | at least 10x | not measured |",
		"- Not measured: dbt2: no driver",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestEveryTargetIsMeasuredByAStep(t *testing.T) {
	timed := map[key]measurement{}
	for _, w := range workloads() {
		for _, s := range w.steps {
			for _, tool := range append(s.peers, own) {
				timed[key{w.name, s.name, tool}] = measurement{}
			}
		}
	}
	for _, target := range targets() {
		if _, known := target.row(timed); !known {
			t.Errorf("no step for %+v", target)
		}
	}
}

func TestAStepBringsTheBuildThatItStartsFrom(t *testing.T) {
	cases, err := choose(workloads(), "wide")
	if err != nil {
		t.Fatal(err)
	}
	if got := names(cases[0].plan([]string{"parse", "modified"})); !slices.Equal(got, []string{"parse", "cold", "modified"}) {
		t.Error(got)
	}
}

func TestSkippedWorkIsNotTimedAsWork(t *testing.T) {
	dir := t.TempDir()
	if err := writeFile(dir, "target/run_results.json", `{"results": [{}, {}]}`); err != nil {
		t.Fatal(err)
	}
	if allWork.verify(dir, "Done") != nil || someWork.verify(dir, "Done; 1 unchanged") != nil {
		t.Error("real work was refused")
	}
	if allWork.verify(dir, "Done; 1 unchanged") == nil || someWork.verify(dir, "Done; 2 unchanged") == nil {
		t.Error("skipped work passed")
	}
}

func TestReplaySendsWhatWasLoggedInDependencyOrder(t *testing.T) {
	log := join([]string{
		"On model.p.b: BEGIN", "On model.p.b: /* c */ create table b_tmp as\nselect n + 1 as n from a",
		"On model.p.b: alter table b_tmp rename to b", "On model.p.b: COMMIT", "On model.p.b: COMMIT", "On model.p.b: Close",
		"On seed.p.a: select error('a look-up')", "On seed.p.a: create table a as select 1 as n ...", "SQL status: OK",
		"On test.p.t: BEGIN", "On test.p.t: select count(*) from b", "On test.p.t: ROLLBACK",
	}, "", func(entry string) string { return "\x1b[0m12:00:00.000001 [debug] [Thread-1 (]: " + entry + "\n" })
	if sent := loggedStatements(log)["test.p.t"]; len(sent) != 3 {
		t.Errorf("the test sends %q", sent)
	}
	from, dir := t.TempDir(), t.TempDir()
	recorded := project{files: map[string]string{"logs/dbt.log": log, "target/manifest.json": `{"parent_map": {
		"seed.p.a": [], "model.p.inlined": ["seed.p.a"], "model.p.b": ["model.p.inlined"], "test.p.t": ["model.p.b"]}}`}}
	if err := recorded.create(t.Context(), from); err != nil {
		t.Fatal(err)
	}
	if _, err := replay(t.Context(), from, dir); err != nil {
		t.Fatal(err)
	}
	if built, err := summarize(t.Context(), dir, recorded.private); err != nil || len(built) != 2 || !strings.Contains(built["b"], "1 rows") {
		t.Error(built, err)
	}
}

func TestNativeFormsHaveEveryModelAndTestAndNoJinja(t *testing.T) {
	p := wide(sizes{models: 50})
	all := func(p *project) string { return strings.Join(slices.Collect(maps.Values(p.files)), "") }
	for _, native := range []*project{forSQLMesh(p), forSQLBuild(p)} {
		for _, m := range p.models {
			if sql := native.files["models/"+m.file+".sql"]; !strings.HasPrefix(sql, "MODEL (") || strings.Contains(sql, "{") {
				t.Errorf("%s:\n%s", m.file, sql)
			}
		}
		for _, test := range []string{"not_null", "accepted_values"} {
			if got, want := strings.Count(all(native), test), strings.Count(all(p), test); got != want {
				t.Errorf("%d %s tests, not %d", got, test, want)
			}
		}
	}
}
