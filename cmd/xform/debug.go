package main

import (
	"fmt"

	"xform/compiler/diag"
	"xform/materialize/engine/duckdb"
)

func debugCommand() command {
	return command{
		name: "debug", summary: "show the project's settings and try its database", example: "xform debug --target prod",
		flags: []flag{{name: "connection"}},
		run: func(s *session) error {
			if err := debug(s); err != nil {
				if s.project != nil {
					err = s.project.RedactError(err)
				}
				s.report.Fatal(err)
				return errFailed
			}
			s.report.Note("All checks passed!")
			return nil
		},
	}
}

func debug(s *session) error {
	s.report.Note(fmt.Sprintf("xform %s, DuckDB %s", version, duckdb.Version()))
	if err := s.load(false); err != nil {
		return err
	}
	target, profile := s.project.Target, "none"
	if target.Pos.Known() {
		profile = target.Profile + " in " + target.Pos.File.Path
	}
	s.report.Note(fmt.Sprintf("project:  %s in %s\nprofile:  %s\ntarget:   %s\npath:     %s\ndatabase: %s\nschema:   %s",
		s.project.Root.Name, s.project.Dir, profile, target.Name, target.Path, target.Database, target.Schema))
	conn, err := s.connect()
	if err != nil {
		return err
	}
	defer conn.Release()
	rows, err := conn.Run(s.ctx, diag.Plain("select version()"))
	if err != nil {
		return err
	}
	s.report.Note(fmt.Sprintf("engine:   %s %v", target.Type, rows.Values[0][0]))
	return conn.CreateSchemas(s.ctx, nil) // it creates none, but refuses a catalog that cannot be built in
}
