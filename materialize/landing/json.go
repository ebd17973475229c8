package landing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

const (
	maxRecordBytes = 256 << 20
	maxDepth       = 100
)

// jsonParser takes one value apart. Unlike encoding/json it keeps each value's text, allocates
// nothing, and tells a value that is cut short from one that is wrong.
type jsonParser struct {
	data  []byte
	at    int
	nodes []node
	flaw  string // of a value that failed, at data[at]
	// unusual is set by what the engine would read otherwise.
	unusual bool
}

func (p *jsonParser) fail(expected string) bool {
	p.flaw = "invalid JSON: expected " + expected
	return false
}

// peek returns the next byte that is not a space, or 0 at the end.
func (p *jsonParser) peek() byte {
	for ; p.at < len(p.data); p.at++ {
		if c := p.data[p.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (p *jsonParser) value(key []byte, depth int) bool {
	c := p.peek()
	self, start := len(p.nodes), p.at
	var kind nodeKind
	var ok bool
	p.nodes = append(p.nodes, node{})
	switch c {
	case '"':
		kind, ok = stringNode, p.string()
	case '{':
		kind, ok = objectNode, p.members('}', depth)
	case '[':
		kind, ok = arrayNode, p.members(']', depth)
	default:
		kind, ok = p.word()
	}
	p.nodes[self] = node{kind, len(p.nodes) - self, key, p.data[start:p.at]}
	return ok
}

func (p *jsonParser) members(closer byte, depth int) bool {
	if depth >= maxDepth {
		return p.fail(fmt.Sprintf("no more than %d levels", maxDepth))
	}
	if p.at++; p.peek() == closer {
		p.at++
		return true
	}
	for {
		var key []byte
		if closer == '}' {
			if p.peek() != '"' {
				return p.fail("a name in double quotes")
			}
			start := p.at
			if !p.string() {
				return false
			}
			if key = unquote(p.data[start:p.at]); p.peek() != ':' {
				return p.fail("a colon")
			}
			p.at++
		}
		if !p.value(key, depth+1) {
			return false
		}
		c := p.peek()
		if c != ',' && c != closer {
			return p.fail("a comma or " + string(closer))
		}
		if p.at++; c == closer {
			return true
		}
	}
}

func (p *jsonParser) string() bool {
	data, at := p.data, p.at+1
	for ; at < len(data) && data[at] >= ' '; at++ {
		if data[at] == '"' {
			p.at = at + 1
			return true
		}
		if data[at] != '\\' {
			continue
		}
		if at++; at < len(data) && data[at] == 'u' {
			p.unusual = p.unusual || at+2 < len(data) && data[at+1]|0x20 == 'd' && data[at+2] >= '8' // a surrogate, perhaps alone
			for range 4 {
				if at++; at >= len(data) || !isDigit(data[at]) && (data[at]|0x20)-'a' >= 6 {
					p.at = min(at, len(data))
					return p.fail("four hexadecimal digits")
				}
			}
		} else if at >= len(data) || bytes.IndexByte([]byte(`"\/bfnrt`), data[at]) < 0 {
			p.at = at
			return p.fail(`an escape such as \\ or \n`)
		}
	}
	p.at = at
	return p.fail("a closing quote")
}

// word reads a number, true, false or null.
func (p *jsonParser) word() (nodeKind, bool) {
	start, end := p.at, p.at
	for ; end < len(p.data); end++ {
		if c := p.data[end]; !isDigit(c) && (c|0x20)-'a' >= 26 && c != '-' && c != '+' && c != '.' {
			break
		}
	}
	p.at = end
	switch word := p.data[start:end]; {
	case end == len(p.data):
		return nullNode, p.fail("the rest of the record")
	case isJSONNumber(word) || specialNumber(word) != "":
		return numberNode, true
	case string(word) == "null":
		return nullNode, true
	case string(word) == "true" || string(word) == "false":
		return boolNode, true
	}
	p.at = start
	return nullNode, p.fail("a value")
}

// isJSONNumber reports whether a word follows JSON's grammar for numbers.
func isJSONNumber(word []byte) bool {
	c := isoCursor{rest: word}
	digits := func() int {
		before := len(c.rest)
		for len(c.rest) > 0 && isDigit(c.rest[0]) {
			c.rest = c.rest[1:]
		}
		return before - len(c.rest)
	}
	if c.skip('-'); !c.skip('0') && digits() == 0 || c.skip('.') && digits() == 0 {
		return false
	}
	if c.skip('e') || c.skip('E') {
		_ = c.skip('+') || c.skip('-')
		return digits() > 0 && len(c.rest) == 0
	}
	return len(c.rest) == 0
}

// jsonRecords reads objects, alone or in arrays, however they fall on lines.
type jsonRecords struct {
	jsonParser
	buffer  []byte
	text    io.Reader
	atEnd   bool
	line    int // of data[0]
	inArray bool
}

func (j *jsonRecords) drop(count int) {
	j.line += bytes.Count(j.data[:count], []byte("\n"))
	j.data, j.at = j.data[count:], 0
}

// fill reads more, into a buffer that grows while records do not fit.
func (j *jsonRecords) fill() error {
	if len(j.data) >= maxRecordBytes {
		return fmt.Errorf("the record on line %d is longer than the limit of %d MB", j.line, maxRecordBytes>>20)
	}
	if len(j.data) >= len(j.buffer)/2 {
		j.buffer = make([]byte, max(128<<10, 2*len(j.buffer)))
	}
	kept := copy(j.buffer, j.data)
	count, err := io.ReadFull(j.text, j.buffer[kept:])
	j.data = j.buffer[:kept+count]
	if j.atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); j.atEnd {
		return nil
	}
	return err
}

// readJSON visits the records of a text.
func (r *reader) readJSON(text io.Reader, decoded bool, visit func(*record) error) error {
	j := &r.json
	*j = jsonRecords{jsonParser: jsonParser{nodes: j.nodes}, buffer: j.buffer, text: text, line: 1}
	for lastLine := 0; ; {
		j.at = 0
		c := j.peek()
		j.drop(j.at)
		j.nodes, j.flaw = j.nodes[:0], ""
		switch {
		case len(j.data) == 0 && j.atEnd && !j.inArray:
			r.layout.irregular = r.layout.irregular || j.unusual
			return nil
		case c == '[' && !j.inArray || c == ']' && j.inArray || c == ',':
			j.inArray, j.unusual = c == '[' || c == ',' && j.inArray, true
			j.drop(1)
			continue
		case c != '{':
			j.fail("an object")
		default:
			j.value(nil, 0)
		}
		if j.flaw != "" && !j.atEnd && bytes.IndexByte(j.data[j.at:], '\n') < 0 {
			if err := j.fill(); err != nil {
				return err
			}
			continue
		}
		if j.flaw == "" && (!utf8.Valid(j.data[:j.at]) || decoded && bytes.ContainsRune(j.data[:j.at], utf8.RuneError)) {
			r.record = record{path: r.record.path, raw: j.data[:j.at], line: j.line, offset: bytes.IndexRune(j.data, utf8.RuneError)}
			return r.wrongEncoding()
		}
		r.record = record{nodes: j.nodes, path: r.record.path, raw: j.data[:j.at], line: j.line}
		if j.flaw != "" {
			j.takeFlawedLine(&r.record)
		}
		r.layout.longest = max(r.layout.longest, len(r.record.raw))
		if err := visit(&r.record); err != nil {
			return err
		}
		j.drop(len(r.record.raw))
		j.unusual, lastLine = j.unusual || j.line != r.record.line || j.line == lastLine, j.line
	}
}

// takeFlawedLine makes a record of the line on which a broken value starts.
func (j *jsonRecords) takeFlawedLine(r *record) {
	end := bytes.IndexByte(j.data, '\n')
	if end < 0 {
		end = len(j.data)
	}
	r.nodes, r.raw, r.flaw, r.offset = nil, j.data[:end], j.flaw, min(j.at, end)
	switch {
	case j.at == len(j.data):
		r.flaw = "invalid JSON: the file ends inside a record or an array"
	case j.at > end:
		r.flaw += fmt.Sprintf(" on line %d", j.line+bytes.Count(j.data[:j.at], []byte("\n")))
	}
	j.inArray = j.inArray && len(j.data) > 0
}
