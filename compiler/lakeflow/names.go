package lakeflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

// names finds what a name in a pipeline's code means. Once linked, it is safe for concurrent use.
type names struct {
	project *project.Project
	// databases holds the engine's name of each catalog that the code may name, by its folded name.
	databases map[string]string
	// declared holds the datasets by the names that their code gives them, temporary views by their one part.
	declared map[graph.Relation]*table
	byName   map[string][]*graph.Node // every dialect's nodes
	stored   map[graph.Relation]*graph.Node

	suggested atomic.Int64
}

// maxSuggested bounds the errors that get a suggestion, for each costs a pass over all names.
const maxSuggested = 100

func newNames(p *project.Project, datasets []*Dataset) *names {
	n := &names{
		project: p, databases: map[string]string{}, declared: map[graph.Relation]*table{},
		byName: map[string][]*graph.Node{}, stored: map[graph.Relation]*graph.Node{},
	}
	// The catalogs that a workspace starts with, and those that the pipeline writes, are the
	// target's database unless they have one of their own.
	homes := []string{"spark_catalog", "hive_metastore", "main", "workspace"}
	if !n.hasRealCatalogs() {
		homes = append(homes, p.Pipeline.Catalog)
		for _, d := range datasets {
			homes = append(homes, n.complete(d.Name, d.In).Database)
		}
	}
	for _, home := range append(homes, "") {
		n.databases[graph.FoldName(home)] = p.Target.Database
	}
	for _, database := range p.Target.Databases() {
		if database.Name != "" {
			n.databases[graph.FoldName(database.Name)] = database.Name
		}
	}
	return n
}

// hasRealCatalogs reports whether a server knows the catalogs, so that their names pass as they are.
func (n *names) hasRealCatalogs() bool { return n.project.Target.Type != "duckdb" }

func (name Name) isLive() bool { return len(name) == 2 && strings.EqualFold(name[0], "live") }

// bare returns the name without LIVE.
func (name Name) bare() Name {
	if name.isLive() {
		return name[1:]
	}
	return name
}

func (name Name) last() string { return name[len(name)-1] }

// complete returns a name in three parts, with the catalog as the code spells it, or empty.
func (n *names) complete(name Name, in Namespace) graph.Relation {
	p := n.project
	parts := []string{cmp.Or(in.Catalog, p.Pipeline.Catalog), cmp.Or(in.Schema, p.Pipeline.Schema, p.Target.Schema), ""}
	copy(parts[3-len(name.bare()):], name.bare())
	return graph.Relation{Database: parts[0], Schema: parts[1], Name: parts[2]}
}

// relation returns where the engine keeps the table of that name, and whether its catalog is known.
func (n *names) relation(name Name, in Namespace) (graph.Relation, bool) {
	relation := n.complete(name, in)
	database, known := n.databases[graph.FoldName(relation.Database)]
	relation.Database = cmp.Or(database, relation.Database)
	return relation, known || n.hasRealCatalogs()
}

func (n *names) key(d *Dataset) graph.Relation {
	if d.Kind == TemporaryView {
		return graph.Relation{Name: d.Name.last()}.Key()
	}
	relation, _ := n.relation(d.Name, d.In)
	return relation.Key()
}

// dataset returns the pipeline's own table of that name, or nil.
func (n *names) dataset(name Name, in Namespace) *table {
	if view := n.declared[graph.Relation{Name: name.last()}.Key()]; view != nil && len(name.bare()) == 1 {
		return view
	}
	relation, _ := n.relation(name, in)
	return n.declared[relation.Key()]
}

// index makes nodes readable by name and by relation. One that builds a relation outranks a source.
func (n *names) index(nodes []*graph.Node) {
	for _, node := range nodes {
		if node.Kind != graph.Source && !node.Builds() && !node.Inlined() {
			continue
		}
		name, key := graph.FoldName(node.Name), node.Relation.Key()
		n.byName[name] = append(n.byName[name], node)
		if first := n.stored[key]; !node.Inlined() && !node.Config.NoOutput && (first == nil || first.Kind == graph.Source && node.Builds()) {
			n.stored[key] = node
		}
	}
}

// find returns the node that a read means, or nil for a table that the project does not declare.
func (n *names) find(read Read) (*graph.Node, error) {
	name := read.Table
	if len(name) == 0 || len(name) > 3 {
		return nil, diag.Errorf(read.Pos, "the name '%s' must have one to three parts", name).WithHint("write catalog.schema.table")
	}
	if t := n.dataset(name, read.In); t != nil {
		return t.node, n.checkOwn(read, t)
	}
	relation, known := n.relation(name, read.In)
	if node := n.stored[relation.Key()]; node != nil && (node.Kind != graph.Source || !name.isLive()) {
		return node, nil
	}
	if node, err := n.byOwnName(read); node != nil || err != nil {
		return node, err
	}
	switch {
	case name.isLive():
		message := diag.Errorf(read.Pos, "the pipeline has no table or view named '%s'", name.last()).
			WithHint("leave out LIVE to read a table from outside the pipeline")
		if n.suggested.Add(1) <= maxSuggested {
			message.WithSuggestion(name.last(), slices.Collect(maps.Keys(n.byName)))
		}
		return nil, message
	case !known:
		return nil, diag.Errorf(read.Pos, "there is no catalog '%s'", relation.Database).
			WithHint("map it to a DuckDB file under catalogs in xform.yml; if it is the pipeline's own, set catalog in spark-pipeline.yml")
	}
	return nil, nil
}

func (n *names) checkOwn(read Read, t *table) error {
	named, own := n.complete(read.Table, read.In).Database, n.complete(t.Name, t.In).Database
	switch {
	case t.disabled:
		return diag.Errorf(read.Pos, "the %s '%s' is disabled", t.Kind, t.Name).WithNote(t.Pos, "it is defined").
			WithHint("enable it, or disable what reads it too")
	case t.Kind != TemporaryView && named != "" && own != "" && !strings.EqualFold(named, own):
		return diag.Errorf(read.Pos, "the catalogs '%s' and '%s' are one database here, so this would read the pipeline's own %s", named, own, t.Name).
			WithHint("map one of them to a DuckDB file under catalogs in xform.yml")
	}
	return nil
}

// byOwnName finds a model by its name, as ref() does, and a source's table as source() does.
func (n *names) byOwnName(read Read) (*graph.Node, error) {
	name := read.Table.bare()
	var found []*graph.Node
	for _, node := range n.byName[graph.FoldName(name.last())] {
		if node.Kind == graph.Source && len(name) == 2 && strings.EqualFold(node.SourceName, name[0]) ||
			node.Kind != graph.Source && len(name) == 1 && node.Version == node.Latest && n.answersTo(node, read) {
			found = append(found, node)
		}
	}
	inPackage := func(node *graph.Node) bool { return node.Package != n.project.Root.Name }
	if own := slices.DeleteFunc(slices.Clone(found), inPackage); len(own) > 0 {
		found = own
	}
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0], nil
	}
	return nil, diag.Errorf(read.Pos, "'%s' could mean %s or %s", name, found[0].Relation, found[1].Relation).
		WithNote(found[0].Pos, "one is").WithNote(found[1].Pos, "the other is").WithHint("write it with its schema")
}

// answersTo reports whether a model answers to its name alone. A dataset in another schema does
// so only after LIVE: in Spark that name is the default schema's table.
func (n *names) answersTo(node *graph.Node, read Read) bool {
	return read.Table.isLive() || read.In == Namespace{} && node.Qualified == ""
}
