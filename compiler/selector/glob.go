package selector

import (
	"regexp"
	"strings"
)

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[]") }

// compileGlob returns Python's fnmatch for one pattern: * and ? match dots and slashes too, and
// a bracket that is never closed stands for itself.
func compileGlob(pattern string) func(string) bool {
	if !hasWildcard(pattern) {
		return func(text string) bool { return text == pattern }
	}
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok && !hasWildcard(prefix) {
		return func(text string) bool { return strings.HasPrefix(text, prefix) }
	}
	var out strings.Builder
	runes := []rune(pattern)
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; r {
		case '*':
			out.WriteString(".*")
		case '?':
			out.WriteString(".")
		case '[':
			class, length := translateClass(runes[i:])
			out.WriteString(class)
			i += length - 1
		default:
			out.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	compiled, err := regexp.Compile(`(?s)^` + out.String() + `$`)
	if err != nil { // a range that runs backwards
		return func(string) bool { return false }
	}
	return compiled.MatchString
}

// translateClass returns the expression for the [...] that runes start with, and its length.
func translateClass(runes []rune) (string, int) {
	class, first := "[", 1
	if len(runes) > 1 && runes[1] == '!' {
		class, first = "[^", 2
	}
	for end := first + 1; end < len(runes); end++ {
		if runes[end] == ']' {
			return class + regexp.QuoteMeta(string(runes[first:end])) + "]", end + 1
		}
	}
	return `\[`, 1
}
