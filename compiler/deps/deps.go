// Package deps installs the packages that a project lists: from a folder, git, a tarball or the hub.
package deps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"xform/compiler/project"
)

// Options are the flags of `xform deps`.
type Options struct {
	Upgrade  bool // choose versions anew, whatever package-lock.yml says
	LockOnly bool // write package-lock.yml and install nothing
	// Log gets a line for each step and each warning, without secrets. It may be nil.
	Log func(line string)
}

type installer struct {
	ctx     context.Context
	project *project.Project
	options Options
	// redactor knows the project's secrets and those in the packages' URLs.
	redactor *project.Project
	staging  string
	hub      map[string]*hubPackage
}

// pinned is one version of a package.
type pinned struct {
	*spec
	name    string // of its folder
	version string // or commit
	tarball string // where to download it from, if dir is still empty
	dir     string
}

// Install makes the installed packages those that the project lists, and records their versions
// in package-lock.yml. If it fails, it changes neither.
func Install(ctx context.Context, p *project.Project, o Options) error {
	in := &installer{ctx: ctx, project: p, options: o, hub: map[string]*hubPackage{}}
	in.redactor = &project.Project{Secrets: slices.Clone(p.Secrets)}
	err := in.run()
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return in.redactor.RedactError(err)
}

func (in *installer) run() (err error) {
	listed, err := in.listedBy(in.project.Root)
	if err != nil {
		return err
	}
	if len(listed) == 0 && !in.hasInstalled() {
		in.logf("No packages are listed in packages.yml or dependencies.yml")
		return nil
	}
	if err := in.makeStaging(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(in.staging)) }()

	locked, err := in.readLock(listed)
	if err != nil {
		return err
	}
	var packages []*pinned
	if locked != nil {
		packages, err = in.resolve(locked, false)
	} else {
		packages, err = in.resolve(listed, true)
	}
	if err != nil {
		return err
	}
	saveLock := func() error {
		if locked != nil {
			return nil
		}
		return in.writeLock(packages, listed)
	}
	if in.options.LockOnly {
		return saveLock()
	}
	return in.install(packages, saveLock)
}

func (in *installer) install(packages []*pinned, saveLock func() error) error {
	for _, pkg := range packages {
		if pkg.dir == "" {
			if _, err := in.download(pkg); err != nil {
				return err
			}
		}
	}
	if err := in.replaceInstalled(packages, saveLock); err != nil {
		return err
	}
	for _, pkg := range packages {
		in.logf("Installed %s from %s", strings.TrimSpace(pkg.name+" "+pkg.version), pkg.label())
	}
	return nil
}

func (in *installer) logf(format string, args ...any) {
	if in.options.Log != nil {
		in.options.Log(in.redactor.Redact(fmt.Sprintf(format, args...)))
	}
}

// newFolder returns an empty folder that lasts until the command ends.
func (in *installer) newFolder() (string, error) {
	dir, err := os.MkdirTemp(in.staging, "")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}
