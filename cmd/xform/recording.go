package main

import (
	"path/filepath"
	"slices"

	"xform/compiler/project"
	"xform/materialize"
	"xform/materialize/history"
	"xform/materialize/ledger"
)

// journalFile is where a build of this project and target writes its events as they happen.
func (s *session) journalFile() string {
	target := s.project.Target
	return filepath.Join(s.project.TargetPath, "journals", ledger.Hash(s.owner()+"/"+target.Name+"/"+target.Path)+".jsonl")
}

// owner tells the session's runs from those of other projects and targets in the same database.
func (s *session) owner() string { return s.project.Root.Name + "/" + s.project.Target.Schema }

// run returns the session's record, as it begins.
func (s *session) run() history.Run {
	run := history.Run{ID: s.invocation.ID, Command: s.command.name, Schedule: s.args.text("schedule_name"), Started: s.invocation.Started}
	if s.supervision != nil {
		run.Attempt = s.supervision.attempt
	}
	return run
}

func (s *session) recording() *materialize.Recording {
	recording := &materialize.Recording{Run: s.run(), Retention: s.project.Retention, Redact: s.project.Redact}
	recording.Run.Owner = s.owner()
	recording.KeepCounts = slices.ContainsFunc(s.project.Alerts, func(alert project.Alert) bool { return alert.RowChange.Set() })
	if s.supervision != nil {
		recording.Earlier = slices.Clone(s.supervision.nodes)
	}
	if s.args.on("write_json") {
		recording.Journal = s.journalFile()
	}
	return recording
}
