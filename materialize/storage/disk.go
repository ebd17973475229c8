package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"xform/materialize/filestate"
)

// disk is this machine's folders.
type disk struct{}

func (d disk) list(ctx context.Context, folder string, options ListOptions) ([]Object, error) {
	var objects []Object
	var walk func(prefix string, above []fs.FileInfo) error
	walk = func(prefix string, above []fs.FileInfo) error {
		self, entries, err := readFolder(Join(folder, prefix))
		if err != nil || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, self) }) {
			return err // or a link has led back to a folder above
		}
		objects = slices.Grow(objects, len(entries))
		for _, entry := range entries {
			name, kind := prefix+entry.Name(), entry.Type()
			if kind&fs.ModeSymlink != 0 {
				if target, err := os.Stat(Join(folder, name)); err == nil {
					kind = target.Mode().Type()
				}
			}
			var err error
			switch {
			case !kind.IsDir() && !kind.IsRegular() || options.Skip(name, kind.IsDir()):
			case kind.IsDir():
				err = walk(name+"/", append(above, self))
			case options.NamesOnly:
				objects = append(objects, Object{Name: name})
			default:
				var object Object
				if object, err = d.stat(ctx, Join(folder, name)); err == nil {
					object.Name = name
					objects = append(objects, object)
				}
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) { // else it has just been removed
				return err
			}
		}
		return ctx.Err()
	}
	err := walk("", nil)
	return objects, err
}

// readFolder is os.ReadDir without the sorting.
func readFolder(path string) (fs.FileInfo, []fs.DirEntry, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Close()
	self, err := folder.Stat()
	if err != nil {
		return nil, nil, err
	}
	entries, err := folder.ReadDir(-1)
	return self, entries, err
}

func (disk) stat(_ context.Context, path string) (Object, error) {
	state, err := filestate.Of(path)
	if err == nil && !state.Regular {
		err = &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	if err != nil {
		return Object{}, err
	}
	return Object{Size: state.Size, Modified: state.Modified, Version: state.String()}, nil
}

func (disk) open(_ context.Context, path string) (io.ReadCloser, error) { return os.Open(path) }

func (disk) write(_ context.Context, path string, data []byte, replace bool) error {
	if replace {
		return publish(path, bytes.NewReader(data), os.Rename)
	}
	return publish(path, bytes.NewReader(data), os.Link)
}

// publish writes a hidden file beside path, and gives it that name once it is on the disk.
func publish(path string, content io.Reader, name func(from, to string) error) error {
	folder := filepath.Dir(path)
	if err := makeFolder(folder); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(folder, ".xform-"+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := name(file.Name(), path); err != nil {
		return err
	}
	return flush(folder)
}

func (disk) upload(_ context.Context, file, path string) error {
	if err := errors.Join(flush(file), makeFolder(filepath.Dir(path))); err != nil {
		return err
	}
	err := os.Link(file, path)
	if errors.Is(err, syscall.EXDEV) {
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		defer content.Close()
		return publish(path, content, os.Link)
	}
	if err != nil {
		return err
	}
	return flush(filepath.Dir(path))
}

func (disk) remove(_ context.Context, path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// makeFolder is os.MkdirAll with each new folder's name on the disk.
func makeFolder(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(folder)
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return flush(parent)
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
