package main

import (
	"fmt"
	"math"
	"slices"
)

// target is one row of the report: a bound on how one of xform's times compares with another time.
type target struct {
	work           string
	workload, step string
	// against is what xform is compared with, and versus its name. Without it the bound is on memory.
	against key
	versus  string
	// atLeast bounds the other time over xform's; atMost bounds xform's over the other, or its bytes.
	// With neither, the row only informs.
	atLeast, atMost float64
}

func targets() []target {
	faster := func(work, workload, step, peer string, times float64) target {
		return target{work: work, workload: workload, step: step, against: key{workload, step, peer}, versus: peer, atLeast: times}
	}
	itself := func(work, workload, step, otherStep, versus string, atLeast, atMost float64) target {
		return target{work, workload, step, key{workload, otherStep, own}, versus, atLeast, atMost}
	}
	list := []target{
		faster("cold build", "small", "cold", "dbt", 25),
		faster("cold build", "small", "cold", "replay", 0),
		faster("parse", "wide", "parse", "dbt", 100),
		faster("cold build", "wide", "cold", "dbt", 25),
		faster("cold build", "wide", "cold", "replay", 1),
		faster("nothing changed", "wide", "unchanged", "dbt", 200),
		faster("`state:modified+`, one leaf", "wide", "modified", "dbt", 50),
		faster("`check`, against `build --empty`", "wide", "check", "dbt", 30),
		faster("cold build", "heavy", "cold", "dbt", 1.6),
		faster("cold build", "heavy", "cold", "replay", 0),
		itself("cost of tests", "heavy", "cold", "no-tests", "`xform run`", 0, 1.15),
		faster("nothing changed", "heavy", "unchanged", "dbt", 50),
		faster("cold build", "text-keys", "cold", "dbt", 0),
		faster("cold build", "text-keys", "cold", "replay", 1),
		itself("merge", "incremental", "merge", "full-refresh", "full refresh", 90, 0),
		faster("merge", "incremental", "merge", "dbt", 2),
		itself("merge", "landed", "merge", "full-refresh", "full refresh", 90, 0),
		faster("merge", "landed", "merge", "dbt", 2),
		itself("new file", "streamed", "append", "full-refresh", "full refresh", 90, 0),
		faster("three layers", "pipeline", "cold", "spark", 10),
		itself("reading, growth", "delta", "read", "read-tenth", "a tenth of the commits", 0, 12),
		faster("`docs generate`", "docs", "docs", "dbt", 25),
		faster("cold build", "trino", "cold", "dbt-trino", 2),
		faster("nothing changed", "trino", "unchanged", "dbt-trino", 10),
		faster("compile", "scale", "compile", "dbt2", 10),
		itself("compile, growth", "scale", "compile", "compile-tenth", "a tenth of the models", 0, 12),
		{work: "compile, peak memory", workload: "scale", step: "compile", atMost: 1 << 30},
	}
	for _, peer := range []string{"dbt2", "sqlbuild", "sqlmesh"} {
		list = append(list,
			faster("compile", "peers", "compile", peer, 2),
			faster("cold build", "peers", "cold", peer, 2),
			faster("nothing changed", "peers", "unchanged", peer, 2))
	}
	return slices.Concat(list, fileTargets(), pythonTargets())
}

func (t target) own() key { return key{t.workload, t.step, own} }

func columnTitles() []string {
	return []string{"Project", "Work", "xform", "Against", "Its time", "Measured", "Target", "Verdict"}
}

// row returns the target's cells, if both of its sides have had their turn.
func (t target) row(taken map[key]measurement) (cells []string, known bool) {
	mine, known := taken[t.own()]
	other, otherKnown := taken[t.against]
	if !known || !otherKnown && t.versus != "" {
		return nil, false
	}
	// Figures are rounded against xform, so that a miss never looks like the target.
	var measured, goal string
	var met bool
	ratio := other.took.Seconds() / mine.took.Seconds()
	switch {
	case t.versus == "":
		measured, goal = fmt.Sprint(mine.memory>>20, " MiB"), fmt.Sprintf("under %g MiB", t.atMost/(1<<20))
		met = float64(mine.memory) < t.atMost
	case t.atMost > 0:
		ratio = mine.took.Seconds() / other.took.Seconds()
		measured, goal = fmt.Sprintf("%.2fx the time", math.Ceil(100*ratio)/100), fmt.Sprintf("at most %gx", t.atMost)
		met = ratio <= t.atMost
	default:
		measured, goal = fmt.Sprintf("%.2fx as fast", math.Floor(100*ratio)/100), fmt.Sprintf("at least %gx", t.atLeast)
		met = ratio >= t.atLeast
	}
	verdict := map[bool]string{true: "met", false: "**missed**"}[met]
	if t.atLeast == 0 && t.atMost == 0 {
		goal, verdict = "", ""
	}
	if mine.took == 0 || t.versus != "" && other.took == 0 || t.versus == "" && mine.memory == 0 {
		measured, verdict = "", "not measured"
	}
	project := t.workload
	if project == "scale" || project == "peers" {
		project = "wide"
	}
	return []string{project + ", " + mine.size, t.work, formatTime(mine.took), t.versus, formatTime(other.took), measured, goal, verdict}, true
}
