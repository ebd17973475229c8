package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"xform/materialize/storage"
)

// staging is the folder of one write. It is locked while its process lives, and says what the
// write has put in the table, so that a later one can clear up after a kill.
type staging struct {
	folder string
	lock   *os.File
}

// intent is a commit that is about to be tried.
type intent struct {
	ID      string   `json:"id"`
	Version int      `json:"version"`
	Paths   []string `json:"paths"` // URIs
}

const intentFile = "intent.json"

func lockStaging(folder string) (*staging, error) {
	lock, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &staging{folder, lock}, nil
}

func (w *Write) stagingPrefix() string { return digest(w.table.Location, w.Model) + "-" }

func (w *Write) newStaging() error {
	if err := os.MkdirAll(w.Folder, 0o777); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(w.Folder, w.stagingPrefix())
	if err == nil {
		w.staging, err = lockStaging(folder)
	}
	return err
}

// release gives the folder up, and removes it unless a later write needs to see it.
func (s *staging) release(keep bool) {
	if !keep {
		_ = os.RemoveAll(s.folder) // the next write tries again
	}
	_ = s.lock.Close()
}

// clearLeftovers undoes the writes that were killed before their commit, and notes those that
// were killed after it.
func (w *Write) clearLeftovers(ctx context.Context) error {
	entries, _ := os.ReadDir(w.Folder) // a missing folder has none
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), w.stagingPrefix()) {
			continue
		}
		left, err := lockStaging(filepath.Join(w.Folder, entry.Name()))
		if err != nil {
			continue // its writer is still at work
		}
		committed, err := w.table.undo(ctx, left)
		if committed {
			w.unrecorded = append(w.unrecorded, left)
		} else if left.release(err != nil); err != nil {
			return err
		}
	}
	return nil
}

// undo deletes the files that a write put in the table, if its commit surely did not happen.
func (t *Table) undo(ctx context.Context, s *staging) (committed bool, err error) {
	var tried intent
	if text, err := os.ReadFile(filepath.Join(s.folder, intentFile)); err != nil || json.Unmarshal(text, &tried) != nil {
		return false, nil // it had not yet touched the table
	}
	t.removeDrafts(ctx, tried.ID)
	switch actions, err := t.commit(ctx, tried.Version); {
	case errors.Is(err, fs.ErrNotExist) && tried.Version <= t.Version:
		return false, nil // that part of the log has expired, so nothing tells
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return false, err
	case infoOf(actions).ID == tried.ID:
		return true, nil
	}
	return false, transferAll(tried.Paths, func(uri string) error {
		location := resolve(t.Location, uri)
		if !strings.HasPrefix(path.Base(location), filePrefix) {
			return nil
		}
		err := t.lake.store.Delete(ctx, location)
		// The folder of a partition goes too, if that leaves it empty.
		for folder := path.Dir(location); strings.HasPrefix(folder, t.Location+"/") && unix.Rmdir(folder) == nil; {
			folder = path.Dir(folder)
		}
		return err
	})
}

// removeDrafts deletes the hidden file in which a commit was being written. One that stays harms nothing.
func (t *Table) removeDrafts(ctx context.Context, id string) {
	store := &t.lake.store
	drafts, _ := store.List(ctx, storage.Join(t.Location, logFolder), storage.ListOptions{NamesOnly: true, Skip: func(name string, _ bool) bool {
		return !strings.HasPrefix(name, ".xform-")
	}})
	for _, draft := range drafts {
		if text, _ := store.Read(ctx, t.logFile(draft.Name)); strings.Contains(string(text), `"txnId":"`+id+`"`) {
			_ = store.Delete(ctx, t.logFile(draft.Name))
		}
	}
}

func transferAll[T any](items []T, transfer func(T) error) error {
	var transfers errgroup.Group
	transfers.SetLimit(storage.Transfers)
	for _, item := range items {
		transfers.Go(func() error { return transfer(item) })
	}
	return transfers.Wait()
}

// checkVacant refuses to start a table among other files.
func (t *Table) checkVacant(ctx context.Context) error {
	if _, err := t.lake.store.Stat(ctx, t.Location); err == nil {
		return errorf("%s is a file, but a Delta table is a folder", t.Location).WithHint("give another location")
	}
	// Hidden files are no data, and xform's own are those of a first commit that is under way or failed.
	objects, err := t.lake.store.List(ctx, t.Location, storage.ListOptions{NamesOnly: true, Skip: func(name string, folder bool) bool {
		return !folder && (strings.HasPrefix(path.Base(name), ".") || strings.HasPrefix(path.Base(name), filePrefix))
	}})
	for _, object := range objects {
		if object.Name == logFolder+"/"+commitName(0) {
			return ErrOvertaken
		}
	}
	if len(objects) > 0 {
		return errorf("%s is not a Delta table, and holds other files, such as %s", t.Location, objects[0].Name).
			WithHint("give a location that is empty, or move those files")
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
