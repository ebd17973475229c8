package trino

import (
	"context"
	"maps"
	"slices"
	"strings"

	"xform/compiler/graph"
)

// baseOf returns the snapshot that a table must still have when the run adds to it.
func (c *conn) baseOf(ctx context.Context, table graph.Relation) (int, error) {
	if snapshot, known := c.stamps.base(table); known {
		return snapshot, nil
	}
	version, err := c.versionOf(ctx, table, true)
	return version.snapshot, err
}

// rebase has the run build on what a statement of its own has left of the tables that it names.
// It looks at once, so that what another writer commits later is still noticed.
func (c *conn) rebase(ctx context.Context, s statement) {
	names := s.writtenNames()
	c.stamps.mu.Lock()
	tables := slices.Collect(maps.Keys(c.stamps.bases))
	c.stamps.mu.Unlock()
	tables = slices.DeleteFunc(tables, func(table graph.Relation) bool {
		if len(names) == 1 {
			return table != c.relationOf(s.subject)
		}
		quoted := s.verb == "execute" && strings.Contains(strings.ToLower(s.Body), table.Name) // EXECUTE IMMEDIATE
		return !slices.Contains(names, table.Name) && (names != nil || !quoted && !s.mentions(table.Name))
	})
	if len(names) == 1 {
		c.stamps.drop(c.relationOf(s.subject))
	} else {
		c.stamps.forget(names)
	}
	for _, table := range tables {
		c.stamps.drop(table)
		if s.byUser {
			_, _ = c.versionOf(ctx, table, true) // it may be gone; if not, baseOf looks again
		}
	}
}
