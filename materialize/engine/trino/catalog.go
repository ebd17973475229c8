package trino

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// catalog is what exists, read a schema at a time and then kept current.
type catalog struct {
	reading    sync.Mutex
	connectors map[string]string // by catalog

	mu       sync.Mutex
	listings map[graph.Relation]*listing
}

// listing is one schema. Its lock is held while it is read.
type listing struct {
	sync.Mutex
	loaded, exists bool
	relations      map[string]graph.Stored
	materialized   map[string]bool
}

func schemaOf(r graph.Relation) graph.Relation {
	return graph.Relation{Database: r.Database, Schema: r.Schema}
}

func (k *catalog) listingOf(r graph.Relation) *listing {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.listings == nil {
		k.listings = map[graph.Relation]*listing{}
	}
	if k.listings[schemaOf(r)] == nil {
		k.listings[schemaOf(r)] = &listing{}
	}
	return k.listings[schemaOf(r)]
}

// put notes what has a name now, which may be nothing.
func (k *catalog) put(r graph.Relation, stored *graph.Stored) {
	l := k.listingOf(r)
	l.Lock()
	defer l.Unlock()
	if delete(l.relations, r.Name); stored != nil && l.loaded {
		l.relations[r.Name] = graph.Stored{Relation: r, IsView: stored.IsView}
	}
}

// doubt has the schema of a relation read again; or all of them, if it is not named or if asked.
func (k *catalog) doubt(r graph.Relation, all bool) {
	k.mu.Lock()
	listings := maps.Clone(k.listings)
	k.mu.Unlock()
	for schema, l := range listings {
		if all || r.Name == "" || schema == schemaOf(r) {
			l.Lock()
			l.loaded = false
			l.Unlock()
		}
	}
}

// connectorOf returns the kind of a catalog, or "" if there is no such catalog.
func (c *conn) connectorOf(ctx context.Context, database string) (string, error) {
	k := &c.catalog
	k.reading.Lock()
	defer k.reading.Unlock()
	if k.connectors == nil {
		rows, err := c.ask(ctx, "select catalog_name, connector_name from system.metadata.catalogs")
		if err != nil {
			return "", err
		}
		k.connectors = map[string]string{}
		for _, row := range rows {
			k.connectors[text(row[0])] = text(row[1])
		}
	}
	return k.connectors[strings.ToLower(database)], nil
}

func text(cell any) string { return graph.CellText(cell, "") }

func (c *conn) Native(ctx context.Context, database string) (bool, error) {
	connector, err := c.connectorOf(ctx, database)
	return connector == "iceberg", err
}

func (c *conn) needIceberg(ctx context.Context, database string) error {
	switch connector, err := c.connectorOf(ctx, database); {
	case err != nil || connector == "iceberg":
		return err
	case connector == "":
		return diag.Errorf(diag.Pos{}, "Trino has no catalog '%s'", database).
			WithHint("it has: %s", strings.Join(slices.Sorted(maps.Keys(c.catalog.connectors)), ", "))
	default:
		return diag.Errorf(diag.Pos{}, "xform does not support writing to the catalog '%s', whose connector is %s", database, connector).
			WithHint("build in an Iceberg catalog, which can replace a table in one step; models may read from any")
	}
}

// inSchema calls use with the current listing of a relation's schema.
func (c *conn) inSchema(ctx context.Context, r graph.Relation, use func(*listing) error) error {
	connector, err := c.connectorOf(ctx, r.Database)
	if err != nil {
		return err
	}
	l := c.catalog.listingOf(r)
	l.Lock()
	defer l.Unlock()
	if !l.loaded {
		var rows [][]any
		if connector != "" {
			rows, err = c.ask(ctx, `select table_name, table_type from %s.information_schema.tables where table_schema = %s
				union all select name, 'MATERIALIZED' from system.metadata.materialized_views where catalog_name = %s and schema_name = %[2]s
				union all select '', 'SCHEMA' from %[1]s.information_schema.schemata where schema_name = %[2]s`,
				sqlscan.QuoteName(r.Database), sqlscan.QuoteString(r.Schema), sqlscan.QuoteString(r.Database))
		}
		if err != nil {
			return err
		}
		l.fill(r, rows)
	}
	return use(l)
}

func (l *listing) fill(r graph.Relation, rows [][]any) {
	l.loaded, l.exists, l.relations, l.materialized = true, false, map[string]graph.Stored{}, map[string]bool{}
	for _, row := range rows {
		switch r.Name = text(row[0]); row[1] {
		case "SCHEMA":
			l.exists = true
		case "MATERIALIZED":
			l.materialized[r.Name] = true
		default:
			l.relations[r.Name] = graph.Stored{Relation: r, IsView: row[1] == "VIEW"}
		}
	}
}

// lookupPublished is Lookup as other connections see things.
func (c *conn) lookupPublished(ctx context.Context, r graph.Relation) (found *graph.Stored, err error) {
	full := c.qualified(r)
	err = c.inSchema(ctx, full, func(l *listing) error {
		if stored, exists := l.relations[full.Name]; exists {
			// Trino lowers more letters than Key does, and the name must keep the key that it was asked by.
			r.Database, r.Schema = cmp.Or(r.Database, full.Database), cmp.Or(r.Schema, full.Schema)
			found = &graph.Stored{Relation: r.Key(), IsView: stored.IsView}
		}
		return nil
	})
	return found, err
}

func (c *conn) Lookup(ctx context.Context, r graph.Relation) (*graph.Stored, error) {
	if _, isScratch := c.scratch[r.Name]; isScratch && r.Schema == "" {
		return &graph.Stored{Relation: r}, nil
	}
	for _, d := range c.drafts {
		switch {
		case d.target != c.qualified(r) || !d.changed():
		case d.dropped:
			return nil, nil
		default:
			return &graph.Stored{Relation: d.target, IsView: d.pending != nil && d.pending.View}, nil
		}
	}
	return c.lookupPublished(ctx, r)
}

func (c *conn) List(ctx context.Context, database, schema string) (found []graph.Stored, err error) {
	err = c.inSchema(ctx, c.qualified(graph.Relation{Database: database, Schema: schema}), func(l *listing) error {
		for _, name := range slices.Sorted(maps.Keys(l.relations)) {
			if !c.staging.pattern().MatchString(name) {
				found = append(found, l.relations[name])
			}
		}
		return nil
	})
	return found, err
}

func (c *conn) CreateSchemas(ctx context.Context, relations []graph.Relation) error {
	if err := c.needIceberg(ctx, c.target.Database); err != nil {
		return diag.Wrap(c.target.Pos, err)
	}
	for _, r := range relations {
		r = c.qualified(r)
		// A catalog that is missing fails the nodes in it, each at its own line.
		connector, err := c.connectorOf(ctx, r.Database)
		if err == nil && connector != "" {
			err = c.inSchema(ctx, r, func(l *listing) (err error) {
				if !l.exists {
					err = c.ensure(ctx, plain("create schema if not exists %s", schemaOf(r).SQL()))
					l.exists = err == nil
				}
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
