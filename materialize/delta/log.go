package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"xform/materialize/storage"
)

const (
	logFolder     = "_delta_log"
	versionDigits = 20
)

// Table is a Delta log as it was listed.
type Table struct {
	Location string
	// Version is the newest one, or -1 where there is no table.
	Version int
	// ID differs for each version of each table, also of one that took another's place.
	ID string

	lake        *Lake
	pin         string // marks the views that were made of this listing
	head        string // a log file of Version
	commits     map[int]bool
	checkpoints map[int][]string // the files of a complete one

	mu        sync.Mutex
	snapshots map[int]*snapshot
}

// Exists reports whether there is a log at the location.
func (t *Table) Exists() bool { return t.Version >= 0 }

func (t *Table) logFile(name string) string { return storage.Join(t.Location, logFolder+"/"+name) }

func commitName(version int) string { return fmt.Sprintf("%0*d.json", versionDigits, version) }

func (t *Table) list(ctx context.Context) error {
	objects, err := t.lake.store.List(ctx, storage.Join(t.Location, logFolder),
		storage.ListOptions{NamesOnly: true, Skip: func(_ string, folder bool) bool { return folder }})
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return err
	}
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.Name
	}
	if t.index(names); !t.Exists() {
		return nil
	}
	var content string
	if t.head = commitName(t.Version); t.commits[t.Version] {
		content, err = t.commitID(ctx, t.Version)
	} else {
		var object storage.Object
		t.head = t.checkpoints[t.Version][0]
		object, err = t.lake.store.Stat(ctx, t.logFile(t.head))
		content = object.Version
	}
	t.ID = digest(t.Location, t.head, content)
	return err
}

// index sorts the names of a log's files into commits and complete checkpoints.
func (t *Table) index(names []string) {
	type series struct{ version, total int }
	parts := map[series][]string{}
	t.Version, t.commits, t.checkpoints = -1, map[int]bool{}, map[int][]string{}
	slices.Sort(names)
	for _, name := range names {
		words := strings.Split(name, ".")
		number, err := strconv.ParseUint(words[0], 10, 62)
		version, ending := int(number), words[len(words)-1]
		switch {
		case err != nil || len(words[0]) != versionDigits || len(words) < 2:
		case len(words) == 2 && ending == "json":
			t.commits[version], t.Version = true, version
		case words[1] != "checkpoint":
		case len(words) == 3 && ending == "parquet" || len(words) == 4 && len(words[2]) == 36 && (ending == "parquet" || ending == "json"):
			t.checkpoints[version], t.Version = []string{name}, version
		case len(words) == 5 && ending == "parquet":
			total, _ := strconv.Atoi(words[3]) // no series is complete at 0
			key := series{version, total}
			if parts[key] = append(parts[key], name); len(parts[key]) == total {
				t.checkpoints[version], t.Version = parts[key], version
			}
		}
	}
}

func (t *Table) commitID(ctx context.Context, version int) (string, error) {
	text, err := t.lake.store.Read(ctx, t.logFile(commitName(version)))
	return digest(string(text)), err
}

// commit returns the actions of one version. An error may be fs.ErrNotExist.
func (t *Table) commit(ctx context.Context, version int) ([]action, error) {
	return t.readActions(ctx, commitName(version))
}

func (t *Table) readActions(ctx context.Context, name string) ([]action, error) {
	text, err := t.lake.store.Read(ctx, t.logFile(name))
	if err != nil {
		return nil, err
	}
	actions, err := parseActions(t.logFile(name), text)
	if err == nil && len(actions) == 0 {
		err = errorf("%s is empty", t.logFile(name)).WithHint("its writer stopped part way; restore the file, or delete it if it is the newest")
	}
	t.locateFiles(actions)
	return actions, err
}

func (t *Table) locateFiles(actions []action) {
	for _, next := range actions {
		for _, f := range []*file{next.Add, next.Remove} {
			if f != nil {
				f.location = resolve(t.Location, f.Path)
			}
		}
	}
}

func infoOf(actions []action) commitInfo {
	for _, next := range actions {
		if next.Info != nil {
			return *next.Info
		}
	}
	return commitInfo{}
}

// versionAt returns the newest version that was committed at or before a time.
func (t *Table) versionAt(ctx context.Context, at time.Time) (int, error) {
	found, last := -1, time.Time{}
	for _, version := range slices.Sorted(maps.Keys(t.commits)) {
		committed, exact, err := t.commitTime(ctx, version)
		if err != nil {
			return 0, err
		}
		if !exact && !committed.After(last) {
			committed = last.Add(time.Millisecond) // writers' clocks differ
		}
		if last = committed; !committed.After(at) {
			found = version
		} else if exact {
			break
		}
	}
	if found < 0 {
		return 0, errorf("the log of %s has no version as old as %s", t.Location, at.UTC().Format(time.RFC3339Nano)).
			WithHint("give a later time, or a version")
	}
	return found, nil
}

// commitTime returns the time inside a commit, which is exact, or else that of its file.
func (t *Table) commitTime(ctx context.Context, version int) (_ time.Time, exact bool, err error) {
	actions, err := t.commit(ctx, version)
	if millis, exact := infoOf(actions).InCommit.(float64); exact || err != nil {
		return time.UnixMilli(int64(millis)), true, err
	}
	object, err := t.lake.store.Stat(ctx, t.logFile(commitName(version)))
	return object.Modified.Truncate(time.Millisecond), false, err
}
