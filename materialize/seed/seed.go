// Package seed turns a CSV file into a query of typed rows. One streaming pass checks the file
// and infers its types, so that DuckDB has nothing to guess.
package seed

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/tempdir"
)

// Table is a seed that has been checked and can be loaded until it is closed.
type Table struct {
	// Fields holds inferred types as DuckDB spells them, and declared ones as the project does.
	Fields   []graph.Field
	Rows     int
	Warnings diag.List

	source  source
	columns []column
	layout  layout
	// copyPath is a temporary file that holds the rows in plain form, if the seed is not plain.
	copyPath string
	scratch  *tempdir.Folder
}

// Read checks the node's file and infers the types of its columns.
func Read(ctx context.Context, node *graph.Node) (*Table, error) {
	t := &Table{source: newSource(node)}
	err := t.survey(ctx)
	if errors.Is(err, ErrBackslashEscapes) {
		t = &Table{source: t.source}
		t.source.backslashEscapes = true
		err = t.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	if t.needsCopy() {
		if err := t.writeCopy(ctx); err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	return t, nil
}

// Close removes the temporary copy, if there is one.
func (t *Table) Close() error {
	t.copyPath = ""
	return t.scratch.Remove()
}

// duckDBLineLimit is the longest row that read_csv takes by default.
const duckDBLineLimit = 2_000_000

// Query returns a SELECT that gives the rows in the file's order.
func (t *Table) Query() string {
	path, delimiter, lineEnd, nulls := t.copyPath, ",", `\n`, `''`
	if path == "" {
		path, delimiter, nulls = t.source.File, t.layout.delimiter, `['', 'NULL']`
		if t.layout.lineEnds == crlf {
			lineEnd = `\r\n`
		}
		if !t.keepsNullWords() {
			nulls = `['', 'NULL', 'null', 'Null']`
		}
	}
	columns := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		columns[i] = sqlscan.QuoteString(field.Name) + ": " + sqlscan.QuoteString(field.Type)
	}
	// A copy may double every quote of a row, and quote every cell.
	lineLimit := max(duckDBLineLimit, 2*t.layout.longestRow+3*len(columns))
	// strict_mode is on by default. Named beside new_line = '\r\n', it makes DuckDB find no rows.
	return fmt.Sprintf(`select * from read_csv(%s, columns = {%s}, header = true, auto_detect = false, delim = %s, `+
		`quote = '"', escape = '"', new_line = '%s', nullstr = %s, allow_quoted_nulls = true, `+
		`max_line_size = %d, buffer_size = %d, compression = 'none', hive_partitioning = false)`,
		sqlscan.QuoteString(sqlscan.EscapeGlob(path)), strings.Join(columns, ", "), sqlscan.QuoteString(delimiter), lineEnd, nulls,
		lineLimit, 4*lineLimit)
}

// Explain points an engine's failure to cast a value to its declared type at that value in the
// file. It returns any other error as it is.
func (t *Table) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	for i, field := range t.Fields {
		_, reason, found := strings.Cut(err.Error(), `Error when converting column "`+field.Name+`". `)
		if !found {
			continue
		}
		reason, _, _ = strings.Cut(reason, "\n\nColumn "+field.Name)
		pos, cell := t.find(i, reason)
		if cell == "" {
			return diag.Errorf(pos, "column %s cannot be read as %s: %s", field.Name, field.Type, reason).WithHint(miscastHint)
		}
		return t.miscast(pos, i, cell)
	}
	return t.explainSpelled(ctx, err)
}

// find returns the first cell of a column that DuckDB's reason quotes, or else the file's start.
func (t *Table) find(column int, reason string) (pos diag.Pos, cell string) {
	pos = t.source.start()
	// The search ends at the first match, and one that fails leaves the start.
	_ = t.eachRow(context.Background(), func(r *reader) error {
		text := string(t.cleanCell(r, column))
		if text == "" || !strings.Contains(reason, `"`+text+`"`) {
			return nil
		}
		pos, cell = r.cellPos(column), text
		return errors.New("found")
	})
	return pos, cell
}
