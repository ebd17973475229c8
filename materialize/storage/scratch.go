package storage

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"xform/compiler/tempdir"
)

// Transfers is how many requests to a bucket are worth having under way at once.
const Transfers = 16

// download is the local copy of an object.
type download struct {
	sync.Mutex
	path string
}

// Scratch returns a new folder that only this user can read, and that Close removes.
func (s *Store) Scratch() (string, error) {
	root, err := s.scratchRoot()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(root, "")
}

func (s *Store) scratchRoot() (root string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scratch == nil {
		if s.scratch, err = tempdir.Make("files"); err != nil {
			return "", err
		}
	}
	return s.scratch.Path, nil
}

// Local returns a path on this machine for each location, since the engine reads no URLs. Objects
// are downloaded once until Close, under names that say nothing; paths are returned as they are.
func (s *Store) Local(ctx context.Context, locations []string) ([]string, error) {
	paths := make([]string, len(locations))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Transfers)
	for i, location := range locations {
		if paths[i] = location; IsURL(location) {
			group.Go(func() (err error) {
				paths[i], err = s.download(ctx, location)
				return err
			})
		}
	}
	return paths, group.Wait()
}

func (s *Store) download(ctx context.Context, location string) (string, error) {
	s.mu.Lock()
	if s.copies == nil {
		s.copies = map[string]*download{}
	}
	if s.copies[location] == nil {
		s.copies[location] = &download{}
	}
	copied := s.copies[location]
	s.mu.Unlock()
	copied.Lock()
	defer copied.Unlock()
	if copied.path != "" {
		return copied.path, nil
	}
	root, err := s.scratchRoot()
	if err != nil {
		return "", err
	}
	reader, err := s.Open(ctx, location)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	file, err := os.CreateTemp(root, "object-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, reader)
	if err = errors.Join(err, file.Close()); err == nil {
		copied.path = file.Name()
	}
	return copied.path, err
}
