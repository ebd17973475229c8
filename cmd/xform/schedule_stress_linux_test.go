package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"xform/compiler/project"
	"xform/materialize/engine/duckdb"
)

const stressedSchedule = hookSettings + `profile: shop
history: {runs: 50}
schedules: [{name: often, cron: "@every 100ms", command: build, retries: 2, retry_wait: 20ms}]
`

const stressedPipeline = `
create streaming table events as select * from stream read_files('landing', format => 'csv');
create materialized view total as select count(*) as n, count(distinct id) as ids from events;`

// TestStressSchedule lands a file for each scheduled run, and disturbs a good share of the runs.
func TestStressSchedule(t *testing.T) {
	t.Parallel()
	runs, lockEvery := 20, 1000
	if os.Getenv("XFORM_STRESS") == "1" {
		runs, lockEvery = 1000, 200
	}
	sound := []string{"xform.yml", stressedSchedule, "hunger", "3", "models/a.sql", "{{ config(materialized='table') }} select 1 as id"}
	f := newFolder(t, append(sound, "profiles.yml", smallProfile, "models/a.yml", uniqueID, "models/hungry.sql", hungry,
		"models/pipeline.sql", stressedPipeline, "landing/0.csv", "id\n0\n")...)
	in := f.hooked(func(try int) int { return map[bool]int{true: http.StatusBadGateway, false: http.StatusOK}[try%7 == 0] })
	p := f.start("schedule")
	ended := func() []string { return regexp.MustCompile(`Ended often: \w+`).FindAllString(p.text(), -1) }
	faults := [][]string{
		{"xform.yml", "name: ["}, {"hunger", "9000000"}, {"models/a.sql", "select nothing"}, {"models/a.sql", "{{ ref("},
		{"models/a.sql", "{{ config(materialized='table') }} select unnest([2, 2]) as id"},
	}
	random, files := rand.New(rand.NewPCG(1, 0)), 1
	var early footprint
	for done := 0; done < runs; done, files = strings.Count(p.text(), "Ended often"), files+1 {
		f.write(fmt.Sprintf("landing/%d.csv", files), fmt.Sprintf("id\n%d\n", files))
		switch draw := random.IntN(2 * len(faults)); {
		case files%lockEvery == 0:
			p.lockOut()
		case draw < len(faults) && files%2 == 0:
			f.write(faults[draw]...)
		case draw == len(faults):
			p.signalRun(syscall.SIGKILL) // as the system would for lack of memory
		default:
			f.write(sound...)
		}
		p.await("Ended often", done+1)
		if done < runs/4 {
			early = p.footprint()
		}
	}
	f.write(sound...)
	p.await("Ended often", len(ended())+3)
	if late := p.footprint(); late.files > early.files+8 || late.kilobytes > early.kilobytes+40<<10 {
		t.Errorf("the scheduler grew from %+v to %+v", early, late)
	} else {
		t.Logf("the scheduler went from %+v to %+v", early, late)
	}

	var want []string
	for i, all := 0, ended(); i < len(all); i++ {
		if strings.HasSuffix(all[i], "error") {
			want = append(want, "xform: shop often failed")
		} else if i > 0 && strings.HasSuffix(all[i-1], "error") {
			want = append(want, "xform: shop often recovered")
		}
	}
	p.until("the alerts", func() bool { messages, _ := in.read(); return len(messages) >= len(want) })
	output := p.stop()
	got, _ := in.read()
	for i := range got {
		got[i], _, _ = strings.Cut(got[i], "\n")
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got the alerts %q\nwant %q", got, want)
	}
	t.Logf("%d runs, %d retries, %d alerts", len(ended()), strings.Count(output, "trying again"), len(got))
	f.has(fmt.Sprint(f.query("select n, ids, (from a), (from hungry), (select count(distinct run_id) <= 50 from _xform.event_log) from total")), fmt.Sprintf("[%d|%[1]d|1|3|true]", files))
}

// lockOut holds the database until a run has given up waiting for it.
func (p *process) lockOut() {
	database := duckdb.New(project.Target{Path: p.f.database()})
	defer database.Close()
	p.f.write("xform.yml", stressedSchedule, "models/a.sql", "{{ config(materialized='table') }} select 1 as id")
	if database.Seal(p.f.Context(), true) != "" {
		p.await("is locked by", strings.Count(p.text(), "is locked by")+1)
	}
}

type footprint struct{ files, kilobytes int }

func (p *process) footprint() (f footprint) {
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.Process.Pid))
	p.f.must(err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	p.f.must(err)
	f.kilobytes, err = strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
	p.f.must(err)
	f.files = len(files)
	return f
}
