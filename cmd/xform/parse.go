package main

import (
	"strings"

	"xform/cmd/internal/report"
	"xform/compiler/graph"
)

func parseCommand() command {
	return command{
		name: "parse", summary: "check the project's files and write target/manifest.json", example: "xform parse",
		run: func(s *session) error {
			if err := s.compile(); err != nil {
				return err
			}
			s.report.Note("Found " + census(s.program.Graph) + ".")
			return s.writeManifest(nil)
		},
	}
}

func census(g *graph.Graph) string {
	counts := map[graph.Kind]int{}
	for _, node := range g.Nodes {
		counts[node.Kind]++
	}
	var parts []string
	for _, kind := range allKinds() {
		if counts[kind] > 0 || kind == graph.Model {
			parts = append(parts, report.Count(counts[kind], strings.ReplaceAll(string(kind), "_", " ")))
		}
	}
	return strings.NewReplacer("analysiss", "analyses", "querys", "queries").Replace(strings.Join(parts, ", "))
}
