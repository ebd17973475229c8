package delta

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"xform/materialize/storage"
)

// snapshot is a table at one version.
type snapshot struct {
	table    *Table
	version  int
	protocol *protocol
	metadata *metadata
	schema   *dataType
	txns     map[string]txn

	// added holds files in the order of the log, with nil for those that were removed since.
	added   []*file
	live    map[string]int // an index in added, by key
	removed map[string]*file
}

func (t *Table) newSnapshot(version int) *snapshot {
	return &snapshot{table: t, version: version, txns: map[string]txn{}, live: map[string]int{}, removed: map[string]*file{}}
}

func (s *snapshot) files() []*file {
	return slices.DeleteFunc(slices.Clone(s.added), func(f *file) bool { return f == nil })
}

// at replays the log up to a version.
func (t *Table) at(ctx context.Context, conn Runner, version int) (*snapshot, error) {
	switch {
	case !t.Exists():
		return nil, errorf("IO Error: there is no Delta table at %s", t.Location).WithHint("name the folder that holds %s", logFolder)
	case version < 0 || version > t.Version:
		return nil, errorf("%s has no version %d; its newest is %d", t.Location, version, t.Version)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.snapshots[version]; s != nil {
		return s, nil
	}
	s, start := t.newSnapshot(version), -1
	for candidate := range t.checkpoints {
		if candidate <= version {
			start = max(start, candidate)
		}
	}
	if start >= 0 {
		actions, err := t.readCheckpoint(ctx, conn, start)
		if err != nil {
			return nil, err
		}
		s.apply(actions)
	}
	missing, err := t.eachCommit(ctx, start+1, version, func(_ int, actions []action) error { s.apply(actions); return nil })
	if missing >= 0 {
		return nil, errorf("version %d of %s cannot be read, because its log lacks version %d", version, t.Location, missing).
			WithHint("that part of the log has expired, or was not copied")
	}
	if err == nil {
		err = s.interpret()
	}
	if err != nil {
		return nil, err
	}
	if t.snapshots == nil {
		t.snapshots = map[int]*snapshot{}
	}
	t.snapshots[version] = s
	return s, nil
}

// eachCommit visits a range of versions in order. missing is the one that stopped it by its
// absence, or -1.
func (t *Table) eachCommit(ctx context.Context, first, last int, visit func(int, []action) error) (missing int, err error) {
	for ; first <= last; first += storage.Transfers {
		var reading errgroup.Group
		commits, errs := make([][]action, min(storage.Transfers, last-first+1)), make([]error, storage.Transfers)
		for i := range commits {
			reading.Go(func() error {
				commits[i], errs[i] = t.commit(ctx, first+i)
				return ctx.Err()
			})
		}
		if err := reading.Wait(); err != nil {
			return -1, err
		}
		for i, actions := range commits {
			if errors.Is(errs[i], fs.ErrNotExist) {
				return first + i, errs[i]
			} else if errs[i] != nil {
				return -1, errs[i]
			}
			if err := visit(first+i, actions); err != nil {
				return -1, err
			}
		}
	}
	return -1, nil
}

func (s *snapshot) apply(actions []action) {
	// The actions of a commit have no order, and a file that it both removes and adds stays.
	for _, next := range actions {
		if next.Remove != nil {
			s.drop(next.Remove.key())
			s.removed[next.Remove.key()] = next.Remove
		}
	}
	for _, next := range actions {
		switch {
		case next.Add != nil:
			key := next.Add.key()
			s.drop(key)
			delete(s.removed, key)
			s.live[key], s.added = len(s.added), append(s.added, next.Add)
		case next.Protocol != nil:
			s.protocol = next.Protocol
		case next.Metadata != nil:
			s.metadata = next.Metadata
		case next.Txn != nil:
			s.txns[next.Txn.App] = *next.Txn
		}
	}
}

func (s *snapshot) drop(key string) {
	if i, found := s.live[key]; found {
		s.added[i] = nil
		delete(s.live, key)
	}
}

// interpret reads the schema, and refuses a table that cannot be read rightly.
func (s *snapshot) interpret() (err error) {
	switch {
	case s.protocol == nil:
		return errorf("the log of %s has no protocol action", s.table.Location)
	case s.metadata == nil:
		return errorf("the log of %s has no metaData action", s.table.Location)
	}
	if err := s.checkReadable(); err != nil {
		return err
	}
	if s.schema, err = parseSchema(s.metadata.Schema); err != nil {
		return errorf("the schema of %s cannot be read: %v", s.table.Location, err)
	}
	for _, name := range s.metadata.Partitions {
		if s.schema.field(name) == nil {
			return errorf("%s is partitioned by %s, which is not in its schema", s.table.Location, name)
		}
	}
	return nil
}
