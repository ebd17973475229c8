package lakeflow

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sparksql"
)

// copySuffix names the materialized view that keeps a streaming table's rows at its LOCATION.
const copySuffix = "_delta"

// addCopies gives the LOCATION of each streaming table to a materialized view of it. The table
// itself stays in the database, where its progress commits with its rows.
func (f *Frontend) addCopies() {
	for _, d := range f.datasets {
		if d.Kind != StreamingTable || d.Location == "" || d.Broken {
			continue
		}
		name, quoted := slices.Clone(d.Name), make([]string, len(d.Name))
		for i, part := range name {
			quoted[i] = backticked(part)
		}
		name[len(name)-1] += copySuffix
		code := "SELECT * FROM " + strings.Join(quoted, ".")
		parsed, err := sparksql.ParseQuery(diag.Generated(code, d.Pos), f.dialect)
		if f.report(err) {
			continue
		}
		properties := maps.Clone(d.Properties)
		delete(properties, "delta.appendOnly") // the copy is overwritten
		f.datasets = append(f.datasets, &Dataset{
			Name: name, In: d.In, Pos: d.Pos, Kind: MaterializedView, Private: d.Private, Code: code,
			Location: d.Location, PartitionBy: d.PartitionBy, Properties: properties,
			Query: &Query{Template: sqlTemplate{f, parsed, d.In}, Reads: []Read{declaredRead(parsed.Reads[0], d.In)}, Code: code},
		})
	}
}

// locate makes a materialized view with a LOCATION a Delta table there.
func (f *Frontend) locate(t *table) error {
	if t.Location == "" || t.Kind == StreamingTable {
		return nil
	}
	if t.Kind != MaterializedView {
		return unsupported(t.Pos, "LOCATION on a "+t.Kind.String()).WithHint("remove it, or make %s a materialized view", t.Name)
	}
	location, err := f.project.DataPath(t.Location)
	if err != nil {
		return diag.Wrap(t.Pos, err)
	}
	t.node.Config.Materialized = graph.External
	t.node.Config.External = &graph.ExternalConfig{Location: location, Format: "delta", Delta: &graph.DeltaConfig{PartitionBy: t.PartitionBy, Properties: t.Properties}}
	return nil
}
