package dbt

import (
	"context"
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

// template renders a node's own code, or another piece of it such as a hook.
type template struct {
	f        *Frontend
	resource *resource
	piece    *code
}

// Render implements graph.Template.
func (t *template) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	x := t.f.execution(ctx, t.resource, scope)
	defer x.done()
	if t.piece != nil {
		return x.render(t.piece.template)
	}
	return x.renderNode()
}

func (x *rendering) renderNode() (diag.Text, error) {
	r := x.node
	switch {
	case r.refusal != nil:
		return diag.Text{}, r.refusal
	case r.test != nil:
		return x.renderTest()
	}
	text, err := x.render(r.code.template)
	if r.Kind == graph.Operation && strings.HasPrefix(strings.TrimSpace(text.Body), `{"`) {
		text = diag.Generated(textOf(hookFields(text.Body).At("sql")), r.Pos) // from after_commit() or the like
	}
	return text, err
}

// materializer builds a node with a {% materialization %} block.
type materializer struct {
	f        *Frontend
	resource *resource
	macro    *macro
}

// Materialize implements graph.Materializer.
func (m *materializer) Materialize(ctx context.Context, scope *graph.Scope, query diag.Text) error {
	if m.resource.refusal != nil {
		return m.resource.refusal
	}
	tracing := *scope
	tracing.Session = tracingSession{scope.Session, query}
	x := m.f.execution(ctx, m.resource, &tracing)
	defer x.done()
	x.hold("sql", query.Body)
	x.hold("compiled_code", query.Body)
	if _, err := jinja.Invoke(x.bind(m.macro), nil, nil, x.options()); err != nil {
		return diag.Wrap(m.macro.Pos, err)
	}
	return nil
}

// tracingSession gives a model's query its origins back where a materialization has pasted it
// into a statement, so that the engine's errors point into the model.
type tracingSession struct {
	graph.Session
	query diag.Text
}

// Query implements graph.Session.
func (s tracingSession) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	start := strings.Index(script.Body, s.query.Body)
	if start < 0 {
		return s.Session.Query(ctx, script)
	}
	var traced diag.Builder
	traced.Append(script.Slice(0, start))
	traced.Append(s.query)
	traced.Append(script.Slice(start+len(s.query.Body), len(script.Body)))
	return s.Session.Query(ctx, traced.Text())
}

// Inline returns a node for a query from the command line. It comes after Link.
func (f *Frontend) Inline(sql string) (*graph.Node, error) {
	f.prepare()
	text := &diag.File{Path: "--inline", Text: strings.ReplaceAll(sql, "\r\n", "\n")}
	parsed, err := jinja.Parse(text)
	if err != nil {
		return nil, err
	}
	r := f.newQuery(f.root, graph.Analysis, "inline_query", nil)
	r.ID, r.Path, r.inner, r.Pos = "sql_operation."+r.Package+"."+r.Name, r.Name+".sql", r.Name+".sql", text.At(0)
	r.code, r.unlinked = &code{text.Text, parsed}, true
	f.discover(r, r.code)
	r.origins = r.calls
	r.Settings = r.calls.merged()
	r.Config.Header = configReader{f, r}.text("sql_header")
	f.link(r)
	return r.Node, f.takeMessages().Err()
}

// Operation returns a node whose Template calls a macro, for what the macro does. It gives no SQL.
func (f *Frontend) Operation(name string, args *value.Dict) (*graph.Node, error) {
	f.prepare()
	searched := append(slices.Clone(f.bundles), f.builtin)
	if pkg, bare, qualified := strings.Cut(name, "."); qualified && f.named[pkg] != nil {
		searched, name = []*bundle{f.named[pkg]}, bare
	}
	var known []string
	for _, b := range searched {
		m := b.macros[name]
		if m == nil {
			known = slices.AppendSeq(known, maps.Keys(b.macros))
			continue
		}
		if b == f.builtin {
			b = f.root
		}
		r := f.newQuery(b, graph.Operation, name, nil)
		r.ID, r.Path, r.inner, r.Pos, r.Settings, r.unlinked = m.id(), m.path, m.path, m.Pos, value.NewDict(), true
		r.Template = &operation{f, r, m, args}
		return r.Node, nil
	}
	return nil, diag.Errorf(diag.Pos{}, "there is no macro named '%s'", name).
		WithHint("macros are defined in the folders of macro-paths").WithSuggestion(name, sortedSet(known))
}

type operation struct {
	f        *Frontend
	resource *resource
	macro    *macro
	args     *value.Dict
}

// Render implements graph.Template.
func (o *operation) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	x := o.f.execution(ctx, o.resource, scope)
	defer x.done()
	if _, err := jinja.Invoke(x.bind(o.macro), nil, mergeByKey("args", o.args, nil), x.options()); err != nil {
		return diag.Text{}, diag.Wrap(o.macro.Pos, err)
	}
	return diag.Text{}, nil
}
