package trino

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// syntax implements engine.Syntax. The connection gives scratch names and Now their meaning.
type syntax struct{ target *project.Target }

func (syntax) Traits() engine.Traits {
	return engine.Traits{TimeType: "timestamp ", KeepOrder: "set session skip_redundant_sort = false"}
}

func (syntax) Scratch(name string) graph.Relation { return graph.Relation{Name: scratchPrefix + name} }

func (s syntax) CreateScratch(table graph.Relation, query diag.Text) diag.Text {
	return s.ReplaceTable(table, query)
}

func (syntax) ReplaceTable(table graph.Relation, query diag.Text) diag.Text {
	return diag.Surround("create or replace table "+table.SQL(), tableDefinition(nil, query), "")
}

func (syntax) ReplaceView(view graph.Relation, query diag.Text) diag.Text {
	return diag.Surround("create or replace view "+view.SQL()+" as\n", query, "\n")
}

func (syntax) Function(name string) engine.Function {
	switch name {
	case "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "tablesample", "current_user", "current_role":
		return engine.VolatileWord
	case "now", "rand", "random", "uuid", "shuffle", "current_groups", "version":
		return engine.Volatile
	case "unnest", "sequence", "json_table":
		return engine.Generator
	}
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "ai_") {
		return engine.Volatile // it is kept in a catalog, where it may change
	}
	return engine.Ordinary
}

func (s syntax) UseUTC() string {
	if s.target.Cluster.TimeZone != "" {
		return ""
	}
	return "set time zone 'UTC'"
}

// Same spells out an equality where it can, because Trino joins by hash on nothing else.
func (syntax) Same(a, b, sqlType string) string {
	word, _, _ := strings.Cut(sqlType, "(")
	same := a + " is not distinct from " + b
	if !slices.Contains([]string{"VARCHAR", "INTEGER", "BIGINT", "DECIMAL", "DATE", "TIMESTAMP", "BOOLEAN", "UUID"}, word) || strings.HasSuffix(sqlType, "ZONE") {
		return same
	}
	return fmt.Sprintf("coalesce(cast(cast(%s as %s) as varchar), '') = coalesce(cast(cast(%s as %[2]s) as varchar), '') and %[4]s", a, sqlType, b, same)
}

func (syntax) MD5(text string) string { return "lower(to_hex(md5(to_utf8(" + text + "))))" }

// Exact gives text, since rows that hold a NULL cannot be ordered.
func (syntax) Exact(alias string, fields []graph.Field) string {
	texts := make([]string, len(fields))
	for i, field := range fields {
		switch column := alias + "." + sqlscan.QuoteName(field.Name); sqlscan.Verb(field.Type) {
		case "array", "map", "row":
			texts[i] = "json_format(cast(" + column + " as json))"
		case "varbinary":
			texts[i] = "to_hex(" + column + ")"
		default:
			texts[i] = "cast(" + column + " as varchar)"
		}
	}
	return "json_format(cast(array[" + strings.Join(texts, ", ") + "] as json))"
}

func (syntax) Now() string { return nowWord }

// Trino has no indexes, and the runner refuses to store files.

func (syntax) ListIndexes(graph.Relation) string { return "" }

func (syntax) WriteFile(graph.Relation, []graph.Field, string, *graph.ExternalConfig) string {
	return ""
}

func (syntax) ReadFiles([]string, []graph.Field, *graph.ExternalConfig) string { return "" }
