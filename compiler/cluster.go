package compiler

import (
	"slices"

	"xform/compiler/graph"
	"xform/compiler/project"
)

// refuseLocal marks the nodes, of any front end, that need DuckDB or this machine's files.
func refuseLocal(p *project.Project, nodes []*graph.Node) {
	if p.Target.Cluster == nil {
		return
	}
	files := map[string]bool{}
	for name := range p.Catalogs {
		files[graph.FoldName(name)] = graph.FoldName(name) != graph.FoldName(p.Target.Database)
	}
	for _, node := range nodes {
		if node.Delta() != nil {
			node.RefuseOnCluster(node.Pos, "a Delta table at a path", "store it as a table here, or leave it out with --exclude")
		} else if node.Config.External != nil {
			node.RefuseOnCluster(node.Pos, "the materialization 'external'", "make it a table where target.type is 'trino', or leave it out with --exclude")
		}
		if database := node.Relation.Database; files[graph.FoldName(database)] && (node.Builds() || node.Kind == graph.Source) {
			node.RefuseOnCluster(node.Pos, "the DuckDB file that `catalogs` gives for '"+database+"'", "name one of the cluster's catalogs, or remove that entry")
		}
		constraints := slices.Clone(node.Config.Constraints)
		for _, column := range node.Columns {
			constraints = append(constraints, column.Constraints...)
		}
		for _, constraint := range constraints {
			if constraint.Type == "custom" && node.Config.Contract && node.Config.Materialized != graph.View {
				node.RefuseOnCluster(constraint.Pos, "a custom constraint", "write it as a check constraint, or as a test")
			}
		}
	}
}
