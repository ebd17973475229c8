package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"xform/compiler/diag"
	"xform/materialize/feed"
	"xform/materialize/filestate"
	"xform/materialize/storage"
)

// watchedFiles is how many of the newest files on a disk are checked for growth after they were
// read. To check them all would cost several times the listing.
const watchedFiles = 2000

// item is how progress names a file that has been read: its time, its size, a tag and its name.
func (f *file) item() string {
	return fmt.Sprintf("%019d %d %s %s", max(0, f.Modified.UnixNano()), f.Size, f.tag(), itemName(f.name))
}

// tag tells two objects of one size and second apart.
func (f *file) tag() string {
	if storage.IsURL(f.location) {
		return strings.Join(strings.Fields(f.Version), "")
	}
	return ""
}

// itemName is a name as valid text. No name below a folder starts with a slash.
func itemName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return "/" + strconv.Quote(name)
}

const timeDigits = 19

func splitItem(item string) (size, name string) {
	size, rest, _ := strings.Cut(item[min(len(item), timeDigits+1):], " ")
	_, name, _ = strings.Cut(rest, " ")
	return size, name
}

// newest returns a time, as items spell it, from which there are about watchedFiles of them.
func newest(items []string) string {
	const samples = 1000
	if len(items) <= watchedFiles {
		return ""
	}
	times := make([]string, samples)
	for i := range times {
		times[i] = items[i*len(items)/samples]
	}
	slices.Sort(times)
	return times[samples-1-watchedFiles*samples/len(items)]
}

// indexItems returns the newest item of each name, and all the items of names that have several.
func indexItems(items []string) (read map[string]string, versions map[string]bool) {
	read, versions = make(map[string]string, len(items)), map[string]bool{}
	for _, item := range items {
		_, name := splitItem(item)
		read[name] = item
	}
	if len(read) == len(items) {
		return read, versions
	}
	for _, item := range items {
		if _, name := splitItem(item); read[name] != item {
			versions[read[name]], versions[item], read[name] = true, true, max(item, read[name])
		}
	}
	return read, versions
}

// findNew lists the files that progress lacks, and warns of those that changed after they were read.
func (s *Source) findNew(ctx context.Context, progress feed.Progress) error {
	var root string
	var objects []storage.Object
	listing := make(chan error, 1)
	go func() {
		var err error
		root, objects, err = s.list(ctx, &s.store, true)
		listing <- err
	}()
	items, err := progress.Items(ctx)
	read, versions := indexItems(items)
	watchedFrom := newest(items)
	if err := cmp.Or(<-listing, err); err != nil {
		return err
	}
	var changed []*file
	s.waiting, s.warnings = nil, nil
	for _, object := range objects {
		item, known := read[itemName(object.Name)]
		if object.Modified.IsZero() {
			if known && !s.overwrites && item < watchedFrom {
				continue
			}
			found, err := s.store.Stat(ctx, storage.Join(root, object.Name))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return diag.Wrap(s.pos, err)
			}
			found.Name = object.Name
			object = found
		}
		size, _ := splitItem(item)
		if object.Size == 0 || known && !s.overwrites && size == strconv.FormatInt(object.Size, 10) {
			continue // an empty file may yet be filled
		}
		switch f := s.newFile(root, object); {
		case !known || s.overwrites && f.item() != item && !versions[f.item()]:
			s.waiting = append(s.waiting, f)
		case !s.overwrites:
			changed = append(changed, f)
		}
	}
	s.warnOf(changed, "changed after it was read, and is not read again",
		"put new rows in a new file, or run with --full-refresh; allowOverwrites => true reads each changed file again, whole")
	slices.SortFunc(s.waiting, func(a, b *file) int { return cmp.Or(a.Modified.Compare(b.Modified), strings.Compare(a.name, b.name)) })
	if storage.IsURL(root) { // an object appears whole
		return nil
	}
	return s.leaveUnfinished(ctx)
}

func (s *Source) warnOf(files []*file, what, hint string) {
	if len(files) == 0 {
		return
	}
	first := slices.MinFunc(files, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	if len(files) > 1 {
		what += fmt.Sprintf(" (and %d more like it)", len(files)-1)
	}
	s.warnings.Add(diag.Warnf(s.pos, "%s %s", first.location, what).WithHint("%s", hint))
}

// leaveUnfinished leaves the files that are still being written to a later build.
func (s *Source) leaveUnfinished(ctx context.Context) error {
	if s.Quiet > 0 && slices.ContainsFunc(s.waiting, func(f *file) bool {
		state, err := filestate.Of(f.location)
		return err != nil || time.Since(state.Changed) < s.Quiet
	}) {
		select {
		case <-time.After(s.Quiet):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var open []*file
	s.waiting = slices.DeleteFunc(s.waiting, func(f *file) bool {
		unfinished := isOpenForWriting(f.location)
		if !unfinished && s.Quiet > 0 {
			now, err := s.store.Stat(ctx, f.location)
			unfinished = err != nil || now.Version != f.Version
		}
		if unfinished {
			open = append(open, f)
		}
		return unfinished
	})
	if s.Quiet == 0 {
		s.warnOf(open, "is still being written, and is left for a later build", "build again once the program that writes it has closed it")
	}
	return nil
}
