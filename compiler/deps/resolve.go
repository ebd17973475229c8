package deps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/project"
)

// MaxPackages bounds how many packages a project may need, those of its packages included.
const MaxPackages = 1000

// wanted is one package with all the entries that ask for it.
type wanted struct {
	specs  []*spec
	pinned *pinned
}

// resolve chooses a version of each package. As in dbt it goes level by level, takes the newest
// version that all requests so far allow, and never takes a request back.
func (in *installer) resolve(pending []*spec, transitive bool) ([]*pinned, error) {
	var order []*wanted
	byKey := map[string]*wanted{}
	for len(pending) > 0 {
		var level []*wanted
		for _, s := range pending {
			key := in.key(s)
			if byKey[key] == nil {
				byKey[key] = &wanted{}
				order = append(order, byKey[key])
			}
			w := byKey[key]
			if w.specs = append(w.specs, s); !slices.Contains(level, w) {
				level = append(level, w)
			}
		}
		if len(order) > MaxPackages {
			return nil, pending[0].errorf("the project needs more than %d packages", MaxPackages)
		}
		pending = nil
		var errs diag.List
		for _, w := range level {
			needs, err := in.pin(w, transitive)
			errs.Add(err)
			pending = append(pending, needs...)
		}
		if err := errs.Err(); err != nil {
			return nil, err
		}
	}
	packages := make([]*pinned, len(order))
	for i, w := range order {
		packages[i] = w.pinned
	}
	return packages, in.checkNames(packages)
}

// key is the same for two spellings of one package.
func (in *installer) key(s *spec) string {
	switch s.source {
	case fromLocal:
		return project.RealPath(in.localPath(s))
	case fromGit:
		return "git:" + strings.TrimSuffix(s.location, ".git") + "#" + filepath.Clean(s.subdirectory)
	}
	return string(s.source) + ":" + s.location
}

// localPath starts at the project even for an entry of another package, as in dbt.
func (in *installer) localPath(s *spec) string { return project.Absolute(in.project.Dir, s.location) }

// pin settles w's version, and returns what that version needs unless it was settled before.
func (in *installer) pin(w *wanted, transitive bool) ([]*spec, error) {
	s := w.specs[0]
	if s.source == fromHub {
		return in.pinHub(w, transitive)
	}
	revision, err := agreedRevision(w.specs)
	if err != nil || w.pinned != nil && w.pinned.revision == revision.revision {
		return nil, err
	}
	w.pinned = &pinned{spec: revision}
	var pkg *project.Package
	switch s.source {
	case fromLocal:
		w.pinned.dir = in.localPath(s)
		pkg, err = in.open(w.pinned)
	case fromGit:
		pkg, err = in.checkOut(w.pinned)
	default:
		w.pinned.name, w.pinned.tarball = s.get("name").Text(), s.location
		pkg, err = in.download(w.pinned)
	}
	if err != nil || !transitive {
		return nil, err
	}
	return in.listedBy(pkg)
}

// agreedRevision returns the entry that names a revision, or the first if none does.
func agreedRevision(specs []*spec) (*spec, error) {
	chosen := specs[0]
	for _, s := range specs {
		if chosen.revision == "" && s.revision != "" {
			chosen = s
		}
		if s.revision != "" && s.revision != chosen.revision {
			return nil, chosen.errorf("%s is wanted at two revisions: %s by %s, and %s by %s", s.label(), chosen.revision, chosen.wantedBy, s.revision, s.wantedBy).
				WithHint("a project can hold only one; make them agree")
		}
	}
	return chosen, nil
}

// open reads the package in pkg.dir.
func (in *installer) open(pkg *pinned) (*project.Package, error) {
	opened, err := in.project.ReadPackage(pkg.dir)
	if err != nil {
		return nil, err
	}
	if opened.Name == "" {
		return nil, pkg.errorf("%s is not a package: it has no dbt_project.yml with a name", pkg.label()).
			WithHint("check the location; a local path starts at the project's folder")
	}
	if pkg.name = cmp.Or(pkg.name, opened.Name); !isFolderName(pkg.name) {
		return nil, pkg.errorf("the name '%s' of %s cannot name a folder", pkg.name, pkg.label())
	}
	if pkg.source != fromLocal {
		opened.Prefix = pkg.label() + "/"
	}
	return opened, nil
}

func (in *installer) checkNames(packages []*pinned) error {
	var errs diag.List
	byName := map[string]*pinned{}
	for _, pkg := range packages {
		if first := byName[pkg.name]; first != nil {
			errs.Add(pkg.errorf("two packages are named '%s': %s, wanted by %s, and %s, wanted by %s", pkg.name, first.label(), first.wantedBy, pkg.label(), pkg.wantedBy).
				WithHint("get the package from one place only"))
		}
		if pkg.name == in.project.Root.Name {
			errs.Add(pkg.errorf("the package %s has the project's own name, '%s'", pkg.label(), pkg.name).WithHint("rename the project"))
		}
		byName[pkg.name] = pkg
	}
	return errs.Err()
}
