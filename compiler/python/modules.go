package python

import (
	"io/fs"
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
	widened := false
	var follow func(from string, tokens pyscan.Tokens)
	follow = func(from string, tokens pyscan.Tokens) {
		if !widened && usesSysPath(tokens) { // only running the code tells which folder it adds
			widened, search = true, append(search, p.moduleFolders()...)
		}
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

func usesSysPath(tokens pyscan.Tokens) bool {
	for i := range tokens {
		if tokens.Match(i, "sys", ".", "path") || tokens.Match(i, "from", "sys", "import", "path") {
			return true
		}
	}
	return false
}

// findModuleFolders returns the project's folders that have Python of its own in or below them.
func findModuleFolders(p *project.Project) []string {
	folders := map[string]bool{}
	_ = filepath.WalkDir(p.Dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch path = filepath.Clean(path); {
		case err != nil || path == p.Dir: // Python cannot import from what cannot be read
		case entry.IsDir():
			_, notEnvironment := os.Stat(filepath.Join(path, "pyvenv.cfg"))
			if notEnvironment == nil || path == p.TargetPath || entry.Name()[0] == '.' || entry.Name() == "node_modules" {
				return fs.SkipDir
			}
		case filepath.Ext(path) == ".py":
			for dir := filepath.Dir(path); len(dir) > len(p.Dir); dir = filepath.Dir(dir) {
				folders[dir] = true
			}
		}
		return nil
	})
	return slices.Sorted(maps.Keys(folders))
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
