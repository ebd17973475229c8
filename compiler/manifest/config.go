package manifest

import (
	"xform/compiler/graph"
	"xform/compiler/value"
)

// configField returns `config`: the node's Settings over dbt's defaults.
func configField(parts ...[]field) field {
	enabled := derived("enabled", func(e *entry) any { return !e.disabled })
	l := open(append([][]field{{enabled}}, parts...)...)
	f := nested("config", l)
	f.derive = func(buf []byte, e *entry) []byte { return l.append(buf, e.Settings, e) }
	return f
}

func tagsAndMeta() []field {
	return []field{{key: "tags", fallback: "[]", reshape: appendAsList}, {key: "meta", fallback: "{}"}}
}

func docsLayout() *layout { return closed(constants("show", "true", "node_color", "null")) }

func contractFields() []field {
	return []field{derived("enforced", func(e *entry) any { return e.Config.Contract }), {key: "alias_types", fallback: "true"}}
}

// builtConfig returns the settings of models, seeds, snapshots, analyses and hooks.
func builtConfig(materialized graph.Materialization, own ...field) field {
	return configField(
		nulls("alias", "schema", "database"), tagsAndMeta(),
		[]field{
			textOrNull("group", func(e *entry) string { return e.Group }),
			text("materialized", func(e *entry) string {
				if e.Kind == graph.Model && e.Config.Materialized != "" {
					return string(e.Config.Materialized)
				}
				return string(materialized)
			}),
			hooksField("post-hook", "post_hook"), hooksField("pre-hook", "pre_hook"),
			nested("docs", docsLayout()), nested("contract", closed(contractFields())),
		},
		nulls("incremental_strategy", "batch_size", "begin", "full_refresh", "unique_key", "event_time", "concurrent_batches"),
		constants("lookback", "1", "persist_docs", "{}", "quoting", "{}", "column_types", "{}", "on_schema_change", `"ignore"`,
			"on_configuration_change", `"apply"`, "grants", "{}", "packages", "[]"),
		own,
	)
}

func hooksField(key, alias string) field {
	hook := closed(constants("sql", `""`, "transaction", "true", "index", "null"))
	return field{key: key, alias: alias, fallback: "[]", reshape: func(buf []byte, given any, e *entry) []byte {
		buf = append(buf, '[')
		for _, item := range asList(given) {
			fields := asDict(item)
			if fields == nil {
				fields = value.NewDict("sql", value.Str(item))
			}
			buf = hook.append(appendComma(buf), fields, e)
		}
		return append(buf, ']')
	}}
}

func snapshotConfig() field {
	names := closed(nulls("dbt_valid_to", "dbt_valid_from", "dbt_scd_id", "dbt_updated_at", "dbt_is_deleted"))
	own := nulls("strategy", "target_schema", "target_database", "updated_at", "check_cols", "dbt_valid_to_current")
	return builtConfig(graph.History, append(own, nested("snapshot_meta_column_names", names))...)
}

func testConfig() field {
	severity := text("severity", func(e *entry) string {
		if e.Check != nil && e.Check.WarnOnly {
			return "WARN"
		}
		return "ERROR"
	})
	return configField(
		nulls("alias", "database", "group", "store_failures", "store_failures_as", "where", "limit"), tagsAndMeta(), []field{severity},
		constants("schema", `"dbt_test__audit"`, "materialized", `"test"`, "fail_calc", `"count(*)"`, "warn_if", `"!= 0"`, "error_if", `"!= 0"`),
	)
}

func freshnessField() field {
	age := closed(nulls("count", "period"))
	l := closed([]field{nested("warn_after", age), nested("error_after", age)}, nulls("filter"))
	f := nested("freshness", l)
	f.derive = func(buf []byte, e *entry) []byte {
		if _, turnedOff := asDict(e.details.At("unrendered_config")).Lookup("freshness"); turnedOff {
			return append(buf, "null"...)
		}
		return value.AppendJSON(buf, criteria(e.Freshness))
	}
	return f
}

func criteria(freshness *graph.Freshness) *value.Dict {
	if freshness == nil {
		freshness = &graph.Freshness{}
	}
	age := func(a graph.Age) *value.Dict {
		if a.Period == "" {
			return value.NewDict("count", nil, "period", nil)
		}
		return value.NewDict("count", a.Count, "period", a.Period)
	}
	return value.NewDict("warn_after", age(freshness.WarnAfter), "error_after", age(freshness.ErrorAfter), "filter", optional(freshness.Filter))
}

func loadedAtFields() []field {
	return []field{freshnessField(), {key: "loaded_at_query", fallback: "null"}, textOrNull("loaded_at_field", func(e *entry) string {
		if e.Freshness == nil {
			return ""
		}
		return e.Freshness.Field
	})}
}
