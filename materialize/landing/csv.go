package landing

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// skipToRow passes over comments and blank lines, and reads a row.
func (r *reader) skipToRow(before func() error) (bool, error) {
	for {
		if r.comment != "" {
			if _, taken, err := r.rows.Line(r.comment); err != nil {
				return false, err
			} else if taken {
				r.layout.irregular = true
				continue
			}
		}
		if before != nil {
			if err := before(); err != nil {
				return false, err
			}
		}
		if more, err := r.rows.Next(); !more || err != nil || !r.rows.Blank() {
			return more, err
		}
		r.layout.irregular = true
	}
}

// readHeader reads the first row and names the columns. It reports whether that row holds data.
func (r *reader) readHeader() (isData bool, err error) {
	for i, taken := 0, true; i < r.skipRows && taken; i++ {
		if _, taken, err = r.rows.Line(""); err != nil {
			return false, err
		}
	}
	declaration, declared, err := r.rows.Line("sep=") // Excel's way to name the delimiter
	if err != nil {
		return false, err
	}
	r.layout.irregular = declared || r.skipRows > 0
	if declared = declared && len(declaration) == 5 && !r.delimiterGiven; declared {
		r.layout.delimiter = string(declaration[4:])
	}
	more, err := r.skipToRow(func() (err error) {
		if r.header && !r.delimiterGiven && !declared && len(r.declared) != 1 {
			r.layout.delimiter, err = r.rows.SuggestDelimiter()
		}
		r.rows.SetDelimiter(r.layout.delimiter)
		return err
	})
	if !more || err != nil {
		return false, err
	}
	raw, _ := r.rows.Raw()
	if bytes.IndexByte(raw, 0) >= 0 {
		return false, diag.Errorf(r.rows.Pos(), "the first line holds a NUL character").WithHint("check the format, or set the option `encoding`, such as utf-16")
	}
	names := make([]string, r.rows.Len())
	for i := range names {
		names[i] = string(r.trim(r.rows.Cell(i)))
	}
	var isHeader bool
	if r.layout.names, isHeader = r.columnNames(names); isHeader {
		r.layout.header = string(bytes.TrimRight(raw, "\r\n"))
		if r.mode != permissive && names[0] != "" && r.filledCells() == 1 {
			r.title = r.rows.Pos()
		}
	}
	return !isHeader, nil
}

func (r *reader) filledCells() (count int) {
	for i := range r.rows.Len() {
		if len(r.rows.Cell(i)) > 0 {
			count++
		}
	}
	return count
}

// checkTitle refuses a header of one name above a first row that reads like the real header, or
// like a second comment. Taken for a header, it would give a stream wrong columns for good.
func (r *reader) checkTitle() error {
	title := r.title
	if !title.Known() || r.filledCells() == 0 { // a spreadsheet saves an empty row as its delimiters
		return nil
	}
	r.title = diag.Pos{}
	if first := r.rows.Cell(0); len(first) > 0 && (r.filledCells() > 1 && !isDigit(first[0]) || first[0] == '#' && r.layout.header[0] == '#') {
		return diag.Errorf(title, "this line looks like a title, not like the header").WithHint("remove it, or pass over it with the option skipRows or comment")
	}
	return nil
}

// columnNames names the columns of a file from the cells of its first row.
func (r *reader) columnNames(cells []string) (names []string, isHeader bool) {
	declared := slices.DeleteFunc(slices.Clone(r.declared), func(f field) bool {
		return f.name == r.corrupt || f.name == r.rescued || slices.ContainsFunc(r.file.partitions, func(p partition) bool { return p.name == f.name })
	})
	shared, moved, uses := 0, false, map[string]int{}
	for i, cell := range cells {
		uses[graph.FoldName(cell)]++
		if at := find(declared, cell); at >= 0 {
			shared, moved = shared+1, moved || at != i
		}
	}
	// A first row that names no declared column is a header only on the user's word.
	isHeader = r.header && (r.headerGiven || len(declared) == 0 || shared > 0)
	if len(declared) > 0 && (!isHeader || shared == 0 || !moved && len(cells) == len(declared)) {
		for _, f := range declared {
			names = append(names, f.name)
		}
		return names, isHeader
	}
	for i, cell := range cells {
		switch {
		case !isHeader || cell == "":
			cell = "_c" + strconv.Itoa(i)
		case uses[graph.FoldName(cell)] > 1:
			for cell += strconv.Itoa(i); uses[graph.FoldName(cell)] > 0; {
				cell += "_"
			}
		}
		names = append(names, cell)
	}
	return names, isHeader
}

func (r *reader) trim(cell []byte) []byte {
	if r.trimLeft {
		cell = bytes.TrimLeft(cell, " \t")
	}
	if r.trimRight {
		cell = bytes.TrimRight(cell, " \t")
	}
	return cell
}

// readCSV visits the rows of a text. If the layout has names, the text starts after the header.
func (r *reader) readCSV(text io.Reader, decoded bool, visit func(*record) error) (err error) {
	dialect := r.dialect
	dialect.Decoded, dialect.Backslash, dialect.Delimiter = decoded, r.file.backslash, r.layout.delimiter
	r.rows.Reset(text, r.file.location, dialect)
	waiting := false
	r.title = diag.Pos{}
	if r.layout.names == nil {
		if waiting, err = r.readHeader(); err != nil {
			return err
		}
		// The columns exist even if no row follows.
		r.onHeader(r.layout.names)
	}
	keys := make([][]byte, len(r.layout.names))
	for i, name := range r.layout.names {
		keys[i] = []byte(name)
	}
	for ; ; waiting = false {
		if !waiting {
			if more, err := r.skipToRow(nil); !more || err != nil {
				r.layout.lineEnd = r.rows.LineEnd()
				return err
			}
		}
		if err := r.checkTitle(); err != nil {
			return err
		}
		raw, line := r.rows.Raw()
		r.layout.longest = max(r.layout.longest, len(raw))
		for len(raw) > 0 && (raw[len(raw)-1] == '\n' || raw[len(raw)-1] == '\r') {
			raw = raw[:len(raw)-1]
		}
		if string(raw) == r.layout.header && len(keys) > 1 { // files were joined
			r.layout.irregular = true
			continue
		}
		r.layout.multiline = r.layout.multiline || bytes.IndexByte(raw, '\n') >= 0 || bytes.IndexByte(raw, '\r') >= 0
		r.takeRow(keys, raw, line)
		if err := visit(&r.record); err != nil {
			return err
		}
	}
}

func (r *reader) takeRow(keys [][]byte, raw []byte, line int) {
	count := r.rows.Len()
	nodes := slices.Grow(r.record.nodes[:0], count+1)[:count+1]
	nodes[0] = node{kind: objectNode, size: count + 1}
	for i := range count {
		cell := &nodes[i+1]
		cell.kind, cell.size, cell.text = cellNode, 1, r.trim(r.rows.Cell(i))
		if i >= len(keys) {
			cell.kind, cell.key = surplusNode, []byte("_c"+strconv.Itoa(i))
		} else if cell.key = keys[i]; len(cell.text) == 0 || string(cell.text) == r.null {
			cell.kind = nullNode
		}
	}
	r.record = record{nodes: nodes, path: r.record.path, raw: raw, line: line}
	if count != len(keys) {
		r.record.flaw = fmt.Sprintf("expected %d values in the row, found %d", len(keys), count)
		r.record.hint = "quote values that hold the delimiter, and check the options sep and skipRows"
	}
}

// readLines visits each line as a record with one column, value.
func (r *reader) readLines(text io.Reader, decoded bool, visit func(*record) error) error {
	dialect := r.dialect
	dialect.Decoded = decoded
	r.rows.Reset(text, r.file.location, dialect)
	key := []byte("value")
	for {
		line, taken, err := r.rows.Line("")
		if !taken || err != nil {
			return err
		}
		r.record.raw, r.record.line = r.rows.Raw()
		r.record.nodes = append(r.record.nodes[:0], node{kind: objectNode, size: 2}, node{bytesNode, 1, key, line})
		if err := visit(&r.record); err != nil {
			return err
		}
	}
}
