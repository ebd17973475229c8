package duckdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// position describes the first rows of a table. It holds no rowid: a checkpoint keeps the order of
// rows, but renumbers those that follow deleted ones.
type position struct {
	Rows    int           `json:"rows"`
	Columns []graph.Field `json:"columns"`
	// Sum adds up the rows' hashes. Probe tells whether DuckDB still hashes as it did.
	Sum     uint64 `json:"sum"`
	Probe   uint64 `json:"probe"`
	Stretch string `json:"stretch,omitempty"`
	// Tail holds the last rows' prints, by which they are found again among changed rows.
	Tail []rowPrint `json:"tail,omitempty"`
	// Key says by what the rows are noted, if they are.
	Key string `json:"key,omitempty"`
}

// rowPrint is the hash of a row and that of its first column.
type rowPrint [2]uint64

const (
	tailRows = 100
	probeSQL = "hash(1, 1.5::double, 1.5, 'a', 'more than twelve bytes', date '2000-01-01', [1], {a: 1}, null)"
)

// follower reads one table for one call of Appended.
type follower struct {
	*conn
	table     string
	from      engine.Following
	last, now position
	// changed is set once earlier rows are found to differ, and moves if an update may move a row.
	changed, moves bool
	// key is the SQL for the hash that the table notes holds of each row.
	key, notes string
}

func (c *conn) Appended(ctx context.Context, from engine.Following) (_ engine.Appended, err error) {
	if err := c.own(ctx, from.Table); err != nil {
		return engine.Appended{}, err
	}
	f := &follower{conn: c, from: from, table: from.Table.SQL(), now: position{Stretch: from.Stretch}}
	if from.Position != "" {
		if err := json.Unmarshal([]byte(from.Position), &f.last); err != nil {
			return engine.Appended{}, engine.ErrRewritten // it is the position in something else
		}
	}
	if f.now.Columns, err = c.Describe(ctx, diag.Plain("from "+f.table)); err != nil {
		return engine.Appended{}, err
	}
	if graph.FindField(f.now.Columns, "rowid") >= 0 {
		return engine.Appended{}, errors.New("its column rowid hides the order of its rows; rename that column")
	}
	if err := f.chooseKey(ctx); err != nil {
		return engine.Appended{}, err
	}
	start, err := f.advance(ctx)
	if err != nil {
		return engine.Appended{}, err
	}
	isNew, err := f.note(ctx, start)
	if err != nil {
		return engine.Appended{}, err
	}
	added := "from " + f.table + " where " + isNew
	found, err := f.exists(ctx, added)
	if err != nil {
		return engine.Appended{}, err
	}
	text, err := json.Marshal(f.now)
	return engine.Appended{SQL: "(select * " + added + ")", Empty: !found, Position: string(text)}, err
}

// advance completes the present position, and returns the rowid at which the new rows start.
func (f *follower) advance(ctx context.Context) (start uint64, err error) {
	size, err := f.numbers(ctx, "select count(*), "+probeSQL+" from "+f.table)
	if err != nil {
		return 0, err
	}
	f.now.Rows, f.now.Probe = int(size[0][0]), size[0][1]
	if start, err = f.rowidAfter(ctx, f.last.Rows); err != nil {
		return 0, err
	}
	intact, err := f.sum(ctx, start)
	switch f.changed = !intact; {
	case err != nil:
	case intact && f.now.Rows == f.last.Rows && f.sameHashes():
		f.now.Tail = f.last.Tail
		return start, nil
	case !intact && !f.from.SkipChanges:
		err = engine.ErrRewritten
	case !intact && !f.byKey():
		if start, err = f.findEnd(ctx, start); err == nil && f.moves {
			err = f.checkUnmoved(ctx, start)
		}
	}
	if err != nil {
		return 0, err
	}
	tail, err := f.numbers(ctx, fmt.Sprintf("select %s from %s where rowid >= %d order by rowid desc limit %d",
		f.print(f.now.Columns), f.table, f.now.Rows-tailRows, tailRows))
	for _, row := range slices.Backward(tail) {
		f.now.Tail = append(f.now.Tail, rowPrint(row))
	}
	return start, err
}

func (f *follower) sameHashes() bool {
	return f.now.Probe == f.last.Probe && slices.Equal(f.now.Columns, f.last.Columns)
}

// rowidAfter returns the least rowid above those of the table's first rows.
func (f *follower) rowidAfter(ctx context.Context, rows int) (uint64, error) {
	if rows = min(rows, f.now.Rows); rows == 0 {
		return 0, nil
	}
	// No row's rowid is below its place, and they are equal up to the first deleted row.
	later, err := f.numbers(ctx, fmt.Sprintf("select count(*) from %s where rowid >= %d", f.table, rows))
	if err != nil || int(later[0][0]) == f.now.Rows-rows {
		return uint64(rows), err
	}
	last, err := f.numbers(ctx, fmt.Sprintf("select min(r) + 1 from (select rowid as r from %s where rowid >= %d order by r desc limit %d)",
		f.table, rows-1, f.now.Rows-rows+1))
	if err != nil {
		return 0, err
	}
	return last[0][0], nil
}

// sum adds up the table's hashes, and reports whether the rows before start are those last read.
func (f *follower) sum(ctx context.Context, start uint64) (intact bool, err error) {
	total := func(columns []graph.Field, condition string) string {
		return fmt.Sprintf("coalesce(sum(%s) filter (%s), 0) %% 18446744073709551616", f.rowHash(columns), condition)
	}
	enough := f.now.Rows >= f.last.Rows
	if enough && f.now.Stretch != "" && f.now.Stretch == f.last.Stretch && f.sameHashes() {
		added, err := f.numbers(ctx, fmt.Sprintf("select %s from %s where rowid >= %d", total(f.now.Columns, "true"), f.table, start))
		if err == nil {
			f.now.Sum = f.last.Sum + added[0][0]
		}
		return true, err
	}
	earlier := "0"
	if f.last.Rows > 0 {
		earlier = total(f.last.Columns, fmt.Sprint("rowid < ", start))
	}
	sums, err := f.numbers(ctx, fmt.Sprintf("select %s, %s from %s", earlier, total(f.now.Columns, "true"), f.table))
	if err != nil {
		return false, err
	}
	f.now.Sum = sums[0][1]
	// After an upgrade that changes the hashes, only the count is left to go by.
	return enough && (sums[0][0] == f.last.Sum || f.now.Probe != f.last.Probe), nil
}

// rowHash hashes a row as if the table had the given columns.
func (f *follower) rowHash(columns []graph.Field) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = sqlscan.QuoteName(column.Name)
		if at := graph.FindField(f.now.Columns, column.Name); at < 0 {
			values[i] = "null"
		} else if f.now.Columns[at].Type != column.Type && !strings.Contains(column.Type, `"NULL"`) {
			values[i] = "try_cast(" + values[i] + " as " + column.Type + ")"
		}
		if strings.HasSuffix(column.Type, "HUGEINT") {
			values[i] = cast(values[i], "varchar") // hash() takes 0 and -1 for the same
		}
	}
	return "hash(hash(" + strings.Join(values, ", ") + "))"
}

// print is the select list of a rowPrint.
func (f *follower) print(columns []graph.Field) string {
	return f.rowHash(columns) + " as whole, " + f.rowHash(columns[:1]) + " as lead"
}

// exists reports whether a query that starts with FROM has a row.
func (f *follower) exists(ctx context.Context, query string) (bool, error) {
	found, err := f.numbers(ctx, "select 1 "+query+" limit 1")
	return len(found) > 0, err
}

// numbers runs a query whose cells are all whole numbers of up to 64 bits.
func (f *follower) numbers(ctx context.Context, query string) ([][]uint64, error) {
	rows, err := f.Run(ctx, diag.Plain(query))
	if err != nil {
		return nil, err
	}
	all := make([][]uint64, len(rows.Values))
	for i, row := range rows.Values {
		all[i] = make([]uint64, len(row))
		for j, cell := range row {
			if all[i][j], err = strconv.ParseUint(fmt.Sprint(cell), 10, 64); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// Mark spells out the default of the first column. That changes nothing, and is the one property
// of a table that survives ALTER, is lost to CREATE OR REPLACE, and shows in no description.
func (c *conn) Mark(ctx context.Context, table graph.Relation) error {
	fields, err := c.Describe(ctx, diag.Plain("from "+table.SQL()))
	if err != nil {
		return err
	}
	return c.exec(ctx, fmt.Sprintf("alter table %s alter column %s set default null", table.SQL(), sqlscan.QuoteName(fields[0].Name)))
}

func (c *conn) Marked(ctx context.Context, table graph.Relation) (bool, error) {
	columns, err := c.Run(ctx, diag.Plain("describe "+table.SQL()))
	if err != nil {
		return false, err
	}
	return columns.Values[0][graph.FindField(columns.Fields, "default")] != nil, nil
}
