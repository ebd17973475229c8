package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"xform/compiler/value"
)

// textOf returns the receiver of a string method.
func textOf(self any) string {
	text, _ := value.AsString(self)
	return text
}

func stringMethod(name string) method {
	switch name {
	case "lower":
		return func(self any, a Args) any { return lower(a.bare(self)) }
	case "upper":
		return func(self any, a Args) any { return upper(a.bare(self)) }
	case "casefold":
		return func(self any, a Args) any { return Casefold(a.bare(self)) }
	case "capitalize":
		return func(self any, a Args) any { return capitalize(a.bare(self)) }
	case "title":
		return func(self any, a Args) any { return title(a.bare(self)) }
	case "swapcase":
		return func(self any, a Args) any { return swapCase(a.bare(self)) }
	case "strip":
		return func(self any, a Args) any { return strip(textOf(self), a, true, true) }
	case "lstrip":
		return func(self any, a Args) any { return strip(textOf(self), a, true, false) }
	case "rstrip":
		return func(self any, a Args) any { return strip(textOf(self), a, false, true) }
	case "removeprefix":
		return func(self any, a Args) any { return strings.TrimPrefix(textOf(self), a.Accept("prefix").Str(0)) }
	case "removesuffix":
		return func(self any, a Args) any { return strings.TrimSuffix(textOf(self), a.Accept("suffix").Str(0)) }
	case "startswith":
		return func(self any, a Args) any { return hasAffix(textOf(self), a, strings.HasPrefix) }
	case "endswith":
		return func(self any, a Args) any { return hasAffix(textOf(self), a, strings.HasSuffix) }
	case "find":
		return func(self any, a Args) any { return find(textOf(self), a, strings.Index) }
	case "rfind":
		return func(self any, a Args) any { return find(textOf(self), a, strings.LastIndex) }
	case "index":
		return func(self any, a Args) any { return mustFind(textOf(self), a, strings.Index) }
	case "rindex":
		return func(self any, a Args) any { return mustFind(textOf(self), a, strings.LastIndex) }
	case "count":
		return stringCount
	case "replace":
		return func(self any, a Args) any {
			a = a.Accept("old", "new", "count?")
			return a.state.replace(textOf(self), a.Str(0), a.Str(1), a.IntOr(2, -1))
		}
	case "join":
		return stringJoin
	case "split":
		return func(self any, a Args) any { return split(textOf(self), a, false) }
	case "rsplit":
		return func(self any, a Args) any { return split(textOf(self), a, true) }
	case "splitlines":
		return func(self any, a Args) any {
			return a.state.stringList(splitLines(textOf(self), a.Accept("keepends?").Bool(0)))
		}
	case "partition":
		return func(self any, a Args) any { return partition(textOf(self), a, false) }
	case "rpartition":
		return func(self any, a Args) any { return partition(textOf(self), a, true) }
	case "ljust":
		return func(self any, a Args) any { return justify(textOf(self), a, '<') }
	case "rjust":
		return func(self any, a Args) any { return justify(textOf(self), a, '>') }
	case "center":
		return func(self any, a Args) any { return justify(textOf(self), a, '^') }
	case "zfill":
		return stringZeroFill
	case "expandtabs":
		return stringExpandTabs
	case "format":
		return func(self any, a Args) any { return braceFormat(textOf(self), a) }
	case "format_map":
		return func(self any, a Args) any {
			return braceFormat(textOf(self), Args{Keywords: a.Dict(a.Accept("mapping").At(0)), state: a.state})
		}
	}
	if holds := stringPredicate(name); holds != nil {
		return func(self any, a Args) any { return holds(a.bare(self)) }
	}
	return nil
}

// bare returns the text of the subject of a method or filter that takes no arguments.
func (a Args) bare(self any) string {
	text := a.Accept().state.str(self)
	a.Spend(len(text) / scannedPerStep)
	return text
}

func (s *state) stringList(texts []string) *value.List {
	CheckItems(len(texts))
	s.spend(2 * itemSteps * len(texts))
	return value.Strings(texts)
}

func strip(text string, a Args, left, right bool) string {
	unwanted := isSpace
	if a = a.Accept("chars?"); a.At(0) != nil {
		chars := a.Str(0)
		a.Spend(product(len(text), len(chars)/copiedPerStep))
		unwanted = func(r rune) bool { return strings.ContainsRune(chars, r) }
	}
	if left {
		text = strings.TrimLeftFunc(text, unwanted)
	}
	if right {
		text = strings.TrimRightFunc(text, unwanted)
	}
	return text
}

// window returns the part of text between the optional second and third arguments,
// and the index at which it starts, which is -1 if the bounds are reversed.
func window(text string, a Args) (part string, start int) {
	if len(a.Positional) < 2 {
		return text, 0
	}
	size := utf8.RuneCountInString(text)
	r := a.state.sliceRange(size, a.At(1), a.At(2), nil)
	if r.start > r.stop || a.IntOr(1, 0) > size {
		return "", -1
	}
	return substring(text, r.start, r.stop), r.start
}

func hasAffix(text string, a Args, has func(text, affix string) bool) bool {
	a = a.Accept("affix", "start?", "end?")
	text, start := window(text, a)
	choices, several := a.At(0).(value.Tuple)
	if !several {
		return has(text, a.Str(0)) && start >= 0
	}
	a.Positional = choices
	for i := range choices {
		if has(text, a.Str(i)) {
			return start >= 0
		}
	}
	return false
}

func find(text string, a Args, index func(text, part string) int) int {
	a = a.Accept("sub", "start?", "end?")
	text, start := window(text, a)
	offset := index(text, a.Str(0))
	if offset < 0 || start < 0 {
		return -1
	}
	return start + utf8.RuneCountInString(text[:offset])
}

func mustFind(text string, a Args, index func(text, part string) int) int {
	at := find(text, a, index)
	if at < 0 {
		Raise("%s is not in the string", value.Repr(a.At(0)))
	}
	return at
}

func stringCount(self any, a Args) any {
	a = a.Accept("sub", "start?", "end?")
	text, start := window(textOf(self), a)
	if start < 0 {
		return 0
	}
	return strings.Count(text, a.Str(0))
}

func (s *state) replace(text, old, replacement string, limit int) string {
	count := strings.Count(text, old)
	if limit >= 0 {
		count = min(count, limit)
	}
	size := len(text) + count*(len(replacement)-len(old))
	CheckText(size)
	s.spend(count + size/copiedPerStep)
	return strings.Replace(text, old, replacement, count)
}

func (s *state) join(items []any, separator string, text func(any) string) string {
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(text(item))
		CheckText(out.Len())
	}
	s.spend(itemSteps*len(items) + out.Len()/copiedPerStep)
	return out.String()
}

func stringJoin(self any, a Args) any {
	return a.state.join(a.state.view(a.Accept("iterable").At(0)), textOf(self), func(item any) string {
		text, ok := value.AsString(item)
		if !ok {
			throw(problem("'join' needs strings, but got '%s'", value.TypeName(item)).
				WithHint("the filter takes any items: write 'items | join(separator)'"))
		}
		return text
	})
}

func split(text string, a Args, fromRight bool) any {
	a = a.Accept("sep?", "maxsplit?")
	limit := a.IntOr(1, -1)
	if limit < 0 || limit > MaxItems {
		limit = MaxItems
	}
	if a.At(0) == nil {
		return a.state.stringList(splitOnSpace(text, limit, fromRight))
	}
	separator := a.Str(0)
	if separator == "" {
		Raise("the separator cannot be empty")
	}
	if !fromRight {
		return a.state.stringList(strings.SplitN(text, separator, min(limit, strings.Count(text, separator))+1))
	}
	var parts []string
	for at := strings.LastIndex(text, separator); at >= 0 && len(parts) < limit; at = strings.LastIndex(text, separator) {
		parts, text = append(parts, text[at+len(separator):]), text[:at]
	}
	parts = append(parts, text)
	slices.Reverse(parts)
	return a.state.stringList(parts)
}

func splitOnSpace(text string, limit int, fromRight bool) (parts []string) {
	trim := strings.TrimLeftFunc
	if fromRight {
		trim = strings.TrimRightFunc
	}
	for text = trim(text, isSpace); text != ""; text = trim(text, isSpace) {
		rest := trim(text, func(r rune) bool { return !isSpace(r) })
		switch {
		case len(parts) == limit:
			parts, text = append(parts, text), ""
		case fromRight:
			parts, text = append(parts, text[len(rest):]), rest
		default:
			parts, text = append(parts, text[:len(text)-len(rest)]), rest
		}
	}
	if fromRight {
		slices.Reverse(parts)
	}
	return parts
}

func isLineBreak(r rune) bool {
	return r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
}

func splitLines(text string, keepEnds bool) (lines []string) {
	for text != "" {
		CheckItems(len(lines))
		end := strings.IndexFunc(text, isLineBreak)
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, text = append(lines, text[:end]), text[next:]
	}
	return lines
}

func partition(text string, a Args, fromRight bool) value.Tuple {
	separator := a.Accept("sep").Str(0)
	if separator == "" {
		Raise("the separator cannot be empty")
	}
	at := strings.Index(text, separator)
	switch {
	case at < 0 && fromRight:
		return value.Tuple{"", "", text}
	case at < 0:
		return value.Tuple{text, "", ""}
	case fromRight:
		at = strings.LastIndex(text, separator)
	}
	return value.Tuple{text[:at], separator, text[at+len(separator):]}
}

// shortfall returns how many characters text lacks to fill width.
func shortfall(text string, width int) int { return max(0, max(0, width)-utf8.RuneCountInString(text)) }

func justify(text string, a Args, align byte) string {
	a = a.Accept("width", "fillchar?")
	width, fill := a.Int(0), a.StrOr(1, " ")
	if utf8.RuneCountInString(fill) != 1 {
		Raise("the fill must be exactly one character")
	}
	gap, before := shortfall(text, width), 0
	switch align {
	case '>':
		before = gap
	case '^':
		before = gap/2 + gap&width&1 // an odd gap leans left when the width is odd too
	}
	return a.state.repeatText(fill, before) + text + a.state.repeatText(fill, gap-before)
}

func stringZeroFill(self any, a Args) any {
	text := textOf(self)
	zeros := a.state.repeatText("0", shortfall(text, a.Accept("width").Int(0)))
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return text[:1] + zeros + text[1:]
	}
	return zeros + text
}

func stringExpandTabs(self any, a Args) any {
	size, column := a.Accept("tabsize?").IntOr(0, 8), 0
	var out strings.Builder
	for _, r := range textOf(self) {
		if r != '\t' {
			out.WriteRune(r)
			if column++; r == '\n' || r == '\r' {
				column = 0
			}
		} else if size > 0 {
			out.WriteString(a.state.repeatText(" ", size-column%size))
			CheckText(out.Len())
			column = 0
		}
	}
	return out.String()
}
