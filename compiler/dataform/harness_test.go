package dataform

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
)

const (
	nativeSettings = "-- workflow_settings.yaml --\ndefaultProject: cloud\ndefaultDataset: shop\ndefaultAssertionDataset: checks\nvars: {region: eu}\n"
	plainSettings  = "-- xform.yml --\nname: demo\n"
)

// compiled is a test's project, named demo, whose target database is db.
type compiled struct {
	*Frontend
	t     *testing.T
	errs  diag.List
	graph *graph.Graph
}

type setup struct {
	options project.Options
	schema  string
	foreign []*graph.Node
	folders FolderSettings
	limits  *limits
	prepare func(dir string)
}

func (s setup) try(t *testing.T, archive string) compiled {
	t.Helper()
	s.options.Dir = filepath.Join(t.TempDir(), "demo")
	s.options.ProfilesDir = ""
	for _, file := range txtar.Parse([]byte(archive)).Files {
		name := filepath.Join(s.options.Dir, file.Name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, file.Data, 0o644))
	}
	if s.prepare != nil {
		s.prepare(s.options.Dir)
	}
	p, err := project.Load(s.options)
	must(t, err)
	p.Target.Database = "db"
	if s.schema != "" {
		p.Target.Schema = s.schema
	}
	if s.limits == nil {
		s.limits = new(defaultLimits())
	}
	f, errs := compile(t.Context(), p, s.foreign, s.folders, *s.limits)
	return compiled{Frontend: f, t: t, errs: errs}
}

func (s setup) build(t *testing.T, archive string) compiled {
	t.Helper()
	c := s.try(t, archive)
	must(t, c.errs.Err())
	var err error
	c.graph, err = graph.New(graph.Parts{Nodes: append(c.Nodes(), s.foreign...), Disabled: c.Disabled()})
	must(t, err)
	return c
}

func (c compiled) get(id string) *graph.Node {
	c.t.Helper()
	if c.byID[id] == nil {
		c.t.Fatalf("no node %s among %v", id, sortedKeys(c.byID))
	}
	return c.byID[id]
}

// render returns a node's SQL on one line.
func (c compiled) render(id string, scope graph.Scope) string {
	c.t.Helper()
	scope.Run = &graph.Run{Graph: c.graph}
	text, err := scope.Compile(c.t.Context(), c.get(id))
	must(c.t, err)
	return strings.Join(strings.Fields(sqlscan.TrimSemicolons(text).Body), " ")
}

func (c compiled) wantSQL(id, want string) {
	c.t.Helper()
	equal(c.t, c.render(id, graph.Scope{}), want)
}

func (c compiled) wantParents(id string, want ...string) {
	c.t.Helper()
	equal(c.t, strings.Join(c.get(id).DependsOn, " "), strings.Join(want, " "))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got: %v\nwant: %v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
