// Package watch tells when the files under some folders have changed.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Options says what to watch.
type Options struct {
	// Dirs are watched with all that is under them, now or later, linked folders included.
	Dirs []string
	// Ignore reports the files and folders that do not count, by absolute path. Hidden files and
	// editors' temporary ones never do. It may be nil.
	Ignore func(path string) bool
	// Quiet is how long nothing must change before a batch is given. Zero means 50 ms.
	Quiet time.Duration
}

// patience is how many times Quiet a batch waits at most, while changes keep coming.
const patience = 20

// Watcher collects changes from New until Close, so that none is lost between calls of Next.
// It belongs to one goroutine.
type Watcher struct {
	options Options
	events  *fsnotify.Watcher
	changed map[string]bool
}

// New starts watching.
func New(options Options) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	if options.Quiet == 0 {
		options.Quiet = 50 * time.Millisecond
	}
	w := &Watcher{options: options, events: events, changed: map[string]bool{}}
	if err := w.addRoots(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	clear(w.changed)
	return w, nil
}

// Close stops watching.
func (w *Watcher) Close() error { return w.events.Close() }

// Next waits for changes to come and settle, and returns the absolute paths that were written,
// made, moved or removed, sorted. A file that an editor saves by renaming counts once.
func (w *Watcher) Next(ctx context.Context) ([]string, error) {
	var settled, overdue <-chan time.Time
	for {
		var noted bool
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-settled:
			return w.batch(), nil
		case <-overdue:
			return w.batch(), nil
		case err := <-w.events.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				return nil, fmt.Errorf("cannot watch files: %w", err)
			}
			// Events were lost, so any file may have changed.
			if err := w.addRoots(); err != nil {
				return nil, err
			}
			noted = true
		case event, open := <-w.events.Events:
			if !open {
				return nil, fsnotify.ErrClosed
			}
			if noted = event.Op != fsnotify.Chmod && !w.ignores(event.Name); noted {
				if err := w.note(event); err != nil {
					return nil, err
				}
			}
		}
		if noted {
			if settled = time.After(w.options.Quiet); overdue == nil {
				overdue = time.After(patience * w.options.Quiet)
			}
		}
	}
}

func (w *Watcher) batch() []string {
	defer clear(w.changed)
	return slices.Sorted(maps.Keys(w.changed))
}

func (w *Watcher) note(event fsnotify.Event) error {
	w.changed[event.Name] = true
	if event.Has(fsnotify.Rename) {
		// The folders under a moved one would go on reporting their old names.
		for _, dir := range w.events.WatchList() {
			if within(event.Name, dir) {
				_ = w.events.Remove(dir) // it may be gone already
			}
		}
	}
	if event.Has(fsnotify.Create) && isDir(event.Name) {
		return w.add(event.Name, map[string]bool{})
	}
	return nil
}

func (w *Watcher) addRoots() error {
	seen := map[string]bool{}
	for _, dir := range w.options.Dirs {
		dir, err := filepath.Abs(dir)
		if err == nil {
			_, err = os.Stat(dir)
		}
		if err == nil {
			err = w.add(dir, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add watches a tree, and notes its files, which may have come before the watch began.
func (w *Watcher) add(dir string, seen map[string]bool) error {
	real, err := filepath.EvalSymlinks(dir)
	if err != nil || seen[real] {
		return nil // a folder that is gone has an event of its own
	}
	seen[real] = true
	switch err := w.events.Add(dir); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return nil
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("cannot watch %s: too many folders are watched; raise the system's fs.inotify.max_user_watches", dir)
	case err != nil:
		return fmt.Errorf("cannot watch %s: %w", dir, err)
	}
	entries, _ := os.ReadDir(dir) // whoever reads the files reports what is unreadable
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case w.ignores(path):
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && linksInward(path, real):
			if err := w.add(path, seen); err != nil {
				return err
			}
		default:
			w.changed[path] = true
		}
	}
	return nil
}

// linksInward reports a link to a folder that does not hold the link's own.
func linksInward(link, dir string) bool {
	real, err := filepath.EvalSymlinks(link)
	return err == nil && isDir(real) && !within(real, dir)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func (w *Watcher) ignores(path string) bool {
	return isTemporary(filepath.Base(path)) || w.options.Ignore != nil && w.options.Ignore(path)
}

// isTemporary knows hidden files, and what Vim, Emacs and JetBrains' editors leave while saving.
func isTemporary(name string) bool {
	if name == ".dbtignore" {
		return false
	}
	return name == "4913" || strings.IndexAny(name, ".#~") == 0 || strings.HasSuffix(name, "~") || strings.Contains(name, "___jb_") ||
		slices.Contains([]string{".swp", ".swx", ".tmp"}, filepath.Ext(name))
}
