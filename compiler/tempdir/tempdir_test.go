package tempdir

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMakeRemovesOnlyAbandonedFolders(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	made := func() *Folder {
		folder, err := Make("test")
		if err == nil {
			err = os.WriteFile(filepath.Join(folder.Path, "rows"), nil, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		return folder
	}
	live, killed, other := made(), made(), filepath.Join(os.TempDir(), "xform-project")
	if err := os.Mkdir(other, 0o700); err != nil {
		t.Fatal(err)
	}
	_ = killed.lock.Close() // as the end of its process would
	last := made()
	if err := last.Remove(); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{live.Path: true, other: true, killed.Path: false, last.Path: false} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}
