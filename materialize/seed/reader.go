package seed

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"xform/compiler/diag"
)

// maxRowBytes bounds a row, and with it what a quote that is never closed can swallow.
const maxRowBytes = 64 << 20

var (
	// ErrBackslashEscapes asks for the file to be read again with \" as an escaped quote.
	ErrBackslashEscapes = errors.New("quotes are escaped with a backslash")
	errIncomplete       = errors.New("the row goes on past the buffer")
)

// lineEnds is a set of the kinds of line end.
type lineEnds uint8

const (
	lf lineEnds = 1 << iota
	crlf
	cr
)

// cell is where a field lies in its row. It holds no pointer, so a row costs no write barriers.
type cell struct {
	start, end int // of the text, within any quotes
	quoted     bool
	escaped    bool // the text holds escaped quotes
}

// reader splits a stream into rows. A row is valid until the next is read.
type reader struct {
	source    source
	input     io.Reader
	decoded   bool // input is not the file's own bytes
	delimiter string
	stops     [256]bool // the bytes that may end an unquoted cell

	buffer, unread []byte
	atEnd          bool

	row            []byte // with its line end
	cells          []cell
	line, nextLine int

	heldBack         int // rows without values that are not yet visited
	kept, firstEmpty int // how many of them were visited, and the line of the first
	lineEnds         lineEnds
	anyQuoted        bool
	// irregular is set by what DuckDB's strict reading would refuse or read otherwise.
	irregular bool
}

func (r *reader) setDelimiter(delimiter string) {
	r.delimiter, r.stops = delimiter, [256]bool{'\n': true, '\r': true}
	r.stops[delimiter[0]] = true
}

// fill reads more input, into a buffer that starts small and doubles while rows do not fit.
func (r *reader) fill() error {
	const smallest, comfortable = 4 << 10, 256 << 10
	if len(r.unread) >= maxRowBytes {
		return diag.Errorf(r.posIn(r.unread, r.nextLine, 0), "this row is longer than the limit of %d MB", maxRowBytes>>20).
			WithHint("look for a quote that is never closed")
	}
	if len(r.buffer) < comfortable || len(r.unread) > len(r.buffer)/2 {
		r.buffer = make([]byte, min(maxRowBytes, max(smallest, 2*len(r.buffer))))
	}
	kept := copy(r.buffer, r.unread)
	count, err := io.ReadFull(r.input, r.buffer[kept:])
	r.unread = r.buffer[:kept+count]
	if r.atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !r.atEnd {
		return r.source.unreadable(err)
	}
	return nil
}

// next reads a row, and returns false at the end of the file.
func (r *reader) next() (bool, error) {
	for {
		if len(r.unread) == 0 && r.atEnd {
			return false, nil
		}
		err := r.split()
		if err == nil {
			return true, r.checkEncoding()
		}
		if !errors.Is(err, errIncomplete) {
			return false, err
		}
		if err := r.fill(); err != nil {
			return false, err
		}
	}
}

// split takes the first row of the unread bytes.
func (r *reader) split() error {
	data, cells, at, breaks := r.unread, r.cells[:0], 0, 0
	for {
		field := cell{start: at}
		if at < len(data) && (data[at] == r.source.quote || data[at] == ' ') {
			var err error
			if field, at, err = r.quotedCell(data, at); err != nil {
				return err
			}
		}
		if field.quoted {
			breaks += countLineEnds(data[field.start:field.end])
		} else {
			for {
				for at < len(data) && !r.stops[data[at]] {
					at++
				}
				if len(r.delimiter) == 1 || r.endsCell(data[at:]) {
					break
				}
				at++
			}
			field.end = at
		}
		cells = append(cells, field)
		if !r.atEnd && len(data)-at < utf8.UTFMax { // too little to tell a delimiter or a line end
			return errIncomplete
		}
		if at == len(data) || data[at] == '\n' || data[at] == '\r' {
			break
		}
		at += len(r.delimiter)
	}
	at += r.noteLineEnd(data[at:])
	r.row, r.unread, r.cells = data[:at], data[at:], cells
	r.line, r.nextLine = r.nextLine, r.nextLine+1+breaks
	return nil
}

func countLineEnds(text []byte) int {
	if bytes.IndexByte(text, '\r') < 0 {
		return bytes.Count(text, []byte("\n"))
	}
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

// noteLineEnd records the line end that rest starts with, and returns its length.
func (r *reader) noteLineEnd(rest []byte) int {
	switch {
	case len(rest) == 0:
		return 0
	case rest[0] == '\n':
		r.lineEnds |= lf
	case len(rest) > 1 && rest[1] == '\n':
		r.lineEnds |= crlf
		return 2
	default:
		r.lineEnds |= cr
	}
	return 1
}

func (r *reader) endsCell(rest []byte) bool {
	return len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r' ||
		len(rest) >= len(r.delimiter) && string(rest[:len(r.delimiter)]) == r.delimiter
}

func (r *reader) skipSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' && r.delimiter != " " {
		at++
	}
	return at
}

// quotedCell reads the cell at start if it is quoted, and returns where it ends. For any other
// cell, "12" disc among them, it returns start.
func (r *reader) quotedCell(data []byte, start int) (cell, int, error) {
	open := r.skipSpaces(data, start)
	if open == len(data) || data[open] != r.source.quote || r.source.quote == 0 {
		return cell{start: start}, start, nil
	}
	field := r.closingQuote(data, open)
	after := r.skipSpaces(data, min(len(data), field.end+1))
	if !r.atEnd && len(data)-after < utf8.UTFMax {
		return field, 0, errIncomplete
	}
	if field.end < len(data) && r.endsCell(data[after:]) {
		r.anyQuoted = true
		r.irregular = r.irregular || open > start || after > field.end+1
		return field, after, nil
	}
	switch text := data[open:min(len(data), field.end+1)]; {
	case !r.source.backslashEscapes && bytes.Contains(text, []byte{'\\', r.source.quote}):
		return field, 0, ErrBackslashEscapes
	case field.end == len(data) || bytes.ContainsAny(text, "\r\n"):
		return field, 0, diag.Errorf(r.posIn(data, r.nextLine, open), "this quote is not closed at the end of its value").
			WithHint(`put the whole value in quotes and double each quote inside it, as in "a ""quoted"" word"`)
	}
	r.irregular = true
	return cell{start: start}, start, nil
}

// closingQuote returns the cell that opens at open. It ends at len(data) if nothing closes it.
func (r *reader) closingQuote(data []byte, open int) cell {
	field, quote := cell{start: open + 1, end: len(data), quoted: true}, r.source.quote
	for at := open + 1; at < len(data); at += 2 {
		var skip int
		if r.source.backslashEscapes {
			skip = bytes.IndexAny(data[at:], string([]byte{quote, '\\'}))
		} else {
			skip = bytes.IndexByte(data[at:], quote)
		}
		if skip < 0 {
			break
		}
		if at += skip; data[at] == quote && (at+1 == len(data) || data[at+1] != quote) {
			field.end = at
			break
		}
		field.escaped = true
	}
	return field
}

// text returns the value of the row's cell i.
func (r *reader) text(i int) []byte {
	field := &r.cells[i]
	if field.escaped {
		return r.unescape(r.row[field.start:field.end])
	}
	return r.row[field.start:field.end]
}

func (r *reader) unescape(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		escapes := text[i] == r.source.quote || text[i] == '\\' && r.source.backslashEscapes
		if escapes && i+1 < len(text) && (text[i+1] == r.source.quote || text[i+1] == text[i]) {
			i++
		}
		out = append(out, text[i])
	}
	return out
}

// isBlank reports whether the row is an empty line, or one of spaces.
func (r *reader) isBlank() bool {
	return len(r.cells) == 1 && !r.cells[0].quoted && len(bytes.TrimSpace(r.row)) == 0
}

// checkEncoding refuses bytes that are not text. A decoder marks them with U+FFFD.
func (r *reader) checkEncoding() error {
	if r.decoded && !bytes.ContainsRune(r.row, '\uFFFD') || !r.decoded && utf8.Valid(r.row) {
		return nil
	}
	pos := r.posIn(r.row, r.line, bytes.IndexRune(r.row, utf8.RuneError))
	name := "UTF-8"
	if r.decoded && r.source.Encoding != "" {
		name = r.source.Encoding
	}
	return diag.Errorf(pos, "this line is not valid %s", name).
		WithHint("save the file as UTF-8, or set %s `encoding`, such as shift_jis or windows-1252", r.source.owner)
}

func (r *reader) cellPos(i int) diag.Pos { return r.posIn(r.row, r.line, r.cells[i].start) }

func (r *reader) posIn(row []byte, line, offset int) diag.Pos {
	return PosIn(r.source.path, row, line, offset)
}

// PosIn returns the position of an offset in a row that starts at line. The file is too large to
// keep, so the position's own has only that row, after empty lines.
func PosIn(path string, row []byte, line, offset int) diag.Pos {
	const shownAfter = 1000
	clean := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD")
	before := strings.Repeat("\n", line-1) + strings.ToValidUTF8(clean.Replace(string(row[:offset])), "\uFFFD")
	after := strings.ToValidUTF8(clean.Replace(string(row[offset:min(len(row), offset+shownAfter)])), "\uFFFD")
	return (&diag.File{Path: path, Text: before + after}).At(len(before))
}
