package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"xform/cmd/internal/notify"
	"xform/cmd/internal/supervise"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize"
	"xform/materialize/history"
	"xform/materialize/ledger"
)

func unattendedFlags() []flag {
	return []flag{
		{name: "retries", aliases: []string{"action-retry-limit"}, kind: number, usage: "after a lock, a network fault or a lack of memory, try up to `N` more times"},
		{name: "retry-wait", kind: text, usage: "the `duration` before the first retry, which then doubles; 10s by default"},
		{name: "notify", usage: "send the project's notifications"},
	}
}

// exitCode ends a command that another process has reported on.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// work returns what the session does: its command, or the supervising of it.
func (s *session) work() func(*session) error {
	switch {
	case s.given[supervise.Flag]:
		return supervised(s.command.run)
	case s.args.on("watch"):
		return watchSaves
	case s.args.on("continuous"):
		return buildContinuously
	case s.supervises():
		return superviseOnce
	}
	return s.command.run
}

// supervises reports whether the session leaves its command to other processes.
func (s *session) supervises() bool {
	return !s.given[supervise.Flag] && !s.args.on("continuous") && (s.args.on("notify") || s.args.on("retries") || s.args.on("watch"))
}

// The retries of a delivery. Nobody waits for a scheduler, and an outage that failed a run may
// hold up its alert too.
const (
	briefDelivery   = 3
	patientDelivery = 11
	// deliveryGrace is how long a stopped process still delivers.
	deliveryGrace = 5 * time.Second
)

func superviseOnce(s *session) error {
	job, err := s.job()
	if err != nil {
		return err
	}
	h, err := s.newHerald(s.args.on("notify"), briefDelivery)
	if err != nil {
		return err
	}
	defer h.outbox.Close(s.ctx, deliveryGrace)
	outcome := job.Run(s.ctx)
	s.reportCrash(outcome)
	h.announce(s.command.name, strings.Join(os.Args[1:], " "), outcome.Run)
	return exitCode(outcome.ExitCode)
}

// job returns the session's own command line as a job.
func (s *session) job() (job supervise.Job, err error) {
	job = supervise.Job{Arguments: os.Args[1:], Retries: s.args.number("retries"), Retrying: s.reportRetry}
	if job.Retries < 0 || job.Retries > project.MaxRetries {
		return job, fmt.Errorf("--retries must be from 0 to %d", project.MaxRetries)
	}
	job.Wait, err = s.duration("retry-wait", project.DefaultRetryWait)
	return job, err
}

func (s *session) duration(name string, fallback time.Duration) (time.Duration, error) {
	given := s.args.text(flag{name: name}.argumentKey())
	if given == "" {
		return fallback, nil
	}
	if length, ok := project.ParseDuration(given); ok {
		return length, nil
	}
	return 0, fmt.Errorf("--%s must be a duration such as 30s, not '%s'", name, given)
}

func (s *session) reportRetry(failed *history.Run, wait time.Duration) {
	s.say("Attempt %d met a fault that may pass; trying again in %s.", failed.Attempt+1, wait)
}

// reportCrash says why a process ended, where it could not.
func (s *session) reportCrash(outcome supervise.Outcome) {
	if outcome.Crashed {
		s.report.Fatal(errors.New(outcome.Message))
	}
}

// say shows a line at once, since other processes write to the same place.
func (s *session) say(format string, args ...any) {
	s.report.Note(fmt.Sprintf(format, args...))
	s.report.Flush()
}

// herald announces how runs ended, and remembers which have failed, to tell of their recovery.
type herald struct {
	*session
	destinations []project.Notification
	outbox       *notify.Outbox
}

// newHerald returns a herald, which unless notifies is set has nobody to tell.
func (s *session) newHerald(notifies bool, retries int) (h *herald, err error) {
	h = &herald{session: s, outbox: notify.NewOutbox(retries, s.report.Warning)}
	if !notifies {
		return h, nil
	}
	if s.project == nil {
		if err := s.loadQuietly(); err != nil {
			return nil, err
		}
	}
	if h.destinations, err = s.project.Notifications(); err == nil && len(h.destinations) == 0 && s.args.on("notify") {
		err = diag.Errorf(diag.Pos{}, "--notify has nobody to tell").WithHint("list webhooks or mail addresses under notifications in xform.yml")
	}
	return h, err
}

// loadQuietly reads the settings of a project whose warnings another process reports.
func (s *session) loadQuietly() error {
	p, err := s.readProject(true)
	if err == nil {
		s.project, s.report.Redact = p, p.Redact
	}
	return err
}

// announce sends the alerts for a run. Runs with one key are a series, in which a success after a
// failure is a recovery.
func (h *herald) announce(name, key string, run *history.Run) {
	if len(h.destinations) == 0 || run.Status == history.Interrupted {
		return
	}
	folder, err := h.memoryFolder()
	marker := filepath.Join(folder, "failing-"+h.targetKey()+"-"+ledger.Hash(key))
	failedBefore := os.Remove(marker) == nil
	if err == nil && run.Status == graph.Error {
		err = os.WriteFile(marker, nil, 0o666)
	}
	if err != nil {
		h.report.Warning(diag.Warnf(diag.Pos{}, "cannot note failures, so no recovery will be announced: %v", err))
	}
	whose := h.project.Root.Name + " " + name
	if target := h.args.text("target"); target != "" {
		whose += " on " + target
	}
	h.outbox.Send(h.destinations, notify.About(whose, run, failedBefore))
}

func (s *session) targetKey() string {
	return ledger.Hash(s.args.text("profile") + "/" + s.args.text("target"))
}

// memoryFolder returns where unattended runs keep what they remember. `clean` leaves it alone.
func (s *session) memoryFolder() (string, error) {
	folder := filepath.Join(s.project.Dir, ".xform")
	if chosen := os.Getenv("XFORM_STATE_DIR"); chosen != "" {
		return chosen, os.MkdirAll(chosen, 0o777)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return folder, diag.Wrap(diag.Pos{}, err).WithHint("set XFORM_STATE_DIR to a folder that xform may write")
	}
	return folder, os.WriteFile(filepath.Join(folder, ".gitignore"), []byte("*\n"), 0o666)
}

// stopped is the end of a command that runs until a signal, for which that is no fault.
func (s *session) stopped() error {
	if cause := context.Cause(s.ctx); !errors.Is(cause, materialize.ErrInterrupted) {
		return cause
	}
	s.say("Stopped.")
	return nil
}
