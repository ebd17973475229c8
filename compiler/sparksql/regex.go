package sparksql

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// regexArgument translates a constant pattern from Java's syntax to RE2's. A computed one goes to
// the engine as it is, which rejects what RE2 lacks.
func (p *parser) regexArgument(c *call) *expr {
	pattern := c.args[0]
	if !pattern.constant || p.dialect == Trino {
		return p.apply(c.at, "_string", pattern)
	}
	translated, refused := javaPattern(pattern.value)
	if refused == "" {
		if _, err := syntax.Parse(translated, syntax.Perl); err != nil {
			refused = strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		}
	}
	if refused != "" {
		p.fail(pattern.at, "this regular expression is not supported: %s", refused).
			WithHint("DuckDB has no lookaround, backreferences or possessive quantifiers")
	}
	return text(translated)
}

// javaClass returns the members of a class that RE2 lacks or defines otherwise.
func javaClass(escape string) string {
	switch escape {
	case `\s`, `\p{Space}`:
		return `\t-\r `
	case `\h`:
		return `\t\p{Zs}\x{180e}`
	case `\v`:
		return `\n-\r\x{85}\x{2028}\x{2029}`
	case `\p{Alpha}`, `\p{Digit}`, `\p{Alnum}`, `\p{Punct}`, `\p{Lower}`, `\p{Upper}`, `\p{ASCII}`, `\p{Blank}`, `\p{Cntrl}`, `\p{XDigit}`, `\p{Print}`, `\p{Graph}`:
		return "[:" + strings.ToLower(escape[3:len(escape)-1]) + ":]"
	case `\p{InHiragana}`:
		return `\x{3040}-\x{309f}`
	case `\p{InKatakana}`:
		return `\x{30a0}-\x{30ff}`
	case `\p{InCJKUnifiedIdeographs}`:
		return `\x{4e00}-\x{9fff}`
	}
	return ""
}

func javaPattern(pattern string) (translated, refused string) {
	var out strings.Builder
	classStart, atomStart := -1, 0 // in pattern, and in out
	for i := 0; i < len(pattern); {
		rest, inClass := pattern[i:], classStart >= 0
		piece := rest[:1]
		replacement := ""
		if !inClass && !strings.Contains("*+?", piece) {
			atomStart = out.Len()
		}
		switch {
		case !inClass && strings.Contains("*+?", piece) && strings.HasPrefix(rest[1:], "+") && neverBacktracks(out.String()[atomStart:], rest[2:]):
			piece, replacement = rest[:2], piece
		case strings.HasPrefix(rest, `\Q`):
			quoted, _, closed := strings.Cut(rest, `\E`)
			if piece = quoted; closed {
				piece += `\E`
			}
		case strings.HasPrefix(rest, `\u`) && len(rest) >= 6:
			piece, replacement = rest[:6], `\x{`+rest[2:6]+`}`
		case piece == `\` && len(rest) > 1:
			if piece = rest[:2]; (piece == `\p` || piece == `\P`) && strings.HasPrefix(rest[2:], "{") {
				piece = rest[:max(2, strings.IndexByte(rest, '}')+1)]
				replacement = strings.Replace(piece, "{Is", "{", 1)
			}
			if members := javaClass(piece); members != "" && inClass {
				replacement = members
			} else if members != "" {
				replacement = "[" + members + "]"
			} else if rest[1] >= 0x80 {
				replacement = rest[1:2]
			}
		case piece[0] >= utf8.RuneSelf && !inClass && strings.Contains(pattern, "(?i"): // Java folds only ASCII
			_, size := utf8.DecodeRuneInString(rest)
			piece, replacement = rest[:size], "(?-i:"+rest[:size]+")"
		case inClass && (piece == "[" || strings.HasPrefix(rest, "&&")):
			return "", "a class inside a class"
		case piece == "[":
			if classStart = i + 1; strings.HasPrefix(rest, "[^") {
				classStart++
			}
		case piece == "]" && i > classStart:
			classStart = -1
		case piece == "." && !inClass && !strings.Contains(pattern, "(?s") && !strings.Contains(pattern, "(?is"):
			replacement = `[^\n\r\x{85}\x{2028}\x{2029}]`
		case strings.HasPrefix(rest, "(?<") && !strings.HasPrefix(rest, "(?<=") && !strings.HasPrefix(rest, "(?<!"):
			piece, replacement = rest[:3], "(?P<"
		case strings.HasPrefix(rest, "(?U"):
			return "", "the flag U"
		}
		if i += len(piece); replacement == "" {
			replacement = piece
		}
		out.WriteString(replacement)
	}
	return out.String(), ""
}

// replacementArgument turns $1 into \1, and \$ into $.
func (p *parser) replacementArgument(c *call) *expr {
	given := c.args[0]
	if !given.constant || p.dialect == Trino {
		return nil
	}
	var out strings.Builder
	for i := 0; i < len(given.value); i++ {
		char, after := given.value[i], given.value[i+1:]
		switch {
		case char == '$' && after != "" && after[0] >= '0' && after[0] <= '9':
			out.WriteByte('\\')
		case char == '$', char == '\\' && after == "":
			p.fail(given.at, "in a replacement, $ comes before a group's number and \\ before a character").WithHint(`write '\\$' for a dollar sign`)
		case char == '\\':
			if i++; after[0] == '\\' {
				out.WriteByte('\\')
			}
			out.WriteByte(after[0])
		default:
			out.WriteByte(char)
		}
	}
	return text(out.String())
}

// plainLike leaves out ESCAPE where it has no effect, so that the engine can use its fast paths.
func (p *parser) plainLike(c *call) *expr {
	if len(c.args) == 2 && c.args[1].constant && !strings.Contains(c.args[1].value, `\`) {
		return p.apply(c.at, "_plain_like", c.args...)
	}
	return nil
}

// plainSplit splits without a regular expression where the pattern is only text.
func (p *parser) plainSplit(c *call) *expr {
	if len(c.args) < 2 || !c.args[1].constant {
		return p.checkPattern(c)
	}
	if matchesNothing(c.args[1].value) && c.args[1].value != "" {
		p.fail(c.args[1].at, "a pattern that can match no text is not supported in split").WithHint(`to split at a bar, write '\\|'`)
	}
	if tree, err := syntax.Parse(c.args[1].value, syntax.Perl); err == nil && tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 && len(c.args) == 2 {
		return p.apply(c.at, "_plain_split", c.args[0], text(string(tree.Rune)))
	}
	return p.checkPattern(c)
}

// matchesNothing reports whether a pattern can match the empty text after other text. Java counts
// such a match right after another, and RE2 does not.
func matchesNothing(pattern string) bool {
	translated, _ := javaPattern(pattern)
	matches, _ := regexp.MatchString(`^x(?:`+translated+`)$`, "x")
	return matches && strings.ContainsAny(pattern, "*?|{")
}

// checkPattern deals with the differences from Java that depend on what a pattern is for.
func (p *parser) checkPattern(c *call) *expr {
	if len(c.args) < 2 || p.dialect == Trino {
		return nil
	}
	pattern, last := c.args[1], c.args[len(c.args)-1]
	translated, _ := javaPattern(pattern.value)
	tree, err := syntax.Parse(translated, syntax.Perl)
	if !pattern.constant {
		c.args = slices.Concat([]*expr{p.apply(c.at, "_before_pattern", c.args[:2]...)}, c.args[1:])
		return nil
	}
	if err != nil || len(c.args) != 3 && strings.HasPrefix(c.name, "regexp_") && c.name != "regexp_instr" {
		return nil
	}
	group, _ := strconv.Atoi(last.value)
	switch {
	case strings.HasPrefix(c.name, "regexp_extract") && group > tree.MaxCap():
		p.fail(pattern.at, "this pattern has no group %d", group).WithHint("the group 0 is the whole match")
	case c.name == "regexp_extract_all" && matchesNothing(pattern.value),
		c.name == "regexp_replace" && matchesNothing(pattern.value) && strings.Trim(last.value, "$123456789") != "":
		p.fail(pattern.at, "a pattern that can match no text is not supported here").WithHint("write + for *")
	default:
		p.matchBeforeLineEnd(c, tree)
	}
	return nil
}

// lineEnd is what Java's $ also matches before, at the end of a text.
const lineEnd = `\r\n|[\n\r\x{85}\x{2028}\x{2029}]`

// matchBeforeLineEnd gives $ its meaning in Java. RE2 cannot look ahead, so the match takes the line
// end in. Where that would show in the result, a text that has one is an error.
func (p *parser) matchBeforeLineEnd(c *call, tree *syntax.Regexp) {
	pattern, last := c.args[1].value, c.args[len(c.args)-1]
	ends, lines := count(tree, syntax.OpEndText)-strings.Count(pattern, `\z`), count(tree, syntax.OpEndLine)
	if ends+lines <= 0 {
		return
	}
	c.args = slices.Clone(c.args)
	before, trailing := strings.CutSuffix(pattern, "$")
	trailing = trailing && ends == 1 && lines == 0 && !strings.HasSuffix(before, `\`)
	extended := text(before + "(" + lineEnd + ")?$")
	switch empty, _ := regexp.MatchString(tree.String(), ""); {
	case lines > 0:
		c.args[0] = p.apply(c.at, "_without_line_end", c.args[0], text(`[\r\x{85}\x{2028}\x{2029}]`))
	case trailing && (c.name == "rlike" || c.name == "regexp_instr" || c.name == "regexp_extract" && last.constant && last.value != "0"):
		c.args[1] = extended
	case trailing && c.name == "regexp_extract" && last.value == "0" && !strings.Contains(pattern, "|"):
		c.args[1], c.args[2] = text("("+before+")(?:"+lineEnd+")?$"), integer(1)
	case trailing && c.name == "regexp_replace" && last.constant && tree.MaxCap() < 9 && (!empty || last.value == ""):
		c.args[1], c.args[2] = extended, text(last.value+"$"+strconv.Itoa(tree.MaxCap()+1))
	default:
		c.args[0] = p.apply(c.at, "_without_line_end", c.args[0], text("(?:"+lineEnd+")$"))
	}
}

func count(tree *syntax.Regexp, op syntax.Op) (n int) {
	for _, sub := range tree.Sub {
		n += count(sub, op)
	}
	if tree.Op == op {
		n++
	}
	return n
}

// neverBacktracks reports whether what follows a repeated atom must start with a character that
// the atom does not match, so that a possessive quantifier is the same as a plain one.
func neverBacktracks(atom, rest string) bool {
	if rest == "" {
		return true
	}
	next := regexp.MustCompile(`^(\[[^\]\\]+\]|\\d|[\w ,:;/-])(?:[^*?{]|$)`).FindStringSubmatch(rest)
	if next == nil {
		return false
	}
	first, second := runeRanges(atom), runeRanges(next[1])
	for a := range slices.Chunk(first, 2) {
		for b := range slices.Chunk(second, 2) {
			if a[0] <= b[1] && b[0] <= a[1] {
				return false
			}
		}
	}
	return first != nil && second != nil
}

// runeRanges returns the first and last character of each range that an atom matches, in any case.
func runeRanges(atom string) []rune {
	switch tree, err := syntax.Parse("(?i)"+atom, syntax.Perl); {
	case err != nil:
	case tree.Op == syntax.OpCharClass:
		return tree.Rune
	case tree.Op == syntax.OpLiteral && len(tree.Rune) == 1:
		lower, upper := unicode.ToLower(tree.Rune[0]), unicode.ToUpper(tree.Rune[0])
		return []rune{lower, lower, upper, upper}
	}
	return nil
}
