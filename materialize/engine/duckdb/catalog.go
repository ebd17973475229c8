package duckdb

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// catalog is the list of relations, read once and then kept current, since each look at
// DuckDB's own costs as much as building a small model.
type catalog struct {
	loading sync.Once
	loadErr error

	mu        sync.Mutex
	relations map[string][]graph.Stored // by folded name
	// doubted holds the names that users' DDL has mentioned; those are looked up afresh.
	doubted    map[string]bool
	doubtedAll bool
}

const listRelations = `select * from (
	select database_name, schema_name, table_name as name, false from duckdb_tables()
	union all select database_name, schema_name, view_name, true from duckdb_views() where not internal or temporary)`

func (c *catalog) add(relations ...graph.Stored) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.relations == nil {
		c.relations = map[string][]graph.Stored{}
	}
	for _, stored := range relations {
		key := stored.Relation.Key()
		others := slices.DeleteFunc(c.relations[key.Name], func(other graph.Stored) bool { return other.Relation.Key() == key })
		c.relations[key.Name] = append(others, stored)
	}
}

// doubt notes which relations a user's statement may create or remove.
func (c *catalog) doubt(verb, statement string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch verb {
	case "set", "reset", "comment", "analyze", "vacuum", "checkpoint", "explain", "install", "load", "pivot", "unpivot":
	case "create", "drop", "alter":
		if c.doubted == nil {
			c.doubted = map[string]bool{}
		}
		for token := range sqlscan.Tokens(statement) {
			if token.Is("as") {
				return
			}
			c.doubtedAll = c.doubtedAll || verb != "create" && (token.Is("schema") || token.Is("database"))
			c.doubted[graph.FoldName(token.Value())] = true
		}
	default:
		c.doubtedAll = true
	}
}

// named returns the relations of a folded name, and whether the list can be trusted.
func (c *catalog) named(name string) (found []graph.Stored, sure bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.relations[name]), !c.doubtedAll && !c.doubted[name]
}

func (c *conn) Lookup(ctx context.Context, relation graph.Relation) (*graph.Stored, error) {
	if relation.Schema == "" {
		return c.lookupNow(ctx, relation, "(database_name = 'temp' or database_name = current_database() and schema_name = current_schema())")
	}
	if relation.Database == "" {
		relation.Database = c.db.target.Database
	}
	if err := c.db.loadCatalog(ctx); err != nil {
		return nil, err
	}
	key := relation.Key()
	found, sure := c.db.catalog.named(key.Name)
	if !sure {
		return c.lookupNow(ctx, relation, inSchema(relation.Database, relation.Schema))
	}
	for _, stored := range slices.Backward(append(found, c.created...)) {
		if stored.Relation.Key() == key {
			return &stored, nil
		}
	}
	return nil, nil
}

func (c *conn) lookupNow(ctx context.Context, relation graph.Relation, where string) (*graph.Stored, error) {
	found, err := c.list(ctx, where+" and "+sameName("name", relation.Name))
	for _, stored := range found {
		if graph.FoldName(stored.Relation.Name) == graph.FoldName(relation.Name) {
			return &stored, nil
		}
	}
	return nil, err
}

func (c *conn) List(ctx context.Context, database, schema string) ([]graph.Stored, error) {
	if database == "" {
		database = c.db.target.Database
	}
	return c.list(ctx, inSchema(database, schema)+" order by name")
}

func inSchema(database, schema string) string {
	return sameName("database_name", database) + " and " + sameName("schema_name", schema)
}

func sameName(column, name string) string {
	return fmt.Sprintf("lower(%s) = lower(%s)", column, sqlscan.QuoteString(name))
}

func (c *conn) list(ctx context.Context, where string) ([]graph.Stored, error) {
	rows, err := c.Run(ctx, diag.Plain(listRelations+" where "+where))
	if err != nil {
		return nil, err
	}
	found := make([]graph.Stored, len(rows.Values))
	for i, row := range rows.Values {
		found[i].Relation = graph.Relation{Database: row[0].(string), Schema: row[1].(string), Name: row[2].(string)}
		found[i].IsView = row[3].(bool)
	}
	return found, nil
}

// loadCatalog reads on a connection of its own, which sees nothing uncommitted.
func (d *Database) loadCatalog(ctx context.Context) error {
	d.catalog.loading.Do(func() {
		c := &conn{db: d}
		defer c.Release()
		if c.link, d.catalog.loadErr = d.take(ctx); d.catalog.loadErr != nil || d.created && !d.Attaches() {
			return // a new database has only what this run has made
		}
		var found []graph.Stored
		found, d.catalog.loadErr = c.list(ctx, "true")
		d.catalog.add(found...)
	})
	return d.catalog.loadErr
}

func (c *conn) CreateSchemas(ctx context.Context, relations []graph.Relation) error {
	rows, err := c.Run(ctx, diag.Plain("select database_name, schema_name from duckdb_schemas()"))
	if err != nil {
		return err
	}
	exists := map[graph.Relation]bool{}
	for _, row := range rows.Values {
		exists[graph.Relation{Database: row[0].(string)}.Key()] = true
		exists[graph.Relation{Database: row[0].(string), Schema: row[1].(string)}.Key()] = true
	}
	for _, relation := range relations {
		schema := graph.Relation{Database: relation.Database, Schema: relation.Schema}
		// A database that is not attached fails the nodes in it, each at its own line.
		if exists[schema.Key()] || !exists[graph.Relation{Database: relation.Database}.Key()] {
			continue
		}
		exists[schema.Key()] = true
		if err := c.exec(ctx, "create schema if not exists "+schema.SQL()); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) Native(ctx context.Context, database string) (bool, error) {
	rows, err := c.Run(ctx, diag.Plain("select 1 from duckdb_databases() where type = 'duckdb' and not readonly and "+sameName("database_name", database)))
	return err == nil && len(rows.Values) > 0, err
}
