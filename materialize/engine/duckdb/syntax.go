package duckdb

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// syntax implements engine.Syntax.
type syntax struct{}

func (syntax) Scratch(name string) graph.Relation { return graph.Relation{Name: "__xform_" + name} }

func (syntax) CreateScratch(table graph.Relation, query diag.Text) diag.Text {
	return createAs("temporary table", table, query)
}

func (syntax) ReplaceTable(table graph.Relation, query diag.Text) diag.Text {
	return createAs("table", table, query)
}

func (syntax) ReplaceView(view graph.Relation, query diag.Text) diag.Text {
	return createAs("view", view, withoutCatalog(query, view.Database))
}

func createAs(kind string, relation graph.Relation, query diag.Text) diag.Text {
	return diag.Surround("create or replace "+kind+" "+relation.SQL()+" as (\n", query, "\n)")
}

// withoutCatalog drops database from the quoted three-part names in a view's query, so that the
// view still works when its file is attached under another name.
func withoutCatalog(query diag.Text, database string) diag.Text {
	var out diag.Builder
	tokens := slices.Collect(sqlscan.Tokens(query.Body))
	quoted, done := sqlscan.QuoteName(database), 0
	for i := 0; i+4 < len(tokens); i++ {
		if tokens[i].Text != quoted || i > 0 && tokens[i-1].Is(".") || !tokens[i+1].Is(".") || !tokens[i+3].Is(".") ||
			tokens[i+2].Kind != sqlscan.QuotedName || tokens[i+4].Kind != sqlscan.QuotedName {
			continue
		}
		// DuckDB finds "x"."t" ambiguous where x is both a catalog and a schema.
		if schema := graph.FoldName(tokens[i+2].Value()); schema == graph.FoldName(database) || schema == "temp" || schema == "system" {
			continue
		}
		out.Append(query.Slice(done, tokens[i].Start))
		done = tokens[i+2].Start
	}
	out.Append(query.Slice(done, len(query.Body)))
	return out.Text()
}

func (syntax) AlterType(table graph.Relation, column, sqlType string) string {
	return fmt.Sprintf("alter table %s alter column %s type %s", table.SQL(), sqlscan.QuoteName(column), sqlType)
}

func (syntax) ListColumns() string {
	return `select c.database_name, c.schema_name, c.table_name, r.is_view, r.comment, c.column_name, c.data_type, c.comment
		from duckdb_columns() as c join (
			select database_name, table_oid, false as is_view, comment from duckdb_tables()
			union all select database_name, view_oid, true, comment from duckdb_views() where not internal
		) as r using (database_name, table_oid) order by 1, 2, 3, c.column_index`
}

func (syntax) Exact(expression string) string { return "encode(cast(" + expression + " as varchar))" }

func (syntax) Now() string { return "now()::timestamp" }

func cast(expression, sqlType string) string {
	if sqlType == `"NULL"` {
		return "null"
	}
	return "cast(" + expression + " as " + sqlType + ")"
}

func (syntax) WriteFile(table graph.Relation, fields []graph.Field, path string, config *graph.ExternalConfig) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = sqlscan.QuoteName(field.Name)
		if exact := withoutHugeints(field.Type); config.Format == "parquet" && exact != field.Type {
			columns[i] = cast(columns[i], exact) + " as " + columns[i]
		}
	}
	options := []string{"format " + config.Format}
	for key, setting := range config.Options.All() {
		if key != "format" {
			options = append(options, value.Str(key)+" "+writeOption(value.Str(key), setting))
		}
	}
	return fmt.Sprintf("copy (select %s from %s) to %s (%s)",
		strings.Join(columns, ", "), table.SQL(), sqlscan.QuoteString(path), strings.Join(options, ", "))
}

// withoutHugeints replaces the type that Parquet would round to DOUBLE.
func withoutHugeints(sqlType string) string {
	var out strings.Builder
	done := 0
	for token := range sqlscan.Tokens(sqlType) {
		if token.Text == "HUGEINT" || token.Text == "UHUGEINT" {
			out.WriteString(sqlType[done:token.Start] + "DECIMAL(38,0)")
			done = token.End()
		}
	}
	return out.String() + sqlType[done:]
}

// writeOption spells the value of an option of COPY. Projects give some of them as SQL.
func writeOption(key string, setting any) string {
	text, isText := setting.(string)
	switch {
	case !isText:
		return optionValue(setting)
	case key == "partition_by" || key == "force_quote" && text != "*":
		return "(" + strings.TrimSuffix(strings.TrimPrefix(text, "("), ")") + ")"
	case len(text) > 1 && (text[0] == '\'' || text[0] == '{') || text == "*":
		return text
	}
	return sqlscan.QuoteString(text)
}

func optionValue(setting any) string {
	if text, ok := setting.(string); ok {
		return sqlscan.QuoteString(text)
	}
	var parts []string
	if dict, ok := setting.(*value.Dict); ok {
		for key, item := range dict.All() {
			parts = append(parts, optionValue(key)+": "+optionValue(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if items, ok := value.AsSlice(setting); ok {
		for _, item := range items {
			parts = append(parts, optionValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return value.Str(setting)
}

func (syntax) ReadFiles(paths []string, fields []graph.Field, config *graph.ExternalConfig) string {
	if len(paths) == 0 {
		columns := make([]string, len(fields))
		for i, field := range fields {
			columns[i] = cast("null", field.Type) + " as " + sqlscan.QuoteName(field.Name)
		}
		return "select " + strings.Join(columns, ", ") + " where false"
	}
	literal := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
	files := make([]string, len(paths))
	for i, path := range paths {
		files[i] = sqlscan.QuoteString(literal.Replace(path))
	}
	arguments := []string{"[" + strings.Join(files, ", ") + "]"}
	for key, setting := range readOptions(fields, config).All() {
		arguments = append(arguments, value.Str(key)+" = "+optionValue(setting))
	}
	return fmt.Sprintf("select * from read_%s(%s)", config.Format, strings.Join(arguments, ", "))
}

// readOptions tells the reader how the file was written, so that it need not guess.
func readOptions(fields []graph.Field, config *graph.ExternalConfig) *value.Dict {
	options := value.NewDict()
	written := func(as string, keys ...string) {
		for _, key := range keys {
			if setting, ok := config.Options.Get(key); ok {
				if text, isText := setting.(string); isText && len(text) > 1 && text[0] == '\'' {
					scanner := sqlscan.NewScanner(text)
					setting = scanner.Next().Value()
				}
				options.Set(as, setting)
			}
		}
	}
	if config.Format != "parquet" {
		written("compression", "compression")
	}
	if config.Format == "csv" {
		options.Set("delim", ",")
		options.Set("header", true)
		written("delim", "delimiter", "delim", "sep")
		written("nullstr", "nullstr", "null")
		written("header", "header")
		if header := strings.ToLower(value.Str(options.At("header"))); header == "false" || header == "0" {
			var names []string
			for _, field := range fields {
				if !slices.Contains(config.Partitions(), graph.FoldName(field.Name)) {
					names = append(names, field.Name)
				}
			}
			options.Set("names", value.Strings(names))
		}
	}
	for key, setting := range config.ReadOptions.All() {
		if key == "sep" || key == "delimiter" {
			key = "delim"
		}
		options.Set(key, setting)
	}
	return options
}
