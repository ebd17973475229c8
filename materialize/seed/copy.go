package seed

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/tempdir"
	"xform/compiler/value"
)

// writeCopy writes the rows as UTF-8 with commas, "\n" and standard quotes, and with nothing
// between the quotes of a missing value.
func (t *Table) writeCopy(ctx context.Context) error {
	failed := func(err error) error {
		if err == nil {
			return nil
		}
		return diag.Errorf(t.source.start(), "cannot write a temporary copy of the seed: %v", err).
			WithHint("free some space, or set TMPDIR to another folder")
	}
	scratch, err := tempdir.Make("seed")
	if err != nil {
		return failed(err)
	}
	t.scratch = scratch
	file, err := os.Create(filepath.Join(scratch.Path, "rows.csv"))
	if err != nil {
		return failed(err)
	}
	t.copyPath = file.Name()
	out := bufio.NewWriterSize(file, 64<<10)
	row := []byte("c" + strings.Repeat(",c", len(t.columns)-1) + "\n")
	_, _ = out.Write(row) // a bufio.Writer keeps its error for the next write or Flush
	err = t.eachRow(ctx, func(r *reader) error {
		row = row[:0]
		for i := range t.columns {
			row = append(appendCell(row, t.cleanCell(r, i)), ',')
		}
		row[len(row)-1] = '\n'
		_, err := out.Write(row)
		return failed(err)
	})
	if closing := errors.Join(out.Flush(), file.Close()); err == nil {
		return failed(closing)
	}
	return err
}

// cleanCell returns the text that DuckDB is to cast, which is empty for a missing value.
func (t *Table) cleanCell(r *reader, i int) []byte {
	text := r.text(i)
	if t.layout.singleQuoted {
		text, _ = unquoteSingle(text)
	}
	switch trimmed := bytes.TrimSpace(text); {
	case string(text) == "NULL":
		return nil
	case t.columns[i].isText:
		return text
	case isNullWord(trimmed):
		return nil
	case t.columns[i].expands:
		return expand(trimmed)
	default:
		return trimmed
	}
}

func expand(text []byte) []byte {
	number, err := value.ParseDecimal(string(text))
	if err != nil {
		return text
	}
	return []byte(number.Fixed())
}

func appendCell(row, text []byte) []byte {
	row = append(row, '"')
	for {
		quote := bytes.IndexByte(text, '"')
		if quote < 0 {
			return append(append(row, text...), '"')
		}
		row, text = append(append(row, text[:quote+1]...), '"'), text[quote+1:]
	}
}
