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
		if object.Size == 0 { // it may yet be filled
			continue
		}
		if then := parseItem(latest); known && !s.overwrites && then.size == object.Size && then.isOf(object.Modified) {
			continue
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
		if s.overwrites || then.size != now.size {
			return then.size == now.size && then.time == now.time && then.tag == now.tag
		}
		// An archive holds the time at which it was made, so equal rows may give other bytes.
		return then.print == "" || compression(f.name) != "" || then.print == cmp.Or(printOf(f.location, f.Size), then.print)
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
		switch cut, err := s.resume(ctx, f, parseItem(longest)); {
		case err != nil:
			return err
		case !f.resumed:
			rewritten = append(rewritten, f)
		case cut.Known() && s.ignoresChanges:
			s.warnings.Add(diag.Warnf(cut, "this row was cut short when it was read, and stays so"))
		case cut.Known():
			return diag.Errorf(cut, "this row was cut short when it was read").
				WithHint("build once with allowOverwrites => false to take the rows after it, and mend this one by hand; %s", refreshHint)
		}
	}
	if len(rewritten) == 0 {
		return nil
	}
	if s.ignoresChanges {
		s.warnOf(rewritten, "changed after it was read, and is not read again", "put new rows in a new file")
		s.waiting = slices.DeleteFunc(s.waiting, func(f *file) bool { return len(f.versions) > 0 && !f.resumed })
		return nil
	}
	return diag.Errorf(s.pos, "a file changed after it was read, and not only by rows added to its end: %s%s", rewritten[0].location, others(rewritten)).
		WithHint("move it out of the folder, and land the rows that are new under a new name; %s", refreshHint).
		WithNote(diag.Pos{}, "allowOverwrites => true adds all the rows of each changed file again, and false passes over it")
}

const refreshHint = "or run with --full-refresh, which loses the rows of files that are gone"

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
		if !unfinished { // its writer may have closed it since its size was taken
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
