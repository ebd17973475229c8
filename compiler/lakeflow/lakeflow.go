// Package lakeflow is the front end for declarative pipelines: files in, nodes out.
//
// The SQL parser here and the Python front end both hand over plain declarations. Declare names
// them and makes the nodes, and Link finds what each reads, in any dialect.
package lakeflow

import (
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

// Frontend is a project's pipeline.
type Frontend struct {
	project *project.Project

	mu       sync.Mutex
	datasets []*Dataset
	flows    []*Flow
}

// New returns a pipeline without declarations.
func New(p *project.Project) *Frontend { return &Frontend{project: p} }

// Add takes declarations, in any order and from any goroutine, until Declare is called.
func (f *Frontend) Add(datasets []*Dataset, flows []*Flow) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.datasets, f.flows = append(f.datasets, datasets...), append(f.flows, flows...)
}

// Input returns what a read means. It serves templates, so it works once the project is compiled,
// for reads that no Query listed too.
func (f *Frontend) Input(read Read) (graph.Input, error) {
	return graph.Input{}, diag.Errorf(read.Pos, "the pipeline is not linked")
}

// Configuration returns the pipeline's parameters as text: spark-pipeline.yml's, under the vars.
func (f *Frontend) Configuration() map[string]string { return nil }

// PythonFiles returns the pipeline's Python files, sorted: those that spark-pipeline.yml lists,
// and those in a model folder that import dlt or pyspark.pipelines.
func (f *Frontend) PythonFiles() []*diag.File { return nil }
