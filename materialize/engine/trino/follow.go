package trino

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// maxPathBytes is how much of a statement may be a list of files.
const maxPathBytes = 100_000

// snapshot is one commit to a table.
type snapshot struct {
	parent int // zero for the first
	// appends is set if it only added rows, and compacts if it only moved them to other files.
	appends, compacts bool
}

// Appended takes the ID of a snapshot for a position.
func (c *conn) Appended(ctx context.Context, from engine.Following) (engine.Appended, error) {
	table := c.qualified(from.Table)
	fields, err := c.describe(ctx, plain("select * from %s", table.SQL()))
	if err != nil {
		return engine.Appended{}, err
	}
	now, err := c.snapshotNow(ctx, table)
	if err != nil {
		return engine.Appended{}, err
	}
	stretches := [][2]int{{0, now}}
	if last, err := strconv.Atoi(from.Position); from.Position != "" && err != nil {
		return engine.Appended{}, engine.ErrRewritten // it is the position in something else
	} else if last == now {
		stretches = nil
	} else if last != 0 {
		if stretches, err = c.appendsSince(ctx, table, last, now, from.SkipChanges); err != nil {
			return engine.Appended{}, err
		}
	}
	queries := []string{"select " + projection(fields, nil) + " where false"}
	for _, stretch := range stretches {
		query, err := c.addedBetween(ctx, table, fields, stretch[0], stretch[1])
		if err != nil {
			return engine.Appended{}, err
		}
		if query != "" {
			queries = append(queries, query)
		}
	}
	return engine.Appended{SQL: "(" + strings.Join(queries, " union all ") + ")", Empty: len(queries) == 1, Position: strconv.Itoa(now)}, nil
}

// snapshotNow returns a table's snapshot, whatever the run has seen before; zero if it has none.
func (c *conn) snapshotNow(ctx context.Context, table graph.Relation) (int, error) {
	if stored, err := c.hasVersions(ctx, table); stored == nil {
		return 0, cmp.Or(err, engine.ErrForeign)
	}
	rows, err := c.ask(ctx, "%s", currentSnapshot(table))
	if len(rows) == 0 {
		return 0, err
	}
	id, _ := rows[0][0].(int)
	return id, nil
}

// appendsSince returns the stretches of commits from last to now that only added rows, each as the
// snapshots before and after it.
func (c *conn) appendsSince(ctx context.Context, table graph.Relation, last, now int, skipChanges bool) (stretches [][2]int, _ error) {
	// A MERGE calls itself an overwrite even where it only inserts.
	rows, err := c.ask(ctx, `select snapshot_id, parent_id, operation = 'replace', operation = 'append' or operation = 'overwrite' and
		not any_match(map_entries(summary), e -> e[1] in ('deleted-data-files', 'added-delete-files') and e[2] <> '0') from %s`, metadata(table, "snapshots"))
	if err != nil {
		return nil, err
	}
	snapshots := map[int]snapshot{}
	for _, row := range rows {
		id, _ := row[0].(int)
		parent, _ := row[1].(int)
		snapshots[id] = snapshot{parent: parent, compacts: row[2] == true, appends: row[3] == true}
	}
	for id := now; ; id = snapshots[id].parent {
		s, kept := snapshots[id]
		switch {
		case id == 0 && skipChanges:
			return nil, engine.ErrBlurred
		case id == 0:
			return nil, engine.ErrRewritten
		case !kept:
			return nil, diag.Errorf(diag.Pos{}, "the snapshots of %s since it was last read have expired, so its new rows cannot be found", table).
				WithHint("run with --full-refresh, and keep its snapshots for longer than the time between builds")
		case id == last:
			return stretches, nil
		case s.appends && len(stretches) > 0 && stretches[len(stretches)-1][0] == id:
			stretches[len(stretches)-1][0] = s.parent
		case s.appends:
			stretches = append(stretches, [2]int{s.parent, id})
		case !s.compacts && !skipChanges:
			return nil, engine.ErrRewritten
		}
	}
}

// addedBetween returns a query for the rows in the files that one snapshot has and an earlier one
// lacks, or "" if there are none.
func (c *conn) addedBetween(ctx context.Context, table graph.Relation, fields []graph.Field, before, after int) (string, error) {
	at := func(snapshot int) string { return fmt.Sprintf("%s for version as of %d", table.SQL(), snapshot) }
	then, err := c.describe(ctx, plain("select * from %s", at(after)))
	if err != nil {
		return "", err
	}
	query := "select " + projection(fields, then) + " from " + at(after)
	if before == 0 {
		return query, nil
	}
	files := fmt.Sprintf(`select "$path" from %s except select "$path" from %s`, at(after), at(before))
	rows, err := c.ask(ctx, "%s", files)
	if len(rows) == 0 {
		return "", err
	}
	paths := make([]string, len(rows))
	for i, row := range rows {
		paths[i] = sqlscan.QuoteString(text(row[0]))
	}
	// Only a list spares the reading of the other files.
	if list := strings.Join(paths, ", "); len(list) <= maxPathBytes {
		files = list
	}
	return query + ` where "$path" in (` + files + ")", nil
}

// Trino lets no client put a mark on a table.

func (*conn) Mark(context.Context, graph.Relation) error           { return nil }
func (*conn) Marked(context.Context, graph.Relation) (bool, error) { return true, nil }
