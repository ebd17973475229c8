package trino

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

const (
	// tablesAtOnce keeps a query over metadata tables under the usual limit of 150 stages.
	tablesAtOnce = 40
	readers      = 4
)

// version is the state of a table or a view.
type version struct {
	// id covers a table's snapshot and its columns, which can change without one; or a view's SQL.
	id       string
	snapshot int
	sql      string
	// own marks what this run has published. Of a table only the receipt is then known.
	own     bool
	receipt string
}

// stamps holds the versions that the run has seen. It is safe for concurrent use.
type stamps struct {
	mu    sync.Mutex
	known map[graph.Relation]version
	// bases holds the snapshots on which the run builds. They outlast forget, since a later look
	// would take in another writer's rows, of which a batch or a stream's position knows nothing.
	bases map[graph.Relation]int
	// sent holds the IDs of the queries with which the run has written in place.
	sent sync.Map
}

func (s *stamps) get(r graph.Relation) (version, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, known := s.known[r]
	return v, known
}

func (s *stamps) put(r graph.Relation, v version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known, s.bases = map[graph.Relation]version{}, map[graph.Relation]int{}
	}
	if _, based := s.bases[r]; v.snapshot == 0 {
		delete(s.bases, r)
	} else if !based {
		s.bases[r] = v.snapshot
	}
	s.known[r] = v
}

func (s *stamps) base(r graph.Relation) (snapshot int, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, known = s.bases[r]
	return snapshot, known
}

func (s *stamps) moveBase(r graph.Relation, snapshot int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, based := s.bases[r]; based {
		s.bases[r] = snapshot
	}
}

// forgetOne drops a relation's version, and keeps its base.
func (s *stamps) forgetOne(r graph.Relation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.known, r)
}

func (s *stamps) drop(r graph.Relation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.known, r)
	delete(s.bases, r)
}

// forget drops the versions of the relations of those names, or if names is nil of all.
func (s *stamps) forget(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.known, func(r graph.Relation, _ version) bool { return names == nil || slices.Contains(names, r.Name) })
}

func metadata(table graph.Relation, kind string) string {
	table.Name += "$" + kind
	return table.SQL()
}

func currentSnapshot(table graph.Relation) string {
	return "select snapshot_id from " + metadata(table, "refs") + " where name = 'main'"
}

func madeBy(receipt string) string {
	return "element_at(summary, 'trino_query_id') = " + sqlscan.QuoteString(receipt)
}

func namesOf(relations []graph.Relation) string {
	names := make([]string, len(relations))
	for i, r := range relations {
		names[i] = sqlscan.QuoteString(r.Name)
	}
	return strings.Join(names, ", ")
}

// readTables reads the versions of tables of one schema in one statement. snapshot gives a query
// for the ID and the size of the snapshot that counts.
func (c *conn) readTables(ctx context.Context, tables []graph.Relation, snapshot func(graph.Relation) string) (map[graph.Relation]version, map[graph.Relation]int, error) {
	queries := []string{fmt.Sprintf(`select table_name, ordinal_position, null, column_name || ' ' || data_type
		from %s.information_schema.columns where table_schema = %s and table_name in (%s)`,
		sqlscan.QuoteName(tables[0].Database), sqlscan.QuoteString(tables[0].Schema), namesOf(tables))}
	for _, table := range tables {
		queries = append(queries, fmt.Sprintf("select %s, *, null from (%s)", sqlscan.QuoteString(table.Name), snapshot(table)))
	}
	rows, err := c.ask(ctx, "%s", strings.Join(queries, " union all "))
	versions, sizes, columns := map[graph.Relation]version{}, map[graph.Relation]int{}, map[graph.Relation][]string{}
	for _, row := range rows {
		table := graph.Relation{Database: tables[0].Database, Schema: tables[0].Schema, Name: text(row[0])}
		if number, _ := row[1].(int); row[3] != nil {
			columns[table] = append(columns[table], fmt.Sprint(number, " ", row[3]))
		} else {
			versions[table] = version{snapshot: number}
			sizes[table], _ = row[2].(int)
		}
	}
	for table, v := range versions {
		slices.Sort(columns[table])
		v.id = fmt.Sprintf("snapshot %d %.6x", v.snapshot, sha256.Sum256(fmt.Appendf(nil, "%q", columns[table])))
		versions[table] = v
	}
	return versions, sizes, err
}

func (c *conn) learnTables(ctx context.Context, tables []graph.Relation) error {
	versions, _, err := c.readTables(ctx, tables, func(table graph.Relation) string {
		return "select *, -1 from (" + currentSnapshot(table) + ")"
	})
	for table, v := range versions {
		c.stamps.put(table, v)
	}
	return err
}

func (c *conn) learnViews(ctx context.Context, views []graph.Relation, own bool) error {
	rows, err := c.ask(ctx, "select table_name, view_definition from %s.information_schema.views where table_schema = %s and table_name in (%s)",
		sqlscan.QuoteName(views[0].Database), sqlscan.QuoteString(views[0].Schema), namesOf(views))
	for _, row := range rows {
		view, sql := views[0], text(row[1])
		view.Name = text(row[0])
		c.stamps.put(view, version{id: fmt.Sprintf("view %.12x", sha256.Sum256([]byte(sql))), sql: sql, own: own})
	}
	return err
}

// noteView reads back a view that has just been made, before another run is likely to replace it.
func (c *conn) noteView(ctx context.Context, view graph.Relation) {
	c.stamps.drop(view)
	_ = c.learnViews(ctx, []graph.Relation{view}, true) // without a stamp it is only built again
}

// hasVersions reports whether a relation is a view, or a table with snapshots.
func (c *conn) hasVersions(ctx context.Context, r graph.Relation) (found *graph.Stored, err error) {
	native, err := c.Native(ctx, r.Database)
	if err != nil {
		return nil, err
	}
	err = c.inSchema(ctx, r, func(l *listing) error {
		if stored, exists := l.relations[r.Name]; exists && !l.materialized[r.Name] && (native || stored.IsView) {
			found = &stored
		}
		return nil
	})
	return found, err
}

// versionOf returns a relation's version as the run first saw or last left it. With exact, that of
// a table has its snapshot.
func (c *conn) versionOf(ctx context.Context, r graph.Relation, exact bool) (version, error) {
	if v, known := c.stamps.get(r); known && (!exact || v.receipt == "") {
		return v, nil
	}
	if _, known := c.stamps.get(r); known {
		c.stamps.drop(r)
	}
	stored, err := c.hasVersions(ctx, r)
	if stored != nil && stored.IsView {
		err = c.learnViews(ctx, []graph.Relation{r}, false)
	} else if stored != nil {
		err = c.learnTables(ctx, []graph.Relation{r})
	}
	v, known := c.stamps.get(r)
	if !known && err == nil {
		// No snapshot has the ID zero, so a guard on it holds only while there is still none.
		if err = engine.ErrForeign; exact && stored != nil && !stored.IsView {
			err = nil
		}
	}
	return v, err
}

func (c *conn) Stamp(ctx context.Context, stored graph.Stored) (engine.Stamp, error) {
	v, err := c.versionOf(ctx, c.qualified(stored.Relation), false)
	return engine.Stamp{ID: v.id, Rows: -1}, err
}

// inBatches calls read, side by side, for batches of relations that share a schema.
func (c *conn) inBatches(relations []graph.Relation, read func(*conn, []graph.Relation)) {
	bySchema := map[graph.Relation][]graph.Relation{}
	for _, r := range relations {
		bySchema[schemaOf(r)] = append(bySchema[schemaOf(r)], r)
	}
	var group errgroup.Group
	group.SetLimit(readers)
	for _, all := range bySchema {
		for batch := range slices.Chunk(all, tablesAtOnce) {
			group.Go(func() error {
				read(c.connect(), batch)
				return nil
			})
		}
	}
	_ = group.Wait() // none gives an error
}

// Survey leaves a batch that fails to be read one by one, if it is asked for.
func (c *conn) Survey(ctx context.Context, relations []graph.Relation) error {
	var tables, views []graph.Relation
	seen := map[graph.Relation]bool{}
	// Tables are also staged in the target's schema and in the ledger's.
	for _, r := range append(relations, graph.Relation{Name: scratchPrefix}, graph.Relation{Schema: graph.LedgerSchema, Name: scratchPrefix}) {
		if r = c.qualified(r); seen[r] {
			continue
		}
		seen[r] = true
		switch stored, err := c.hasVersions(ctx, r); {
		case err != nil && engine.Transient(err):
			return err
		case stored != nil && stored.IsView:
			views = append(views, r)
		case stored != nil:
			tables = append(tables, r)
		}
		if schema := schemaOf(r); !seen[schema] {
			seen[schema] = true
			var all []graph.Stored
			_ = c.inSchema(ctx, r, func(l *listing) error { // what cannot be listed cannot be swept
				all = slices.Collect(maps.Values(l.relations))
				return nil
			})
			c.sweep(ctx, all)
		}
	}
	c.inBatches(tables, func(c *conn, batch []graph.Relation) { _ = c.learnTables(ctx, batch) })
	c.inBatches(views, func(c *conn, batch []graph.Relation) { _ = c.learnViews(ctx, batch, false) })
	return ctx.Err()
}

func (c *conn) Confirm(ctx context.Context) map[graph.Relation]engine.Stamp {
	c.stamps.mu.Lock()
	known := maps.Clone(c.stamps.known)
	c.stamps.mu.Unlock()
	confirmed := map[graph.Relation]engine.Stamp{}
	var tables []graph.Relation
	for r, v := range known {
		if v.receipt != "" {
			tables = append(tables, r)
		} else if v.own {
			confirmed[r] = engine.Stamp{ID: v.id}
		}
	}
	var mu sync.Mutex
	c.inBatches(tables, func(c *conn, batch []graph.Relation) {
		// A table that is not confirmed is only built again.
		versions, sizes, _ := c.readTables(ctx, batch, func(table graph.Relation) string {
			return "select snapshot_id, coalesce(try_cast(element_at(summary, 'total-records') as bigint), -1) from " +
				metadata(table, "snapshots") + " where " + madeBy(known[table].receipt)
		})
		mu.Lock()
		defer mu.Unlock()
		for table, v := range versions {
			confirmed[table] = engine.Stamp{ID: v.id, Rows: sizes[table]}
		}
	})
	return confirmed
}
