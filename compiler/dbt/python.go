package dbt

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/project"
	"xform/compiler/pyscan"
	"xform/compiler/python"
	"xform/compiler/value"
)

// pythonModel is a file with `def model(dbt, session)`. It implements graph.Program.
type pythonModel struct {
	f        *Frontend
	resource *resource
	path     string
	// logic is the file's tokens without its calls of dbt.config.
	logic pyscan.Tokens
	limit time.Duration
}

// Close ends the processes that Python models ran in.
func (f *Frontend) Close() { f.workers.Close() }

// isPythonModel tells a model from a module that lies beside the models.
func (f *Frontend) isPythonModel(in *file, all []*file) bool {
	tokens, err := pyscan.Scan(in.text)
	if len(definitionsOfModel(tokens)) > 0 || err != nil {
		return true
	}
	name := stem(in.Path)
	if name == "__init__" || slices.ContainsFunc(all, func(other *file) bool { return other != in && other.imports(name) }) {
		return false
	}
	if slices.ContainsFunc(tokens, func(t pyscan.Token) bool { return t.Is("dbt") }) {
		return true
	}
	f.warn("PythonFileWithoutModel", diag.Errorf(in.text.At(0), "this file has no function named model, so it is taken for a module").
		WithHint("define `def model(dbt, session)`, or move the file out of the model folders"))
	return false
}

func (in *file) imports(module string) bool {
	if in.Ext != ".py" || !strings.Contains(in.text.Text, module) {
		return false
	}
	tokens, _ := pyscan.Scan(in.text)
	return slices.ContainsFunc(pyscan.Imports(tokens), func(name string) bool { return slices.Contains(strings.Split(name, "."), module) })
}

// withoutPythonModules leaves out the Python files that are not models.
func (f *Frontend) withoutPythonModules(files []*file) []*file {
	return slices.DeleteFunc(slices.Clone(files), func(in *file) bool { return in.Ext == ".py" && in.role == nodeFile && !f.isPythonModel(in, files) })
}

// definitionsOfModel returns where each `def model(` at the top level starts.
func definitionsOfModel(tokens pyscan.Tokens) (found []int) {
	depth := 0
	for i, token := range tokens {
		switch {
		case token.Kind == pyscan.Indent:
			depth++
		case token.Kind == pyscan.Dedent:
			depth--
		case depth == 0 && tokens.Match(i, "def", "model", "("):
			found = append(found, i)
		}
	}
	return found
}

// discoverPython finds a Python model's edges and settings without running it.
func (f *Frontend) discoverPython(r *resource, in *file) {
	m := &pythonModel{f: f, resource: r, path: filepath.Clean(in.Abs)}
	r.python, r.Template, r.code = m, m, &code{source: in.text.Text}
	tokens, err := pyscan.Scan(in.text)
	if f.report(err) {
		return
	}
	switch found := definitionsOfModel(tokens); {
	case len(found) == 0:
		f.report(diag.Errorf(r.Pos, "%s has no function named model", r.Name).WithHint("define `def model(dbt, session)`, and return a frame from it"))
	case len(found) > 1:
		f.report(diag.Errorf(in.text.At(tokens[found[1]].Start), "%s defines model twice", r.Name).WithHint("give each model a file of its own"))
	case !tokens.At(found[0] + 3).Is("dbt"):
		f.report(diag.Errorf(in.text.At(tokens[found[0]].Start), "the first parameter of model must be named dbt").WithHint("write `def model(dbt, session)`"))
	}
	m.logic = m.discoverCalls(in.text, tokens)
}

// discoverCalls evaluates the calls of dbt's functions, and returns the tokens outside dbt.config().
func (m *pythonModel) discoverCalls(file *diag.File, tokens pyscan.Tokens) (logic pyscan.Tokens) {
	for i := 0; i < len(tokens); i++ {
		m.discoverCalls(file, pyscan.Embedded(file, tokens[i]))
		function := tokens.At(i + 2).Text
		if !tokens.At(i-1).Is(".") && tokens.Match(i, "dbt", ".", function, "(") && slices.Contains([]string{"ref", "source", "config"}, function) {
			arguments, err := pyscan.Literals(file, tokens, i+3)
			if err != nil {
				m.f.report(diag.Errorf(diag.Wrap(diag.Pos{}, err).Pos, "dbt.%s() takes only literals, since it is read before the model runs", function).
					WithHint("write the value out; pass a variable through the model's config in YAML and dbt.config.get()"))
			} else {
				_, err = callFunction(m.f.discovery(m.resource), function, arguments, file.At(tokens[i+2].Start))
				m.f.report(err)
			}
			if function == "config" {
				if i = tokens.Close(i + 3); tokens.At(i+1).Kind == pyscan.Newline {
					i++
				}
				continue
			}
		}
		logic = append(logic, tokens[i])
	}
	return logic
}

// callFunction calls one of the functions of templates, so that a project's own ref() applies too.
func callFunction(x *rendering, function string, arguments pyscan.Arguments, pos diag.Pos) (any, error) {
	x.hold("__arguments", value.NewList(arguments.Positional...))
	x.hold("__named", arguments.Named)
	call, err := jinja.ParseExpression(function+"(*__arguments, **__named)", pos)
	if err != nil {
		return nil, err
	}
	return call.Eval(x.globals(), x.options())
}

// configurePython checks the settings that mean something else for a Python model.
func (c configReader) configurePython() {
	if c.python == nil {
		return
	}
	switch kind := c.Config.Materialized; kind {
	case graph.View, graph.Ephemeral:
		c.refusal = c.errorf("materialized", "%s is a Python model, so it cannot be materialized as %s", c.Name, kind).
			WithHint("add dbt.config(materialized='table') to its function")
	}
	if c.has("timeout") {
		var ok bool
		if c.python.limit, ok = project.ParseTimeout(c.text("timeout")); !ok {
			c.reject("timeout", "a number of seconds, or a duration such as 90s or 2h")
		}
	}
}

// Warm implements graph.Program.
func (m *pythonModel) Warm() { m.f.workers.Warm(python.Libraries(m.Listing())) }

// Listing implements graph.Program.
func (m *pythonModel) Listing() string { return m.resource.code.source }

// Render implements graph.Template.
func (m *pythonModel) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	r := m.resource
	if r.refusal != nil {
		return diag.Text{}, r.refusal
	}
	return m.f.workers.RunModel(ctx, scope, python.Model{
		Node: r.Node, Path: m.path, Limit: m.limit,
		Relation: func(ctx context.Context, function string, positional []any, named *value.Dict) (string, error) {
			read := &pythonRead{m, function, pyscan.Arguments{Positional: positional, Named: named}}
			query, err := scope.CompilePart(ctx, read)
			return query.Body, err
		},
	})
}

// pythonRead is the query behind one dbt.ref() or dbt.source().
type pythonRead struct {
	model     *pythonModel
	function  string
	arguments pyscan.Arguments
}

// Render implements graph.Template.
func (p *pythonRead) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	x := p.model.f.execution(ctx, p.model.resource, scope)
	defer x.done()
	relation, err := callFunction(x, p.function, p.arguments, p.model.resource.Pos)
	return diag.Plain("select * from " + value.Str(relation)), err
}

// digest covers the model's code and the project's modules that it imports.
func (m *pythonModel) digest() string {
	return digest(m.logic.String(), m.f.workers.Modules(m.path, m.logic))
}
