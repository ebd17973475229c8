package main

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize"
)

func auditCommand() command {
	return command{
		name: "audit", summary: "compare incremental models and streaming tables with a full refresh, and change nothing", argument: folderArgument,
		example: "xform audit --select orders --ignore-columns loaded_at",
		flags: selectionFlags(
			flag{name: "limit", kind: number, standard: 5, usage: "print `N` rows of each kind (default: 5)"},
			flag{name: "ignore-columns", kind: list, usage: "leave these `columns` out of the comparison"},
			flag{name: "event-time-start", kind: text, env: true, usage: "the UTC `time` from which microbatch models are compared"},
			flag{name: "event-time-end", kind: text, env: true, usage: "the UTC `time` up to which microbatch models are compared"}),
		run: audit,
	}
}

func audit(s *session) error {
	nodes, err := s.compileAndSelect(graph.Model)
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(node *graph.Node) bool {
		return node.Config.Materialized != graph.Incremental && node.Config.Materialized != graph.Streaming && (node.Delta() == nil || !node.Delta().Append)
	})
	if len(nodes) == 0 {
		return s.nothingSelected()
	}
	// Opened to write, DuckDB would fold a log that a killed run left into the file. Opened to
	// read, it allows no database in memory.
	inMemory := func(setup diag.Text) bool { return strings.Contains(setup.Body, ":memory:") }
	if target := &s.project.Target; filepath.IsAbs(target.Path) && !slices.ContainsFunc(target.Setup, inMemory) {
		config := map[string]string{}
		maps.Copy(config, target.Config)
		config["access_mode"], target.Config = "read_only", config
	}
	runner, err := s.runner(nodes, s.report.ObserveLogs)
	if err != nil {
		return err
	}
	ignore := strings.Split(strings.Join(words(s.args.At("ignore_columns")), ","), ",")
	var results []*graph.Result
	for _, found := range runner.Audit(s.ctx, materialize.AuditOptions{Sample: s.args.number("limit"), Ignore: ignore}) {
		s.report.Audit(found)
		results = append(results, found.Result)
	}
	s.report.Problems(s.program.Graph, slices.DeleteFunc(slices.Clone(results), func(r *graph.Result) bool { return r.Err == nil }))
	s.report.Totals(results, time.Since(s.invocation.Started))
	return verdict(results, context.Cause(s.ctx))
}
