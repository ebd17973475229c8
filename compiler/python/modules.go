package python

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/pyscan"
)

// SearchPath returns the folders in which a file's imports are looked for, after Python's own.
func (p *Pool) SearchPath(file string) []string {
	var folders []string
	for dir := filepath.Dir(file); project.Within(p.project.Dir, dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	if len(folders) == 0 {
		folders = []string{filepath.Dir(file), p.project.Dir}
	}
	return append(folders, p.project.Target.ModulePaths...)
}

// Modules returns the code of the project's modules that a file imports, however indirectly,
// without comments and layout.
func (p *Pool) Modules(file string, tokens pyscan.Tokens) string {
	found, search := map[string]string{}, p.SearchPath(file)
	var follow func(from string, tokens pyscan.Tokens)
	follow = func(from string, tokens pyscan.Tokens) {
		for _, name := range pyscan.Imports(tokens) {
			for _, path := range moduleFiles(name, from, search) {
				source := p.source(path)
				if _, seen := found[source.Path]; !seen && path != file {
					tokens, _ := pyscan.Scan(source) // Python reports the fault
					found[source.Path] = tokens.String()
					follow(path, tokens)
				}
			}
		}
	}
	follow(file, tokens)
	var code strings.Builder
	for _, path := range slices.Sorted(maps.Keys(found)) {
		code.WriteString(path + "\n" + found[path] + "\n")
	}
	return code.String()
}

// moduleFiles returns the files that importing a dotted name may run.
func moduleFiles(name, from string, search []string) (files []string) {
	bare := strings.TrimLeft(name, ".")
	if dots := len(name) - len(bare); dots > 0 {
		search = []string{filepath.Join(from, strings.Repeat("../", dots))}
	}
	for _, path := range search {
		for part := range strings.SplitSeq(bare, ".") {
			path = filepath.Join(path, part)
			for _, file := range []string{path + ".py", filepath.Join(path, "__init__.py")} {
				if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
					files = append(files, file)
				}
			}
		}
	}
	return files
}

// source reads a file once. One that cannot be read is empty.
func (p *Pool) source(path string) *diag.File {
	known, _ := p.files.LoadOrStore(path, sync.OnceValue(func() *diag.File {
		relative := p.project.Relative(path)
		if file, err := p.project.Root.Read(relative); err == nil {
			return file
		}
		return &diag.File{Path: relative}
	}))
	return known.(func() *diag.File)()
}
