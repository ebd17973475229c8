// Package diag holds positions in users' files and the messages that point at them.
package diag

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// File is the text of one input, with "\n" line ends.
type File struct {
	Path    string // relative to the project, with forward slashes
	Text    string
	Builtin bool // shipped inside xform, so never the place to blame
}

// Pos is a byte offset in a file. The zero value is "nowhere".
type Pos struct {
	File   *File
	Offset int
}

// At returns the position of a byte offset.
func (f *File) At(offset int) Pos { return Pos{File: f, Offset: offset} }

// AtLine returns the position of a line and a column in characters, both from 1.
func (f *File) AtLine(line, column int) Pos {
	offset := 0
	for ; line > 1; line-- {
		next := strings.IndexByte(f.Text[offset:], '\n')
		if next < 0 {
			break
		}
		offset += next + 1
	}
	for ; column > 1 && offset < len(f.Text) && f.Text[offset] != '\n'; column-- {
		_, size := utf8.DecodeRuneInString(f.Text[offset:])
		offset += size
	}
	return f.At(offset)
}

// Known reports whether p is in a file.
func (p Pos) Known() bool { return p.File != nil }

// InUserFile reports whether p is in a file that the user can open.
func (p Pos) InUserFile() bool { return p.File != nil && !p.File.Builtin }

// Add returns the position n bytes further on.
func (p Pos) Add(n int) Pos { return Pos{File: p.File, Offset: p.Offset + n} }

// LineColumn returns the line and the column in characters, both from 1.
func (p Pos) LineColumn() (line, column int) {
	if p.File == nil {
		return 0, 0
	}
	before, _ := p.split()
	return 1 + strings.Count(p.File.Text[:p.clamped()], "\n"), 1 + utf8.RuneCountInString(before)
}

// String returns "path:line:column".
func (p Pos) String() string {
	if p.File == nil {
		return ""
	}
	line, column := p.LineColumn()
	return fmt.Sprintf("%s:%d:%d", p.File.Path, line, column)
}

func (p Pos) clamped() int { return max(0, min(p.Offset, len(p.File.Text))) }

// split returns the parts of p's line before and after p.
func (p Pos) split() (before, after string) {
	before, after = p.File.Text[:p.clamped()], p.File.Text[p.clamped():]
	after, _, _ = strings.Cut(after, "\n")
	return before[strings.LastIndexByte(before, '\n')+1:], after
}
