package main

import (
	"fmt"
	"strings"

	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/materialize"
	"xform/materialize/bind"
)

func checkCommand() command {
	return command{
		name: "check", summary: "find unknown columns and type errors without building anything", example: "xform check --select orders+",
		flags: withoutDeferral(selectionFlags(textOrJSONFlag())), run: check,
	}
}

func textOrJSONFlag() flag {
	return flag{name: "output", kind: text, choices: []string{"text", "json"}, standard: "text", usage: "the `format`"}
}

func check(s *session) error {
	if err := s.compile(); err != nil {
		return err
	}
	selection, err := s.selectNodes(graph.Model, graph.Seed, graph.Snapshot, graph.Test, graph.UnitTest)
	if err != nil {
		return err
	}
	if len(selection.Nodes) == 0 {
		return s.nothingSelected()
	}
	options, err := s.bindOptions(selection.Nodes)
	if err != nil {
		return err
	}
	outcomes, err := bind.Check(s.ctx, options)
	if err != nil {
		return err
	}
	var errs diag.List
	var unchecked []*bind.Outcome
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			errs.Add(outcome.Err)
		} else if !outcome.Passed() {
			unchecked = append(unchecked, outcome)
		}
	}
	summary := fmt.Sprintf("%d passed, %d failed, %d not checked", len(outcomes)-len(errs)-len(unchecked), len(errs), len(unchecked))
	errs.Add(s.warn(uncheckedWarnings(unchecked)...))
	if len(errs) > 0 {
		s.report.Fatal(s.project.RedactError(errs.Err()))
	}
	if s.args.text("output") == "json" {
		s.printJSON(outcomesJSON(outcomes))
	} else {
		s.report.Note(fmt.Sprintf("Checked %s: %s", report.Count(len(outcomes), "node"), summary))
	}
	if len(errs) > 0 {
		return errFailed
	}
	return nil
}

// bindOptions returns how to bind nodes. Templates' logs are for debugging here, since nothing is built.
func (s *session) bindOptions(nodes []*graph.Node) (bind.Options, error) {
	_, err := s.engine() // it opens nothing, but settles where relative paths start
	return bind.Options{
		Graph: s.program.Graph, Target: s.project.Target, Selected: nodes,
		Warn: func(warning *diag.Message) error { return s.warn(warning) },
		Log: func(_ graph.LogLevel, text string) {
			s.report.ObserveLogs(materialize.Event{Log: &materialize.Log{Level: graph.Debug, Text: text}})
		},
	}, err
}

// uncheckedWarnings lists the nodes that were not checked, each under the one that is the cause.
func uncheckedWarnings(unchecked []*bind.Outcome) (warnings diag.List) {
	byCause, readers := map[*graph.Node]*diag.Message{}, map[*graph.Node][]string{}
	for _, outcome := range unchecked {
		node, cause := outcome.Node, outcome.Cause
		var warning *diag.Message
		switch {
		case cause == nil:
			cause, warning = node, diag.Warnf(node.Pos, "the %s %s is not checked: %s", node.Kind, bind.Name(node), outcome.Reason)
			if node.Kind == graph.Source {
				warning.Hint = "give each of its columns a data_type; `xform import ddl` writes them from a MySQL dump"
			}
		case byCause[cause] == nil:
			warning = diag.Warnf(diag.Pos{}, "what reads %s is not checked until its error is mended", bind.Name(cause))
		}
		if warning != nil {
			warning.Event, byCause[cause], warnings = "NotChecked", warning, append(warnings, warning)
		}
		if cause != node {
			readers[cause] = append(readers[cause], bind.Name(node))
		}
	}
	for cause, names := range readers {
		byCause[cause].WithNote(diag.Pos{}, "not checked for that reason: %s", strings.Join(names, ", "))
	}
	return warnings
}

func outcomesJSON(outcomes []*bind.Outcome) *value.Dict {
	var results []any
	for _, outcome := range outcomes {
		entry := value.NewDict("unique_id", outcome.Node.ID, "status", "pass")
		if err := outcome.Err; err != nil {
			entry.Update(value.NewDict("status", "error", "message", err.Text))
			if line, column := err.Pos.LineColumn(); err.Pos.Known() {
				entry.Update(value.NewDict("path", err.Pos.File.Path, "line", line, "column", column))
			}
		} else if !outcome.Passed() {
			entry.Update(value.NewDict("status", "not checked", "message", outcome.Reason))
		}
		results = append(results, entry)
	}
	return value.NewDict("results", value.NewList(results...))
}
