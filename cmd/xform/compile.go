package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

func inlineFlag() flag {
	return flag{name: "inline", kind: text, usage: "use this `SQL`, which may hold Jinja, in place of a node"}
}

func outputFlag() flag {
	return flag{name: "output", kind: text, choices: []string{"text", "json"}, standard: "text", usage: "the `format`"}
}

func compileCommand() command {
	return command{
		name: "compile", summary: "write each node's SQL to target/compiled", argument: folderArgument, example: "xform compile --select orders",
		flags: selectionFlags(append(watchFlags(), fullRefreshFlag(), emptyFlag(), inlineFlag(), outputFlag(),
			flag{name: "json", usage: "Dataform: print the compiled graph"}, flag{name: "dot", usage: "Dataform: print the graph for Graphviz"})...),
		run: func(s *session) error {
			switch {
			case s.args.on("json") && s.args.on("dot"):
				return errors.New("choose one of --json and --dot")
			case s.args.on("json"):
				return s.printDataformGraph()
			case s.args.on("dot"):
				return s.printDiagram(report.DOT, graph.Source, graph.Model, graph.Test)
			}
			nodes, err := s.selectOrInline(graph.Model, graph.Snapshot, graph.Test, graph.Analysis, graph.Seed, graph.Operation)
			if err != nil {
				return err
			}
			return s.compileNodes(nodes)
		},
	}
}

func (s *session) printDataformGraph() error {
	err := s.compile()
	if s.program == nil {
		return err
	}
	var selected []*graph.Node
	if err == nil && slices.ContainsFunc([]string{"select", "models", "exclude", "selector", "actions", "tags"}, s.args.on) {
		selection, err := s.selectNodes(graph.Model, graph.Test)
		if err != nil {
			return err
		}
		selected = append([]*graph.Node{}, selection.Nodes...)
	}
	var out strings.Builder
	if err := s.program.Dataform.WriteJSON(&out, selected); err != nil {
		return err
	}
	s.report.Print(strings.TrimSuffix(out.String(), "\n"))
	return err
}

func (s *session) selectOrInline(kinds ...graph.Kind) ([]*graph.Node, error) {
	sql := s.args.text("inline")
	if sql == "" {
		return s.compileAndSelect(kinds...)
	}
	if err := s.compile(); err != nil {
		return nil, err
	}
	node, err := s.program.DBT.Inline(sql)
	return []*graph.Node{node}, err
}

func (s *session) compileNodes(nodes []*graph.Node) error {
	runner, err := s.runner(nodes, s.report.ObserveLogs)
	if err != nil {
		return err
	}
	results := runner.Compile(s.ctx)
	if s.args.text("inline") == "" {
		err = errors.Join(s.writeCompiled(results), s.finishRun(results))
	}
	if err := errors.Join(s.ctx.Err(), err, errorsOf(results)); err != nil {
		return err
	}
	shown := s.named(results)
	for _, result := range shown {
		if s.args.text("output") == "json" {
			s.printJSON(value.NewDict("node", result.Node.Name, "compiled", result.SQL))
		} else {
			s.report.Note(fmt.Sprintf("Compiled node '%s' is:", result.Node.Name))
			s.report.Print(result.SQL)
		}
	}
	if len(shown) == 0 {
		s.report.Note(fmt.Sprintf("Compiled %s to %s/compiled.", report.Count(len(results), "node"), s.project.Relative(s.project.TargetPath)))
	}
	return nil
}

func errorsOf(results []*graph.Result) error {
	var errs diag.List
	for _, result := range results {
		errs.Add(result.Err)
	}
	return errs.Err()
}

// named returns the results of the nodes that the command line gives by name or inline.
func (s *session) named(results []*graph.Result) (named []*graph.Result) {
	names := map[string]bool{}
	for _, name := range strings.Fields(strings.Join(append(s.args.list("select"), s.args.list("models")...), " ")) {
		names[name] = true
	}
	for _, result := range results {
		if names[result.Node.Name] || s.args.text("inline") != "" {
			named = append(named, result)
		}
	}
	return named
}

func (s *session) printJSON(v any) { s.report.Print(string(value.AppendJSON(nil, v))) }
