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
	objects, err := t.lake.store.List(ctx, storage.Join(t.Location, logFolder), storage.ListOptions{NamesOnly: true, Skip: isFolder})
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
	times, err := t.fileTimes(ctx)
	versions := slices.Sorted(maps.Keys(times))
	// Times inside commits count from the version that turned them on.
	inCommit := true
	for _, version := range slices.Backward(versions) {
		if inCommit && err == nil {
			var actions []action
			var millis float64
			actions, err = t.commit(ctx, version)
			if millis, inCommit = infoOf(actions).InCommit.(float64); inCommit {
				times[version] = time.UnixMilli(int64(millis))
			}
		}
		if err != nil || !times[version].After(at) {
			return version, err
		}
	}
	if err != nil {
		return 0, err
	}
	return 0, errorf("the log of %s has no version as old as %s", t.Location, at.UTC().Format(time.RFC3339Nano)).
		WithHint("give a later time, or a version")
}

// fileTimes returns when the file of each commit was written, in rising order though writers' clocks differ.
func (t *Table) fileTimes(ctx context.Context) (map[int]time.Time, error) {
	objects, err := t.lake.store.List(ctx, storage.Join(t.Location, logFolder), storage.ListOptions{Skip: isFolder})
	modified := make(map[string]time.Time, len(objects))
	for _, object := range objects {
		modified[object.Name] = object.Modified.Truncate(time.Millisecond)
	}
	times, last := make(map[int]time.Time, len(t.commits)), time.Time{}
	for _, version := range slices.Sorted(maps.Keys(t.commits)) {
		last = slices.MaxFunc([]time.Time{last.Add(time.Millisecond), modified[commitName(version)]}, time.Time.Compare)
		times[version] = last
	}
	return times, err
}

func isFolder(_ string, folder bool) bool { return folder }
