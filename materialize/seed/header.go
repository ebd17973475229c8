package seed

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// header is the row that names the columns.
type header struct {
	names []string
	pos   diag.Pos
	line  int
	// lone is true if only the first of several cells is filled, as in a spreadsheet's title.
	lone bool
	// firstUnnamed is the first column without a name, the leftmost aside, or 0.
	firstUnnamed int
}

// readHeader chooses the delimiter and reads up to the end of the first row that holds anything.
func (r *reader) readHeader() (header, error) {
	delimiter := r.source.Delimiter
	for {
		line, err := r.peekLine()
		if err != nil {
			return header{}, err
		}
		declared, isDeclaration := strings.CutPrefix(string(line), "sep=") // Excel's way to name it
		if isDeclaration = isDeclaration && len(declared) == 1 && declared != `"` && declared[0] < utf8.RuneSelf; isDeclaration {
			delimiter = cmp.Or(delimiter, declared)
		}
		r.setDelimiter(cmp.Or(delimiter, suggestDelimiter(line)))
		if more, err := r.next(); err != nil {
			return header{}, err
		} else if !more {
			return header{}, diag.Errorf(r.source.start(), "the seed is empty").WithHint("its first line must name the columns")
		}
		if filled := r.filledCells(); filled > 0 && !isDeclaration {
			return r.asHeader(filled)
		}
		r.irregular = true
	}
}

// peekLine returns the unread text up to the first line end outside quotes.
func (r *reader) peekLine() ([]byte, error) {
	for {
		quoted := false
		for i, c := range r.unread {
			if c == '"' && (quoted || i == 0 || strings.IndexByte(",;\t| \"", r.unread[i-1]) >= 0) {
				quoted = !quoted
			} else if !quoted && (c == '\n' || c == '\r') {
				return r.unread[:i], nil
			}
		}
		if r.atEnd {
			return r.unread, nil
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// suggestDelimiter returns the usual delimiter that the header has most of outside quotes.
func suggestDelimiter(line []byte) string {
	var unquoted []byte
	for i, part := range bytes.Split(line, []byte(`"`)) {
		if i%2 == 0 {
			unquoted = append(unquoted, part...)
		}
	}
	return slices.MaxFunc([]string{",", ";", "\t", "|"}, func(a, b string) int {
		return bytes.Count(unquoted, []byte(a)) - bytes.Count(unquoted, []byte(b))
	})
}

func (r *reader) filledCells() (count int) {
	for i := range r.cells {
		if len(bytes.TrimSpace(r.text(i))) > 0 {
			count++
		}
	}
	return count
}

// asHeader names a column after each cell of the row. As in dbt, one without a name gets a
// letter, and a repeated name gets a number.
func (r *reader) asHeader(filled int) (header, error) {
	h := header{pos: r.posIn(r.row, r.line, 0), line: r.line, lone: filled == 1 && len(r.cells) > 1 && len(r.text(0)) > 0}
	if bytes.IndexByte(r.row, 0) >= 0 {
		return h, diag.Errorf(h.pos, "the header holds a NUL character").
			WithHint("save the file as CSV in UTF-8, or set the seed's `encoding`, such as utf-16")
	}
	uses := make(map[string]int, len(r.cells))
	for i := range r.cells {
		base := string(r.text(i))
		if r.source.trimsNames {
			base = strings.TrimSpace(base)
		}
		if base == "" {
			h.firstUnnamed = cmp.Or(h.firstUnnamed, i)
			base = strings.Repeat(string(rune('a'+i%26)), i/26+1)
		}
		name := base
		for key := graph.FoldName(base); uses[graph.FoldName(name)] > 0; {
			uses[key]++
			name = base + "_" + strconv.Itoa(uses[key])
		}
		uses[graph.FoldName(name)] = 1
		h.names = append(h.names, name)
	}
	return h, nil
}

const titleHint = "the first line must name the columns: remove any title or notes above it"

// checkTitle refuses a header of one filled cell above a row that reads like the real header.
func (h header) checkTitle(r *reader) error {
	if first := bytes.TrimSpace(r.text(0)); r.filledCells() < 2 || len(first) > 0 && isDigit(first[0]) {
		return nil
	}
	return diag.Errorf(h.pos, "line %d looks like a title, and line %d like the header", h.line, r.line).
		WithHint("%s, or name every column", titleHint)
}

// wrongWidth reports a row that does not have a cell for each column.
func (h header) wrongWidth(r *reader, isFirst bool) error {
	width := len(h.names)
	pos := r.posIn(r.row, r.line, r.cells[len(r.cells)-1].end)
	hint := "give every column a value, even an empty one, and quote values that hold a line break"
	if len(r.cells) > width {
		pos = r.cellPos(width)
		hint = "quote values that hold " + strconv.Quote(r.delimiter) + ", or name the extra column in the header"
	}
	if isFirst && width == 1 || strings.HasPrefix(h.names[0], "#") {
		hint += "; " + titleHint
	}
	return diag.Errorf(pos, "line %d has %s, but the header on line %d has %d", r.line, plural(len(r.cells), "field"), h.line, width).WithHint("%s", hint)
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
