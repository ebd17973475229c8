package lakeflow

import (
	"context"
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// configure says how a dataset's node is built.
func (f *Frontend) configure(t *table) {
	node := t.node
	switch t.Kind {
	case StreamingTable:
		t.configureStream()
	case MaterializedView:
		node.Config.Materialized = graph.Table
	case View:
		node.Config.Materialized = graph.View
	case TemporaryView:
		node.Config.Materialized = graph.Ephemeral
	}
	if t.Kind != StreamingTable && t.Query != nil {
		node.Template = t.Query.Template
	}
	t.describe()
	f.partition(t)
	inherited, err := graph.ReadExpectations(t.folder.At("expectations"), "on_violation", t.Pos)
	f.report(err)
	node.Config.Expectations = slices.Concat(inherited, t.Expectations)
	if refresh := t.folder.At("full_refresh"); refresh != nil {
		node.Config.FullRefresh = new(value.Truthy(refresh))
	}
	if !t.Broken && !t.disabled {
		f.report(t.validate())
		f.report(f.locate(t))
	}
	t.settle()
}

func (t *table) configureStream() {
	stream := &graph.StreamConfig{Protected: strings.EqualFold(t.Properties["pipelines.reset.allowed"], "false")}
	t.node.Config.Materialized, t.node.Config.Stream = graph.Streaming, stream
	var appended allRows
	for _, flow := range t.flows {
		built := &graph.Flow{Name: flow.Name, Pos: flow.Pos, Once: flow.Once, CDC: flow.CDC}
		if flow.Query != nil {
			built.Template = flow.Query.Template
		}
		if stream.Flows = append(stream.Flows, built); flow.CDC == nil {
			appended = append(appended, built.Template)
		}
	}
	if len(appended) == len(t.flows) {
		t.node.Template = appended
	}
}

// allRows is the query of all the rows that flows append.
type allRows []graph.Template

func (flows allRows) Render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	if len(flows) == 1 {
		return flows[0].Render(ctx, scope)
	}
	var out diag.Builder
	for i, flow := range flows {
		query, err := flow.Render(ctx, scope)
		if err != nil {
			return query, err
		}
		if i > 0 {
			out.Plain("\nunion all by name\n")
		}
		out.Append(diag.Surround("select * from (\n", query, "\n)"))
	}
	return out.Text(), nil
}

func (t *table) describe() {
	node := t.node
	node.Config.CommentRelation = t.Comment != "" && node.Writes()
	for _, column := range t.Columns {
		node.Columns = append(node.Columns, graph.Column{Name: column.Name, Type: column.Type, Description: column.Comment, Pos: column.Pos})
		node.Config.CommentColumns = node.Config.CommentColumns || column.Comment != "" && node.Writes()
		if t.Kind == MaterializedView || t.Kind == StreamingTable {
			node.Config.Shape = append(node.Config.Shape, column.ShapeColumn)
		}
	}
}

// settle gives the node its tags, and its settings under dbt's keys.
func (t *table) settle() {
	node := t.node
	tags, _ := value.AsSlice(t.folder.At("tags"))
	for _, tag := range tags {
		if !slices.Contains(node.Tags, value.Str(tag)) {
			node.Tags = append(node.Tags, value.Str(tag))
		}
	}
	node.Settings = value.NewDict("enabled", !t.disabled, "tags", value.Strings(slices.Clone(node.Tags)), "meta", value.NewDict(),
		"materialized", string(node.Config.Materialized))
	for _, key := range []string{"schema", "meta", "docs", "full_refresh"} {
		if setting := t.folder.At(key); setting != nil {
			node.Settings.Set(key, setting)
		}
	}
	properties := value.NewDict()
	for _, key := range slices.Sorted(maps.Keys(t.Properties)) {
		properties.Set(key, t.Properties[key])
	}
	declared := value.NewDict("expectations", graph.ExpectationsSetting(node.Config.Expectations), "tblproperties", properties, "private", t.Private,
		"partition_by", value.Strings(t.PartitionBy), "cluster_by", value.Strings(t.ClusterBy), "location", t.Location)
	for key, setting := range declared.All() {
		if value.Truthy(setting) {
			node.Settings.Set(key, setting)
		}
	}
}
