package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

// Has reports whether the package has a file at path.
func (pkg *Package) Has(path string) bool {
	info, err := os.Stat(filepath.Join(pkg.Dir, path))
	return err == nil && !info.IsDir()
}

// Read returns the text of the file at path, which is relative to the package, as UTF-8 without
// a byte-order mark and with "\n" line ends.
func (pkg *Package) Read(path string) (*diag.File, error) {
	data, err := os.ReadFile(filepath.Join(pkg.Dir, path))
	if err != nil {
		return nil, unreadable(pkg.Prefix+path, err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, unreadable(pkg.Prefix+path, err)
	}
	file := &diag.File{Path: pkg.Prefix + path, Text: strings.ReplaceAll(string(text), "\r\n", "\n")}
	if !strings.Contains(strings.TrimRight(file.Text, "\n"), "\n") {
		file.Text = strings.ReplaceAll(file.Text, "\r", "\n")
	}
	if !utf8.ValidString(file.Text) {
		offset := firstInvalid(file.Text)
		file.Text = strings.ToValidUTF8(file.Text, "\uFFFD")
		return nil, diag.Errorf(file.At(offset), "this file is not valid UTF-8").WithHint("save it as UTF-8")
	}
	return file, nil
}

func firstInvalid(text string) int {
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\uFFFD") {
			return offset
		}
	}
	return len(text)
}

// ReadYAML reads and parses the file at path. An empty file gives a nil node.
func (pkg *Package) ReadYAML(path string) (*yamldoc.Node, error) {
	file, err := pkg.Read(path)
	if err != nil {
		return nil, err
	}
	return yamldoc.Parse(file)
}

// ReadPrivateYAML is ReadYAML for a file that may hold credentials. Messages that point into it
// show only the values that cannot be one.
func (pkg *Package) ReadPrivateYAML(path string) (*yamldoc.Node, error) {
	return pkg.readMasked(path, maskValues)
}

// readMasked parses a file, and leaves only its masked text for messages to quote.
func (pkg *Package) readMasked(path string, mask func(string) string) (*yamldoc.Node, error) {
	file, err := pkg.Read(path)
	if err != nil {
		if file = diag.Wrap(diag.Pos{}, err).Pos.File; file != nil {
			file.Text = mask(file.Text)
		}
		return nil, err
	}
	defer func() { file.Text = mask(file.Text) }()
	return yamldoc.Parse(file)
}

func unreadable(path string, err error) error {
	reason := err
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		reason = pathError.Err
	}
	message := diag.Errorf(diag.Pos{}, "cannot read %s: %v", path, reason)
	message.Cause = err
	return message
}
