package manifest

import (
	"io"
	"slices"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// CatalogRelation is a table or a view as the database describes it.
type CatalogRelation struct {
	Relation graph.Relation
	IsView   bool
	Comment  string
	Columns  []CatalogColumn
}

// CatalogColumn is a column of a CatalogRelation.
type CatalogColumn struct{ Name, Type, Comment string }

// WriteCatalog writes catalog.json for those of relations that are a node or a source of g.
func WriteCatalog(w io.Writer, p *project.Project, g *graph.Graph, relations []CatalogRelation) error {
	stored := make(map[graph.Relation]*CatalogRelation, len(relations))
	for i := range relations {
		stored[relations[i].Relation.Key()] = &relations[i]
	}
	found := map[string][]*graph.Node{}
	for _, node := range g.Nodes {
		if (node.Kind == graph.Source || node.Builds()) && stored[node.Relation.Key()] != nil {
			found[section(node.Kind)] = append(found[section(node.Kind)], node)
		}
	}
	appendTable := func(buf []byte, node *graph.Node) []byte {
		return value.AppendJSON(appendKey(buf, node.ID), catalogTable(p, node.ID, stored[node.Relation.Key()]))
	}
	head := redact(p, AppendMetadata([]byte(`{"metadata":`), CatalogSchema, p))
	return stream(w, slices.Concat([]piece{constant(string(head))}, object(p, "nodes", found["nodes"], appendTable),
		object(p, "sources", found["sources"], appendTable), []piece{constant(`,"errors":null}` + "\n")}))
}

func catalogTable(p *project.Project, id string, r *CatalogRelation) *value.Dict {
	kind := "BASE TABLE"
	if r.IsView {
		kind = "VIEW"
	}
	columns := value.NewDict()
	for i, c := range r.Columns {
		// A column without an alias is named after its SQL, and redact leaves keys alone.
		columns.Set(p.Redact(c.Name), value.NewDict("type", c.Type, "index", i+1, "name", c.Name, "comment", optional(c.Comment)))
	}
	hasStats := value.NewDict("id", "has_stats", "label", "Has Stats?", "value", false, "include", false, "description", nil)
	return value.NewDict(
		"metadata", value.NewDict("type", kind, "schema", r.Relation.Schema, "name", r.Relation.Name,
			"database", optional(r.Relation.Database), "comment", optional(r.Comment), "owner", nil),
		"columns", columns, "stats", value.NewDict("has_stats", hasStats), "unique_id", id)
}
