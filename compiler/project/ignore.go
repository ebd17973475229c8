package project

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreRules is a .dbtignore file, which has the syntax of .gitignore.
type ignoreRules []ignoreRule

type ignoreRule struct {
	glob        string
	foldersOnly bool
	negated     bool
}

func readIgnoreRules(pkg *Package) (ignoreRules, error) {
	if !pkg.Has(".dbtignore") {
		return nil, nil
	}
	file, err := pkg.Read(".dbtignore")
	if err != nil {
		return nil, err
	}
	return parseIgnoreRules(file.Text), nil
}

func parseIgnoreRules(text string) (rules ignoreRules) {
	literalBraces := strings.NewReplacer("{", `\{`, "}", `\}`)
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		rule.glob = literalBraces.Replace(strings.TrimPrefix(line, "/"))
		rules = append(rules, rule)
	}
	return rules
}

// hideAll reports whether a file is ignored, or everything in a folder. As in dbt, and unlike in
// git, a later rule can bring back a file from an ignored folder.
func (rules ignoreRules) hideAll(path string, isFolder bool) bool {
	for _, rule := range slices.Backward(rules) {
		if isFolder && rule.negated {
			return false
		}
		if (isFolder || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.glob, path) || doublestar.MatchUnvalidated(rule.glob+"/**/*", path) {
			return !rule.negated
		}
	}
	return false
}
