package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"xform/compiler/project"
)

type folder struct {
	*testing.T
	dir     string
	watcher *Watcher
}

func watched(t *testing.T, files ...string) folder {
	f := folder{T: t, dir: t.TempDir()}
	f.write(files...)
	var err error
	f.watcher, err = New(Project(&project.Project{Dir: f.dir, TargetPath: f.path("target"), Target: project.Target{Path: f.path("shop.db")}}))
	f.check(err)
	t.Cleanup(func() { f.check(f.watcher.Close()) })
	return f
}

func (f folder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(names ...string) {
	for _, name := range names {
		f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
		f.check(os.WriteFile(f.path(name), []byte("select 1"), 0o666))
	}
}

// expect gathers batches, since a busy machine may split one.
func (f folder) expect(want ...string) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	var got []string
	for !slices.Equal(got, want) {
		batch, err := f.watcher.Next(ctx)
		f.check(err)
		for _, path := range batch {
			name, _ := filepath.Rel(f.dir, path)
			if !slices.Contains(want, name) {
				f.Fatalf("%s is reported, but only %q changed", name, want)
			}
			got = append(got, name)
		}
		got = slices.Compact(slices.Sorted(slices.Values(got)))
	}
}

func TestSaveByRename(t *testing.T) {
	f := watched(t, "models/a.sql")
	for range 2 {
		f.write("models/4913", "models/.a.sql.swp", "models/a.sql___jb_tmp___")
		f.check(os.Rename(f.path("models/a.sql"), f.path("models/a.sql~")))
		f.check(os.Rename(f.path("models/a.sql___jb_tmp___"), f.path("models/a.sql")))
		f.expect("models/a.sql")
	}
}

func TestNewAndMovedFolders(t *testing.T) {
	f := watched(t)
	f.write("a/b/c.sql")
	f.expect("a", "a/b/c.sql")
	f.check(os.Rename(f.path("a"), f.path("z")))
	f.expect("a", "z", "z/b/c.sql")
	f.write("z/b/d.sql")
	f.expect("z/b/d.sql")
}

func TestOutputsDoNotCount(t *testing.T) {
	f := watched(t, "env/pyvenv.cfg")
	f.write("target/manifest.json", "logs/x.log", "shop.db", "shop.db.wal", "other.duckdb", ".git/index", "env/lib.py", "xform.yml")
	f.expect("xform.yml")
}

func TestLinkedFolder(t *testing.T) {
	f, outside := watched(t), t.TempDir()
	f.check(os.Symlink(outside, f.path("shared")))
	f.expect("shared")
	f.write("shared/a.sql")
	f.expect("shared/a.sql")
}
