package main

import (
	"xform/compiler/graph"
	"xform/compiler/selector"
)

func runCommand() command {
	return command{
		name: "run", summary: "build models without their tests; in a Dataform project, then run its assertions", argument: folderArgument,
		example: "xform run --select tag:nightly --full-refresh",
		flags: modelFlags(
			flag{name: "dry-run", usage: "Dataform: list what would run"},
			flag{name: "run-tests", usage: "Dataform: run the unit tests first, and stop if one fails"}),
		run: runModels,
	}
}

func runModels(s *session) error {
	if err := s.load(false); err != nil {
		return err
	}
	kinds := []graph.Kind{graph.Model}
	if s.isDataform() {
		kinds = append(kinds, graph.Test)
	}
	nodes, err := s.compileAndSelect(kinds...)
	if err != nil {
		return err
	}
	if s.args.on("dry_run") {
		for _, node := range nodes {
			s.report.Print(selector.Name(node))
		}
		return nil
	}
	if s.args.on("run_tests") {
		var units []*graph.Node
		for _, node := range s.program.Graph.Nodes {
			if node.Kind == graph.UnitTest {
				units = append(units, node)
			}
		}
		if err := s.buildNodes(units, nil); err != nil {
			return err
		}
	}
	return s.buildSelected(nodes)
}
