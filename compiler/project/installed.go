package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

// Dependencies returns the entries under `packages:` in the package's packages.yml or
// dependencies.yml, unrendered.
func (pkg *Package) Dependencies() ([]*yamldoc.Node, error) {
	var r reader
	var listed *yamldoc.Node
	for _, name := range []string{"packages.yml", "dependencies.yml"} {
		if !pkg.Has(name) {
			continue
		}
		document, err := pkg.ReadPrivateYAML(name)
		r.errs.Add(err)
		for _, entry := range r.entries(document) {
			switch {
			case entry.Value.IsNull():
			case entry.Key == "projects" && len(entry.Value.Items) > 0:
				r.refuse(entry.Pos(), "dependencies on other 'projects'").hint("list the project under 'packages', or declare its tables as sources")
			case entry.Key == "packages" && listed != nil:
				r.fail(entry.Pos(), "both packages.yml and dependencies.yml list packages").hint("keep one list")
			case entry.Key == "packages":
				listed = entry.Value
			case diag.Closest(entry.Key, []string{"packages"}) != "":
				r.fail(entry.Pos(), "the key '%s' is unknown", entry.Key).hint("did you mean 'packages'?")
			}
		}
	}
	items := r.items(listed)
	return items, r.errs.Err()
}

func (p *Project) readInstalled(r *reader) {
	folders, err := os.ReadDir(p.PackagesPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.errs.Add(unreadable(p.Relative(p.PackagesPath), err))
	}
	installed := 0
	byName := map[string]*Package{p.Root.Name: p.Root}
	for _, folder := range folders {
		dir := filepath.Join(p.PackagesPath, folder.Name())
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || isHidden(folder.Name()) || strings.HasPrefix(folder.Name(), "__") {
			continue
		}
		installed++
		pkg, err := p.ReadPackage(dir)
		switch {
		case err != nil:
			r.errs.Add(err)
		case pkg.Name == "":
			r.fail(diag.Pos{}, "%s is not a package: it has no %s with a name", p.Relative(dir), dbtFile).hint("remove the folder and run `xform deps`")
		case byName[pkg.Name] != nil:
			r.fail(pkg.Settings.Get("name").Pos(), "two packages are named '%s'", pkg.Name).
				note(byName[pkg.Name].Settings.Get("name").Pos(), "the other is").hint("remove one of them, or run `xform deps`")
		default:
			r.readPaths(pkg)
			byName[pkg.Name] = pkg
			p.Packages = append(p.Packages, pkg)
		}
	}
	slices.SortFunc(p.Packages, func(a, b *Package) int { return strings.Compare(a.Name, b.Name) })
	p.checkInstalled(r, installed)
}

// checkInstalled can only count: what a package calls itself is unknown until it is fetched.
func (p *Project) checkInstalled(r *reader, installed int) {
	listed, err := p.Root.Dependencies()
	r.errs.Add(err)
	origins := map[[5]string]bool{}
	for _, entry := range listed {
		var origin [5]string
		for i, key := range []string{"package", "git", "local", "tarball", "subdirectory"} {
			origin[i] = entry.Get(key).Text()
		}
		origins[origin] = true
	}
	if len(origins) > installed {
		r.fail(listed[0].Pos(), "packages are not installed: %d listed here, %d found in %s", len(origins), installed, p.Relative(p.PackagesPath)).
			hint("run `xform deps`")
	}
}
