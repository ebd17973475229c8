package schedule

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"xform/compiler/project"
)

func entry(t interface{ Fatal(...any) }, cron, zone string) *Entry {
	e, err := Parse(project.Schedule{Name: cron, Cron: cron, Timezone: zone})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func at(text string) time.Time {
	t, err := time.Parse(layout, text)
	if err != nil {
		panic(err)
	}
	return t
}

const layout = "2006-01-02 15:04 -0700"

// simulation is a scheduler on a clock that moves only when something waits.
type simulation struct {
	t       *testing.T
	path    string
	now     time.Time
	entries []*Entry
	takes   time.Duration
	onSleep func()
}

func simulate(t *testing.T, start string, entries ...*Entry) *simulation {
	return &simulation{t: t, path: filepath.Join(t.TempDir(), "memory.json"), now: at(start), entries: entries, onSleep: func() {}}
}

// until starts a scheduler, stops it at the given time, and checks when its runs began.
func (s *simulation) until(end string, want ...string) {
	s.t.Helper()
	memory, err := Recall(s.path)
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	pass := func(length time.Duration) {
		if s.now = s.now.Add(length); !s.now.Before(at(end)) {
			s.now = at(end)
			stop()
		}
	}
	var got []string
	(&Scheduler{
		Memory: memory, Now: func() time.Time { return s.now }, Entries: func() []*Entry { return s.entries }, Warn: func(err error) { s.t.Error(err) },
		Sleep: func(_ context.Context, length time.Duration) { pass(length); s.onSleep() },
		Run: func(ctx context.Context, e *Entry, _ time.Time) bool {
			got = append(got, s.now.In(e.Zone).Format(layout))
			pass(s.takes)
			return ctx.Err() == nil
		},
	}).Serve(ctx)
	if !slices.Equal(got, want) {
		s.t.Errorf("ran at\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestDailyRunSurvivesClockChanges(t *testing.T) {
	simulate(t, "2027-03-13 00:00 -0500", entry(t, "30 2 * * *", "America/New_York")).
		until("2027-03-15 12:00 -0400", "2027-03-13 02:30 -0500", "2027-03-14 03:00 -0400", "2027-03-15 02:30 -0400")
	simulate(t, "2027-11-06 12:00 -0400", entry(t, "30 1 * * *", "America/New_York")).
		until("2027-11-08 12:00 -0500", "2027-11-07 01:30 -0400", "2027-11-08 01:30 -0500")
	simulate(t, "2018-11-03 12:00 -0300", entry(t, "@daily", "America/Sao_Paulo")).
		until("2018-11-05 12:00 -0200", "2018-11-04 01:00 -0200", "2018-11-05 00:00 -0200")
}

func TestHourlyRunFollowsTheClock(t *testing.T) {
	simulate(t, "2027-11-07 00:45 -0400", entry(t, "30 * * * *", "America/New_York")).
		until("2027-11-07 03:00 -0500", "2027-11-07 01:30 -0400", "2027-11-07 01:30 -0500", "2027-11-07 02:30 -0500")
	simulate(t, "2027-03-14 01:00 -0500", entry(t, "30 * * * *", "America/New_York")).
		until("2027-03-14 04:00 -0400", "2027-03-14 01:30 -0500", "2027-03-14 03:30 -0400")
}

func TestMissedRunsAreMadeUpOnce(t *testing.T) {
	s := simulate(t, "2027-01-04 12:00 +0900", entry(t, "0 3 * * *", "Asia/Tokyo"))
	s.until("2027-01-04 13:00 +0900")
	s.now = at("2027-01-09 09:00 +0900")
	s.until("2027-01-09 10:00 +0900", "2027-01-09 09:00 +0900")
	s.until("2027-01-10 04:00 +0900", "2027-01-10 03:00 +0900")
}

func TestStoppedRunIsStillOwed(t *testing.T) {
	s := simulate(t, "2027-01-04 02:00 +0000", entry(t, "0 3 * * *", ""))
	s.takes = time.Hour
	s.until("2027-01-04 03:10 +0000", "2027-01-04 03:00 +0000")
	s.until("2027-01-04 09:00 +0000", "2027-01-04 03:10 +0000")
}

func TestRunsNeverOverlapOrPileUp(t *testing.T) {
	s := simulate(t, "2027-01-04 00:00 +0000", entry(t, "@every 10m", ""), entry(t, "15 0 * * *", ""))
	s.takes = 25 * time.Minute
	s.until("2027-01-04 01:30 +0000", "2027-01-04 00:10 +0000", "2027-01-04 00:35 +0000", "2027-01-04 01:00 +0000", "2027-01-04 01:25 +0000")
}

func TestNewTimesOweNothing(t *testing.T) {
	s := simulate(t, "2027-01-04 00:00 +0000", entry(t, "0 3 * * *", ""))
	s.until("2027-01-04 12:00 +0000", "2027-01-04 03:00 +0000")
	s.entries = []*Entry{entry(t, "0 5 * * *", "")}
	s.entries[0].Name = "0 3 * * *"
	s.until("2027-01-05 06:00 +0000", "2027-01-05 05:00 +0000")
}

func TestClockSetBackRepeatsNothing(t *testing.T) {
	s := simulate(t, "2027-01-04 02:00 +0000", entry(t, "0 3 * * *", ""))
	s.onSleep = func() {
		if s.now.After(at("2027-01-04 03:10 +0000")) {
			s.now, s.onSleep = at("2027-01-04 02:10 +0000"), func() {}
		}
	}
	s.until("2027-01-04 05:00 +0000", "2027-01-04 03:00 +0000")
}

func TestSpellings(t *testing.T) {
	for cron, want := range map[string]string{
		"0 3 * * 7": "2027-01-10 03:00 +0000", "0 3 * * 6-7": "2027-01-09 03:00 +0000", " 0  3 * * SAT-SUN": "2027-01-09 03:00 +0000",
		"0 0 29 FEB *": "2028-02-29 00:00 +0000", "0 0 13 * fri": "2027-01-08 00:00 +0000", "@Every 2 d": "2027-01-06 12:00 +0000",
	} {
		if got := entry(t, cron, "").Next(at("2027-01-04 12:00 +0000")).Format(layout); got != want {
			t.Errorf("%q: got %s, want %s", cron, got, want)
		}
	}
	for _, cron := range []string{"", "0 0 30 2 *", "61 * * * *", "0 0 3 * * ?", "TZ=UTC", "@every", "@every 1ms", "@every -1h", "@reboot"} {
		if _, err := Parse(project.Schedule{Cron: cron}); err == nil {
			t.Errorf("%q was accepted", cron)
		}
	}
}

func TestOneRunEachDay(t *testing.T) {
	zones := []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca", "Asia/Kathmandu", "Antarctica/Troll", "America/Havana"}
	rapid.Check(t, func(t *rapid.T) {
		clock := time.Date(0, 1, 1, rapid.IntRange(0, 4).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute"), 0, 0, time.UTC)
		e := entry(t, clock.Format("4 15 * * *"), rapid.SampledFrom(zones).Draw(t, "zone"))
		day := time.Date(rapid.IntRange(2015, 2045).Draw(t, "year"), 1, 1, 12, 0, 0, 0, e.Zone)
		for run, i := day, 0; i < 370; i++ {
			// A run may start late, as in the hour that the clock repeats.
			run, day = e.Next(run.Add(time.Duration(i%3)*time.Hour)), day.AddDate(0, 0, 1)
			if run.Format(time.DateOnly) != day.Format(time.DateOnly) {
				t.Fatalf("ran at %s, want a run on %s", run, day)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0 3 * * *", "@every 10m", "*/5 1-3 ? jan 1-7", "@weekly"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cron string) {
		now := at("2027-03-14 01:59 -0500")
		if e, err := Parse(project.Schedule{Cron: cron, Timezone: "America/New_York"}); err == nil && !e.Next(now).IsZero() && !e.Next(now).After(now) {
			t.Errorf("%q goes back to %s", cron, e.Next(now))
		}
	})
}
