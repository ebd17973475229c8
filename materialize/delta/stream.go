package delta

import (
	"context"
	"encoding/json"
	"slices"
)

// Changes is the rows that a table has gained.
type Changes struct {
	// Query has the table's columns even when there are no rows. Its timestamps are in UTC.
	Query string
	Empty bool
	// Position is where the next call continues.
	Position string
}

// position is how far a stream has read.
type position struct {
	Table   string `json:"table"`
	Version int    `json:"version"`
	Commit  string `json:"commit,omitempty"` // a digest of that version's file
}

const startOverHint = "read the table again from its start with --full-refresh"

// Since returns the rows added after a position, or all rows if that is "". A commit that updates
// or deletes rows is an error, unless skipChanges leaves it out.
func (t *Table) Since(ctx context.Context, conn Runner, from string, skipChanges bool) (changes Changes, err error) {
	s, err := t.at(ctx, conn, t.Version)
	if err != nil {
		return changes, err
	}
	files, now := s.files(), position{Table: s.metadata.ID, Version: t.Version}
	if from != "" {
		if files, err = s.addedSince(ctx, from, skipChanges); err != nil {
			return changes, err
		}
	}
	if t.commits[t.Version] {
		if now.Commit, err = t.commitID(ctx, t.Version); err != nil {
			return changes, err
		}
	}
	text, _ := json.Marshal(now) // plain data always encodes
	changes = Changes{Empty: len(files) == 0, Position: string(text)}
	changes.Query, err = s.scan(true).query(ctx, conn, files)
	return changes, err
}

func (s *snapshot) addedSince(ctx context.Context, from string, skipChanges bool) (files []*file, err error) {
	t := s.table
	var last position
	replaced := json.Unmarshal([]byte(from), &last) != nil || last.Table != s.metadata.ID || last.Version > t.Version
	if !replaced && last.Commit != "" && t.commits[last.Version] {
		commit, err := t.commitID(ctx, last.Version)
		if replaced = commit != last.Commit; err != nil {
			return nil, err
		}
	}
	if replaced {
		return nil, errorf("the Delta table %s was replaced after the stream read it", t.Location).WithHint(startOverHint)
	}
	missing, err := t.eachCommit(ctx, last.Version+1, t.Version, func(version int, actions []action) error {
		if slices.ContainsFunc(actions, func(a action) bool { return a.Remove != nil && a.Remove.DataChange }) {
			if skipChanges {
				return nil
			}
			return errorf("version %d of %s updates or deletes rows, and a stream takes only added ones", version, t.Location).
				WithHint("set skipChangeCommits to leave such commits out, or %s", startOverHint)
		}
		for _, next := range actions {
			if next.Add == nil || !next.Add.DataChange {
				continue
			}
			if !s.partitionedAs(next.Add) {
				return errorf("%s was partitioned anew after version %d, which the stream has not read", t.Location, version).WithHint(startOverHint)
			}
			files = append(files, next.Add)
		}
		return nil
	})
	if missing >= 0 {
		return nil, errorf("version %d of %s has expired from the log before the stream read it", missing, t.Location).WithHint(startOverHint)
	}
	return files, err
}

// partitionedAs reports whether a file has the partition columns that the table has now.
func (s *snapshot) partitionedAs(f *file) bool {
	return len(f.Partition) == len(s.metadata.Partitions) && !slices.ContainsFunc(s.metadata.Partitions, func(name string) bool {
		_, found := f.Partition[s.physicalName(*s.schema.field(name))]
		return !found
	})
}
