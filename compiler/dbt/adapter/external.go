package adapter

import (
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// viewUpstreamFiles gives a view to each external model that the run reads but does not build.
// A database in memory has lost the one from the run that wrote the files.
func (x *Context) viewUpstreamFiles(c *jinja.Call) (any, error) {
	if x.parsing() || x.host.Scope == nil {
		return "", nil
	}
	run, done := x.host.Scope.Run, map[*graph.Node]bool{}
	var pending []*graph.Node
	for _, id := range run.Selected {
		if node := run.Graph.Node(id); node != nil {
			done[node], pending = true, append(pending, node)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, parent := range run.Graph.Parents(pending[0]) {
			if parent.Inlined() && !done[parent] {
				pending = append(pending, parent)
			} else if parent.Config.External != nil && !done[parent] {
				if err := x.viewFiles(parent, c.UserPos()); err != nil {
					return nil, err
				}
			}
			done[parent] = true
		}
	}
	return "", nil
}

func (x *Context) viewFiles(node *graph.Node, pos diag.Pos) error {
	if stored, err := x.host.Session.Lookup(x.context(), node.Relation); stored != nil || err != nil {
		return err
	}
	config := node.Config.External
	location := config.Location
	if len(config.Partitions()) > 0 || value.Truthy(config.Options.At("per_thread_output")) {
		location += "/**/*." + config.Format + "*"
	}
	schema := graph.Relation{Database: node.Relation.Database, Schema: node.Relation.Schema}
	_, err := x.query(diag.Generated("create schema if not exists "+schema.SQL()+"; create view "+node.Relation.SQL()+
		" as "+config.Query(sqlscan.QuoteString(location), nil), pos))
	return err
}
