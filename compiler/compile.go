// Package compiler turns a project's files into a graph. It opens no database.
package compiler

import (
	"context"
	"slices"

	"xform/compiler/dataform"
	"xform/compiler/dbt"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lakeflow"
	"xform/compiler/project"
	"xform/compiler/python"
)

// Program is a compiled project.
type Program struct {
	Project  *project.Project
	Graph    *graph.Graph
	Warnings diag.List

	// The front ends answer what only their own tool's commands ask.
	DBT      *dbt.Frontend
	Dataform *dataform.Frontend

	workers *python.Pool // of the pipeline
	parts   graph.Parts  // for Salvage
}

// Close ends the processes that the program has started. It accepts a nil receiver.
func (p *Program) Close() {
	if p != nil {
		p.DBT.Close()
		p.workers.Close()
	}
}

// Compile reads every model, test and macro of a project. Its error lists all that is wrong;
// the program then has no graph.
func Compile(ctx context.Context, p *project.Project) (*Program, error) {
	program := &Program{Project: p}
	var messages, more diag.List
	// dbt's and the pipeline's nodes get their names first, since a script needs those while it runs.
	pipeline := lakeflow.New(p)
	program.DBT, messages = dbt.Parse(ctx, p, pipeline.Claim)
	program.workers = pipeline.DeclarePython(ctx)
	named := program.DBT.Nodes()
	datasets, disabled := pipeline.Declare(named, program.DBT.FolderSettings)
	program.Dataform, more = dataform.Compile(ctx, p, slices.Concat(named, datasets), program.DBT.FolderSettings)
	messages = append(messages, more...)
	outside, more := pipeline.Link(slices.Concat(named, program.Dataform.Nodes()))
	messages = append(messages, more...)
	parts, more := program.DBT.Link(slices.Concat(datasets, program.Dataform.Nodes()), slices.Concat(disabled, program.Dataform.Disabled()))
	parts.Nodes, messages = append(parts.Nodes, outside...), append(messages, more...)
	if err := ctx.Err(); err != nil {
		return program, err
	}
	refuseLocal(p, parts.Nodes)
	program.parts = parts
	g, err := graph.New(parts)
	messages.Add(err)
	program.Warnings = messages.Warnings()
	if err := messages.Err(); err != nil {
		return program, err
	}
	program.Graph = g
	return program, nil
}
