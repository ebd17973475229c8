package seed

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// source is a seed's file and how to read it.
type source struct {
	graph.SeedConfig
	path, owner string // for messages; owner is whose settings they are
	quote       byte   // 0 for none
	// trimsNames is quote_columns: false, under which SQL would drop the spaces around a name.
	trimsNames       bool
	backslashEscapes bool
}

func newSource(node *graph.Node) source {
	s := source{SeedConfig: *node.Config.Seed, path: node.Config.Seed.File, owner: "the seed's", quote: '"', trimsNames: node.Settings.At("quote_columns") == false}
	if node.Pos.Known() {
		s.path = node.Pos.File.Path
	}
	if s.Delimiter == `\t` {
		s.Delimiter = "\t"
	}
	return s
}

func (s source) start() diag.Pos { return (&diag.File{Path: s.path}).At(0) }

func (s source) unreadable(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if s.File == "" {
		return diag.Errorf(s.start(), "cannot read the file: %v", err)
	}
	return diag.Errorf(s.start(), "cannot read the seed: %v", err)
}

// open returns a reader at the start of the file. The caller closes the file.
func (s source) open() (*reader, *os.File, error) {
	if s.Delimiter != "" && (utf8.RuneCountInString(s.Delimiter) > 1 || strings.ContainsAny(s.Delimiter, "\"\r\n\x00")) {
		return nil, nil, diag.Errorf(s.start(), "%q cannot be a seed's delimiter", s.Delimiter).
			WithHint(`give one character other than a quote or a line end, such as ";" or "\t"`)
	}
	charset, err := Charset(s.Encoding, s.start())
	if err != nil {
		return nil, nil, err
	}
	file, err := os.Open(s.File)
	if err != nil {
		return nil, nil, s.unreadable(err)
	}
	r := &reader{source: s, nextLine: 1}
	r.input, r.decoded = Decode(file, charset)
	return r, file, nil
}

// Decode returns a file's text as UTF-8 without a byte order mark, which overrules charset. Where
// it has decoded the bytes, U+FFFD stands for invalid ones.
func Decode(file io.Reader, charset encoding.Encoding) (text io.Reader, decoded bool) {
	buffered := bufio.NewReaderSize(file, 16)
	mark, _ := buffered.Peek(3) // a short file has no mark, and a broken one fails again later
	switch {
	case string(mark) == "\uFEFF":
		_, _ = buffered.Discard(len(mark))
	case charset != unicode.UTF8 || bytes.HasPrefix(mark, []byte("\xff\xfe")) || bytes.HasPrefix(mark, []byte("\xfe\xff")):
		return transform.NewReader(buffered, unicode.BOMOverride(charset.NewDecoder())), true
	}
	return buffered, false
}

// Charset returns the encoding of that name, or an error at pos.
func Charset(spelled string, pos diag.Pos) (encoding.Encoding, error) {
	name := strings.ReplaceAll(strings.ToLower(spelled), "_", "-")
	switch name { // Python's names that the web's list lacks
	case "", "utf-8-sig":
		return unicode.UTF8, nil
	case "cp932", "shiftjis":
		name = "shift-jis"
	case "utf16":
		name = "utf-16"
	case "latin-1":
		name = "latin1"
	case "cp936":
		name = "gbk"
	case "cp949":
		name = "euc-kr"
	case "cp950":
		name = "big5"
	case "mac-roman":
		name = "macintosh"
	}
	charset, err := htmlindex.Get(name)
	if err != nil || charset == encoding.Replacement {
		return nil, diag.Errorf(pos, "unknown encoding '%s'", spelled).
			WithHint("use a name such as utf-8, utf-16, shift_jis, euc-jp, gbk, big5, euc-kr, latin1 or windows-1252")
	}
	return charset, nil
}
