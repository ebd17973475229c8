package yamldoc

import (
	"regexp"
	"sort"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"xform/compiler/diag"
)

// syntaxError explains err without quoting the file, which may hold passwords.
func (s *source) syntaxError(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(text, "line ") {
		_, text, _ = strings.Cut(text, ": ")
	}
	start, line := s.faultyLine(err)
	content := strings.TrimLeft(line, " ")
	column := len(line) - len(content)
	hint := "check the indentation from this line on, and quote values that hold ': ' or start with '{{'"
	wideSpace := misplacedSpace(s.file.Text[:start+len(line)], start)
	switch {
	case strings.HasPrefix(text, "unknown anchor '"):
		name, _, _ := strings.Cut(strings.TrimPrefix(text, "unknown anchor '"), "'")
		column = strings.Index(line, "*"+name)
		text, hint = "no anchor before this alias has its name", "define the anchor with '&', or quote a value that starts with '*'"
	case strings.HasPrefix(text, "control characters"):
		column = strings.IndexFunc(line, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
		hint = "remove the invisible character"
	case strings.Contains(text, "tab character") || strings.HasPrefix(content, "\t"):
		hint = "indent with spaces, not tabs"
	case wideSpace >= 0:
		start, column = wideSpace, 0
		hint = "this only looks like a space: type an ordinary one in its place"
	case strings.Contains(text, "end of stream"):
		hint = "close the quotes that open on this line"
	}
	return diag.Errorf(s.file.At(start+max(column, 0)), "invalid YAML: %s", text).WithHint("%s", hint)
}

// misplacedSpace returns the offset of a no-break or full-width space where YAML needs a plain one,
// in the line at start or the one before it, or else -1.
func misplacedSpace(text string, start int) int {
	from := strings.LastIndexByte(text[:max(start-1, 0)], '\n') + 1
	found := regexp.MustCompile(`(?m)^ *(?:-|(?:- )?[\w+-]+:)?([\x{A0}\x{3000}])`).FindStringSubmatchIndex(text[from:])
	if found == nil {
		return -1
	}
	return from + found[2]
}

// faultyLine returns the line that brings err about, and its offset. The parser names only the
// start of the enclosing block, so this finds the shortest beginning of text that fails alike.
func (s *source) faultyLine(err error) (start int, line string) {
	text, starts := s.file.Text, s.starts
	i := sort.Search(len(starts)-2, func(i int) bool { return firstProblem(text[:starts[i+1]]) == err.Error() })
	return starts[i], text[starts[i]:starts[i+1]]
}

func firstProblem(text string) string {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return err.Error()
		}
	}
}
