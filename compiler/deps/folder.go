package deps

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/project"
)

// recordFile, in the folder of packages, names those that xform put there.
const recordFile = ".xform-installed"

func (in *installer) hasInstalled() bool {
	return (&project.Package{Dir: in.project.PackagesPath}).Has(recordFile)
}

// checkInstallPath refuses a folder of packages that overlaps the project's own files.
func (in *installer) checkInstallPath() error {
	p, root := in.project, in.project.Root
	dir := project.RealPath(p.PackagesPath)
	for _, folder := range slices.Concat([]string{"."}, root.ModelPaths, root.SeedPaths, root.TestPaths, root.MacroPaths, root.SnapshotPaths, root.AnalysisPaths) {
		if project.Within(dir, project.RealPath(filepath.Join(p.Dir, folder))) {
			return diag.Errorf(root.Settings.Get("packages-install-path").Pos(), "packages cannot be installed in '%s', which holds the project's own files", p.Relative(p.PackagesPath)).
				WithHint("set packages-install-path to a folder of its own, such as dbt_packages")
		}
	}
	return nil
}

// makeStaging makes a hidden folder from which packages can be renamed into place.
func (in *installer) makeStaging() (err error) {
	parent := ""
	if !in.options.LockOnly {
		parent = in.project.PackagesPath
		if err := in.checkInstallPath(); err != nil {
			return err
		}
		if err := os.MkdirAll(parent, 0o777); err != nil {
			return err
		}
	}
	in.staging, err = os.MkdirTemp(parent, ".xform-deps-")
	return err
}

// replaceable returns the names in the folder of packages that an install may remove: what xform
// put there, and any package if the folder has the name that dbt keeps for them.
func (in *installer) replaceable() ([]string, error) {
	dir := in.project.PackagesPath
	record, err := os.ReadFile(filepath.Join(dir, recordFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	recorded, reserved := strings.Fields(string(record)), filepath.Base(project.RealPath(dir)) == "dbt_packages"
	var names []string
	for _, child := range children {
		isPackage := child.Type()&fs.ModeSymlink != 0 || (&project.Package{Dir: filepath.Join(dir, child.Name())}).Has("dbt_project.yml")
		if child.Name() == recordFile || slices.Contains(recorded, child.Name()) || reserved && isPackage {
			names = append(names, child.Name())
		}
	}
	return names, nil
}

type move struct{ from, to string }

// replaceInstalled swaps the old packages for the new and calls commit. A failure undoes the swap.
func (in *installer) replaceInstalled(packages []*pinned, commit func() error) error {
	moves, err := in.planMoves(packages)
	if err != nil {
		return err
	}
	done := 0
	for ; done < len(moves); done++ {
		if err = os.Rename(moves[done].from, moves[done].to); err != nil {
			break
		}
	}
	if err == nil {
		err = commit()
	}
	if err != nil {
		for _, m := range slices.Backward(moves[:done]) {
			err = errors.Join(err, os.Rename(m.to, m.from))
		}
	}
	return err
}

func (in *installer) planMoves(packages []*pinned) (moves []move, err error) {
	dir := project.RealPath(in.project.PackagesPath)
	old, err := in.replaceable()
	if err != nil {
		return nil, err
	}
	for _, name := range old {
		moves = append(moves, move{filepath.Join(dir, name), filepath.Join(in.staging, "old-"+name)})
	}
	var record strings.Builder
	for _, pkg := range packages {
		m := move{pkg.dir, filepath.Join(dir, pkg.name)}
		if _, err := os.Lstat(m.to); err == nil && !slices.Contains(old, pkg.name) {
			return nil, pkg.errorf("%s is in the way, and xform did not install it", in.project.Relative(filepath.Join(in.project.PackagesPath, pkg.name))).
				WithHint("move it, or delete it if it holds no work of yours")
		}
		if pkg.source == fromLocal {
			if m.from, err = in.stageLink(pkg, dir); err != nil {
				return nil, err
			}
		}
		moves = append(moves, m)
		record.WriteString(pkg.name + "\n")
	}
	staged := filepath.Join(in.staging, recordFile)
	return append(moves, move{staged, filepath.Join(dir, recordFile)}), os.WriteFile(staged, []byte(record.String()), 0o666)
}

// stageLink makes a link that will lead from dir to a local package, also after the project moves.
func (in *installer) stageLink(pkg *pinned, dir string) (string, error) {
	target := project.RealPath(pkg.dir)
	if project.Within(dir, target) {
		return "", pkg.errorf("%s lies in the folder of installed packages, which `xform deps` replaces", pkg.label()).WithHint("move it out of there")
	}
	relative, err := filepath.Rel(dir, target)
	if err != nil {
		return "", err
	}
	link := filepath.Join(in.staging, "link-"+pkg.name)
	return link, os.Symlink(relative, link)
}
