package duckdb

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// syntax implements engine.Syntax.
type syntax struct{ target *project.Target }

func (syntax) Scratch(name string) graph.Relation { return graph.Relation{Name: "__xform_" + name} }

func (syntax) CreateScratch(table graph.Relation, query diag.Text) diag.Text {
	return createAs("temporary table", table, query)
}

func (syntax) ReplaceTable(table graph.Relation, query diag.Text) diag.Text {
	return createAs("table", table, query)
}

func (s syntax) ReplaceView(view graph.Relation, query diag.Text) diag.Text {
	return createAs("view", view, s.namesInView(query, view.Database))
}

func createAs(kind string, relation graph.Relation, query diag.Text) diag.Text {
	return diag.Surround("create or replace "+kind+" "+relation.SQL()+" as (\n", query, "\n)")
}

// namesInView respells the names in a view's query that start with the view's own database. That
// part is dropped, so that the view still works when its file is attached under another name.
func (s syntax) namesInView(query diag.Text, database string) diag.Text {
	var out diag.Builder
	tokens := slices.Collect(sqlscan.Tokens(query.Body))
	catalogs, done := s.catalogs(), 0
	for i := 1; i+4 < len(tokens); i++ {
		before, first, schema, name := tokens[i-1], tokens[i], tokens[i+2], tokens[i+4]
		if !tokens[i+1].Is(".") || !tokens[i+3].Is(".") || before.Is(".") || !first.IsName() || !schema.IsName() ||
			graph.FoldName(first.Value()) != graph.FoldName(database) {
			continue
		}
		quoted := first.Kind == sqlscan.QuotedName && schema.Kind == sqlscan.QuotedName && name.Kind == sqlscan.QuotedName
		switch ambiguous := slices.Contains(catalogs, graph.FoldName(schema.Value())); {
		case ambiguous && (quoted || before.IsAny("from", "join")):
			// "x"."t" is ambiguous where x is both a catalog and a schema, so the name must stay
			// whole. DuckDB 2.0 itself drops the database once, so it is written twice.
			out.Append(query.Slice(done, schema.Start))
			done = first.Start
		case quoted:
			out.Append(query.Slice(done, first.Start))
			done = schema.Start
		}
	}
	out.Append(query.Slice(done, len(query.Body)))
	return out.Text()
}

// catalogs returns the folded names of the databases that are open.
func (s syntax) catalogs() []string {
	names := []string{"temp", "system"}
	for _, database := range s.target.Databases() {
		names = append(names, graph.FoldName(database.Name))
	}
	return names
}

func (syntax) ListColumns([]graph.Relation) []string {
	return []string{`select c.database_name, c.schema_name, c.table_name, r.is_view, r.comment, c.column_name, c.data_type, c.comment
		from duckdb_columns() as c join (
			select database_name, table_oid, false as is_view, comment from duckdb_tables()
			union all select database_name, view_oid, true, comment from duckdb_views() where not internal
		) as r using (database_name, table_oid) order by 1, 2, 3, c.column_index`}
}

func (syntax) ListIndexes(table graph.Relation) string {
	q := sqlscan.QuoteString
	return fmt.Sprintf(`select 'create ' || if(is_unique, 'unique ', '') || 'index "' || replace(index_name, '"', '""') || '" on ' || %s || regexp_extract(sql, '\(.*\)')
		from duckdb_indexes() where (lower(database_name), lower(schema_name), lower(table_name)) = (lower(%s), lower(%s), lower(%s))`,
		q(table.SQL()), q(table.Database), q(table.Schema), q(table.Name))
}

func (s syntax) UseUTC() string {
	if strings.Contains(strings.ToLower(fmt.Sprint(s.target.Config)), "timezone:") ||
		slices.ContainsFunc(s.target.Settings, func(set diag.Text) bool { return strings.Contains(strings.ToLower(set.Body), "timezone") }) {
		return ""
	}
	return "set session TimeZone = 'UTC'"
}

func (syntax) Exact(alias string, fields []graph.Field) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = alias + "." + sqlscan.QuoteName(field.Name)
	}
	return "encode(cast(row(" + strings.Join(columns, ", ") + ") as varchar))"
}

func (syntax) Same(a, b, _ string) string { return a + " is not distinct from " + b }

func (syntax) MD5(text string) string { return "md5(" + text + ")" }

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
		return graph.OptionSQL(setting)
	case key == "partition_by" || key == "force_quote" && text != "*":
		return "(" + strings.TrimSuffix(strings.TrimPrefix(text, "("), ")") + ")"
	case len(text) > 1 && (text[0] == '\'' || text[0] == '{') || text == "*":
		return text
	}
	return sqlscan.QuoteString(text)
}

func (syntax) ReadFiles(paths []string, fields []graph.Field, config *graph.ExternalConfig) string {
	if len(paths) == 0 {
		columns := make([]string, len(fields))
		for i, field := range fields {
			columns[i] = cast("null", field.Type) + " as " + sqlscan.QuoteName(field.Name)
		}
		return "select " + strings.Join(columns, ", ") + " where false"
	}
	files := make([]string, len(paths))
	for i, path := range paths {
		files[i] = sqlscan.QuoteString(sqlscan.EscapeGlob(path))
	}
	return config.Query("["+strings.Join(files, ", ")+"]", fields)
}
