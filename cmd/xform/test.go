package main

import (
	"slices"

	"xform/cmd/internal/report"
	"xform/compiler/graph"
)

func testCommand() command {
	return command{
		name: "test", summary: "run tests on what is already built", argument: folderArgument,
		example: "xform test --select orders", flags: runFlags(storeFailuresFlag()),
		run: func(s *session) error {
			tests, err := s.compileAndSelect(graph.Test, graph.UnitTest)
			if err == nil && s.isDataform() {
				tests, err = s.withoutUnbuilt(tests)
			}
			if err != nil {
				return err
			}
			return s.buildSelected(tests)
		},
	}
}

// withoutUnbuilt leaves out the assertions of tables that do not exist yet, because Dataform's
// `test` needs none to be built.
func (s *session) withoutUnbuilt(tests []*graph.Node) ([]*graph.Node, error) {
	conn, err := s.connect()
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	missing := func(node *graph.Node) bool {
		stored, err := conn.Lookup(s.ctx, node.Relation)
		return (node.Writes() || node.Kind == graph.Source) && stored == nil && err == nil
	}
	all := len(tests)
	tests = slices.DeleteFunc(tests, func(test *graph.Node) bool {
		return test.Kind == graph.Test && slices.ContainsFunc(s.program.Graph.Parents(test), missing)
	})
	if len(tests) < all {
		s.report.Note("Left out " + report.Count(all-len(tests), "assertion") + " on tables that are not built; `xform build` runs them.")
	}
	return tests, nil
}
