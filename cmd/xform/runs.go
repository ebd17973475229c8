package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/materialize/history"
)

func runsCommand() command {
	return command{
		name: "runs", summary: "list past runs, or show the one whose ID starts so; `last` is the newest", argument: "[ID]", example: "xform runs last",
		flags: []flag{
			{name: "limit", kind: number, standard: 20, usage: "list the newest `N`"},
			{name: "output", kind: text, choices: []string{"text", "json"}, standard: "text", usage: "the `format`"},
		},
		run: showRuns,
	}
}

func showRuns(s *session) error {
	if err := s.load(false); err != nil {
		return err
	}
	query := history.Query{Limit: s.args.number("limit"), Bare: true}
	switch {
	case query.Limit < 1:
		return errors.New("--limit must be at least 1")
	case s.argument == "last":
		query = history.Query{Limit: 1}
	case s.argument != "":
		query = history.Query{Limit: 2, ID: strings.ToLower(s.argument)}
	}
	runs, err := s.pastRuns(query)
	var shown any = runs
	switch {
	case err != nil:
		return err
	case s.argument == "":
	case len(runs) == 0:
		return diag.Errorf(diag.Pos{}, "there is no run '%s'", s.argument).WithHint("`xform runs` lists them")
	case len(runs) > 1:
		return fmt.Errorf("more than one run starts with '%s'", s.argument)
	default:
		shown = runs[0]
	}
	switch {
	case s.args.text("output") == "json":
		text, err := json.MarshalIndent(shown, "", "  ")
		s.report.Print(string(text))
		return err
	case s.argument != "":
		s.report.Print(report.Run(runs[0]))
	case len(runs) == 0:
		s.report.Note("No run is on record for this target.")
	default:
		s.report.Print(report.Runs(runs))
	}
	return nil
}

// pastRuns reads the event log or, while a build holds the database, that build's journal.
func (s *session) pastRuns(query history.Query) ([]*history.Run, error) {
	runs := []*history.Run{}
	if latest, _ := history.ReadJournal(s.journalFile()); len(latest) == 1 && latest[0].Live && strings.HasPrefix(latest[0].ID, query.ID) {
		if runs = append(runs, &latest[0].Run); !query.Bare {
			return runs, nil
		}
		if filepath.IsAbs(s.project.Target.Path) { // a file, which that build has locked
			s.report.Warning(diag.Warnf(diag.Pos{}, "the earlier runs cannot be read until this one ends"))
			return runs, nil
		}
	}
	database, err := s.engine()
	if err != nil || !database.Exists() {
		return runs, err
	}
	conn, err := database.Connect(s.ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	query.Owner = s.owner()
	past, err := history.Read(s.ctx, conn, database.Database(), query)
	if len(runs) > 0 && len(past) > 0 && past[0].ID == runs[0].ID {
		return past, nil // it ended meanwhile
	}
	return append(runs, past...), err
}
