package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// An update that is a delete and an insert moves its row to the table's end, among the new ones.
// Where that can happen, the reader notes a hash of each row's key: the writer's, or else the
// first column.

// chooseKey decides whether the rows may move, and by what they are noted.
func (f *follower) chooseKey(ctx context.Context) (err error) {
	keys, nested := slices.Clone(f.from.Keys), slices.ContainsFunc(f.now.Columns, updatesByMoving)
	if f.moves = len(keys) > 0 || nested; !f.moves && f.from.SkipChanges {
		if f.moves = f.from.Rebuilt; !f.moves {
			f.moves, err = f.indexed(ctx)
		}
	}
	if err != nil || !f.moves {
		return err
	}
	if len(keys) == 0 {
		keys = []string{f.now.Columns[0].Name}
	}
	for i, key := range keys {
		if graph.FindField(f.now.Columns, key) >= 0 {
			keys[i] = sqlscan.QuoteName(key)
		}
	}
	row := "row(" + strings.Join(keys, ", ") + ")"
	fields, err := f.Describe(ctx, diag.Plain("select "+row+" from "+f.table))
	if err != nil {
		return err
	}
	f.key, f.now.Key = "hash(create_sort_key("+row+", 'asc nulls last'))", row+fields[0].Type
	notes, err := f.from.Notes()
	f.notes = notes.SQL()
	return err
}

// updatesByMoving reports whether DuckDB moves a row to update a column of that type.
func updatesByMoving(column graph.Field) bool {
	return slices.ContainsFunc([]string{"[", "MAP(", "UNION(", "VARIANT", "GEOMETRY"}, func(part string) bool { return strings.Contains(column.Type, part) })
}

func (f *follower) indexed(ctx context.Context) (bool, error) {
	table := f.from.Table
	return f.exists(ctx, fmt.Sprintf("from duckdb_tables() where index_count > 0 and lower(schema_name) = lower(%s) and lower(table_name) = lower(%s)",
		sqlscan.QuoteString(table.Schema), sqlscan.QuoteString(table.Name)))
}

// noted reports whether the notes hold the keys of the rows last read.
func (f *follower) noted() bool {
	return f.now.Key != "" && f.now.Key == f.last.Key && f.now.Probe == f.last.Probe
}

// byKey reports whether the new rows are those of a new key, wherever they lie.
func (f *follower) byKey() bool { return f.changed && len(f.from.Keys) > 0 && f.noted() }

// checkUnmoved fails if a row that was read may have moved, so that end does not part old from new.
func (f *follower) checkUnmoved(ctx context.Context, end uint64) error {
	before, err := f.numbers(ctx, fmt.Sprintf("select count(*) from %s where rowid < %d", f.table, end))
	if err != nil || int(before[0][0]) == f.last.Rows && !f.noted() {
		return err
	}
	later := fmt.Sprintf("select %s from %s where rowid >= %d", f.key, f.table, end)
	earlier, read := fmt.Sprintf("select %s from %s where rowid < %d", f.key, f.table, end), "select key from "+f.notes
	suspects := later
	if f.noted() {
		// A lost key has come back, or an unknown one lies among the old rows while some are lost.
		suspects = fmt.Sprintf("((%s except all %s) intersect %s)", read, earlier, later)
		if int(before[0][0]) < f.last.Rows {
			suspects += fmt.Sprintf(" union all (%s except all %s)", earlier, read)
		}
	}
	if moved, err := f.exists(ctx, "from ("+suspects+")"); err != nil || !moved {
		return err
	}
	return engine.ErrBlurred
}

// note brings the notes up to date, and returns the condition that the new rows meet.
func (f *follower) note(ctx context.Context, start uint64) (isNew string, err error) {
	isNew = fmt.Sprint("rowid >= ", start)
	fresh := "false"
	if f.byKey() {
		isNew, fresh = fmt.Sprintf("%s in (select key from %s where fresh)", f.key, f.notes), "key not in (select key from "+f.notes+")"
	}
	switch {
	case f.now.Key == "":
	case f.changed || !f.noted():
		_, err = f.Run(ctx, diag.Plain(fmt.Sprintf("create or replace table %s as select key, %s as fresh from (select %s as key from %s)", f.notes, fresh, f.key, f.table)))
	case f.now.Rows > f.last.Rows:
		_, err = f.Run(ctx, diag.Plain(fmt.Sprintf("insert into %s select %s, false from %s where %s", f.notes, f.key, f.table, isNew)))
	}
	return isNew, err
}
