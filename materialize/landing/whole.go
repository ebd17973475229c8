package landing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/ledger"
	"xform/materialize/storage"
	"xform/materialize/unchanged"
)

const (
	// cacheLayout changes with what a staged folder holds.
	cacheLayout = "1"
	// cacheLife is how long the staged files of an input that nothing reads are kept.
	cacheLife = 7 * 24 * time.Hour
	queryFile = "query.json"
)

// Cache keeps whole inputs staged, each in a folder named after its options and its files'
// contents. So a query is the same again exactly when its rows are, and costs no second survey.
type Cache struct {
	// Folder is where they are kept. Without one they last until Close.
	Folder string

	temporary storage.Store
	root      string
	mu        sync.Mutex
	used      map[string]*sync.Mutex // by staged folder
}

// staged is the query of a staged folder.
type staged struct {
	SQL     string
	Warning string
}

// openWhole lists all of an input.
func openWhole(ctx context.Context, store *storage.Store, input graph.Input, query Querier) (*batch, error) {
	b := &batch{store: store, query: query}
	var err error
	if b.options, err = newOptions(input); err != nil {
		return b, err
	}
	root, objects, err := b.list(ctx, b.store, false)
	for _, object := range objects {
		if object.Size > 0 {
			b.files = append(b.files, b.newFile(root, object))
		}
	}
	slices.SortFunc(b.files, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	return b, err
}

// ErrNoColumns marks an input of which nothing tells the columns yet.
var ErrNoColumns = errors.New("no columns")

func (b *batch) settleWhole(ctx context.Context) (err error) {
	if err := b.survey(ctx); err != nil {
		return err
	}
	if b.columns, err = b.settle(nil, b.found, b.partitions); err == nil && len(b.columns) == 0 {
		message := diag.Errorf(b.pos, "no file in %s tells the columns", b.Path).WithHint("check the path, add a file, or declare the columns with schema")
		message.Cause = ErrNoColumns
		return message
	}
	return err
}

// Columns returns what stands after FROM for an input's columns, with no rows.
func Columns(ctx context.Context, input graph.Input, query Querier) (string, error) {
	store := &storage.Store{}
	defer store.Close()
	b, err := openWhole(ctx, store, input, query)
	if err == nil {
		b.folder, err = b.store.Scratch()
		b.home = b.folder
	}
	if err == nil {
		err = b.settleWhole(ctx)
	}
	if err != nil {
		return "", err
	}
	return b.emptyQuery(), nil
}

// version covers all that the batch's rows follow from.
func (b *batch) version() (string, error) {
	var text strings.Builder
	var paths []string
	for _, f := range b.files {
		if storage.IsURL(f.location) {
			fmt.Fprintf(&text, "%q %d %s\n", f.name, f.Size, f.Version)
		} else {
			paths = append(paths, f.location)
		}
		if b.Metadata || b.format == binaryFormat {
			fmt.Fprintln(&text, f.Modified.UnixNano())
		}
	}
	contents, err := unchanged.FilesVersion(paths)
	return ledger.Hash(text.String() + contents), err
}

// Open returns what stands after FROM for all of an input. It stays valid until a later Close
// has seen other files there.
func (c *Cache) Open(ctx context.Context, input graph.Input, query Querier) (sql string, warnings diag.List, err error) {
	store := &storage.Store{}
	defer store.Close()
	b, err := openWhole(ctx, store, input, query)
	if err != nil {
		return "", nil, err
	}
	version, err := b.version()
	if err != nil {
		return "", nil, diag.Wrap(input.Pos, err)
	}
	root, err := c.findRoot()
	if err != nil {
		return "", nil, diag.Wrap(input.Pos, err)
	}
	b.home = filepath.Join(root, ledger.Hash(fmt.Sprintf("%s %q %#v", cacheLayout, root, *input.Files)), version)
	defer c.lock(b.home)()
	var known staged
	if text, err := os.ReadFile(filepath.Join(b.home, queryFile)); err == nil && json.Unmarshal(text, &known) == nil {
		if known.Warning != "" {
			warnings.Add(diag.Warnf(input.Pos, "%s", known.Warning))
		}
		return known.SQL, warnings, nil
	}
	sql, err = c.stage(ctx, b)
	return sql, b.warnings, err
}

func (c *Cache) findRoot() (_ string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.root = cmp.Or(c.root, c.Folder); c.root == "" {
		c.root, err = c.temporary.Scratch()
	}
	return c.root, err
}

func (c *Cache) lock(home string) (unlock func()) {
	c.mu.Lock()
	if c.used == nil {
		c.used = map[string]*sync.Mutex{}
	}
	if c.used[home] == nil {
		c.used[home] = &sync.Mutex{}
	}
	lock := c.used[home]
	c.mu.Unlock()
	lock.Lock()
	return lock.Unlock
}

// stage fills a new folder, and gives it its name once it is whole.
func (c *Cache) stage(ctx context.Context, b *batch) (sql string, err error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(b.home), 0o700), os.WriteFile(filepath.Join(c.root, ".gitignore"), []byte("*\n"), 0o600)); err != nil {
		return "", diag.Wrap(b.pos, err)
	}
	if b.folder, err = os.MkdirTemp(filepath.Dir(b.home), "new-"); err != nil {
		return "", diag.Wrap(b.pos, err)
	}
	defer os.RemoveAll(b.folder)
	if err := b.settleWhole(ctx); err != nil {
		return "", err
	}
	b.durable = true
	if sql, err = b.stage(ctx); err != nil {
		return "", err
	}
	known := staged{SQL: sql}
	for _, warning := range b.warnings {
		known.Warning = fmt.Sprintf("%s: %s; %s", warning.Pos, warning.Text, warning.Hint)
	}
	text, _ := json.Marshal(known) // it holds only strings
	if err = os.WriteFile(filepath.Join(b.folder, queryFile), text, 0o600); err == nil {
		err = errors.Join(os.RemoveAll(b.home), os.Rename(b.folder, b.home))
	}
	return sql, err
}

// Close removes the earlier states of the inputs that were opened, and inputs long unused.
func (c *Cache) Close() (err error) {
	defer func() { c.used, c.root = nil, "" }()
	if len(c.used) == 0 || c.Folder == "" {
		return c.temporary.Close()
	}
	for home := range c.used {
		states, _ := os.ReadDir(filepath.Dir(home))
		for _, state := range states {
			if other := filepath.Join(filepath.Dir(home), state.Name()); c.used[other] == nil {
				err = errors.Join(err, os.RemoveAll(other))
			}
		}
		_ = os.Chtimes(filepath.Dir(home), time.Now(), time.Now()) // at worst it is staged again
	}
	inputs, _ := os.ReadDir(c.Folder)
	for _, input := range inputs {
		if info, statErr := input.Info(); statErr == nil && info.IsDir() && time.Since(info.ModTime()) > cacheLife {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.Folder, input.Name())))
		}
	}
	return err
}
