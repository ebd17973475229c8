package seed

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// maxSpelled keeps a statement under the million characters that Trino takes.
const maxSpelled = 800_000

// Spell gives the rows as one or more queries that hold them, for an engine that cannot read the
// file. The cells travel as one string, which is split far faster than as many literals are planned.
func (t *Table) Spell(ctx context.Context, visit func(query string, last bool) error) error {
	var cells [][]byte
	size, room := 0, maxSpelled-len(t.selectList())
	err := t.eachRow(ctx, func(r *reader) error {
		row, length := make([][]byte, len(t.columns)), 0
		for i := range row {
			row[i] = bytes.Clone(t.cleanCell(r, i))
			if sqlscan.Verb(t.Fields[i].Type) == "timestamp" && len(row[i]) > 10 && row[i][10] == 'T' {
				row[i][10] = ' '
			}
			length += len(row[i]) + bytes.Count(row[i], []byte("'")) + 1
		}
		if length > room {
			return diag.Errorf(r.cellPos(0), "this row has %d bytes, and a statement has room for %d", length, room).
				WithHint("load the file into a table by other means, and declare it as a source")
		}
		if size += length; size > room {
			if err := visit(t.spell(cells), false); err != nil {
				return err
			}
			cells, size = nil, length
		}
		cells = append(cells, row...)
		return nil
	})
	if err != nil {
		return err
	}
	return visit(t.spell(cells), true)
}

func (t *Table) spell(cells [][]byte) string {
	used := map[rune]bool{}
	for _, cell := range cells {
		for _, r := range string(cell) {
			if r < ' ' || r >= privateUse {
				used[r] = true
			}
		}
	}
	within := unused(used)
	between := unused(used)
	var text strings.Builder
	for i, cell := range cells {
		if text.Write(cell); (i+1)%len(t.columns) != 0 {
			text.WriteRune(within)
		} else if i+1 < len(cells) {
			text.WriteRune(between)
		}
	}
	return fmt.Sprintf("select %s from (select split(line, chr(%d)) as cells from unnest(split(%s, chr(%d))) as lines(line)) as r where %t",
		t.selectList(), within, sqlscan.QuoteString(text.String()), between, len(cells) > 0)
}

const privateUse = 0xE000

// unused takes a separator that no cell has.
func unused(used map[rune]bool) rune {
	r := rune(0x1c)
	for ; used[r] || r == ' '; r++ {
		if r == ' ' {
			r = privateUse - 1
		}
	}
	used[r] = true
	return r
}

func (t *Table) selectList() string {
	columns := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		cell, sqlType := fmt.Sprintf("nullif(cells[%d], '')", i+1), strings.ToLower(field.Type)
		if word, zone, _ := strings.Cut(sqlType, " "); word == "timestamp" || word == "time" {
			sqlType = word + "(6) " + zone // without a precision it would round to milliseconds
		} else if t.columns[i].isText {
			sqlType = "varchar" // a length would cut text short
		}
		columns[i] = fmt.Sprintf("cast(%s as %s) as %s", cell, sqlType, sqlscan.QuoteName(field.Name))
	}
	return strings.Join(columns, ", ")
}

// explainSpelled is Explain for the queries of Spell, whose errors quote the value but not its column.
func (t *Table) explainSpelled(ctx context.Context, err error) error {
	reason := diag.Wrap(diag.Pos{}, err).Text
	if !strings.HasPrefix(reason, "INVALID_CAST_ARGUMENT") && !strings.HasPrefix(reason, "NUMERIC_VALUE_OUT_OF_RANGE") {
		return err
	}
	// The search ends at the first match, and one that fails leaves the engine's error.
	_ = t.eachRow(ctx, func(r *reader) error {
		for i, column := range t.columns {
			cell := string(t.cleanCell(r, i))
			if column.declared != "" && !column.isText && cell != "" && (strings.Contains(reason, "'"+cell+"'") || strings.HasSuffix(reason, ": "+cell)) {
				err = t.miscast(r.cellPos(i), i, cell)
				return err
			}
		}
		return nil
	})
	return err
}

const miscastHint = "correct the value, or change the column's type under column_types"

func (t *Table) miscast(pos diag.Pos, column int, cell string) *diag.Message {
	return diag.Errorf(pos, "column %s: '%s' cannot be read as %s", t.Fields[column].Name, cell, t.Fields[column].Type).WithHint(miscastHint)
}
