package compiler

import (
	"context"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Salvage returns what can be shown of a program that failed to compile with err, or nil. It cuts
// the edges that dangle or close a cycle, and makes each node with an error fail to render.
// The graph is for looking at, never for building.
func (p *Program) Salvage(err error) *graph.Graph {
	var errs diag.List
	errs.Add(err)
	byFile := map[string]*diag.Message{}
	for _, message := range slices.Backward(errs) {
		if message.Pos.Known() {
			byFile[message.Pos.File.Path] = message
		}
	}
	parts, byID, taken := p.parts, map[string]*graph.Node{}, map[graph.Relation]bool{}
	parts.Nodes = slices.DeleteFunc(slices.Clone(parts.Nodes), func(node *graph.Node) bool {
		if byID[node.ID] != nil || node.Writes() && taken[node.Relation.Key()] {
			return true
		}
		byID[node.ID], taken[node.Relation.Key()] = node, taken[node.Relation.Key()] || node.Writes()
		return false
	})
	finished := map[*graph.Node]bool{}
	var mend func(*graph.Node) bool
	mend = func(node *graph.Node) bool {
		if done, seen := finished[node]; seen || node == nil {
			return done
		}
		finished[node] = false
		edges := len(node.DependsOn)
		node.DependsOn = slices.DeleteFunc(slices.Clone(node.DependsOn), func(id string) bool { return !mend(byID[id]) })
		if node.Pos.Known() && byFile[node.Pos.File.Path] != nil {
			node.Template, node.Config.Expectations = failing{byFile[node.Pos.File.Path]}, nil
		} else if len(node.DependsOn) < edges {
			node.Template = failing{errs[0]}
		}
		finished[node] = true
		return true
	}
	for _, node := range parts.Nodes {
		mend(node)
	}
	salvaged, _ := graph.New(parts) // err tells what is wrong
	return salvaged
}

type failing struct{ message *diag.Message }

// Render implements graph.Template.
func (f failing) Render(context.Context, *graph.Scope) (diag.Text, error) {
	own := *f.message // callers add notes
	own.Notes = slices.Clip(own.Notes)
	return diag.Text{}, &own
}
