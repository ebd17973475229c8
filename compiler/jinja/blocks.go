package jinja

import (
	"slices"
	"strings"

	"xform/compiler/diag"
)

// Block is a definition at the top level of a file.
type Block struct {
	Tag       string   // macro, test, data_test, materialization, snapshot or docs
	Name      string   // as written, without a prefix such as "test_"
	Adapter   string   // of a materialization; "default" if it names none
	Languages []string // of a materialization
	Pos       diag.Pos
	Source    string // the whole block with its tags
	Body      string
	BodyPos   diag.Pos
	Macro     *Macro    // of a macro, test or materialization
	Template  *Template // of a snapshot or docs block
}

// ScanBlocks returns the definitions in a file and ignores the text between them. If tags are
// given, other kinds of block count as such text. A macro is parsed only when it is first used or
// checked, since packages bring hundreds of which few are used.
func ScanBlocks(file *diag.File, tags ...string) ([]*Block, error) {
	s := blockScanner{lexer: lexer{origin: origin{start: file.At(0)}, text: file.Text}, tags: tags}
	if err := s.guard(s.scanFile); err != nil {
		return nil, err
	}
	return s.blocks, nil
}

type blockScanner struct {
	lexer
	tags   []string
	blocks []*Block
}

// scannedTag is a statement's name, its start, and the end of it and of the space that it strips.
type scannedTag struct {
	name       string
	start, end int
}

func definesMacro(tag string) bool {
	return tag == "macro" || tag == "test" || tag == "data_test" || tag == "materialization"
}

func (s *blockScanner) wanted(tag string) bool {
	isDefinition := definesMacro(tag) || tag == "snapshot" || tag == "docs"
	return isDefinition && (len(s.tags) == 0 || slices.Contains(s.tags, tag))
}

func (s *blockScanner) scanFile() {
	var control []scannedTag
	for tag, ok := s.nextStatement(); ok; tag, ok = s.nextStatement() {
		switch {
		case tag.name == "if" || tag.name == "for":
			control = append(control, tag)
		case len(control) > 0 && (tag.name == "endif" || tag.name == "endfor"):
			control = control[:len(control)-1]
		case s.wanted(tag.name) && len(control) > 0:
			outer := control[len(control)-1]
			throw(s.errorAt(tag.start, "a '%s' block must be at the top level of its file", tag.name).
				WithNote(s.pos(outer.start), "it is inside the '%s' block", outer.name))
		case s.wanted(tag.name):
			s.blocks = append(s.blocks, s.scanBlock(tag))
		}
	}
}

// nextStatement moves past text, comments, expressions and raw blocks to the next statement.
func (s *blockScanner) nextStatement() (scannedTag, bool) {
	for start := nextTag(s.text, s.at); start >= 0; start = nextTag(s.text, s.at) {
		switch s.text[start+1] {
		case '#':
			s.at = s.skipComment(start)
		case '{':
			s.skipTag(start, "}}")
		default:
			name, _ := tagName(s.text, start)
			if name == "raw" {
				_, _, s.at = s.rawBlock(start)
				continue
			}
			s.skipTag(start, "%}")
			return scannedTag{name, start, s.at}, true
		}
	}
	return scannedTag{}, false
}

// skipTag moves to the end of a tag. A broken tag ends where the next statement starts,
// so that it cannot hide a definition; inside one, the parser will say what is wrong.
func (s *blockScanner) skipTag(start int, closer string) {
	for s.at = start + 2; s.at < len(s.text); s.at++ {
		switch s.text[s.at] {
		case '\'', '"':
			s.at = max(s.at, skipString(s.text, s.at)-1)
		case '\\':
			s.at = min(s.at+1, len(s.text)-1)
		case '{':
			if strings.HasPrefix(s.text[s.at:], "{%") {
				return
			}
		case '-', closer[0]:
			if end := skipCloser(s.text, s.at, closer); end >= 0 {
				s.at = end
				return
			}
		}
	}
}

func (s *blockScanner) scanBlock(opener scannedTag) *Block {
	for tag, ok := s.nextStatement(); ok; tag, ok = s.nextStatement() {
		if closed, isEnd := strings.CutPrefix(tag.name, "end"); isEnd && closed == opener.name {
			return s.newBlock(opener, tag)
		}
		if tag.name == opener.name || definesMacro(tag.name) && definesMacro(opener.name) {
			throw(s.unclosed(opener.name, opener.start).WithNote(s.pos(tag.start), "another '%s' block starts", tag.name))
		}
	}
	if definesMacro(opener.name) {
		// A stray quote may have hidden the end tag, and the parser can point at it.
		check((&Macro{Pos: s.pos(opener.start), end: len(s.text)}).Check())
	}
	panic(thrown{s.unclosed(opener.name, opener.start)})
}

func (s *blockScanner) newBlock(opener, closer scannedTag) *Block {
	block := &Block{
		Tag:     opener.name,
		Pos:     s.pos(opener.start),
		Source:  s.text[len(textBefore(s.text, 0, opener.start)):closer.end],
		Body:    textBefore(s.text, opener.end, closer.start),
		BodyPos: s.pos(opener.end),
	}
	_, afterTag := tagName(s.text, opener.start)
	nameStart := skipSpace(s.text, afterTag)
	block.Name = s.text[nameStart:skipName(s.text, nameStart)]
	if block.Name == "" || block.Tag == "materialization" {
		p := newParser(s.text, &unit{origin: s.origin})
		p.beginTag(opener.start, "%}")
		h := p.header(p.name())
		block.Adapter, block.Languages = h.adapter, h.languages
	}
	if definesMacro(block.Tag) {
		block.Macro = &Macro{Name: block.Name, Pos: block.Pos, end: closer.end}
		return block
	}
	var err error
	block.Template, err = parseTemplate(block.Body, origin{start: block.BodyPos})
	check(err)
	return block
}
