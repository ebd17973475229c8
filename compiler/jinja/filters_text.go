package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"xform/compiler/value"
)

func textFilter(name string) method {
	switch name {
	case "string":
		return func(v any, a Args) any {
			if a.Accept(); isString(v) {
				return v
			}
			return a.state.str(v)
		}
	case "lower", "upper", "capitalize":
		return stringMethod(name)
	case "title":
		return func(v any, a Args) any {
			return titleWords(a.bare(v), func(r rune) bool { return !isSpace(r) && !strings.ContainsRune("-({[<", r) })
		}
	case "trim":
		return func(v any, a Args) any { return strip(a.state.str(v), a, true, true) }
	case "replace":
		return func(v any, a Args) any {
			s, a := a.state, a.Accept("old", "new", "count?")
			return s.replace(s.str(v), s.str(a.At(0)), s.str(a.At(1)), a.IntOr(2, -1))
		}
	case "center":
		return func(v any, a Args) any {
			a = a.Accept("width?")
			a.Positional = []any{a.IntOr(0, 80)}
			return justify(a.state.str(v), a, '^')
		}
	case "format":
		return filterFormat
	case "indent":
		return filterIndent
	case "truncate":
		return filterTruncate
	case "wordcount":
		return func(v any, a Args) any {
			return len(strings.FieldsFunc(a.bare(v), func(r rune) bool { return !isWordCharacter(r) }))
		}
	case "wordwrap":
		return filterWordWrap
	case "pprint":
		return filterPrettyPrint
	}
	return nil
}

func filterFormat(v any, a Args) any {
	if a.Keywords.Len() == 0 {
		return a.state.percentFormat(a.state.str(v), value.Tuple(a.Positional))
	}
	if len(a.Positional) > 0 {
		Raise("'format' takes arguments with names or without, but not both")
	}
	return a.state.percentFormat(a.state.str(v), a.Keywords)
}

// subject returns the text of a filter's subject, which must be a string already.
func (a Args) subject(v any) string {
	if !isString(v) {
		a.Reject(v, "a string")
	}
	return textOf(v)
}

func filterIndent(v any, a Args) any {
	a = a.Accept("width?", "first?", "blank?")
	margin, given := value.AsString(a.At(0))
	if !given {
		margin = a.state.repeatText(" ", a.IntOr(0, 4))
	}
	var out strings.Builder
	for i, line := range splitLines(a.subject(v)+"\n", false) {
		if i > 0 {
			out.WriteByte('\n')
		}
		if i == 0 && a.Bool(1) || i > 0 && (line != "" || a.Bool(2)) {
			out.WriteString(margin)
		}
		out.WriteString(line)
		CheckText(out.Len())
	}
	return out.String()
}

func filterTruncate(v any, a Args) any {
	a = a.Accept("length?", "killwords?", "end?", "leeway?")
	size, end := a.IntOr(0, 255), a.StrOr(2, "...")
	room := max(size, -1) - utf8.RuneCountInString(end)
	if room < 0 {
		Raise("'truncate' needs a length of at least that of its ending")
	}
	if count, ok := length(v); ok && count-a.IntOr(3, 5) <= size {
		return v
	}
	text := substring(a.subject(v), 0, room)
	if space := strings.LastIndexByte(text, ' '); space >= 0 && !a.Bool(1) {
		text = text[:space]
	}
	return text + end
}

func filterWordWrap(v any, a Args) any {
	a = a.Accept("width?", "break_long_words?", "wrapstring?", "break_on_hyphens?")
	w := wrapper{width: a.IntOr(0, 79), breakWords: value.Truthy(a.Or(1, true)), hyphens: value.Truthy(a.Or(3, true))}
	if w.width < 1 {
		Raise("'wordwrap' needs a width of at least 1")
	}
	text := a.subject(v)
	a.Spend(itemSteps * len(text))
	var lines []any
	for _, paragraph := range splitLines(text, false) {
		lines = append(lines, w.wrap([]rune(paragraph))...)
	}
	return a.state.join(lines, a.StrOr(2, "\n"), textOf)
}

type wrapper struct {
	width               int
	breakWords, hyphens bool
}

// chunkSize returns the length of the run of spaces, or of the word, at the start of text.
func (w wrapper) chunkSize(text []rune) int {
	for i := 1; i < len(text); i++ {
		afterHyphen := w.hyphens && i > 2 && text[i-1] == '-' && unicode.IsLetter(text[i-2]) && unicode.IsLetter(text[i-3]) &&
			unicode.IsLetter(text[i]) && i+1 < len(text) && (unicode.IsLetter(text[i+1]) || text[i+1] == '-')
		if afterHyphen || isSpace(text[i]) != isSpace(text[0]) || w.breakWords && i > w.width {
			return i
		}
	}
	return len(text)
}

func (w wrapper) wrap(text []rune) (lines []any) {
	for len(text) > 0 {
		if len(lines) > 0 && isSpace(text[0]) {
			text = text[1:]
			continue
		}
		used := 0
		for used < len(text) {
			size := w.chunkSize(text[used:])
			if used+size <= w.width || used == 0 && !w.breakWords {
				used += size
				continue
			}
			if size > w.width && w.breakWords {
				used = w.width
			}
			break
		}
		if line := strings.TrimRightFunc(string(text[:used]), isSpace); line != "" {
			lines = append(lines, line)
		}
		text = text[used:]
	}
	if lines == nil {
		return []any{""}
	}
	return lines
}
