package duckdb

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

func (c *conn) Named(ctx context.Context, dotted []string) ([]graph.Stored, error) {
	name := dotted[len(dotted)-1]
	if err := c.db.loadCatalog(ctx); err != nil {
		return nil, err
	}
	if found, sure := c.db.catalog.named(graph.FoldName(name)); sure {
		return found, nil
	}
	return c.list(ctx, sameName("name", name))
}

// own refuses a relation that another system keeps, which is too costly to look into.
func (c *conn) own(ctx context.Context, relation graph.Relation) error {
	if graph.FoldName(relation.Database) == graph.FoldName(c.db.target.Database) {
		return nil
	}
	rows, err := c.Run(ctx, diag.Plain("select 1 from duckdb_databases() where type = 'duckdb' and not internal and "+sameName("database_name", relation.Database)))
	if err == nil && len(rows.Values) == 0 {
		return engine.ErrForeign
	}
	return err
}

func (c *conn) Measure(ctx context.Context, table graph.Relation) (engine.Size, error) {
	if err := c.own(ctx, table); err != nil {
		return engine.Size{}, err
	}
	rows, err := c.Run(ctx, diag.Plain(fmt.Sprintf("select count(*), (select count(*) from (describe %s)) from %[1]s", table.SQL())))
	if err != nil {
		return engine.Size{}, err
	}
	return engine.Size{Rows: rows.Values[0][0].(int), Columns: rows.Values[0][1].(int)}, nil
}

func (c *conn) ViewSQL(ctx context.Context, view graph.Relation) (string, error) {
	if err := c.own(ctx, view); err != nil {
		return "", err
	}
	definitions := &c.db.views
	definitions.Lock()
	defer definitions.Unlock()
	// Asking for one costs as much as asking for all.
	if definitions.sql == nil || c.db.writes.Since(view, definitions.read) {
		now := c.db.writes.Now()
		rows, err := c.Run(ctx, diag.Plain("select database_name, schema_name, view_name, sql from duckdb_views() where not internal"))
		if err != nil {
			return "", err
		}
		definitions.sql, definitions.read = map[graph.Relation]string{}, now
		for _, row := range rows.Values {
			definitions.sql[graph.Relation{Database: row[0].(string), Schema: row[1].(string), Name: row[2].(string)}.Key()] = graph.CellText(row[3], "")
		}
	}
	if sql, ok := definitions.sql[view.Key()]; ok {
		return sql, nil
	}
	return "", engine.ErrForeign
}

func (c *conn) Definitions(ctx context.Context) (map[string]string, error) {
	definitions := map[string]string{}
	if _, defined := c.db.writes.ByUsers(); c.db.created && defined == 0 && len(c.db.target.Setup) == 0 {
		return definitions, nil // which saves listing DuckDB's three thousand functions
	}
	rows, err := c.Run(ctx, diag.Plain(`
		select function_name, case when internal then 'random()' else concat(parameters::varchar, parameter_types::varchar, ' (', macro_definition, ')') end,
			case when not internal and len(parameters) > 0 then function_type end, database_name, schema_name
		from duckdb_functions() where not internal or stability <> 'CONSISTENT'
		union all select type_name, concat(logical_type, labels::varchar), 'type', database_name, schema_name from duckdb_types() where not internal
		union all select table_name, md5(sql), null, null, null from duckdb_tables() where sql ilike '%collate%'
		union all select '', 'trigger', null, null, null from duckdb_triggers() order by all`))
	if err != nil {
		return nil, err
	}
	for _, row := range rows.Values {
		name, sql := graph.FoldName(row[0].(string)), row[1].(string)
		if name == "" {
			return nil, fmt.Errorf("a trigger may write any table: %w", engine.ErrForeign)
		}
		if kind, partial := row[2].(string); partial {
			object := graph.Relation{Database: row[3].(string), Schema: row[4].(string), Name: row[0].(string)}
			sql += sqlscan.QuoteString(c.unlisted(ctx, kind, object.SQL()))
		}
		if sql != "random()" || name != "error" && (syntax{}).Function(name) == engine.Ordinary {
			definitions[name] += sql + ";"
		}
	}
	return definitions, nil
}

// unlisted returns what the catalog's listings leave out: the whole of a type, and a macro's
// defaults, which DuckDB shows only when it refuses a call.
func (c *conn) unlisted(ctx context.Context, kind, name string) string {
	probe := "select " + name + "(xform_no_such_parameter := 0)"
	switch kind {
	case "type":
		probe = "select typeof(cast(null as " + name + "))"
	case "table_macro":
		probe = "from " + strings.TrimPrefix(probe, "select ")
	}
	rows, err := c.Run(ctx, diag.Plain(probe))
	if err != nil {
		return diag.Wrap(diag.Pos{}, err).Text
	}
	return fmt.Sprint(rows.Values)
}

func (c *conn) Glob(ctx context.Context, pattern string) ([]string, error) {
	if filepath.IsAbs(pattern) && !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}, nil
	}
	rows, err := c.Run(ctx, diag.Plain("select file from glob("+sqlscan.QuoteString(pattern)+") order by 1"))
	if err != nil {
		return nil, err
	}
	files := make([]string, len(rows.Values))
	for i, row := range rows.Values {
		files[i] = row[0].(string)
	}
	return files, nil
}

func (c *conn) Settings() string { return c.db.writes.Settings() + c.session }

// noteSetting keeps a setting that ends with this connection from costing other nodes their proofs.
func (c *conn) noteSetting(statement string) {
	scanner := sqlscan.NewScanner(statement)
	if scanner.Next().IsAny("set", "reset") && scanner.Next().IsAny("session", "variable") {
		c.session += ";" + statement
	} else {
		c.db.writes.Setting(statement)
	}
}

// generatesTables reports a query that calls one of the table functions that write.
func generatesTables(query string) bool {
	for token := range sqlscan.Tokens(query) {
		if token.IsAny("dbgen", "dsdgen") {
			return true
		}
	}
	return false
}

// writtenNames returns the names among which is whatever a statement writes, or nil if it may
// write anything.
func writtenNames(verb, statement string) []string {
	names := []string{}
	switch verb {
	case "comment", "analyze", "vacuum", "checkpoint", "install", "set", "reset", "use":
		return names
	case "load", "attach":
		if !strings.Contains(strings.ToLower(statement), "replace") {
			return []string{"macro"} // it may bring some, but changes no table
		}
		return nil
	case "insert", "update", "delete", "merge", "truncate", "copy", "create", "drop", "alter", "with":
	default:
		return nil
	}
	for token := range sqlscan.Tokens(statement) {
		if verb != "with" && verb != "alter" && token.IsAny("select", "as", "values", "set", "where") {
			break
		}
		if token.Is("cascade") || verb == "alter" && token.IsAny("schema", "database") || verb == "copy" && token.Is("database") {
			return nil
		}
		if token.Kind != sqlscan.Symbol {
			names = append(names, graph.FoldName(token.Value()))
		}
	}
	return names
}

func (syntax) Function(name string) engine.Function {
	name = strings.TrimPrefix(name, ".")
	switch name {
	case "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "tablesample":
		return engine.VolatileWord
	case "age", "ago", "current_connection_id", "current_localtime", "current_localtimestamp", "current_query", "current_query_id",
		"current_setting", "current_transaction_id", "currval", "gen_random_uuid", "get_block_size", "get_current_time",
		"get_current_timestamp", "getenv", "getvariable", "nextval", "now", "random", "setseed", "setval", "sleep_ms", "stats", "today",
		"transaction_timestamp", "txid_current", "uuid", "uuidv4", "uuidv7", "vector_type", "write_log",
		"current_database", "current_schema", "current_schemas", "in_search_path", "format_type":
		return engine.Volatile
	case "range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree":
		return engine.Generator
	case "read_csv", "read_csv_auto", "read_parquet", "parquet_scan", "read_json", "read_json_auto", "read_json_objects",
		"read_json_objects_auto", "read_ndjson", "read_ndjson_auto", "read_ndjson_objects":
		return engine.FileReader
	}
	if strings.HasPrefix(name, "pg_") {
		return engine.Volatile
	}
	return engine.Ordinary
}
