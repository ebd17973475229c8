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
	return r, r.scanRows(ctx, h, visit)
}

// scanRows holds back each row without values until a row with some follows, because editors and
// spreadsheets leave such rows at the end. In a file of one column that is an empty line.
func (r *reader) scanRows(ctx context.Context, h header, visit func(*reader) error) error {
	width, rows, mayBeTitle := len(h.names), 0, h.lone
	empty := &reader{cells: make([]cell, width)}
	release := func() (err error) {
		for ; r.heldBack > 0 && err == nil; r.heldBack-- {
			r.kept++
			err = visit(empty)
		}
		return err
	}
	for count := 0; ; count++ {
		if count%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		switch more, err := r.next(); {
		case err != nil:
			return err
		case !more && rows == 0 && width > 1:
			return release() // a seed with nothing else has them on purpose
		case !more:
			return nil
		case r.isBlank() && width > 1:
			r.irregular = r.irregular || r.cells[0].end > 0
			continue
		case len(r.cells) != width:
			return h.wrongWidth(r, rows == 0)
		case r.isBlank() || r.cells[width-1].end == (width-1)*len(r.delimiter):
			// Only a project that dbt can read may mean such a row, and dbt guesses no delimiter.
			if width > 1 && r.source.Delimiter == "" && r.delimiter != "," {
				r.irregular = true
				continue
			}
			if r.irregular = r.irregular || width == 1; r.heldBack+r.kept == 0 {
				r.firstEmpty = r.line
			}
			r.heldBack++
			continue
		}
		if mayBeTitle {
			if err := h.checkTitle(r); err != nil {
				return err
			}
			mayBeTitle = r.filledCells() < 2 && rows < rowsPerCheck
		}
		rows++
		if err := release(); err != nil {
			return err
		}
		if err := visit(r); err != nil {
			return err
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
	t.layout.plain = !r.irregular && r.heldBack == 0 && !r.decoded && !t.source.backslashEscapes && !t.layout.singleQuoted &&
		(r.lineEnds == lf || r.lineEnds == crlf) && strings.Contains(",;\t|", r.delimiter)
	if r.heldBack > 0 && len(t.columns) > 1 {
		t.Warnings.Add(diag.Warnf(head.pos, "left out %s of only delimiters at the end of the seed", plural(r.heldBack, "row")).
			WithHint("remove such rows, or write NULL in a row that is meant to be there"))
	}
	if r.kept > 0 && len(t.columns) > 1 {
		t.Warnings.Add(diag.Warnf(head.pos, "loaded %s of only delimiters as missing values, the first from line %d", plural(r.kept, "row"), r.firstEmpty).
			WithHint("remove such rows, or write NULL in a row that is meant to be there"))
	}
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
		if i > 0 && i == head.firstUnnamed && c.class == textual && c.declared == "" {
			t.Warnings.Add(diag.Warnf(head.pos, "column %d has no name, and is called %s", i+1, c.name).WithHint(titleHint))
		}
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
	return !t.layout.plain || !utf8.ValidString(t.source.File) || strings.Contains(t.source.File, `\`) ||
		slices.ContainsFunc(t.columns, func(c column) bool { return !c.isText && (c.untidy || c.expands || keepsWords && c.nullWord != nil) })
}
