package dataform

import "xform/compiler/graph"

// refuseLocal marks an action whose SQL needs DuckDB, if the target is a cluster.
func (f *Frontend) refuseLocal(node *graph.Node, a *action) {
	if f.project.Target.Cluster == nil {
		return
	}
	for _, p := range [...]part{prePart, queryPart, postPart} {
		node.RefuseLocalSQL(a.sql(p, false))
		node.RefuseLocalSQL(a.sql(p, true))
	}
}
