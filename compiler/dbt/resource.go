package dbt

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

// resource is a node with what only this front end needs to know of it.
type resource struct {
	*graph.Node
	bundle *bundle
	// inner is dbt's `path`: the file, from its search folder on.
	inner string
	code  *code
	hooks []*code

	// patch holds the settings from a property file, and calls those from config().
	patch, calls layer
	origins      layer
	references   []reference
	// called holds the IDs of the macros that its templates called while parsing.
	called []string
	// environment holds the names of the environment variables read while parsing.
	environment []string

	properties *properties
	test       *genericTest
	// tests holds the enabled generic tests that are declared on the node.
	tests   []*genericTest
	quoting *value.Dict
	// details holds the fields of the manifest entry that are peculiar to the kind.
	details *value.Dict

	disabled bool
	foreign  bool // another front end made the Node
	python   *pythonModel
	// unlinked marks a node that may name any other without depending on it.
	unlinked bool
	// refusal is why the node cannot be built or read. The rest of the project still works.
	refusal error
}

// code is a template with its source.
type code struct {
	source   string
	template *jinja.Template // nil if the source has an error
}

func (f *Frontend) codeAt(source string, pos diag.Pos) *code {
	template, err := jinja.ParseAt(source, pos)
	f.report(err)
	return &code{source, template}
}

// newResource returns a node whose fqn is its package, the folders and its name.
func (f *Frontend) newResource(b *bundle, kind graph.Kind, name string, folders []string) *resource {
	fqn := append(append(append(make([]string, 0, len(folders)+2), b.Name), folders...), name)
	node := &graph.Node{ID: string(kind) + "." + b.Name + "." + name, Kind: kind, Name: name, Package: b.Name, FQN: fqn}
	r := &resource{Node: node, bundle: b, quoting: f.root.quoting}
	node.Details = func() *value.Dict { return f.details(r) }
	node.Fingerprint = sync.OnceValue(func() graph.Fingerprint { return f.fingerprint(r) })
	return r
}

// newQuery is newResource for a node that has a template and a place in the database.
func (f *Frontend) newQuery(b *bundle, kind graph.Kind, name string, folders []string) *resource {
	r := f.newResource(b, kind, name, folders)
	r.Relation = graph.Relation{Database: f.project.Target.Database, Schema: f.project.Target.Schema, Name: name}
	r.Template = &template{f: f, resource: r}
	return r
}

func (f *Frontend) declareFile(in *file) *resource {
	inner := in.inner()
	if in.kind == graph.Analysis {
		inner = "analysis/" + inner
	}
	r := f.newQuery(in.bundle, in.kind, stem(inner), folders(inner))
	r.Path, r.inner, r.Pos = in.Path, inner, in.text.At(0)
	switch {
	case in.kind == graph.Seed:
		r.Template = nil
		r.Config.Seed = &graph.SeedConfig{File: in.Abs}
	case in.Ext == ".py":
		f.discoverPython(r, in)
	default:
		template, err := jinja.Parse(in.text)
		f.report(err)
		r.code = &code{in.text.Text, template}
		f.discover(r, r.code)
	}
	return r
}

func (f *Frontend) declareSnapshot(in *file, block *jinja.Block) *resource {
	r := f.newQuery(in.bundle, graph.Snapshot, block.Name, append(folders(in.inner()), stem(in.Path)))
	r.Path, r.inner, r.Pos = in.Path, in.inner(), block.Pos
	r.code = &code{block.Body, block.Template}
	f.discover(r, r.code)
	return r
}

// declareRelationSnapshot makes a snapshot that a property file defines with `relation`.
func (f *Frontend) declareRelationSnapshot(p *properties) *resource {
	r := f.newQuery(p.file.bundle, graph.Snapshot, p.name, folders(p.file.inner()))
	r.Path, r.inner, r.Pos = p.file.Path, path.Join(p.file.inner(), p.name+".sql"), p.Pos()
	relation := p.Get("relation")
	if _, ok := f.readReference(r.bundle, relation); ok {
		r.code = f.codeAt("select * from {{ "+relation.Text()+" }}", relation.Pos())
		f.discover(r, r.code)
	}
	return r
}

// discover renders a template without a database, for its settings and references.
func (f *Frontend) discover(r *resource, c *code) {
	if c.template != nil {
		sql, err := f.discovery(r).render(c.template)
		if !f.report(err) && f.project.Target.Cluster != nil {
			r.RefuseLocalSQL(sql)
		}
	}
}

const (
	onRunStart = "on-run-start"
	onRunEnd   = "on-run-end"
)

func (f *Frontend) hasRunHooks() bool {
	return slices.ContainsFunc(f.bundles, func(b *bundle) bool { return len(b.runHooks(onRunStart))+len(b.runHooks(onRunEnd)) > 0 })
}

// declareRunHooks adds the project hooks in the order in which they run: the root's last.
func (f *Frontend) declareRunHooks() {
	for _, b := range append(slices.Clone(f.bundles[1:]), f.root) {
		for _, key := range []string{onRunStart, onRunEnd} {
			for i, statement := range b.runHooks(key) {
				r := f.newQuery(b, graph.Operation, b.Name+"-"+key+"-"+strconv.Itoa(i), []string{"hooks"})
				r.Pos, r.inner, r.Tags = statement.Pos(), "hooks/"+r.Name+".sql", []string{key}
				r.Path = "./" + strings.TrimPrefix(cmp.Or(r.Pos.File, &diag.File{}).Path, b.Prefix)
				r.details = value.NewDict("index", i)
				r.code = f.codeAt(f.text(statement, "a statement of "+key), r.Pos)
				f.discover(r, r.code)
				f.resources = append(f.resources, r)
			}
		}
	}
}

// finish gives a node its final settings and relation.
func (f *Frontend) finish(r *resource) {
	f.settle(r)
	if r.Kind != graph.Source && (r.Template != nil || r.Kind == graph.Seed) {
		f.nameRelation(r)
	}
	if !r.disabled {
		f.configure(r)
	}
}

// canBeRef reports whether ref() can name the node.
func (r *resource) canBeRef() bool {
	switch r.Kind {
	case graph.Model, graph.Seed, graph.Snapshot:
		return true
	case graph.Source:
		return r.foreign
	}
	return false
}
