package bind

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
	"xform/materialize/engine/duckdb"
)

// sandbox is an in-memory database with the target's names. No file is ever attached to it:
// stored databases are opened by another instance, which runs none of the users' SQL.
type sandbox struct {
	target project.Target
	owners map[graph.Relation]*item
	memory *duckdb.Database

	poolMu sync.Mutex
	pool   []engine.Conn

	// mu guards the rest.
	mu       sync.Mutex
	stored   *duckdb.Database
	reader   engine.Conn // of stored; nil until it is needed
	attached bool        // a stored database was opened
	// copied holds the stored objects that have been mirrored.
	copied   map[string]bool
	warnings diag.List
}

func newSandbox(target project.Target, owners map[graph.Relation]*item) *sandbox {
	config := map[string]string{}
	maps.Copy(config, target.Config)
	maps.DeleteFunc(config, func(name, _ string) bool { return isOutwardSetting(name) })
	maps.Copy(config, map[string]string{"threads": "1", "temp_directory": "", "autoinstall_known_extensions": "false"})
	inMemory := project.Target{Path: ":memory:", Pos: target.Pos, Database: target.Database, Config: config}
	return &sandbox{target: target, owners: owners, memory: duckdb.New(inMemory), stored: duckdb.New(inMemory), copied: map[string]bool{}}
}

// isOutwardSetting reports the settings that make DuckDB write files, or that the sandbox fixes.
func isOutwardSetting(name string) bool {
	return slices.ContainsFunc([]string{"log_", "logging", "profil", "temp_directory", "autoinstall", "access_mode", "threads", "errors_as_json"},
		func(part string) bool { return strings.Contains(strings.ToLower(name), part) })
}

// open makes the databases and the schemas that nodes are stored in.
func (s *sandbox) open(ctx context.Context) error {
	conn, err := s.memory.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	schemas := map[graph.Relation]bool{{Database: s.target.Database, Schema: "main"}: true}
	for _, it := range s.owners {
		schemas[graph.Relation{Database: it.standIn.Database, Schema: it.standIn.Schema}] = true
	}
	for schema := range schemas {
		if _, err := conn.Run(ctx, createSchema(schema)); err != nil {
			return diag.Wrap(s.target.Pos, err)
		}
	}
	s.setUp(ctx, conn)
	return nil
}

func createSchema(schema graph.Relation) diag.Text {
	return diag.Plain("attach if not exists ':memory:' as " + sqlscan.QuoteName(schema.Database) + "; create schema if not exists " + schema.SQL())
}

// setUp loads the profile's extensions and secrets. One that is missing matters only to the
// nodes that need it, and they say so themselves.
func (s *sandbox) setUp(ctx context.Context, conn engine.Conn) {
	for _, statement := range s.target.Setup {
		switch sqlscan.Verb(statement.Body) {
		case "load":
			_, _ = conn.Run(ctx, statement)
		case "create":
			_, _ = conn.Run(ctx, diag.Plain(strings.Replace(statement.Body, "replace persistent secret", "replace secret", 1)))
		}
	}
}

// configure gives a connection the profile's settings, but for those that need a missing extension.
func (s *sandbox) configure(ctx context.Context, conn engine.Conn) {
	for _, setting := range s.target.Settings {
		if !setsOutward(setting.Body) {
			_, _ = conn.Run(ctx, setting)
		}
	}
}

func (s *sandbox) connect(ctx context.Context) (engine.Conn, error) {
	s.poolMu.Lock()
	defer s.poolMu.Unlock()
	if last := len(s.pool) - 1; last >= 0 {
		conn := s.pool[last]
		s.pool = s.pool[:last]
		return conn, nil
	}
	conn, err := s.memory.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Run(ctx, diag.Plain("use "+graph.Relation{Database: s.target.Database, Schema: "main"}.SQL())); err != nil {
		conn.Release()
		return nil, err
	}
	s.configure(ctx, conn)
	return conn, nil
}

// release keeps a connection for another node, unless a user's SQL may have left state on it.
func (s *sandbox) release(conn engine.Conn, altered bool) {
	if altered {
		conn.Release()
		return
	}
	s.poolMu.Lock()
	defer s.poolMu.Unlock()
	s.pool = append(s.pool, conn)
}

func (s *sandbox) close() {
	for _, conn := range s.pool {
		conn.Release()
	}
	if s.reader != nil {
		s.reader.Release()
	}
	// Neither has anything to write.
	_, _ = s.memory.Close(), s.stored.Close()
}

// createEmpty returns the statement that makes a table of fields.
func createEmpty(table graph.Relation, fields []graph.Field) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = sqlscan.QuoteName(field.Name) + " " + field.Type
	}
	return "create table if not exists " + table.SQL() + " (" + strings.Join(columns, ", ") + ")"
}

func withoutRows(query diag.Text) diag.Text {
	return diag.Surround("select * from (\n", sqlscan.TrimSemicolons(query), "\n) limit 0")
}

func describe(ctx context.Context, session graph.Session, table graph.Relation) ([]graph.Field, error) {
	return session.Describe(ctx, diag.Plain("select * from "+table.SQL()))
}
