package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"xform/materialize/engine"
)

// findEnd returns the rowid after the rows last read, some of which have been updated or deleted.
// They all lie before limit. Rows keep their order, so the last one that survives marks the end.
func (f *follower) findEnd(ctx context.Context, limit uint64) (end uint64, err error) {
	if f.now.Probe != f.last.Probe {
		return 0, engine.ErrBlurred
	}
	earlier := fmt.Sprintf("(select rowid as r, %s from %s where rowid < %d)", f.print(f.last.Columns), f.table, limit)
	tail := f.last.Tail
	survivors, err := f.numbers(ctx, fmt.Sprintf("select whole, count(*), max(r) + 1 from %s where whole in (%s) group by whole", earlier, hashList(tail, 0)))
	if err != nil {
		return 0, err
	}
	lost := tail
	for i, row := range slices.Backward(tail) {
		if at := slices.IndexFunc(survivors, func(s []uint64) bool { return s[0] == row[0] }); at >= 0 {
			if int(survivors[at][1]) > occurrences(tail, 0, row[0]) {
				return 0, engine.ErrBlurred // it has twins, which may be older or new
			}
			end, lost = survivors[at][2], tail[i+1:]
			break
		}
	}
	if len(lost) > 0 {
		if end, err = f.passUpdated(ctx, earlier, end, lost); err != nil {
			return 0, err
		}
	}
	if end == 0 && f.last.Rows > len(tail) && f.now.Rows > 0 {
		return 0, engine.ErrBlurred // rows before the tail may survive
	}
	return end, nil
}

// passUpdated moves end past the rows that have the first column of a lost row: if that column
// tells rows apart, they are those rows, updated.
func (f *follower) passUpdated(ctx context.Context, earlier string, end uint64, lost []rowPrint) (uint64, error) {
	updated, err := f.numbers(ctx, fmt.Sprintf("select lead, count(*), max(r) + 1 from %s where r >= %d and lead in (%s) group by lead", earlier, end, hashList(lost, 1)))
	if err != nil {
		return 0, err
	}
	from := end
	for _, row := range updated {
		if row[1] > 1 || occurrences(f.last.Tail, 1, row[0]) > 1 {
			return 0, engine.ErrBlurred
		}
		end = max(end, row[2])
	}
	passed, err := f.numbers(ctx, fmt.Sprintf("select count(*) from %s where r >= %d and r < %d", earlier, from, end))
	if err == nil && int(passed[0][0]) != len(updated) {
		err = engine.ErrBlurred // the others may be new
	}
	return end, err
}

func hashList(prints []rowPrint, part int) string {
	hashes := make([]string, len(prints))
	for i, row := range prints {
		hashes[i] = fmt.Sprint(row[part], "::ubigint")
	}
	return strings.Join(hashes, ", ")
}

func occurrences(prints []rowPrint, part int, hash uint64) (count int) {
	for _, row := range prints {
		if row[part] == hash {
			count++
		}
	}
	return count
}
