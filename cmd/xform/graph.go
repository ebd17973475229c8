package main

import (
	"xform/cmd/internal/report"
	"xform/compiler/graph"
)

func graphCommand() command {
	return command{
		name: "graph", summary: "print the selected nodes and their edges as Mermaid or DOT", example: "xform graph --select +orders --output dot",
		flags: selectionFlags(flag{name: "output", aliases: []string{"format"}, kind: text, choices: []string{"mermaid", "dot"}, standard: "mermaid", usage: "the `format`"}),
		run: func(s *session) error {
			kinds, draw := []graph.Kind{graph.Source, graph.Seed, graph.Model, graph.Snapshot, graph.Exposure}, report.Mermaid
			if s.args.on("resource_types") {
				kinds = allKinds()
			}
			if s.args.text("output") == "dot" {
				draw = report.DOT
			}
			return s.printDiagram(draw, kinds...)
		},
	}
}

func (s *session) printDiagram(draw func(*graph.Graph, []*graph.Node) string, kinds ...graph.Kind) error {
	s.report.DataOnly = true
	nodes, err := s.compileAndSelect(kinds...)
	if err != nil {
		return err
	}
	s.report.Print(draw(s.program.Graph, nodes))
	if len(nodes) == 0 {
		return s.nothingSelected()
	}
	return nil
}
