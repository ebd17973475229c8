// Package tempdir makes temporary folders that a kill does not leave for ever. Each is locked while
// its process lives, and whoever makes one removes those that nothing locks.
package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	prefix = "xform-"
	suffix = ".held"
)

// Folder is a folder in TMPDIR that only this user can read.
type Folder struct {
	Path string
	lock *os.File
}

// Make returns a new folder whose name tells its purpose. Remove must follow.
func Make(purpose string) (*Folder, error) {
	sweep()
	for {
		path, err := os.MkdirTemp("", prefix+purpose+"-*"+suffix)
		if err != nil {
			return nil, err
		}
		// A sweep may take the folder before it is locked.
		lock, err := open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Where the file system has no locks, no sweep gets one either.
		taken := errors.Is(tryLock(lock), unix.EWOULDBLOCK)
		if _, err := os.Stat(path); err == nil && !taken {
			return &Folder{path, lock}, nil
		}
		_ = lock.Close()
	}
}

// Remove deletes the folder with all that it holds. It accepts a nil receiver, and a second call.
func (f *Folder) Remove() error {
	if f == nil {
		return nil
	}
	defer f.lock.Close()
	return os.RemoveAll(f.Path)
}

func open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
}

func tryLock(folder *os.File) error { return unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// sweep removes the folders of processes that have died. What it cannot is left to the next.
func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !strings.HasSuffix(entry.Name(), suffix) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		if lock, err := open(path); err == nil {
			if tryLock(lock) == nil {
				_ = os.RemoveAll(path)
			}
			_ = lock.Close()
		}
	}
}
