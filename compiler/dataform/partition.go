package dataform

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// partition gives a cluster's table the partitions of its partitionBy.
func (f *Frontend) partition(node *graph.Node, a *action) {
	if kind := node.Config.Materialized; f.project.Target.Cluster == nil || kind != graph.Table && kind != graph.Incremental {
		return
	}
	for _, expression := range a.texts("partitionBy") {
		if field := partitionField(expression); field != "" {
			node.Config.Properties = []graph.Property{graph.Partitioning([]string{field}, a.keyPos("partitionBy"))}
		} else {
			node.RefuseOnCluster(a.keyPos("partitionBy"), "the partitions "+expression, "give a column, DATE(column), or a column truncated to HOUR, DAY, MONTH or YEAR")
		}
	}
}

// partitionField spells one of BigQuery's partition expressions as Iceberg does, or returns "".
func partitionField(expression string) string {
	tokens := slices.Collect(sqlscan.Tokens(strings.ToLower(strings.ReplaceAll(expression, "`", `"`))))
	switch {
	case len(tokens) == 1 && tokens[0].IsName():
		return sqlscan.QuoteName(tokens[0].Value())
	case len(tokens) == 4 && tokens[0].Is("date") && tokens[2].IsName():
		return "day(" + sqlscan.QuoteName(tokens[2].Value()) + ")"
	case len(tokens) == 6 && tokens[0].IsAny("date_trunc", "datetime_trunc", "timestamp_trunc") && tokens[2].IsName() &&
		tokens[4].IsAny("hour", "day", "month", "year"):
		return tokens[4].Text + "(" + sqlscan.QuoteName(tokens[2].Value()) + ")"
	}
	return ""
}
