package adapter_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"xform/compiler/dbt/adapter"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
	"xform/templates"
)

// fakeSession has one table, db.s.Orders, and records what it is sent.
type fakeSession struct {
	fields []graph.Field
	rows   [][]any
	sent   []string
}

func orders() graph.Relation { return graph.Relation{Database: "db", Schema: "s", Name: "Orders"} }

func (s *fakeSession) Query(_ context.Context, script diag.Text) (*graph.Rows, error) {
	s.sent = append(s.sent, squeeze(script.Body))
	if at := strings.Index(script.Body, "nosuch"); at >= 0 {
		pos, _ := script.Locate(at)
		return nil, diag.Errorf(pos, "nosuch does not exist")
	}
	return &graph.Rows{Fields: s.fields, Values: s.rows}, nil
}

func (s *fakeSession) Describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	if _, err := s.Query(ctx, query); err != nil {
		return nil, err
	}
	return s.fields, nil
}

func (*fakeSession) Lookup(_ context.Context, relation graph.Relation) (*graph.Stored, error) {
	if relation.Key() != orders().Key() {
		return nil, nil
	}
	return &graph.Stored{Relation: orders()}, nil
}

func (*fakeSession) List(context.Context, string, string) ([]graph.Stored, error) {
	return []graph.Stored{{Relation: orders(), IsView: true}}, nil
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// world is the least front end under which the built-in macros run.
type world struct {
	*adapter.Context
	names   map[string]any
	printed []string
}

func (w *world) Lookup(name string) (any, bool) {
	if found, ok := w.names[name]; ok {
		return found, true
	}
	if found, ok := w.Context.Lookup(name); ok {
		return found, true
	}
	return pylib.Lookup(name)
}

func newWorld(t testing.TB, host adapter.Host) *world {
	w := &world{names: map[string]any{
		"config": value.NewDict(), "flags": value.NewDict(), "model": value.NewDict(), "execute": host.Session != nil,
		"orders": adapter.NewRelation(graph.Reference{Relation: orders(), SQL: orders().SQL()}, adapter.RelationOptions{}),
	}}
	builtins := value.NewDict()
	for _, block := range builtinBlocks(t) {
		name := block.Name
		if block.Tag == "test" {
			name = "test_" + name
		}
		w.names[name] = block.Macro.Bind(w)
		builtins.Set(name, w.names[name])
	}
	w.names["dbt"] = builtins
	host.Type, host.Database, host.Macro = "duckdb", "db", builtins.Lookup
	host.Log = func(_ graph.LogLevel, text string) { w.printed = append(w.printed, text) }
	host.Dispatch = func(c *jinja.Call) (any, error) {
		for _, prefix := range []string{"duckdb__", "default__"} {
			if macro, ok := builtins.Lookup(prefix + value.Str(c.Args[0])); ok {
				return macro, nil
			}
		}
		return nil, errors.New("no such macro")
	}
	w.Context = adapter.New(host)
	return w
}

func builtinBlocks(t testing.TB) (all []*jinja.Block) {
	paths, _ := fs.Glob(templates.Macros(), "*.sql")
	for _, path := range paths {
		text, _ := fs.ReadFile(templates.Macros(), path)
		blocks, err := jinja.ScanBlocks(&diag.File{Path: path, Text: string(text), Builtin: true})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, blocks...)
	}
	return all
}

func (w *world) render(text string) (string, error) {
	template, err := jinja.Parse(&diag.File{Path: "m.sql", Text: text})
	if err != nil {
		return "", err
	}
	out, err := template.Render(w, jinja.Options{})
	return squeeze(out.Body), err
}

// expect renders each template. A wanted text that starts with "!" is part of an error.
func (w *world) expect(t *testing.T, templatesAndWants ...string) {
	t.Helper()
	for i := 0; i < len(templatesAndWants); i += 2 {
		text, want := templatesAndWants[i], templatesAndWants[i+1]
		got, err := w.render(text)
		if part, fails := strings.CutPrefix(want, "!"); fails {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s\n got %q, %v\nwant an error with %q", text, got, err, part)
			}
		} else if err != nil || got != want {
			t.Errorf("%s\n got %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func expectLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
