package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/materialize/feed"
	"xform/materialize/filestate"
	"xform/materialize/storage"
)

// findNew lists the files that progress lacks, and those that have grown since they were read.
func (s *Source) findNew(ctx context.Context, progress feed.Progress, last sweep) error {
	var root string
	var objects []storage.Object
	listing := make(chan error, 1)
	go func() {
		var err error
		root, objects, err = s.list(ctx, &s.store, true)
		listing <- err
	}()
	items, err := progress.Items(ctx)
	read, older := indexItems(items)
	watchedFrom := last.watchedFrom(items, time.Now())
	if s.swept = last; watchedFrom == "" && len(items) > largeFolder {
		s.swept = sweep{At: time.Now().UTC(), Files: len(items)}
	}
	if err := cmp.Or(<-listing, err); err != nil {
		return err
	}
	s.waiting, s.warnings = nil, nil
	for _, object := range objects {
		name := itemName(object.Name)
		latest, known := read[name]
		if object.Modified.IsZero() {
			if known && !s.overwrites && latest < watchedFrom {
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
		if object.Size == 0 || known && !s.overwrites && parseItem(latest).size == object.Size {
			continue // an empty file may yet be filled
		}
		f := s.newFile(root, object)
		if f.bounded = !storage.IsURL(root); known {
			f.versions = append(older[name], latest)
		}
		if !s.hasRead(f) {
			s.waiting = append(s.waiting, f)
		}
	}
	slices.SortFunc(s.waiting, func(a, b *file) int { return cmp.Or(a.Modified.Compare(b.Modified), strings.Compare(a.name, b.name)) })
	if !storage.IsURL(root) { // an object appears whole
		if err := s.leaveUnfinished(ctx); err != nil {
			return err
		}
	}
	return s.resumeChanged(ctx)
}

// hasRead reports whether the file is as it was one of the times that it was read. Its time counts
// only under allowOverwrites, since copying a project changes it.
func (s *Source) hasRead(f *file) bool {
	return slices.ContainsFunc(f.versions, func(text string) bool {
		then, now := parseItem(text), f.item()
		return then.size == now.size && (!s.overwrites || then.time == now.time && then.tag == now.tag)
	})
}

// resumeChanged has each waiting file that was read before go on from where it ended, or fails.
func (s *Source) resumeChanged(ctx context.Context) error {
	var rewritten []*file
	for _, f := range s.waiting {
		if len(f.versions) == 0 || s.overwrites {
			continue
		}
		longest := slices.MaxFunc(f.versions, func(a, b string) int { return cmp.Compare(parseItem(a).size, parseItem(b).size) })
		var err error
		if f.resumed, err = s.resume(ctx, f, parseItem(longest)); err != nil {
			return err
		} else if !f.resumed {
			rewritten = append(rewritten, f)
		}
	}
	if len(rewritten) == 0 {
		return nil
	}
	if s.ignoresChanges {
		s.warnOf(rewritten, "changed after it was read, and is not read again", "put new rows in a new file, or run with --full-refresh")
		s.waiting = slices.DeleteFunc(s.waiting, func(f *file) bool { return len(f.versions) > 0 && !f.resumed })
		return nil
	}
	return diag.Errorf(s.pos, "a file changed after it was read, and not only by rows added to its end: %s%s", rewritten[0].location, others(rewritten)).
		WithHint("run with --full-refresh to mend the rows that it gave, or rename it to have it read as a new file; " +
			"allowOverwrites => true reads each changed file again, whole, and false passes over it")
}

func others(files []*file) string {
	if len(files) == 1 {
		return ""
	}
	return fmt.Sprintf(" (and %d more like it)", len(files)-1)
}

func (s *Source) warnOf(files []*file, what, hint string) {
	if len(files) == 0 {
		return
	}
	first := slices.MinFunc(files, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	s.warnings.Add(diag.Warnf(s.pos, "%s %s", first.location, what+others(files)).WithHint("%s", hint))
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
