// Package schedule runs a project's commands at their times.
package schedule

import (
	"cmp"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a small container has no zone files

	"github.com/robfig/cron/v3"

	"xform/compiler/diag"
	"xform/compiler/project"
)

// MinInterval is the shortest that @every may give.
const MinInterval = 100 * time.Millisecond

// Entry is a schedule whose times are known.
type Entry struct {
	project.Schedule
	Zone *time.Location

	every time.Duration
	times cron.SpecSchedule
}

// Parse reads a schedule's cron expression and time zone.
func Parse(s project.Schedule) (*Entry, error) {
	zone, err := time.LoadLocation(cmp.Or(strings.TrimSpace(s.Timezone), "UTC"))
	if err != nil {
		return nil, diag.Errorf(s.TimezonePos, "there is no time zone '%s'", s.Timezone).WithHint("use a name such as Asia/Tokyo, America/New_York or UTC")
	}
	e := &Entry{Schedule: s, Zone: zone}
	fields := strings.Fields(strings.ToLower(s.Cron))
	if len(fields) > 0 && fields[0] == "@every" {
		var ok bool
		if e.every, ok = project.ParseDuration(strings.Join(fields[1:], "")); !ok || e.every < MinInterval {
			return nil, diag.Errorf(s.CronPos, "@every needs a length of time of at least %s, such as 10m, 6h or 1d", MinInterval)
		}
		return e, nil
	}
	const hint = "write minute, hour, day, month and weekday, such as \"0 3 * * *\"; or @daily, or @every 10m"
	if strings.Contains(s.Cron, "=") {
		return nil, diag.Errorf(s.CronPos, "a cron expression cannot name a time zone").WithHint("use the key timezone")
	}
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, diag.Errorf(s.CronPos, "cannot read the cron expression '%s': %v", s.Cron, err).WithHint(hint)
	}
	if e.times = *parsed.(*cron.SpecSchedule); e.Next(time.Now()).IsZero() {
		return nil, diag.Errorf(s.CronPos, "the cron expression '%s' names no day that exists", s.Cron).WithHint(hint)
	}
	return e, nil
}

// sundayAsZero respells the Sunday that ends a week, which cron takes and the library does not.
func sundayAsZero(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		if part == "7" {
			parts[i] = "0"
		} else {
			parts[i] = regexp.MustCompile(`^([1-6]|mon|tue|wed|thu|fri|sat)-(7|sun)$`).ReplaceAllString(part, "$1-6,0")
		}
	}
	return strings.Join(parts, ",")
}

// Next returns the first time after the given one, or zero if there is none.
//
// A schedule for certain hours runs once where the clock repeats its time, and at the jump where
// the clock skips it. One for every hour follows the clock as it goes.
func (e *Entry) Next(after time.Time) time.Time {
	if e.every > 0 {
		return after.Add(e.every).In(e.Zone)
	}
	const allHours = 1<<24 - 1
	certainHours, times := e.times.Hour&allHours != allHours, e.times
	// Each turn looks at a stretch of time with one offset, which inside is part of.
	for inside := after.In(e.Zone); ; {
		start, end := inside.ZoneBounds()
		if !end.IsZero() && !end.After(inside) {
			end = inside.Add(24 * time.Hour) // ZoneBounds ends a leap year a day early
		}
		times.Location = time.FixedZone("", int(offset(inside).Seconds()))
		if repeatEnds := start.Add(offset(start.Add(-time.Second)) - offset(inside)); certainHours && !start.IsZero() && after.Before(repeatEnds) && repeatEnds.After(start) {
			after = repeatEnds.Add(-time.Second)
		}
		next := times.Next(after)
		switch {
		case next.IsZero():
			return next
		case end.IsZero() || next.Before(end):
			return next.In(e.Zone)
		case certainHours && next.Before(end.Add(offset(end)-offset(inside))):
			return end
		}
		after, inside = end.Add(-time.Second), end
	}
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
