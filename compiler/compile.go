// Package compiler turns a project's files into a graph. It opens no database.
package compiler

import (
	"context"

	"xform/compiler/dataform"
	"xform/compiler/dbt"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

// Program is a compiled project.
type Program struct {
	Project  *project.Project
	Graph    *graph.Graph
	Warnings diag.List

	// The front ends answer what only their own tool's commands ask.
	DBT      *dbt.Frontend
	Dataform *dataform.Frontend
}

// Close ends the processes that the program has started. It accepts a nil receiver.
func (p *Program) Close() {
	if p != nil {
		p.DBT.Close()
	}
}

// Compile reads every model, test and macro of a project. Its error lists all that is wrong;
// the program then has no graph.
func Compile(ctx context.Context, p *project.Project) (*Program, error) {
	program := &Program{Project: p}
	var messages, more diag.List
	// dbt's nodes get their names first, since a script needs those while it runs.
	program.DBT, messages = dbt.Parse(ctx, p, func(*diag.File) bool { return false })
	program.Dataform, more = dataform.Compile(ctx, p, program.DBT.Nodes(), program.DBT.FolderSettings)
	messages = append(messages, more...)
	parts, more := program.DBT.Link(program.Dataform.Nodes(), program.Dataform.Disabled())
	messages = append(messages, more...)
	if err := ctx.Err(); err != nil {
		return program, err
	}
	g, err := graph.New(parts)
	messages.Add(err)
	program.Warnings = messages.Warnings()
	if err := messages.Err(); err != nil {
		return program, err
	}
	program.Graph = g
	return program, nil
}
