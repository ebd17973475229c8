package deps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"xform/compiler/project"
)

// requestTimeout bounds one request with its whole answer.
const requestTimeout = 5 * time.Minute

var errNotFound = errors.New("the server answers 404 Not Found")

// get hands the body at address to read. Its errors leave the address out, for it may hold a token.
func (in *installer) get(address string, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(in.ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("the address is not a URL")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			return failure.Err
		}
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return read(response.Body)
	case http.StatusNotFound:
		return errNotFound
	}
	return fmt.Errorf("the server answers %s", response.Status)
}

// download unpacks pkg's tarball and reads the package in it.
func (in *installer) download(pkg *pinned) (*project.Package, error) {
	dir, err := in.newFolder()
	if err != nil {
		return nil, err
	}
	if err := in.get(pkg.tarball, func(body io.Reader) error { return unpack(body, dir, MaxPackageBytes) }); err != nil {
		return nil, pkg.errorf("cannot download %s: %v", pkg.label(), err)
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	// The package is the archive's one top folder, or else the archive itself.
	pkg.dir = dir
	folders := slices.DeleteFunc(children, func(child os.DirEntry) bool { return !child.IsDir() })
	if len(folders) == 1 && !(&project.Package{Dir: dir}).Has("dbt_project.yml") {
		pkg.dir = filepath.Join(dir, folders[0].Name())
	}
	return in.open(pkg)
}
