// Package storage reads and writes files by location: an absolute path, or an s3:// URL. A URL's
// key is taken as written, without percent-decoding. Errors match fs.ErrNotExist and fs.ErrExist,
// and never hold credentials.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"xform/compiler/tempdir"
)

// Store reaches every location. Its zero value is ready, and costs nothing until it is used. It
// is safe for concurrent use.
type Store struct {
	mu      sync.Mutex
	buckets map[string]*bucket
	scratch *tempdir.Folder
	copies  map[string]*download
}

// Object is a file.
type Object struct {
	Name     string // below the folder that was listed, with slashes
	Size     int64
	Modified time.Time // zero where ListOptions.NamesOnly left it and Size out
	// Version changes whenever the file is written.
	Version string
}

// ListOptions narrows a listing.
type ListOptions struct {
	// Skip leaves out a file, or a folder and all below it, by its name below the listed folder.
	Skip func(name string, folder bool) bool
	// NamesOnly leaves out sizes and times where they cost extra.
	NamesOnly bool
}

// backend is one kind of storage. Its methods are Store's, with keys in place of locations.
type backend interface {
	list(ctx context.Context, folder string, options ListOptions) ([]Object, error)
	stat(ctx context.Context, key string) (Object, error)
	open(ctx context.Context, key string) (io.ReadCloser, error)
	write(ctx context.Context, key string, data []byte, replace bool) error
	upload(ctx context.Context, file, key string) error
	remove(ctx context.Context, key string) error
}

// IsURL reports whether a location is not on this machine.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && !strings.Contains(scheme, "/")
}

// Join returns the location of a name below a folder.
func Join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

// Check refuses a location that no Store can reach.
func Check(location string) error {
	_, _, err := split(location)
	return err
}

// split returns a location's bucket, which is "" for a path, and its key.
func split(location string) (bucket, key string, err error) {
	if !IsURL(location) {
		return "", location, nil
	}
	scheme, rest, _ := strings.Cut(location, "://")
	bucket, key, _ = strings.Cut(rest, "/")
	switch scheme = strings.ToLower(scheme); {
	case scheme != "s3" && scheme != "s3a" && scheme != "s3n":
		return "", "", fmt.Errorf("%s:// URLs are not supported; use a folder or an s3:// URL", scheme)
	case strings.ContainsAny(bucket, ":@?"):
		return "", "", errors.New("an s3:// URL holds only a bucket and a key; set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL for the rest")
	case bucket == "":
		return "", "", errors.New("an s3:// URL starts with a bucket")
	}
	return bucket, key, nil
}

func (s *Store) backend(ctx context.Context, location string) (backend, string, error) {
	name, key, err := split(location)
	if err != nil || name == "" {
		return disk{}, key, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets[name] == nil {
		opened, err := openBucket(ctx, name)
		if err != nil {
			return nil, "", err
		}
		if s.buckets == nil {
			s.buckets = map[string]*bucket{}
		}
		s.buckets[name] = opened
	}
	return s.buckets[name], key, nil
}

// List returns the files below a folder, at any depth and in no order. A folder that is missing
// from the disk is fs.ErrNotExist; in a bucket it is empty.
func (s *Store) List(ctx context.Context, folder string, options ListOptions) ([]Object, error) {
	b, key, err := s.backend(ctx, folder)
	if err != nil {
		return nil, err
	}
	if options.Skip == nil {
		options.Skip = func(string, bool) bool { return false }
	}
	return b.list(ctx, key, options)
}

// Stat describes a file, without its Name. A folder is fs.ErrNotExist.
func (s *Store) Stat(ctx context.Context, location string) (Object, error) {
	b, key, err := s.backend(ctx, location)
	if err != nil {
		return Object{}, err
	}
	return b.stat(ctx, key)
}

// Open starts to read a file.
func (s *Store) Open(ctx context.Context, location string) (io.ReadCloser, error) {
	b, key, err := s.backend(ctx, location)
	if err != nil {
		return nil, err
	}
	return b.open(ctx, key)
}

// Read returns a file's bytes.
func (s *Store) Read(ctx context.Context, location string) ([]byte, error) {
	reader, err := s.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}

// Create writes a whole file durably, with its folders, or fails with fs.ErrExist. Of several
// writers only one succeeds.
func (s *Store) Create(ctx context.Context, location string, data []byte) error {
	b, key, err := s.backend(ctx, location)
	if err != nil {
		return err
	}
	return b.write(ctx, key, data, false)
}

// Replace is Create for a file that may exist. Readers see the old bytes or the new.
func (s *Store) Replace(ctx context.Context, location string, data []byte) error {
	b, key, err := s.backend(ctx, location)
	if err != nil {
		return err
	}
	return b.write(ctx, key, data, true)
}

// Upload gives a location the bytes of a local file, durably. The file stays, and must not be
// written again: on one disk the two are links. The location must be a new name.
func (s *Store) Upload(ctx context.Context, file, location string) error {
	b, key, err := s.backend(ctx, location)
	if err != nil {
		return err
	}
	return b.upload(ctx, file, key)
}

// Delete removes a file, if it is there.
func (s *Store) Delete(ctx context.Context, location string) error {
	b, key, err := s.backend(ctx, location)
	if err != nil {
		return err
	}
	return b.remove(ctx, key)
}

// Close removes the scratch folders and the copies of objects. The Store can be used again.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.scratch.Remove()
	for _, b := range s.buckets {
		err = errors.Join(err, b.blobs.Close())
	}
	s.buckets, s.scratch, s.copies = nil, nil, nil
	return err
}
