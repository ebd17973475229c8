package deps

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// The limits of one archive, once it is unpacked.
const (
	MaxPackageBytes = 1 << 30
	MaxPackageFiles = 100_000
)

// unpack writes a .tar.gz into dir, and nowhere else. Links that lead out of dir or to nothing are
// left out, as are devices and the like.
func unpack(compressed io.Reader, dir string, maxBytes int64) error {
	stream, err := gzip.NewReader(compressed)
	if err != nil {
		return errors.New("it is not a .tar.gz archive")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var links []string
	archive := tar.NewReader(stream)
	for count, room := 0, maxBytes; ; count++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		if room -= max(header.Size, 0); room < 0 || count == MaxPackageFiles {
			return fmt.Errorf("it unpacks to more than %d MiB or %d files", maxBytes>>20, MaxPackageFiles)
		}
		if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("the archive's entry %q leads outside the package's folder", header.Name)
		}
		if err := unpackEntry(root, header, archive); err != nil {
			return fmt.Errorf("the archive's entry %q cannot be unpacked: %w", header.Name, err)
		}
		if header.Typeflag == tar.TypeSymlink {
			links = append(links, header.Name)
		}
	}
	// The checksum comes last, after some padding.
	if _, err := io.Copy(io.Discard, io.LimitReader(stream, 1<<20)); err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	for _, link := range links {
		if _, unreachable := root.Stat(link); unreachable != nil {
			if err := root.RemoveAll(link); err != nil {
				return err
			}
		}
	}
	return nil
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o755)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		if info, err := root.Lstat(header.Linkname); err != nil || !info.Mode().IsRegular() {
			return errors.New("it links to no file of the archive")
		}
		return root.Link(header.Linkname, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644|os.FileMode(header.Mode&0o111))
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return nil
}
