package lakeflow

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/pyscan"
	"xform/compiler/python"
)

// pythonFiles is the part of a pipeline that is written in Python.
type pythonFiles struct {
	*Frontend
	workers *python.Pool
	files   map[string]*pythonFile // by absolute path
	// printed holds what the files printed as they loaded, until a dataset can log it.
	printed func() []string
}

type pythonFile struct {
	*diag.File
	// code is the file and the modules that it imports, without comments and layout.
	code string
}

// declarations is what a worker reports after it has loaded the files, or traced a function.
type declarations struct {
	Declarations []pythonDeclaration
	Failures     []struct {
		python.Failure
		File string
	}
	// Settings holds the keys of the configuration that the code read.
	Settings []string

	Reads            []pythonRead
	Streams, Partial bool
	PassesRows       *python.Place
}

// DeclarePython runs the pipeline's Python files, and adds what they declare. The workers, which
// are nil without such files, serve its templates until they are closed.
func (f *Frontend) DeclarePython(ctx context.Context) *python.Pool {
	if len(f.python) == 0 {
		return nil
	}
	p := &pythonFiles{Frontend: f, workers: python.NewPool(ctx, f.project), files: map[string]*pythonFile{}}
	p.workers.Warm([]string{"xform_worker.spark.pipeline"})
	for _, file := range f.PythonFiles() {
		path := filepath.Join(f.project.Dir, file.Path)
		tokens, _ := pyscan.Scan(file) // Python reports the fault
		p.files[path] = &pythonFile{file, tokens.String() + p.workers.Modules(path, tokens)}
		f.report(skippedPythonCells(file))
	}
	var loaded declarations
	printed, err := p.inspect(ctx, "declare", nil, f.PythonFiles()[0].At(0), &loaded)
	if p.printed = firstTime(printed); f.report(err) {
		return p.workers
	}
	for _, failure := range loaded.Failures {
		f.report(p.workers.Explain(&failure.Failure, p.files[failure.File].At(0)))
	}
	for pending := loaded.Declarations; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		pending = append(pending, p.declare(ctx, pending[0], loaded.Settings)...)
	}
	return p.workers
}

// inspect runs a job while the project compiles, and returns what it printed.
func (p *pythonFiles) inspect(ctx context.Context, handler string, with map[string]any, pos diag.Pos, result any) (printed []string, err error) {
	r := &pythonReader{pythonFiles: p, name: "the pipeline", pos: pos}
	if outside := p.project.Options.Outside; outside != nil {
		var release func()
		if r.scope, release, err = outside.Peek(ctx, p.project.Target); err != nil {
			return nil, err
		}
		defer release()
	}
	var mu sync.Mutex
	err = r.run(ctx, handler, with, result, func(line string) {
		mu.Lock()
		defer mu.Unlock()
		printed = append(printed, line)
	})
	mu.Lock()
	defer mu.Unlock()
	return slices.Clone(printed), err
}

// firstTime returns a function that gives lines once, and nothing after that.
func firstTime(lines []string) func() []string {
	var once sync.Once
	return func() (first []string) {
		once.Do(func() { first = lines })
		return first
	}
}

// describe returns the files and the configuration, for a worker that is about to load them.
func (p *pythonFiles) describe() any {
	type file struct {
		Path, Code string
		Search     []string
	}
	var files []file
	for _, path := range slices.Sorted(maps.Keys(p.files)) {
		code := regexp.MustCompile(`(?m)^%pip `).ReplaceAllString(p.files[path].Text, "#pip ")
		files = append(files, file{path, code, p.workers.SearchPath(path)})
	}
	return map[string]any{"Files": files, "Configuration": p.Configuration()}
}

// code returns what a declaration's meaning follows from.
func (p *pythonFiles) code(file string, settings []string) string {
	parts, configuration := []any{p.files[file].code}, p.Configuration()
	for _, key := range settings {
		parts = append(parts, key, configuration[key])
	}
	return hash(parts...)
}

// mentionsMetadata reports whether any code may read the hidden column of files.
func (p *pythonFiles) mentionsMetadata() bool {
	for _, file := range p.files {
		if strings.Contains(file.code, "_metadata") || strings.Contains(file.code, "input_file_name") {
			return true
		}
	}
	return false
}

// skippedPythonCells warns of a notebook's cells that hold a command or another language.
func skippedPythonCells(file *diag.File) error {
	var warnings diag.List
	for _, at := range regexp.MustCompile(`(?m)^(?:# MAGIC +(%(?:run|sql|sh|fs|scala|r|python|pip))|(%pip))\b`).FindAllStringIndex(file.Text, -1) {
		command := file.Text[at[0]:at[1]]
		command = command[strings.IndexByte(command, '%'):]
		warning := diag.Warnf(file.At(at[0]), "this %s cell is not run", command).WithHint("a pipeline runs only the Python cells of a Python notebook")
		if warning.Event = "NotebookCellSkipped"; command == "%pip" {
			warning.Hint = "install its packages in the project's Python environment"
		}
		warnings.Add(warning)
	}
	if warnings == nil {
		return nil
	}
	return warnings
}

// pythonQuery is a function of a pipeline. It implements graph.Template and graph.Snapshots.
type pythonQuery struct {
	*pythonFiles
	key, name string
	pos       diag.Pos
	// batch is set where a stream would be read whole at each build.
	batch bool
	// printed holds what a function printed that does not run again.
	printed func() []string
}

func (q *pythonQuery) run(ctx context.Context, scope *graph.Scope, handler string, with map[string]any, result any) error {
	for _, line := range q.pythonFiles.printed() {
		python.Logger(scope, "pipeline")(line)
	}
	log := python.Logger(scope, q.name)
	for _, line := range q.printed() {
		log(line)
	}
	with["key"], with["label"] = q.key, q.name
	return (&pythonReader{pythonFiles: q.pythonFiles, scope: scope, name: q.name, pos: q.pos}).run(ctx, handler, with, result, log)
}

// Render implements graph.Template.
func (q *pythonQuery) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	var result struct {
		SQL     string
		Streams bool
	}
	err := q.run(ctx, scope, "render", map[string]any{}, &result)
	if err == nil && result.Streams && q.batch {
		err = diag.Errorf(q.pos, "%s is a materialized view, but its function returns a stream", q.name).
			WithHint("call readStream before anything that needs rows or columns, or use create_streaming_table and append_flow")
	}
	return diag.Generated(result.SQL, q.pos), err
}
