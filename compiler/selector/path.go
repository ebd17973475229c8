package selector

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"xform/compiler/graph"
)

// projectPath returns a user's path relative to the project.
func (e *evaluator) projectPath(text string) string {
	text = strings.ReplaceAll(text, `\`, "/")
	r := e.request
	absolute := filepath.FromSlash(text)
	if !filepath.IsAbs(absolute) {
		if r.WorkDir == "" || r.WorkDir == r.Dir || e.exists(path.Clean(text)) && path.Clean(text) != "." {
			return path.Clean(text)
		}
		absolute = filepath.Join(r.WorkDir, absolute)
	}
	relative, err := filepath.Rel(r.Dir, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return path.Clean(text)
	}
	return filepath.ToSlash(relative)
}

// exists reports whether a file or folder of the project matches pattern.
func (e *evaluator) exists(pattern string) bool {
	if !hasWildcard(pattern) {
		_, err := os.Stat(filepath.Join(e.request.Dir, pattern))
		return err == nil && filepath.IsLocal(pattern)
	}
	found, err := doublestar.Glob(os.DirFS(e.request.Dir), pattern)
	return err == nil && len(found) > 0
}

// matchPath matches the nodes that a file defines or describes, and those under a folder. As in
// dbt, a package's node is also found by its path within the package, if the project has that path.
func (e *evaluator) matchPath(text string) predicate {
	pattern := e.projectPath(text)
	wild := hasWildcard(pattern)
	inProject := map[string]bool{}
	matches := func(file string, foreign bool) bool {
		if file != pattern && (!wild || !doublestar.MatchUnvalidated(pattern, file)) {
			return false
		}
		if _, known := inProject[file]; foreign && !known {
			inProject[file] = e.exists(file)
		}
		return !foreign || inProject[file]
	}
	within := func(file string, foreign bool) bool {
		for ; file != ""; file = file[:max(0, strings.LastIndexByte(file, '/'))] {
			if matches(file, foreign) {
				return true
			}
		}
		return pattern == "."
	}
	return func(node *graph.Node) bool {
		foreign := e.request.Root != "" && node.Package != e.request.Root
		return within(node.Path, foreign) || node.PatchPath != "" && matches(node.PatchPath, foreign) ||
			foreign && node.Pos.InUserFile() && within(node.Pos.File.Path, false)
	}
}

func matchFile(pattern string) predicate {
	matches := compileGlob(pattern)
	return func(node *graph.Node) bool { return slices.ContainsFunc(fileNames(node), matches) }
}

func fileNames(node *graph.Node) []string {
	name := path.Base(node.Path)
	return []string{name, strings.TrimSuffix(name, path.Ext(name))}
}
