package bind

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// listObjects gives the kind, the place and the definition of each object in the stored
// databases. Macros are in the order of their making, since one may call another.
const listObjects = `select kind, database_name, schema_name, name, definition from (
	select 0 as step, 0 as oid, 'schema' as kind, database_name, schema_name, '' as name, '' as definition from duckdb_schemas()
		where not internal or schema_name = 'main'
	union all select 1, type_oid, 'type', database_name, schema_name, type_name, '' from duckdb_types() where not internal
	union all select 1, 0, 'sequence', database_name, schema_name, sequence_name, '' from duckdb_sequences()
	union all select 2, 0, 'table', database_name, schema_name, table_name, '' from duckdb_tables()
	union all select 2, 0, 'table', database_name, schema_name, view_name, '' from duckdb_views() where not internal
	union all select 3, min(function_oid), 'macro', database_name, schema_name, function_name, string_agg(
			'(' || coalesce(array_to_string(['"' || replace(p, '"', '""') || '"' for p in parameters], ', '), '') || ') as ' ||
			if(function_type = 'table_macro', 'table (' || macro_definition || ')', macro_definition), ', ')
		from duckdb_functions() where not internal and macro_definition is not null group by database_name, schema_name, function_name
) where database_name not in ('system', 'temp') order by step, oid`

// mirror copies into the sandbox, without rows, what the stored databases hold besides the
// project's own models. It works once, and reports whether there is a stored database.
func (s *sandbox) mirror(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reader != nil {
		return s.attached
	}
	s.reader, _ = s.stored.Connect(ctx) // connecting opens nothing yet
	statements := slices.DeleteFunc(slices.Clone(s.target.Setup), func(t diag.Text) bool { return sqlscan.Verb(t.Body) != "attach" })
	if !strings.HasPrefix(s.target.Path, ":memory:") {
		statements = slices.Insert(statements, 0, diag.Generated("attach "+sqlscan.QuoteString(s.target.Path), s.target.Pos))
	}
	s.attachAll(ctx, statements)
	return s.attached
}

// attach mirrors the database that a hook attaches.
func (s *sandbox) attach(ctx context.Context, statement diag.Text) {
	s.mirror(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attachAll(ctx, []diag.Text{statement})
}

func (s *sandbox) attachAll(ctx context.Context, statements []diag.Text) {
	opened := false
	for _, statement := range statements {
		database, _ := project.AttachmentOf(statement)
		if isAbsent(database) {
			continue
		}
		if !s.attached && !opened {
			s.setUp(ctx, s.reader)
			s.configure(ctx, s.reader)
		}
		if _, err := s.reader.Run(ctx, database.ReadOnly().Statement()); err != nil {
			s.warn(database.Pos, err)
		} else {
			opened = true
		}
	}
	if !opened {
		return
	}
	s.attached = true
	if err := s.copyObjects(ctx); err != nil {
		s.warn(s.target.Pos, err)
	}
}

func (s *sandbox) warn(pos diag.Pos, err error) {
	s.warnings.Add(diag.Warnf(pos, "a database cannot be read, so its columns are not used: %s", diag.Wrap(pos, err).Text))
}

// isAbsent reports a location that holds no database yet.
func isAbsent(database project.Attachment) bool {
	_, err := os.Stat(database.Location)
	return database.Location == "" || database.InMemory() || database.IsPath() && errors.Is(err, fs.ErrNotExist)
}

func (s *sandbox) copyObjects(ctx context.Context) error {
	objects, err := s.reader.Run(ctx, diag.Plain(listObjects))
	if err != nil {
		return err
	}
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer s.release(conn, false)
	for _, row := range objects.Values {
		kind, name := row[0].(string), graph.Relation{Database: row[1].(string), Schema: row[2].(string), Name: row[3].(string)}
		owner := s.owners[name.Key()]
		if name.Schema == graph.LedgerSchema || s.copied[kind+name.SQL()] || kind == "table" && owner != nil && owner.Node.Kind != graph.Source {
			continue
		}
		s.copied[kind+name.SQL()] = true
		// A broken view or macro matters only to the nodes that use it, and they find it missing.
		_ = s.copyObject(ctx, conn, kind, name, row[4].(string))
	}
	return nil
}

func (s *sandbox) copyObject(ctx context.Context, to engine.Conn, kind string, name graph.Relation, definition string) error {
	sql := "create " + kind + " if not exists " + name.SQL() + definition
	switch kind {
	case "schema":
		sql = createSchema(name).Body
	case "type":
		fields, err := s.reader.Describe(ctx, diag.Plain("select null::"+name.SQL()))
		if err != nil {
			return err
		}
		sql += " as " + fields[0].Type
	case "table":
		fields, err := describe(ctx, s.reader, name)
		if err != nil {
			return err
		}
		sql = createEmpty(name, fields)
	}
	_, err := to.Run(ctx, diag.Plain(sql))
	return err
}

// built returns the columns that a node has in its stored database, or nil.
func (s *sandbox) built(ctx context.Context, node *graph.Node) []graph.Field {
	if !node.Writes() || !s.mirror(ctx) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fields, _ := describe(ctx, s.reader, node.Relation) // it need not have been built
	return fields
}
