package seed

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// layout is what reading a whole file shows about its form.
type layout struct {
	delimiter  string
	lineEnds   lineEnds
	longestRow int
	// plain is true if DuckDB's strict reader splits the file as it is into the same cells.
	plain bool
	// singleQuoted is true if the file quotes its values 'like this'.
	singleQuoted bool
}

// rowsPerCheck is how many rows are read between looks at the context.
const rowsPerCheck = 4096

// scan reads the file, and calls begin with its header and visit at each row of data.
func (s source) scan(ctx context.Context, begin func(header), visit func(*reader) error) (*reader, error) {
	r, file, err := s.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	h, err := r.readHeader()
	if err != nil {
		return nil, err
	}
	begin(h)
	rows, blanks, mayBeTitle := 0, 0, h.lone
	for count := 0; ; count++ {
		if count%rowsPerCheck == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if more, err := r.next(); err != nil || !more {
			return r, err
		}
		if r.isBlank() {
			blanks++
			r.irregular = r.irregular || len(h.names) == 1 || r.cells[0].end > 0
			continue
		}
		if len(r.cells) != len(h.names) {
			return nil, h.wrongWidth(r, rows == 0)
		}
		if mayBeTitle && r.filledCells() > 0 {
			if err := h.checkTitle(r); err != nil {
				return nil, err
			}
			mayBeTitle = r.filledCells() == 1 && rows < rowsPerCheck
		}
		// In a file of one column, an empty line between values is how a missing one is written.
		for ; blanks > 0 && len(h.names) == 1; blanks-- {
			if err := visit(&reader{source: s, cells: []cell{{}}, line: r.line}); err != nil {
				return nil, err
			}
		}
		rows, blanks = rows+1, 0
		if err := visit(r); err != nil {
			return nil, err
		}
	}
}

func (t *Table) eachRow(ctx context.Context, visit func(*reader) error) error {
	_, err := t.source.scan(ctx, func(header) {}, visit)
	return err
}

// survey is the pass that checks the file and infers the types.
func (t *Table) survey(ctx context.Context) error {
	var head header
	var seen clues
	r, err := t.source.scan(ctx, func(h header) {
		head = h
		t.layout.longestRow = len(h.pos.File.Text) + len(strings.Join(h.names, ","))
		for _, name := range h.names {
			t.columns = append(t.columns, newColumn(name, t.source.ColumnTypes[name]))
		}
	}, func(r *reader) error {
		t.Rows++
		t.layout.longestRow = max(t.layout.longestRow, len(r.row))
		for i := range t.columns {
			if text := r.text(i); len(text) > 0 {
				t.columns[i].observe(text, r, i)
				if text[0] == '\'' || r.delimiter != "," || len(t.columns) == 1 {
					seen.note(text, len(t.columns) == 1)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	t.layout.delimiter, t.layout.lineEnds = r.delimiter, r.lineEnds
	t.layout.singleQuoted = seen.singleQuoted && !seen.strayApostrophe && !r.anyQuoted
	t.layout.plain = !r.irregular && !r.decoded && !t.source.backslashEscapes && !t.layout.singleQuoted &&
		(r.lineEnds == lf || r.lineEnds == crlf) && strings.Contains(",;\t|", r.delimiter)
	t.conclude(head, seen)
	return nil
}

func (t *Table) conclude(head header, seen clues) {
	for i := range t.columns {
		c := &t.columns[i]
		if seen.decimalComma && c.mayGroupThousands() {
			c.class = textual
			t.Warnings.Add(diag.Warnf(head.pos, "column %s stays text: the file has decimal commas, so its points may group thousands", c.name).
				WithHint("declare its type under column_types, or convert it in a model"))
		}
		t.Fields = append(t.Fields, graph.Field{Name: c.name, Type: c.settle()})
		if c.keepsNullWord() {
			t.Warnings.Add(diag.Warnf(c.nullWord(), "column %s is text, so this word is kept as text", c.name).
				WithHint("for a missing value leave the field empty or write NULL"))
		}
	}
	if seen.loneCells > 1 && seen.loneCells == seen.splitCells {
		t.Warnings.Add(diag.Warnf(head.pos, "the seed has one column, yet every row holds a semicolon or a tab").WithHint(titleHint))
	}
}

// clues is what single cells say about the conventions of the whole file.
type clues struct {
	singleQuoted, strayApostrophe bool
	decimalComma                  bool
	// Of a file of one column: its filled cells, and those that another delimiter would split.
	loneCells, splitCells int
}

func (c *clues) note(text []byte, lone bool) {
	if text[0] == '\'' {
		_, quoted := unquoteSingle(text)
		c.singleQuoted, c.strayApostrophe = c.singleQuoted || quoted, c.strayApostrophe || !quoted
	}
	if lone {
		c.loneCells++
		if c.splitCells == c.loneCells-1 && bytes.ContainsAny(text, ";\t") {
			c.splitCells++
		}
	}
	if !c.decimalComma && bytes.IndexByte(text, ',') > 0 {
		whole, fraction, _ := bytes.Cut(text, []byte(","))
		c.decimalComma = len(fraction) > 0 && len(bytes.Trim(whole, "-.0123456789"))+len(bytes.Trim(fraction, "0123456789")) == 0
	}
}

func unquoteSingle(text []byte) ([]byte, bool) {
	if len(text) < 2 || text[0] != '\'' || text[len(text)-1] != '\'' {
		return text, false
	}
	inner := text[1 : len(text)-1]
	if bytes.Count(inner, []byte("'")) != 2*bytes.Count(inner, []byte("''")) {
		return text, false
	}
	return bytes.ReplaceAll(inner, []byte("''"), []byte("'")), true
}

func (t *Table) keepsNullWords() bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.keepsNullWord() })
}

// needsCopy reports whether DuckDB would misread the original. Its words for a missing value
// hold for all columns alike, and its patterns cannot escape a backslash.
func (t *Table) needsCopy() bool {
	keepsWords := t.keepsNullWords()
	return !t.layout.plain || !utf8.ValidString(t.source.File) || strings.Contains(escapeGlob(t.source.File), `\`) ||
		slices.ContainsFunc(t.columns, func(c column) bool { return !c.isText && (c.untidy || c.expands || keepsWords && c.nullWord != nil) })
}
