package dbt

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

func (c configReader) incremental() {
	config := &c.Config.Incremental
	config.Strategy = graph.Strategy(c.text("incremental_strategy"))
	if m := c.strategyMacro(); m != nil {
		// Nothing is known of what the macro does, which is the most that holds for appending too.
		config.Strategy, config.Writer = graph.Append, &batchWriter{c.f, c.resource, m}
	}
	switch config.Strategy {
	case "", "default":
		config.Strategy = graph.Append
		if c.has("unique_key") {
			config.Strategy = graph.DeleteInsert
		}
	case graph.Append, graph.DeleteInsert:
	case graph.Merge:
		c.merge()
	case graph.InsertOverwrite:
		if config.PartitionBy = c.partitions(); len(config.PartitionBy) == 0 {
			c.refuse("incremental_strategy", "insert_overwrite without partition_by", "set partition_by to the columns whose values a batch replaces")
		}
	case graph.Microbatch:
		c.microbatch()
	default:
		config.Strategy = graph.Append
		c.unknownChoice("incremental_strategy", "the incremental strategy", []string{"append", "merge", "delete+insert", "insert_overwrite", "microbatch"})
	}
	config.Predicates = c.texts("predicates")
	if len(config.Predicates) == 0 {
		config.Predicates = c.texts("incremental_predicates")
	}
	policies := []string{"ignore", "fail", "append_new_columns", "sync_all_columns"}
	if policy := c.text("on_schema_change"); slices.Contains(policies, policy) {
		config.OnSchemaChange = graph.SchemaPolicy(policy)
	} else if c.has("on_schema_change") {
		// dbt goes on too.
		c.f.warn("ValidationWarning", c.errorf("on_schema_change", "on_schema_change cannot be '%s', so it has no effect", policy).
			WithHint("choose one of: %s", strings.Join(policies, ", ")).WithSuggestion(policy, policies))
	}
	if policy := c.oneOf("on_logic_change", "fail", "accept", "full_refresh"); policy != "fail" {
		config.OnLogicChange = graph.LogicPolicy(policy)
	}
}

func (c configReader) merge() {
	config := &c.Config.Incremental
	config.UpdateColumns, config.ExcludeColumns = c.texts("merge_update_columns"), c.texts("merge_exclude_columns")
	if len(config.UpdateColumns) > 0 && len(config.ExcludeColumns) > 0 {
		c.f.report(c.errorf("merge_exclude_columns", "%s sets both merge_update_columns and merge_exclude_columns", c.Name).WithHint("keep one of them"))
	}
	config.UpdateCondition, config.InsertCondition = c.condition("merge_update_condition"), c.condition("merge_insert_condition")
	config.UpdateExpressions = c.dict("merge_update_set_expressions")
}

// condition reads one condition, or a list of which all must hold.
func (c configReader) condition(key string) string {
	parts := c.texts(key)
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return "(" + strings.Join(parts, ") and (") + ")"
}

// partitions reads partition_by as columns, or as BigQuery's mapping with a field and a granularity.
func (c configReader) partitions() []string {
	spec, ok := value.AsDict(c.Settings.At("partition_by"))
	if !ok {
		return c.texts("partition_by")
	}
	field := textOf(spec.At("field"))
	if field == "" {
		c.reject("partition_by", "a column, a list of columns, or a mapping with a field")
	}
	if spec.At("range") != nil {
		c.refuse("partition_by", "partitions by range", "give partition_by an expression, such as id // 1000")
	}
	dataType := strings.ToLower(cmp.Or(textOf(spec.At("data_type")), "date"))
	if !slices.Contains([]string{"date", "datetime", "timestamp"}, dataType) {
		return []string{field}
	}
	return []string{"date_trunc(" + sqlscan.QuoteString(cmp.Or(textOf(spec.At("granularity")), "day")) + ", " + field + ")"}
}

func (c configReader) microbatch() {
	config := &c.Config.Incremental
	for _, key := range []string{"event_time", "batch_size", "begin"} {
		c.need(key, "incremental_strategy", "microbatch")
	}
	config.BatchSize = c.oneOf("batch_size", "day", "hour", "month", "year")
	config.Lookback = c.count("lookback", 1)
	var ok bool
	if config.Begin, ok = parseTime(c.text("begin")); !ok && c.has("begin") {
		c.reject("begin", "a date or a time, such as 2024-01-31")
	}
}

// parseTime reads a date or a time in ISO form. One without a zone is in UTC.
func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if parsed, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return parsed.UTC(), true
		}
	}
	return time.Time{}, false
}

func (c configReader) snapshot() {
	c.need("strategy", "materialized", "a snapshot")
	c.need("unique_key", "strategy", "a snapshot")
	config := &graph.SnapshotConfig{UpdatedAt: c.text("updated_at"), ValidToCurrent: c.text("dbt_valid_to_current")}
	c.Config.Snapshot = config
	switch c.text("strategy") {
	case "":
	case "timestamp":
		c.need("updated_at", "strategy", "the timestamp strategy")
		if c.has("check_cols") {
			c.f.report(c.errorf("check_cols", "the timestamp strategy takes no check_cols").WithHint("remove them, or use the check strategy"))
		}
	case "check":
		c.need("check_cols", "strategy", "the check strategy")
		config.ByCheck = true
		if text, isText := value.AsString(c.Settings.At("check_cols")); !isText {
			config.CheckColumns = c.texts("check_cols")
		} else if text != "all" && text != "" {
			c.reject("check_cols", "'all' or a list of columns")
		}
	default:
		c.unknownChoice("strategy", "the snapshot strategy", []string{"timestamp", "check"})
	}

	config.HardDeletes = c.oneOf("hard_deletes", "ignore", "invalidate", "new_record")
	if legacy := c.Settings.At("invalidate_hard_deletes"); legacy != nil && c.has("hard_deletes") {
		c.f.report(c.errorf("hard_deletes", "%s sets both hard_deletes and invalidate_hard_deletes", c.Name).WithHint("keep only hard_deletes"))
	} else if value.Truthy(legacy) {
		config.HardDeletes = "invalidate"
	}
	names := c.dict("snapshot_meta_column_names")
	name := func(usual string) string { return cmp.Or(textOf(names.At(usual)), usual) }
	config.Names = graph.SnapshotNames{
		ID: name("dbt_scd_id"), UpdatedAt: name("dbt_updated_at"), ValidFrom: name("dbt_valid_from"), ValidTo: name("dbt_valid_to"), IsDeleted: name("dbt_is_deleted"),
	}
}
