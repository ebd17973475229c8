package dbt

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// delta reads the settings of an external model whose format is delta.
func (c configReader) delta(location string, options *value.Dict) {
	if location == "" {
		c.f.report(c.errorf("format", "%s is a Delta table, so it needs a location", c.Name).WithHint("set location to a folder or an s3:// URL"))
	}
	known := []string{"format", "mode", "partition_by"}
	for key := range options.All() {
		if name := value.Str(key); !slices.Contains(known, name) {
			c.f.report(c.errorf("options", "the option '%s' does not apply to a Delta table", name).
				WithHint("options may hold mode and partition_by").WithSuggestion(name, known))
		}
	}
	for _, key := range []string{"unique_key", "incremental_strategy"} {
		if c.has(key) {
			c.refuse(key, key+" on a Delta table", "merge in an incremental model, and write that to the Delta table")
		}
	}
	mode := c.oneOf("mode", "overwrite", "append")
	if given := options.At("mode"); given != nil && !c.has("mode") {
		if mode = value.Str(given); mode != "overwrite" && mode != "append" {
			c.f.report(c.errorf("options", "mode cannot be '%s'", mode).WithHint("choose overwrite or append"))
		}
	}
	config := &graph.DeltaConfig{Append: mode == "append", Properties: map[string]string{}}
	if c.has("on_schema_change") && config.Append {
		config.OnSchemaChange = graph.SchemaPolicy(c.oneOf("on_schema_change", "ignore", "fail", "append_new_columns"))
	}
	partitions := c.Settings.At("partition_by")
	if partitions == nil {
		partitions = options.At("partition_by")
	}
	if items, isList := value.AsSlice(partitions); isList {
		for _, item := range items {
			config.PartitionBy = append(config.PartitionBy, value.Str(item))
		}
	} else if partitions != nil {
		for name := range strings.SplitSeq(strings.Trim(value.Str(partitions), "() "), ",") {
			config.PartitionBy = append(config.PartitionBy, strings.Trim(name, `" `))
		}
	}
	for key, setting := range c.dict("tblproperties").All() {
		config.Properties[value.Str(key)] = graph.CellText(setting, "")
	}
	c.Config.External = &graph.ExternalConfig{Location: location, Format: "delta", Options: value.NewDict(), Delta: config}
}
