package trino

import (
	"context"
	"maps"
	"slices"
	"strings"

	"xform/compiler/graph"
)

// recentCommits is far more than a table gets while one statement runs.
const recentCommits = 100

// baseOf returns the snapshot that a table must still have when the run adds to it.
func (c *conn) baseOf(ctx context.Context, table graph.Relation) (int, error) {
	if snapshot, known := c.stamps.base(table); known {
		return snapshot, nil
	}
	version, err := c.versionOf(ctx, table, true)
	return version.snapshot, err
}

// rebase has the run build on what a statement of its own, whose ID is query, has left of the tables
// that it names.
func (c *conn) rebase(ctx context.Context, s statement, query string) {
	names := s.writtenNames()
	c.stamps.mu.Lock()
	bases := maps.Clone(c.stamps.bases)
	c.stamps.mu.Unlock()
	maps.DeleteFunc(bases, func(table graph.Relation, _ int) bool {
		if len(names) == 1 {
			return table != c.relationOf(s.subject)
		}
		quoted := s.verb == "execute" && strings.Contains(strings.ToLower(s.Body), table.Name) // EXECUTE IMMEDIATE
		return !slices.Contains(names, table.Name) && (names != nil || !quoted && !s.mentions(table.Name))
	})
	if len(names) == 1 {
		c.stamps.forgetOne(c.relationOf(s.subject))
	} else {
		c.stamps.forget(names)
	}
	for table, base := range bases {
		if !s.byUser {
			c.stamps.drop(table)
		} else if stored, err := c.hasVersions(ctx, table); err == nil && (stored == nil || stored.IsView) {
			c.stamps.drop(table)
		} else if line := c.lineOf(ctx, table); len(line) > 0 && onlyOwn(line, base, s.changesNames(), query) {
			c.stamps.moveBase(table, line[0].snapshot)
		}
		// Otherwise the base stays behind, and the table's guard fails.
	}
}

// commit is one snapshot of a table.
type commit struct {
	snapshot, parent int
	query            string
	// harmless marks one that this run made, or that changed no rows.
	harmless bool
}

// lineOf returns a table's current snapshot and its recent ancestors, newest first, if they can be read.
func (c *conn) lineOf(ctx context.Context, table graph.Relation) (line []commit) {
	rows, _ := c.ask(ctx, `select snapshot_id, parent_id, element_at(summary, 'trino_query_id'), operation, snapshot_id = (%s)
		from %s order by 5 desc, committed_at desc limit %d`, currentSnapshot(table), metadata(table, "snapshots"), recentCommits)
	for _, row := range rows {
		next := commit{query: text(row[2])}
		next.snapshot, _ = row[0].(int)
		next.parent, _ = row[1].(int)
		_, own := c.stamps.sent.Load(next.query)
		if next.harmless = own || row[3] == "replace"; row[4] == true || len(line) > 0 && line[len(line)-1].parent == next.snapshot {
			line = append(line, next)
		}
	}
	return line
}

// onlyOwn reports that no other writer's rows are in a line of commits since base. A statement that
// jumps, such as a rollback or a replacement, may leave base out of the line; then only what was
// started after that query counts. Queries' IDs are in the order of time.
func onlyOwn(line []commit, base int, jumps bool, query string) bool {
	end := slices.IndexFunc(line, func(c commit) bool { return c.snapshot == base })
	if end < 0 && line[len(line)-1].parent == base {
		end = len(line)
	}
	if end < 0 {
		return jumps && !slices.ContainsFunc(line, func(c commit) bool { return !c.harmless && c.query > query })
	}
	return !slices.ContainsFunc(line[:end], func(c commit) bool { return !c.harmless })
}
