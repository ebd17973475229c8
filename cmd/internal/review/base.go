package review

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"xform/compiler"
	"xform/compiler/deps"
	"xform/compiler/project"
)

// ErrNoProject says that a commit is from before the project.
var ErrNoProject = errors.New("it does not have the project")

// CompileAt compiles the project as a commit has it, from a copy in folder. It uses the profile,
// the target and the variables of head, the project in the work tree.
func (r *Repository) CompileAt(ctx context.Context, commit string, head *project.Project, folder string) (*compiler.Program, error) {
	if !r.has(ctx, commit, r.Prefix) {
		return nil, ErrNoProject
	}
	// A project without a name takes that of its folder.
	root := filepath.Join(folder, filepath.Base(r.Root))
	if r.Prefix == "" {
		root = filepath.Join(folder, filepath.Base(head.Dir))
	}
	if err := r.export(ctx, commit, r.exportedPath(head), root); err != nil {
		return nil, err
	}
	options := head.Options
	options.Dir, options.Target, options.SettingsOnly = filepath.Join(root, r.Prefix), head.Target.Name, true
	if _, err := os.Stat("profiles.yml"); err != nil && options.ProfilesDir == "" && head.Root.Has("profiles.yml") {
		options.ProfilesDir = head.Dir
	}
	base, err := project.Load(options)
	if err != nil {
		return nil, err
	} else if base.Dir != options.Dir {
		return nil, ErrNoProject
	}
	if err := r.providePackages(ctx, head, base, root); err != nil {
		return nil, err
	}
	options.SettingsOnly = false
	if base, err = project.Load(options); err != nil {
		return nil, err
	}
	return compiler.Compile(ctx, base)
}

// exportedPath is the project's folder, or the whole repository if a package lies elsewhere in it.
func (r *Repository) exportedPath(head *project.Project) string {
	for _, pkg := range head.Packages {
		if dir := project.RealPath(pkg.Dir); project.Within(r.Root, dir) && !project.Within(project.RealPath(head.Dir), dir) {
			return ""
		}
	}
	return r.Prefix
}

// providePackages lends base the packages that head has installed, unless it lists others. Those
// that are links into the repository lead into base's copy of it, at root.
func (r *Repository) providePackages(ctx context.Context, head, base *project.Project, root string) error {
	if head.Root.Has("node_modules") {
		if err := link(filepath.Join(head.Dir, "node_modules"), filepath.Join(base.Dir, "node_modules")); err != nil {
			return err
		}
	}
	if !project.Within(root, base.PackagesPath) {
		return nil // both use one folder outside the repository
	}
	if slices.ContainsFunc([]string{"packages.yml", "dependencies.yml", "package-lock.yml"}, func(name string) bool {
		was, err := os.ReadFile(filepath.Join(base.Dir, name))
		is, _ := os.ReadFile(filepath.Join(head.Dir, name)) // a file that is missing lists nothing
		return !bytes.Equal(was, is) && (err == nil || name != "package-lock.yml")
	}) {
		return deps.Install(ctx, base, deps.Options{})
	}
	for _, pkg := range head.Packages {
		dir := project.RealPath(pkg.Dir)
		if inside, err := filepath.Rel(r.Root, dir); err == nil && filepath.IsLocal(inside) && !project.Within(project.RealPath(head.PackagesPath), dir) {
			dir = filepath.Join(root, inside)
		}
		if err := link(dir, filepath.Join(base.PackagesPath, filepath.Base(pkg.Dir))); err != nil {
			return err
		}
	}
	return nil
}

// link leaves alone what the commit itself has at path.
func link(target, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := os.Symlink(target, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
