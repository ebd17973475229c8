package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"xform/cmd/internal/report"
	"xform/cmd/internal/schedule"
	"xform/cmd/internal/supervise"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize/history"
	"xform/materialize/ledger"
)

func scheduleCommand() command {
	return command{
		name: "schedule", summary: "run the project's schedules until stopped; `schedule list` shows their next times", argument: "[list]",
		example: "xform schedule --target prod", run: runSchedules,
	}
}

const clockLayout = "Mon 2006-01-02 15:04:05 MST"

func runSchedules(s *session) error {
	if s.argument != "" && s.argument != "list" {
		return diag.Errorf(diag.Pos{}, "`xform schedule` does not expect '%s'", s.argument).WithHint("write `xform schedule` or `xform schedule list`")
	}
	if err := s.load(true); err != nil {
		return err
	}
	entries, err := readSchedules(s.project)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return diag.Errorf(diag.Pos{}, "the project has no schedules").WithHint("list them under schedules in xform.yml, each with a name, a cron and a command")
	}
	folder, err := s.memoryFolder()
	path := filepath.Join(folder, "schedules-"+s.targetKey()+".json")
	if s.argument == "list" {
		return s.listSchedules(entries, path)
	}
	if err != nil {
		return err
	}
	unlock, err := schedule.Lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	// The default target may also be named, and another scheduler may have done so.
	if whole, err := s.readProject(false); err != nil {
		s.report.Fatal(err)
		s.say("Runs will fail until that is mended.")
	} else {
		unlockTarget, err := schedule.Lock(filepath.Join(folder, "target-"+ledger.Hash(whole.Target.Name+"/"+whole.Target.Path)))
		if err != nil {
			return err
		}
		defer unlockTarget()
	}
	h, err := s.newHerald(true, patientDelivery)
	if err != nil {
		return err
	}
	memory, err := schedule.Recall(path)
	if err != nil {
		return err
	}
	s.report.Note(timetable(entries, memory))
	s.say("Waiting; Ctrl-C or SIGTERM stops the scheduler.")
	t := &timekeeper{herald: h, entries: entries}
	(&schedule.Scheduler{
		Memory: memory, Now: time.Now, Sleep: supervise.Sleep, Entries: t.reread, Run: t.run,
		Warn: func(err error) {
			s.report.Warning(diag.Warnf(diag.Pos{}, "cannot note the run, so a restart may repeat it: %v", err))
		},
	}).Serve(s.ctx)
	h.outbox.Close(s.ctx, deliveryGrace)
	return s.stopped()
}

// readSchedules returns a project's schedules, with their times and commands checked.
func readSchedules(p *project.Project) (entries []*schedule.Entry, err error) {
	schedules, err := p.Schedules()
	if err != nil {
		return nil, err
	}
	var errs diag.List
	for _, one := range schedules {
		entry, err := schedule.Parse(one)
		errs.Add(err)
		if err := checkScheduled(one.Command); err != nil {
			errs.Add(diag.Wrap(one.CommandPos, err))
		}
		entries = append(entries, entry)
	}
	return entries, errs.Err()
}

func checkScheduled(words []string) error {
	c, _, err := findCommand(commands(), words)
	if c == nil {
		return cmp.Or[error](err, diag.Errorf(diag.Pos{}, "this is not a whole command").WithHint("write one such as `build --select tag:daily`"))
	}
	arranged, err := arrange(commands(), append([]string{"xform"}, words...))
	if err != nil {
		return err
	}
	if c.name == "schedule" || c.name == "docs serve" || slices.Contains(arranged, "--watch") || slices.Contains(arranged, "--continuous") {
		return diag.Errorf(diag.Pos{}, "this command never ends, so it cannot be scheduled")
	}
	for _, word := range arranged {
		if err := checkScheduledFlag(c, word); err != nil {
			return err
		}
	}
	return nil
}

// checkScheduledFlag finds now what would fail every run. word is as arrange spells it.
func checkScheduledFlag(c *command, word string) (err error) {
	source, given, hasValue := strings.Cut(word, "=")
	switch f, _ := findFlag(c.allFlags(), strings.TrimPrefix(source, "--")); {
	case source == "--retries" || source == "--retry-wait":
		return diag.Errorf(diag.Pos{}, "a schedule's retries are not set in its command").WithHint("use the keys retries and retry_wait")
	case source == "--help":
		return diag.Errorf(diag.Pos{}, "--help runs nothing, so it cannot be scheduled")
	case source == "--timeout" || source == "--execution-timeout":
		_, err = parseTimeout(f.name, given)
	case f != nil && hasValue:
		_, err = f.convert(source, given)
	}
	if err != nil {
		var all diag.List // a fault in YAML is placed in the flag's value, which names no line of the settings
		all.Add(err)
		return &diag.Message{Text: all[0].Text, Hint: all[0].Hint}
	}
	return nil
}

func (s *session) listSchedules(entries []*schedule.Entry, path string) error {
	memory, err := schedule.Recall(path)
	if err == nil {
		s.report.Print(timetable(entries, memory))
	}
	return err
}

func timetable(entries []*schedule.Entry, memory *schedule.Memory) string {
	table := &graph.Rows{Fields: []graph.Field{{Name: "name"}, {Name: "cron"}, {Name: "next"}, {Name: "then"}, {Name: "command"}}}
	now := time.Now()
	for _, entry := range entries {
		due, _ := memory.Due(entry, now)
		next, then := due.Format(clockLayout), entry.Next(due)
		if due.Before(now) {
			next, then = "now; due "+next, entry.Next(now)
		}
		table.Values = append(table.Values, []any{entry.Name, entry.Cron, next, then.Format(clockLayout), shellquote.Join(entry.Command...)})
	}
	return report.Table(table)
}

// timekeeper is a scheduler's view of the project.
type timekeeper struct {
	*herald
	entries   []*schedule.Entry
	complaint string // about the settings as they are
}

// reread takes up changes to the schedules and notifications. While those are broken the last good
// ones stay, so that runs go on, and their failures are told.
func (t *timekeeper) reread() []*schedule.Entry {
	p, err := t.readProject(true)
	var entries []*schedule.Entry
	var destinations []project.Notification
	if err == nil {
		entries, err = readSchedules(p)
	}
	if err == nil {
		destinations, err = p.Notifications()
	}
	if err == nil {
		t.entries, t.destinations, t.complaint = entries, destinations, ""
	} else if err.Error() != t.complaint {
		t.complaint = err.Error()
		t.report.Fatal(err)
		t.say("The earlier schedules and notifications stay until that is mended.")
	}
	return t.entries
}

func (t *timekeeper) run(ctx context.Context, entry *schedule.Entry, due time.Time) bool {
	t.say("\nStarting %s, due %s: xform %s", entry.Name, due.Format(clockLayout), shellquote.Join(entry.Command...))
	job := supervise.Job{Retries: entry.Retries, Wait: entry.RetryWait, Retrying: t.reportRetry}
	job.Arguments = slices.Concat(handedDown(), entry.Command, []string{"--schedule-name=" + entry.Name})
	outcome := job.Run(ctx)
	t.reportCrash(outcome)
	t.say("Ended %s: %s.", entry.Name, outcome.Status)
	t.announce(entry.Name, "schedule "+entry.Name, outcome.Run)
	return outcome.Status != history.Interrupted
}

// handedDown returns the scheduler's own flags for its runs, whose commands may override them.
func handedDown() (arguments []string) {
	arranged, _ := arrange(commands(), os.Args)
	for _, word := range arranged[2:] {
		if isFlag(word) && !strings.HasPrefix(word, "--timeout=") {
			arguments = append(arguments, word)
		}
	}
	return arguments
}
