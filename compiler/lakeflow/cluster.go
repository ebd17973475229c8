package lakeflow

import (
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// refuseLocal marks a dataset that reads what only DuckDB can, if the target is a cluster.
func (f *Frontend) refuseLocal(t *table, input graph.Input) {
	const instead = "load them into a table of one of the cluster's catalogs and read that, or leave the dataset out with --exclude"
	switch {
	case f.project.Target.Cluster == nil:
	case input.Files != nil:
		t.node.RefuseOnCluster(input.Pos, "files through "+string(input.Files.Reader), instead)
	case input.Delta != nil:
		t.node.RefuseOnCluster(input.Pos, "a Delta table at a path", "read it by name, through a catalog with Trino's Delta Lake connector")
	case input.EventLog:
		t.node.RefuseOnCluster(input.Pos, "event_log()", "read the table "+graph.LedgerSchema+".event_log")
	}
}

// refusePython does so for one whose function works on rows.
func (f *Frontend) refusePython(t *table, query *Query) {
	if f.project.Target.Cluster != nil && query.PassesRows.Known() {
		t.node.RefuseOnCluster(query.PassesRows, "rows in Python", "build it on a DuckDB target, or write this step with DataFrame methods or in SQL")
	}
}

// partition gives a cluster's table the partitions that its dataset declares.
func (f *Frontend) partition(t *table) {
	if f.project.Target.Cluster == nil || len(t.PartitionBy) == 0 {
		return
	}
	columns := make([]string, len(t.PartitionBy))
	for i, name := range t.PartitionBy {
		columns[i] = sqlscan.QuoteName(strings.ToLower(name))
	}
	t.node.Config.Properties = []graph.Property{graph.Partitioning(columns, t.Pos)}
}
