package deps

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xform/compiler/project"
)

// checkOut fetches one commit of pkg's repository and reads the package in it.
func (in *installer) checkOut(pkg *pinned) (*project.Package, error) {
	dir, err := in.newFolder()
	if err != nil {
		return nil, err
	}
	revision := cmp.Or(pkg.revision, "HEAD")
	if slices.Contains([]string{"HEAD", "main", "master"}, revision) && pkg.option("warn_unpinned") != false {
		in.logf("warning: %s follows %s, so an upgrade may bring any change; set 'revision' to a tag or a commit", pkg.label(), revision)
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		// In the environment the URL cannot pass for an option, and other users cannot see its token.
		{"--config-env=remote.origin.url=XFORM_GIT_URL", "fetch", "--quiet", "--depth=1", "--no-tags", "--", "origin", revision},
		{"checkout", "--quiet", "--force", "--detach", "FETCH_HEAD"},
		{"rev-parse", "HEAD"},
	} {
		if pkg.version, err = in.git(dir, pkg.location, args); errors.Is(err, exec.ErrNotFound) {
			return nil, pkg.errorf("%s needs the git command", pkg.label()).WithHint("install git")
		} else if err != nil {
			return nil, pkg.errorf("cannot fetch %s at %s: %v", pkg.label(), revision, err).
				WithHint("check the URL and your access to it; 'revision' is a branch, a tag or a commit's whole hash")
		}
	}
	pkg.dir = project.RealPath(filepath.Join(dir, pkg.subdirectory))
	if !project.Within(project.RealPath(dir), pkg.dir) {
		return nil, pkg.errorf("'subdirectory' must be a folder inside the repository")
	}
	return in.open(pkg)
}

// git runs a command on the work tree dir, whose repository lies beside it and is never installed.
func (in *installer) git(dir, url string, args []string) (string, error) {
	command := exec.CommandContext(in.ctx, "git", args...)
	command.Dir, command.WaitDelay = in.project.Dir, time.Second
	// Inside a git hook these would point at the user's own repository.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	command.Env = append(command.Env, "GIT_DIR="+dir+".git", "GIT_WORK_TREE="+dir, "XFORM_GIT_URL="+url)
	out, err := command.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		return "", errors.New(strings.TrimSpace(string(failure.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}
