package main

import (
	"maps"
	"strings"
	"testing"
	"time"
)

func TestWorkloadsAreTheSameEveryTime(t *testing.T) {
	for _, w := range workloads() {
		for _, size := range []int{1, 2, 5, 6, 50} {
			s := sizes{models: size, rows: size, stored: size}
			if p := w.generate(s); !maps.Equal(p.files, w.generate(s).files) || p.files[p.leaf] == "" {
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
		summaries, err := summarize(t.Context(), dir)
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

func TestReport(t *testing.T) {
	const s = time.Second
	text := report([]tool{{name: "xform"}, {name: "dbt"}}, []timing{
		{workload: "w", step: step{name: "merge", versus: "full"}, times: [][]time.Duration{{9 * s, 2 * s, s}, {5 * s, 5 * s, 5 * s}}},
		{workload: "w", step: step{name: "full"}, times: [][]time.Duration{{8 * s}, {0}}},
	}, 3)
	for _, want := range []string{"| 2.00 s | 5.00 s | 2.5x ", "| 8.00 s | -      | - ", "xform's full / its merge: 4.0x"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
