package seed

import (
	"bytes"
	"io"

	"xform/compiler/diag"
)

// Dialect is how CSV text is written.
type Dialect struct {
	Delimiter string // up to four bytes
	Quote     byte   // 0 for none
	Backslash bool   // a backslash escapes a quote
	// Decoded is what Decode said of the text, and Encoding the name to use in a message.
	Decoded  bool
	Encoding string
}

// Rows splits CSV text that is not a seed's into rows. A row is valid until the next is read.
type Rows struct{ r reader }

// Reset starts on another text, and keeps the buffers. Messages call the text path.
func (s *Rows) Reset(text io.Reader, path string, dialect Dialect) {
	from := source{path: path, owner: "the option", quote: dialect.Quote, backslashEscapes: dialect.Backslash}
	from.Encoding = dialect.Encoding
	s.r = reader{source: from, input: text, decoded: dialect.Decoded, nextLine: 1, buffer: s.r.buffer, cells: s.r.cells}
	s.r.setDelimiter(dialect.Delimiter)
}

// SetDelimiter changes the delimiter from the next row on.
func (s *Rows) SetDelimiter(delimiter string) { s.r.setDelimiter(delimiter) }

// SuggestDelimiter returns the usual delimiter that the next row has most of.
func (s *Rows) SuggestDelimiter() (string, error) {
	line, err := s.r.peekLine()
	if bytes.IndexByte(line, ',') >= 0 && bytes.IndexByte(line, '"') < 0 {
		return ",", err
	}
	return suggestDelimiter(line), err
}

// Line takes the next line, whatever quotes it holds, if it starts with prefix.
func (s *Rows) Line(prefix string) (line []byte, taken bool, err error) {
	r := &s.r
	for len(r.unread) <= len(prefix) && !r.atEnd {
		if err := r.fill(); err != nil {
			return nil, false, err
		}
	}
	if len(r.unread) == 0 || !bytes.HasPrefix(r.unread, []byte(prefix)) {
		return nil, false, nil
	}
	for {
		end := bytes.IndexAny(r.unread, "\r\n")
		if r.atEnd || end >= 0 && end+1 < len(r.unread) {
			if end < 0 {
				end = len(r.unread)
			}
			next := end + r.noteLineEnd(r.unread[end:])
			r.row, r.unread, r.line, r.nextLine = r.unread[:next], r.unread[next:], r.nextLine, r.nextLine+1
			return r.row[:end], true, r.checkEncoding()
		}
		if err := r.fill(); err != nil {
			return nil, false, err
		}
	}
}

// Next reads a row, and returns false at the end of the text.
func (s *Rows) Next() (bool, error) { return s.r.next() }

// Len returns the number of the row's cells.
func (s *Rows) Len() int { return len(s.r.cells) }

// Cell returns the value of a cell.
func (s *Rows) Cell(i int) []byte { return s.r.text(i) }

// Raw returns the row as it is written, with its line end, and the number of its first line.
func (s *Rows) Raw() (row []byte, line int) { return s.r.row, s.r.line }

// Blank reports whether the row is an empty line, or one of spaces.
func (s *Rows) Blank() bool { return s.r.isBlank() }

// Pos returns where the row starts.
func (s *Rows) Pos() diag.Pos { return s.r.posIn(s.r.row, s.r.line, 0) }

// LineEnd returns, as read_csv spells it, the line end of the rows so far. It is "" if DuckDB's
// strict reading would refuse them or read them otherwise.
func (s *Rows) LineEnd() string {
	if s.r.irregular {
		return ""
	}
	return map[lineEnds]string{lf: `\n`, crlf: `\r\n`}[s.r.lineEnds]
}
