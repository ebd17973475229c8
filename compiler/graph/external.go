package graph

import (
	"slices"
	"strings"

	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// ExternalConfig configures an External node.
type ExternalConfig struct {
	Location    string      // as the project spells it; relative paths start at the working directory
	Format      string      // parquet, csv, json or delta
	Options     *value.Dict // of COPY, under lower-case keys
	ReadOptions *value.Dict // of the function that reads the file back
	// ReadsItself lets the model replace a file that it reads and did not write.
	ReadsItself bool
	// Delta is set where Format is delta. The options are then unused.
	Delta *DeltaConfig
}

// DeltaConfig says how a model's rows enter a Delta table.
type DeltaConfig struct {
	// Append adds them to the table's rows, where otherwise they replace those.
	Append         bool
	OnSchemaChange SchemaPolicy // under Append
	PartitionBy    []string
	Properties     map[string]string
}

// Delta returns how the node writes a Delta table, or nil if it writes none.
func (n *Node) Delta() *DeltaConfig {
	if n.Config.External == nil {
		return nil
	}
	return n.Config.External.Delta
}

// Partitions returns the folded names of the columns by which the output is split into folders.
func (c *ExternalConfig) Partitions() []string {
	var names []string
	setting := c.Options.At("partition_by")
	if setting == nil {
		return nil
	}
	for token := range sqlscan.Tokens(value.Str(setting)) {
		if token.Kind != sqlscan.Symbol {
			names = append(names, FoldName(token.Value()))
		}
	}
	return names
}

// Query returns the query that reads the node's files back. files is SQL for a pattern or a list
// of paths. fields are the columns that were written, or nil if they are not known.
func (c *ExternalConfig) Query(files string, fields []Field) string {
	if c.Delta != nil {
		return "select * from delta_scan(" + files + ")"
	}
	arguments := []string{files}
	for key, setting := range c.readOptions(fields).All() {
		arguments = append(arguments, value.Str(key)+" = "+OptionSQL(setting))
	}
	return "select * from read_" + c.Format + "(" + strings.Join(arguments, ", ") + ")"
}

// readOptions tells the reader how the file was written, so that it need not guess.
func (c *ExternalConfig) readOptions(fields []Field) *value.Dict {
	options := value.NewDict()
	written := func(as string, keys ...string) {
		for _, key := range keys {
			if setting, ok := c.Options.Get(key); ok {
				if text, isText := setting.(string); isText && len(text) > 1 && text[0] == '\'' {
					scanner := sqlscan.NewScanner(text)
					setting = scanner.Next().Value()
				}
				options.Set(as, setting)
			}
		}
	}
	if c.Format != "parquet" {
		written("compression", "compression")
	}
	if c.Format == "csv" {
		options.Set("delim", ",")
		options.Set("header", true)
		written("delim", "delimiter", "delim", "sep")
		written("nullstr", "nullstr", "null")
		written("header", "header")
		if header := strings.ToLower(value.Str(options.At("header"))); fields != nil && (header == "false" || header == "0") {
			var names []string
			for _, field := range fields {
				if !slices.Contains(c.Partitions(), FoldName(field.Name)) {
					names = append(names, field.Name)
				}
			}
			options.Set("names", value.Strings(names))
		}
	}
	for key, setting := range c.ReadOptions.All() {
		if key == "sep" || key == "delimiter" {
			key = "delim"
		}
		options.Set(key, setting)
	}
	return options
}

// OptionSQL returns the value of a file option as a literal.
func OptionSQL(setting any) string {
	if text, ok := setting.(string); ok {
		return sqlscan.QuoteString(text)
	}
	var parts []string
	if dict, ok := setting.(*value.Dict); ok {
		for key, item := range dict.All() {
			parts = append(parts, OptionSQL(key)+": "+OptionSQL(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if items, ok := value.AsSlice(setting); ok {
		for _, item := range items {
			parts = append(parts, OptionSQL(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return value.Str(setting)
}
