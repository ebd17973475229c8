package main

import (
	"os"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/selector"
)

func allKinds() []graph.Kind {
	return []graph.Kind{
		graph.Model, graph.Seed, graph.Snapshot, graph.Test, graph.UnitTest, graph.Source, graph.Analysis,
		graph.Exposure, graph.Metric, graph.SemanticModel, graph.SavedQuery,
	}
}

// selectNodes applies the selection flags to the kinds of node that the command works on.
func (s *session) selectNodes(kinds ...graph.Kind) (*selector.Selection, error) {
	a := s.args
	wanted, err := s.kindsIn("resource_types", kinds)
	if err != nil {
		return nil, err
	}
	unwanted, err := s.kindsIn("exclude_resource_types", kinds)
	if err != nil {
		return nil, err
	}
	if wanted != nil && s.command.name == "ls" {
		kinds = wanted
	}
	for _, kind := range kinds {
		if wanted != nil && !slices.Contains(wanted, kind) {
			unwanted = append(unwanted, kind)
		}
	}
	definitions, err := selector.LoadDefinitions(s.project)
	if err != nil {
		return nil, err
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	selection, err := selector.Select(s.program.Graph, selector.Request{
		Select: slices.Concat(a.list("select"), a.list("models")), Exclude: a.list("exclude"), Selector: a.text("selector"), Definitions: definitions,
		Indirect: a.text("indirect_selection"), Kinds: kinds, ExcludeKinds: unwanted, KeepEmpty: s.command.name == "ls",
		Root: s.project.Root.Name, Dir: s.project.Dir, WorkDir: here,
		Actions: a.list("actions"), Tags: a.list("tags"), IncludeDeps: a.on("include_deps"), IncludeDependents: a.on("include_dependents"),
		Methods: s.stateMethods(),
	})
	if err != nil {
		return nil, err
	}
	return selection, s.warn(selection.Warnings...)
}

func (s *session) kindsIn(key string, usual []graph.Kind) (kinds []graph.Kind, err error) {
	for _, name := range strings.Fields(strings.ToLower(strings.Join(s.args.list(key), " "))) {
		switch kind := graph.Kind(name); {
		case name == "all":
			kinds = append(kinds, allKinds()...)
		case name == "default":
			kinds = append(kinds, usual...)
		case slices.Contains(allKinds(), kind) || name == "function":
			kinds = append(kinds, kind)
		default:
			var names []string
			for _, kind := range allKinds() {
				names = append(names, string(kind))
			}
			return nil, diag.Errorf(diag.Pos{}, "'%s' is not a resource type", name).WithHint("use one of %s", strings.Join(names, ", "))
		}
	}
	return kinds, nil
}

// nothingSelected warns of an empty selection.
func (s *session) nothingSelected() error {
	warning := diag.Warnf(diag.Pos{}, "nothing to do: no node is selected")
	warning.Event = "NothingToDo"
	return s.warn(warning)
}
