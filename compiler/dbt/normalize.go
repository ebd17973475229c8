package dbt

import (
	"iter"
	"regexp"
	"strings"
	"sync"

	"xform/compiler/jinja"
	"xform/compiler/sqlscan"
)

// These stand for tags while the text around them is read as SQL. They are words, so that it
// shows whether a tag touches its neighbours.
const (
	expressionMark = "__jinja_expression__"
	statementMark  = "__jinja_statement__"
)

// piece is text, or the inside of a tag.
type piece struct {
	mark string // empty for text
	text string
}

var rawBlock = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}`)
})

// pieces splits a template. It leaves out comments, and the space that tags strip.
func pieces(source string) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for source != "" {
			start := tagStart(source)
			text, tag := source[:start], source[start:]
			if len(tag) > 2 && tag[2] == '-' {
				text = strings.TrimRight(text, " \t\n")
			}
			if !yield(piece{text: text}) || tag == "" {
				return
			}
			end := tagEnd(tag)
			tag, source = tag[:end], tag[end:]
			if len(tag) > 4 && tag[end-3] == '-' {
				source = strings.TrimLeft(source, " \t\n")
			}
			inside := strings.TrimSuffix(strings.TrimPrefix(tag[2:max(2, end-2)], "-"), "-")
			next := piece{map[byte]string{'{': expressionMark, '%': statementMark}[tag[1]], inside}
			if next.mark != "" && !yield(next) {
				return
			}
		}
	}
}

func tagStart(text string) int {
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '{')
		if at += next; next < 0 || at+1 == len(text) {
			return len(text)
		}
		if c := text[at+1]; c == '{' || c == '%' || c == '#' {
			return at
		}
	}
}

// tagEnd returns the length of the tag, or the raw block, that text starts with.
func tagEnd(text string) int {
	if text[1] == '#' {
		if end := strings.Index(text[2:], "#}"); end >= 0 {
			return end + 4
		}
		return len(text)
	}
	closer := "}}"
	if text[1] == '%' {
		closer = "%}"
		if strings.HasPrefix(strings.TrimLeft(text[2:], "-+ \t\n"), "raw") {
			if raw := rawBlock().FindString(text); raw != "" {
				return len(raw)
			}
		}
	}
	for at, depth := 2, 0; at < len(text); at++ {
		switch c := text[at]; {
		case depth == 0 && strings.HasPrefix(text[at:], closer):
			return at + 2
		case c == '\'' || c == '"':
			at = stringEnd(text, at) - 1
		case c == '{':
			depth++
		case c == '}':
			depth = max(0, depth-1)
		}
	}
	return len(text)
}

func stringEnd(text string, start int) int {
	for at := start + 1; at < len(text); at++ {
		if text[at] == '\\' {
			at++
		} else if text[at] == text[start] {
			return at + 1
		}
	}
	return len(text)
}

// tagTokens yields the words, strings and other characters of a tag.
func tagTokens(inside string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := 0; at < len(inside); {
			end := at + max(1, len(leadingWord(inside[at:])))
			if c := inside[at]; c == '\'' || c == '"' {
				end = stringEnd(inside, at)
			}
			if token := inside[at:end]; strings.TrimSpace(token) != "" && !yield(token) {
				return
			}
			at = end
		}
	}
}

// normalize returns a template without its comments and layout. Where Jinja makes it unclear
// what is a string or a comment, it keeps the text as it is.
func normalize(source string) string {
	var text, kept strings.Builder
	for p := range pieces(source) {
		switch {
		case p.mark == "":
			text.WriteString(p.text)
		case p.mark == statementMark && strings.Contains(p.text, "endraw"):
			text.WriteString(p.mark)
			kept.WriteString(p.text)
		default:
			text.WriteString(p.mark)
			for token := range tagTokens(p.text) {
				kept.WriteString(token)
				kept.WriteByte(' ')
			}
			kept.WriteByte(0)
		}
	}
	sql := text.String()
	scanner := sqlscan.NewScanner(sql)
	for token := scanner.NextOrComment(); token.Kind != sqlscan.End; token = scanner.NextOrComment() {
		switch branches := strings.Contains(token.Text, statementMark); {
		case branches && token.Kind != sqlscan.Word:
			return sql + "\x00" + kept.String()
		case token.Kind == sqlscan.Comment && strings.Contains(token.Text, expressionMark):
			kept.WriteString(token.Text)
		}
	}
	return sqlscan.Normalize(sql) + "\x00" + kept.String()
}

// templateLiterals returns the strings inside tags that hold tags themselves.
func templateLiterals(source string) (literals []string) {
	for p := range pieces(source) {
		if p.mark == "" || !jinja.HasTags(p.text) {
			continue
		}
		for token := range tagTokens(p.text) {
			if len(token) > 2 && jinja.HasTags(token) {
				literals = append(literals, strings.NewReplacer(`\"`, `"`, `\'`, `'`).Replace(token[1:len(token)-1]))
			}
		}
	}
	return literals
}
