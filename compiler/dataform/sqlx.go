package dataform

import (
	"strings"

	"xform/compiler/diag"
)

// span is a range of a file's bytes.
type span struct{ start, end int }

// piece is literal SQL, or the JavaScript inside one ${}.
type piece struct {
	span
	code bool
}

// block is the SQL of a .sqlx file, or of one of its named blocks.
type block struct {
	name       string // empty for the file's own SQL
	pos        diag.Pos
	label      []string // of an input
	statements [][]piece
	separator  diag.Pos // the first ---
}

// sqlxFile is a .sqlx file cut into its parts.
type sqlxFile struct {
	file   *diag.File
	config span // with its braces
	js     []span
	blocks []*block // the file's own SQL first
}

type sqlxLexer struct {
	*sqlxFile
	text string
	at   int
	from int // where the literal SQL being read began
	errs diag.List
}

// parseSqlx cuts a file into its parts. The list may hold warnings alone.
func parseSqlx(file *diag.File) (*sqlxFile, diag.List) {
	l := sqlxLexer{sqlxFile: &sqlxFile{file: file}, text: file.Text}
	l.readBlock(&block{pos: file.At(0)})
	return l.sqlxFile, l.errs
}

func (l *sqlxLexer) readBlock(b *block) {
	b.statements, l.blocks, l.from = [][]piece{nil}, append(l.blocks, b), l.at
	for depth := 0; l.at < len(l.text); {
		switch c, rest := l.text[l.at], l.text[l.at:]; {
		case strings.HasPrefix(rest, "--"):
			l.dashes(b)
		case strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest[2:], "*/")
			l.comment(b, len(l.text)-len(after))
		case strings.HasPrefix(rest, "${"):
			l.placeholder(b)
		case c == '\'' || c == '"':
			l.quoted(b)
		case c == '}' && depth == 0 && b.name != "":
			l.flush(b, l.at)
			l.at++
			return
		case isWordPart(c) && c != '$':
			l.word(b)
		case c == '{':
			depth, l.at = depth+1, l.at+1
		case c == '}':
			depth, l.at = depth-1, l.at+1
		default:
			l.at++
		}
	}
	if b.name != "" {
		l.unclosed(b.pos.Offset, b.name+" block")
	}
	l.flush(b, l.at)
}

func (l *sqlxLexer) unclosed(start int, what string) {
	if l.errs.Err() == nil {
		l.errs.Add(diag.Errorf(l.file.At(start), "this %s is never closed", what).
			WithHint("add the missing }, or close the string or bracket that hides it"))
	}
	l.at = len(l.text)
}

func (l *sqlxLexer) flush(b *block, end int) {
	if end > l.from {
		b.add(piece{span: span{l.from, end}})
	}
}

func (b *block) add(p piece) {
	last := len(b.statements) - 1
	b.statements[last] = append(b.statements[last], p)
}

// dashes reads a comment, or the --- that ends a statement.
func (l *sqlxLexer) dashes(b *block) {
	start := l.at
	end := start + lineLength(l.text[start:])
	if strings.TrimRight(l.text[start:end], " \t") != "---" {
		l.comment(b, end)
		return
	}
	l.at = end
	l.flush(b, l.from+len(strings.TrimRight(l.text[l.from:start], " \t")))
	b.statements, l.from = append(b.statements, nil), l.at
	if !b.separator.Known() {
		b.separator = l.file.At(start)
	}
}

// comment reads up to end. Dataform takes a backslash there for JavaScript's escape. The text
// follows suit, except where that would give another character or could end the comment.
func (l *sqlxLexer) comment(b *block, end int) {
	for ; l.at < end-1; l.at++ {
		if l.text[l.at] == '\\' && !strings.Contains("bfnrtuvx0123456789`$/*", l.text[l.at+1:l.at+2]) {
			l.flush(b, l.at)
			l.at++
			l.from = l.at
		}
	}
	l.at = end
}

func (l *sqlxLexer) placeholder(b *block) {
	l.flush(b, l.at)
	if code, ok := l.code(l.at, l.at+2, "${"); ok {
		b.add(piece{span: code, code: true})
	}
	l.from = l.at
}

// code reads the JavaScript from start to its closing brace.
func (l *sqlxLexer) code(opener, start int, what string) (span, bool) {
	end := closingBrace(l.text, start, 0)
	if end < 0 {
		l.unclosed(opener, what)
		return span{}, false
	}
	l.at = end
	return span{start, end - 1}, true
}

// quoted reads a string or a quoted name. BigQuery and DuckDB disagree about \' and about three
// quotes in a row, so the rest of the line decides which is meant.
func (l *sqlxLexer) quoted(b *block) {
	quote := l.text[l.at : l.at+1]
	closer := quote
	if rest := l.text[l.at:]; len(rest) > 2 && rest[1] == rest[0] && rest[2] == rest[0] && !strings.Contains(lineAhead(rest[3:]), quote) {
		closer = rest[:3]
	}
	for l.at += len(closer); l.at < len(l.text); {
		switch rest := l.text[l.at:]; {
		case strings.HasPrefix(rest, closer):
			l.at += len(closer)
			return
		case strings.HasPrefix(rest, "${"):
			l.placeholder(b)
		case len(rest) > 1 && rest[0] == '\\' && (rest[1] == '\\' || rest[1] == quote[0] && strings.Count(lineAhead(rest[2:]), quote)%2 == 1):
			l.at += 2
		default:
			l.at++
		}
	}
}

// lineAhead returns the first line of text, or enough of a long one to keep the lexer linear.
func lineAhead(text string) string {
	text = text[:min(len(text), 1000)]
	return text[:lineLength(text)]
}

// word reads a word, and the block that it opens, if any.
func (l *sqlxLexer) word(b *block) {
	start := l.at
	for l.at < len(l.text) && isWordPart(l.text[l.at]) && l.text[l.at] != '$' {
		l.at++
	}
	name, rest := l.text[start:l.at], l.text[l.at:]
	var label []string
	switch name {
	case "config", "js", "pre_operations", "post_operations", "incremental_where":
	case "input":
		if label, rest = cutLabel(rest); label == nil {
			return
		}
	default:
		return
	}
	rest, opens := strings.CutPrefix(trimSpace(rest), "{")
	if !opens || b.name != "" {
		return
	}
	l.flush(b, start)
	l.at = len(l.text) - len(rest)
	switch name {
	case "config":
		l.warnOfRepeat(l.config.end > 0, start, name)
		if code, ok := l.code(start, l.at, "config block"); ok {
			l.config = span{code.start - 1, code.end + 1}
		}
	case "js":
		code, _ := l.code(start, l.at, "js block")
		l.js = append(l.js, code)
	default:
		l.warnOfRepeat(label == nil && l.block(name) != nil, start, name)
		l.readBlock(&block{name: name, pos: l.file.At(start), label: label})
	}
	l.from = l.at
}

func (l *sqlxLexer) warnOfRepeat(repeated bool, start int, name string) {
	if repeated {
		l.errs.Add(diag.Warnf(l.file.At(start), "this %s block replaces an earlier one", name).WithHint("join the two"))
	}
}

// block returns the last block of that name, or nil.
func (f *sqlxFile) block(name string) *block {
	for i := len(f.blocks) - 1; i > 0; i-- {
		if f.blocks[i].name == name {
			return f.blocks[i]
		}
	}
	return nil
}

// cutLabel reads the quoted names after `input`.
func cutLabel(text string) (label []string, rest string) {
	for more := true; more && len(label) < 3; text, more = strings.CutPrefix(trimSpace(text), ",") {
		inner, opened := strings.CutPrefix(trimSpace(text), `"`)
		if !opened {
			return nil, ""
		}
		name, _, closed := strings.Cut(lineAhead(inner), `"`)
		if !closed {
			return nil, ""
		}
		label, text = append(label, name), inner[len(name)+1:]
	}
	return label, text
}

func trimSpace(text string) string { return strings.TrimLeft(text, " \t\n") }
