// Package lakeflow is the front end for declarative pipelines: files in, nodes out.
//
// The SQL parser here and the Python front end both hand over plain declarations. Declare names
// them and makes the nodes, and Link finds what each reads, in any dialect.
package lakeflow

import (
	"path"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/sparksql"
)

// Frontend is a project's pipeline.
type Frontend struct {
	project    *project.Project
	dialect    sparksql.Dialect
	parameters func() parameters
	listed     map[string]bool // the libraries, by path

	mu       sync.Mutex
	datasets []*Dataset
	flows    []*Flow
	python   []*diag.File
	messages diag.List

	tables []*table
	names  *names
	linked *linker
}

// New returns a pipeline that holds the libraries of spark-pipeline.yml.
func New(p *project.Project) *Frontend {
	f := &Frontend{project: p, dialect: sparksql.DuckDB, listed: map[string]bool{}}
	if p.Target.Type == "trino" {
		f.dialect = sparksql.Trino
	}
	f.parameters = sync.OnceValue(func() parameters { return readParameters(p) })
	var libraries []string
	libraries, f.messages = p.Libraries()
	for key, setting := range p.Pipeline.Configuration {
		f.report(checkSetting(key, setting.Text(), setting.Pos()))
	}
	for _, name := range libraries {
		f.listed[name] = true
		if file, err := p.Root.Read(name); !f.report(err) {
			f.take(file)
		}
	}
	return f
}

// Claim takes a file of a model folder if it belongs to the pipeline, and reports whether it does.
// It is safe for concurrent use.
func (f *Frontend) Claim(file *diag.File) bool {
	switch {
	case f.listed[file.Path]:
	case isPython(file) && isPipelinePython(file.Text), !isPython(file) && isPipelineSQL(file):
		f.take(file)
	default:
		return false
	}
	return true
}

func isPython(file *diag.File) bool { return strings.EqualFold(path.Ext(file.Path), ".py") }

func (f *Frontend) take(file *diag.File) {
	if !isPython(file) {
		s := f.parseScript(file)
		f.Add(s.datasets, s.flows)
		f.report(s.messages)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.python = append(f.python, file)
}

// Add takes declarations, in any order and from any goroutine, until Declare is called.
func (f *Frontend) Add(datasets []*Dataset, flows []*Flow) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.datasets, f.flows = append(f.datasets, datasets...), append(f.flows, flows...)
}

// Configuration returns the pipeline's parameters as text: spark-pipeline.yml's, under the vars.
func (f *Frontend) Configuration() map[string]string {
	texts := map[string]string{}
	for key, p := range f.parameters() {
		if p.err == nil {
			texts[key] = p.text
		}
	}
	return texts
}

// PythonFiles returns the pipeline's Python files, sorted: those that spark-pipeline.yml lists,
// and those in a model folder that import dlt or pyspark.pipelines.
func (f *Frontend) PythonFiles() []*diag.File {
	return slices.SortedFunc(slices.Values(f.python), func(a, b *diag.File) int { return strings.Compare(a.Path, b.Path) })
}

// report keeps errors and warnings, and returns whether err was set.
func (f *Frontend) report(err error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.messages.Add(err)
	return err != nil
}

func unsupported(pos diag.Pos, what string) *diag.Message {
	return diag.Errorf(pos, "xform does not support %s", what)
}

// positionOf returns where the user wrote the byte at offset.
func positionOf(text diag.Text, offset int) diag.Pos { return text.ErrorAt(offset, "").Pos }
