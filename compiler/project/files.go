package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
)

// Entry is a file found under one of a package's search folders.
type Entry struct {
	Path   string // relative to the package, with forward slashes
	Folder string // the search folder that it is under
	Abs    string
	Ext    string // in lower case, with the dot
}

// listing remembers the folders of a package that have been walked.
type listing struct {
	mu      sync.Mutex
	ignored ignoreRules
	walks   map[string]*walk
}

// Files returns the files under folders, sorted by path and each once. It leaves out hidden files
// and folders, editors' backups and what .dbtignore names. A folder that does not exist is empty.
func (p *Project) Files(pkg *Package, folders []string) ([]Entry, error) {
	l := &pkg.listing
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.walks == nil {
		ignored, err := readIgnoreRules(pkg)
		if err != nil {
			return nil, err
		}
		l.ignored, l.walks = ignored, map[string]*walk{}
	}
	var entries []Entry
	var errs diag.List
	for _, folder := range folders {
		folder = path.Clean(folder)
		if l.walks[folder] == nil {
			l.walks[folder] = p.walk(pkg, folder)
		}
		entries = append(entries, l.walks[folder].entries...)
		errs = append(errs, l.walks[folder].errs...)
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path }), errs.Err()
}

type walk struct {
	pkg     *Package
	folder  string
	visited map[string]bool // by real path
	links   []string
	entries []Entry
	errs    diag.List
}

func (p *Project) walk(pkg *Package, folder string) *walk {
	w := &walk{pkg: pkg, folder: folder, links: []string{folder}, visited: map[string]bool{}}
	start := RealPath(filepath.Join(pkg.Dir, folder))
	// What xform writes or installs is no input, and a link to an outer folder is a loop.
	for _, dir := range []string{p.TargetPath, p.PackagesPath} {
		w.visited[RealPath(dir)] = true
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		w.visited[filepath.Dir(dir)] = true
	}
	delete(w.visited, start)
	// Links come last, so that a folder that is reached both ways keeps its own name.
	for i := 0; i < len(w.links); i++ {
		w.visit(w.links[i], RealPath(filepath.Join(pkg.Dir, w.links[i])))
	}
	return w
}

func (w *walk) visit(folder, real string) {
	if w.visited[real] {
		return
	}
	w.visited[real] = true
	dir := filepath.Join(w.pkg.Dir, folder)
	children, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.errs.Add(unreadable(w.pkg.Prefix+folder, err))
	}
	for _, child := range children {
		name := child.Name()
		relative, abs, mode := path.Join(folder, name), dir+string(filepath.Separator)+name, child.Type()
		if isHidden(name) || w.pkg.listing.ignored.hideAll(relative, mode.IsDir()) {
			continue
		}
		if mode&fs.ModeSymlink != 0 {
			mode = linkedMode(abs)
		}
		switch {
		case child.IsDir():
			w.visit(relative, filepath.Join(real, name))
		case mode.IsDir():
			w.links = append(w.links, relative)
		case mode.IsRegular() && !isBackup(name):
			w.entries = append(w.entries, Entry{Path: relative, Folder: w.folder, Abs: abs, Ext: strings.ToLower(path.Ext(name))})
		}
	}
}

// linkedMode takes a broken link for a file, so that whoever reads it reports it.
func linkedMode(link string) fs.FileMode {
	info, err := os.Stat(link)
	if err != nil {
		return 0
	}
	return info.Mode()
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func isBackup(name string) bool {
	return name[0] == '#' || name[0] == '~' || strings.HasSuffix(name, "~")
}
