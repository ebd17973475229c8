package manifest

import (
	"cmp"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// propertyKinds returns the fields of the kinds that have no SQL file of their own.
func propertyKinds() map[graph.Kind][]field {
	shared := []field{dependsOnField(), {key: "refs", fallback: "[]"}, {key: "unrendered_config", fallback: "{}"}}
	reads := append(constants("sources", "[]", "metrics", "[]"), tagsField(), setting("meta", "{}"))
	semantic := []field{groupField(), {key: "metadata", fallback: "null"}}
	semanticConfig := constants("group", "null", "meta", "{}")
	return map[graph.Kind][]field{
		graph.Source:   sourceFields(),
		graph.UnitTest: unitTestFields(),
		graph.Exposure: slices.Concat(shared, reads, nulls("label", "maturity", "url"), constants("type", `"application"`),
			[]field{configField(tagsAndMeta()), nested("owner", open(nulls("email", "name")))}),
		graph.Metric: slices.Concat(shared, reads, semantic, nulls("filter", "time_granularity"),
			constants("type", `"simple"`, "type_params", "{}"),
			[]field{configField(semanticConfig), text("label", func(e *entry) string { return e.Name })}),
		graph.SemanticModel: slices.Concat(shared, semantic, nulls("label", "node_relation", "defaults", "primary_entity"),
			constants("model", `""`, "entities", "[]", "measures", "[]", "dimensions", "[]"), []field{configField(semanticConfig)}),
		graph.SavedQuery: slices.Concat(shared, semantic, constants("label", "null", "exports", "[]"), []field{
			tagsField(),
			nested("query_params", closed(constants("metrics", "[]", "group_by", "[]", "where", "null", "order_by", "[]", "limit", "null"))),
			configField(semanticConfig, nulls("export_as", "schema"), constants("cache", `{"enabled":false}`)),
		}),
	}
}

func sourceFields() []field {
	return slices.Concat(relationFields(), loadedAtFields(),
		[]field{
			text("source_name", func(e *entry) string { return e.SourceName }),
			text("identifier", func(e *entry) string { return cmp.Or(e.Relation.Name, e.Name) }),
			nested("quoting", closed(nulls("database", "schema", "identifier", "column"))),
			configField(nulls("event_time"), loadedAtFields(), tagsAndMeta()),
		},
		constants("source_description", `""`, "loader", `""`, "source_meta", "{}"),
		nulls("external", "unrendered_database", "unrendered_schema"))
}

func unitTestFields() []field {
	unit := func(e *entry) *graph.Unit { return cmp.Or(e.Unit, &graph.Unit{}) }
	return append(nulls("overrides", "checksum", "versions"),
		text("model", func(e *entry) string { return nameInID(unit(e).Model) }),
		derived("given", func(e *entry) any {
			given := value.NewList()
			for _, input := range unit(e).Given {
				fields := fixture(input)
				fields.Set("input", "ref("+value.Repr(nameInID(input.Node))+")")
				given.Items = append(given.Items, fields)
			}
			return given
		}),
		derived("expect", func(e *entry) any { return fixture(unit(e).Expect) }),
		textOrNull("schema", func(e *entry) string { return e.Relation.Schema }),
		derived("version", func(e *entry) any { return e.Version }),
		dependsOnField(), configField(tagsAndMeta()))
}

// nameInID returns the "orders" of "model.shop.orders".
func nameInID(id string) string {
	parts := strings.SplitN(id, ".", 3)
	return parts[len(parts)-1]
}

func fixture(f graph.Fixture) *value.Dict {
	if f.Query.Body != "" {
		return value.NewDict("rows", f.Query.Body, "format", "sql", "fixture", nil)
	}
	rows := value.NewList()
	for _, cells := range f.Rows {
		row := value.NewDict()
		for i, cell := range cells {
			row.Set(f.Columns[i], cell)
		}
		rows.Items = append(rows.Items, row)
	}
	return value.NewDict("rows", rows, "format", "dict", "fixture", nil)
}
