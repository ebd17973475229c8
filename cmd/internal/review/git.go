package review

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"xform/compiler/diag"
)

// Repository is the git repository that holds a project.
type Repository struct {
	Root string
	// Prefix is the project's folder in it, which is empty or ends in "/".
	Prefix string
}

func git(ctx context.Context, dir string, arguments ...string) (string, error) {
	var out bytes.Buffer
	err := runGit(ctx, dir, &out, arguments...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func runGit(ctx context.Context, dir string, out io.Writer, arguments ...string) error {
	var problem bytes.Buffer
	command := exec.CommandContext(ctx, "git", arguments...)
	command.Dir, command.Stdout, command.Stderr = dir, out, &problem
	err := command.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return diag.Errorf(diag.Pos{}, "`xform ci` needs the git command").WithHint("install git")
	} else if err != nil {
		return errors.New("git " + arguments[0] + ": " + cmp.Or(strings.TrimSpace(problem.String()), err.Error()))
	}
	return nil
}

// OpenRepository finds the repository of a project's folder.
func OpenRepository(ctx context.Context, dir string) (*Repository, error) {
	out, err := git(ctx, dir, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		message := diag.Wrap(diag.Pos{}, err)
		return nil, message.WithHint("%s", cmp.Or(message.Hint, "`xform ci` compares with an earlier commit, so the project must be in a git repository"))
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return &Repository{Root: root, Prefix: prefix}, nil
}

// MergeBase returns the commit at which HEAD left base. A branch may be known only to the remote
// origin, as it is in most CI checkouts.
func (r *Repository) MergeBase(ctx context.Context, base string) (string, error) {
	var tip string
	for _, name := range []string{base, "origin/" + base} {
		if tip, _ = git(ctx, r.Root, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}"); tip != "" {
			break
		}
	}
	if tip != "" {
		if commit, err := git(ctx, r.Root, "merge-base", tip, "HEAD"); err == nil {
			return commit, nil
		}
	}
	branch := strings.TrimPrefix(base, "origin/")
	refspec := "origin " + branch + ":refs/remotes/origin/" + branch
	switch shallow, err := git(ctx, r.Root, "rev-parse", "--is-shallow-repository"); {
	case err != nil:
		return "", err
	case shallow == "true":
		return "", diag.Errorf(diag.Pos{}, "this is a shallow clone, which lacks the commit at which HEAD left '%s'", base).
			WithHint("set `fetch-depth: 0` for actions/checkout or `GIT_DEPTH: 0` on GitLab, or run `git fetch --unshallow %s`", refspec)
	case tip == "":
		return "", diag.Errorf(diag.Pos{}, "git knows no branch or commit '%s'", base).WithHint("name the base with --base, or run `git fetch %s`", refspec)
	}
	return "", diag.Errorf(diag.Pos{}, "HEAD and '%s' have no commit in common", base).WithHint("name another base with --base")
}

// has reports whether a commit has a path.
func (r *Repository) has(ctx context.Context, commit, path string) bool {
	_, err := git(ctx, r.Root, "cat-file", "-e", commit+":"+path)
	return err == nil
}

// export writes the files of a commit that lie under path into folder, where the repository has them.
func (r *Repository) export(ctx context.Context, commit, path, folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		writer.CloseWithError(runGit(ctx, r.Root, writer, "archive", "--format=tar", commit, "--", ":(literal)"+cmp.Or(path, ".")))
	}()
	if err := extract(tar.NewReader(reader), folder); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, reader) // git's verdict comes after the padding
	return err
}

func extract(archive *tar.Reader, folder string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch name := filepath.Clean(header.Name); header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, 0o777)
		case tar.TypeSymlink:
			err = root.Symlink(header.Linkname, name)
		case tar.TypeReg:
			var file *os.File
			if file, err = root.Create(name); err == nil {
				_, err = io.Copy(file, archive)
				err = errors.Join(err, file.Close())
			}
		}
		if err != nil {
			return err
		}
	}
}
