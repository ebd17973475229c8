package main

import (
	"errors"
	"fmt"
	"slices"

	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

func showCommand() command {
	return command{
		name: "show", summary: "run a node's query and print its first rows", example: `xform show --inline "select * from {{ ref('orders') }}"`,
		flags: selectionFlags(fullRefreshFlag(), inlineFlag(),
			flag{name: "output", aliases: []string{"format"}, kind: text, choices: []string{"text", "table", "csv", "json"}, standard: "text", usage: "the `format`"},
			flag{name: "limit", kind: number, standard: 5, usage: "print `N` rows, or all if it is -1 (default: 5, but all for CSV)"}),
		run: show,
	}
}

func show(s *session) error {
	if !slices.ContainsFunc([]string{"inline", "select", "models", "selector", "actions", "tags"}, s.args.on) {
		return diag.Errorf(diag.Pos{}, "`xform show` needs --select or --inline").WithHint("for example: %s", s.command.example)
	}
	if !s.given["indirect_selection"] {
		s.args.Set("indirect_selection", "empty")
		s.given["indirect_selection"] = true
	}
	output, limit := s.args.text("output"), s.args.number("limit")
	s.report.DataOnly = output == "csv" || output == "json"
	if output == "csv" && !s.given["limit"] {
		limit = -1 // a file that was cut short would look whole
	}
	nodes, err := s.selectOrInline(graph.Model, graph.Snapshot, graph.Test, graph.Analysis, graph.Seed)
	if err != nil {
		return err
	}
	if len(nodes) == 0 {
		return s.nothingSelected()
	}
	if output == "csv" && len(nodes) > 1 {
		return diag.Errorf(diag.Pos{}, "CSV holds the rows of one node, but %d are selected", len(nodes)).WithHint("select one, or use --output json")
	}
	if at := slices.IndexFunc(nodes, func(node *graph.Node) bool { return node.Config.Materialized == graph.Script }); at >= 0 {
		return diag.Errorf(nodes[at].Pos, "%s is an operation, so it has no query to show", nodes[at].Name).
			WithHint("read what it made with --inline, or see its SQL with `xform compile`")
	}
	runner, err := s.runner(nodes, s.report.ObserveLogs)
	if err != nil {
		return err
	}
	runner.Workers = 1 // the tables come out in a steady order
	results := runner.Show(s.ctx, limit)
	for _, result := range results {
		switch {
		case result.Sample == nil:
		case output == "csv":
			s.report.Print(report.CSV(result.Sample))
		case output == "json":
			s.printJSON(value.NewDict("node", result.Node.Name, "show", report.Records(result.Sample)))
		default:
			if len(results) > 1 {
				s.report.Note(fmt.Sprintf("Previewing node '%s':", result.Node.Name))
			}
			s.report.Print(report.Table(result.Sample))
		}
	}
	return errors.Join(s.ctx.Err(), errorsOf(results))
}
