package trino

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// abandonedAfter is the age at which a table staged from another machine counts as left behind,
// unless a query of its run is still going.
const abandonedAfter = 24 * time.Hour

// staging names one run's staged tables, and shows other runs on the machine that it is alive by
// holding a lock on a file.
type staging struct {
	run     string
	pattern func() *regexp.Regexp // of a name: its time and its run
	count   atomic.Int64
	// untidy is set once a table may have been left behind.
	untidy atomic.Bool

	locking sync.Once
	lock    *os.File
}

func newStaging() *staging {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return &staging{
		run:     hex.EncodeToString(id[:]),
		pattern: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`__xform_(\d{10})_([0-9a-f]{16})_\d+$`) }),
	}
}

func lockPath(run string) string { return filepath.Join(os.TempDir(), "xform-run-"+run) }

// name returns a new name that starts with a plain form of label.
func (s *staging) name(label string) string {
	s.locking.Do(func() {
		// Without the file, others take this for a run on another machine.
		if file, err := os.OpenFile(lockPath(s.run), os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600); err == nil {
			if s.lock = file; unix.Flock(int(file.Fd()), unix.LOCK_EX) != nil {
				s.close()
			}
		}
	})
	label = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, label)
	return fmt.Sprintf("%.60s__xform_%010d_%s_%d", label, time.Now().Unix(), s.run, s.count.Add(1))
}

func (s *staging) close() {
	if s.lock == nil {
		return
	}
	if !s.untidy.Load() {
		_ = os.Remove(s.lock.Name()) // a file that stays says only that the run is over
	}
	_ = s.lock.Close()
	s.lock = nil
}

// livesHere reports whether a run was started on this machine, and if so whether it still goes on.
func livesHere(run string) (here, alive bool) {
	file, err := os.Open(lockPath(run))
	if err != nil {
		return false, false
	}
	defer file.Close()
	return true, unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
}

// stagedTable is a table or a view that readers do not know of.
type stagedTable struct {
	graph.Relation
	kind, standsFor string
	// lastWrite is the ID of the query that made its snapshot.
	lastWrite string
	rows      int // -1 if not known
	gone      bool
}

// createStaged makes a relation in the schema of beside. definition is what follows its name.
func (c *conn) createStaged(ctx context.Context, beside graph.Relation, label, kind string, definition diag.Text) (table *stagedTable, rows *graph.Rows, err error) {
	beside = c.qualified(beside)
	if err := c.CreateSchemas(ctx, []graph.Relation{beside}); err != nil {
		return nil, nil, err
	}
	err = c.repeating(ctx, c.afterLostTasks, func() error {
		beside.Name = c.staging.name(label)
		table = &stagedTable{Relation: beside, kind: kind, standsFor: label, rows: -1}
		c.staged = append(c.staged, table)
		rows, table.lastWrite, err = c.exec(ctx, diag.Surround("create "+kind+" "+table.SQL(), definition, ""))
		if err != nil && !failedAs(err, func(*failure) bool { return true }) {
			c.staging.untidy.Store(true) // the cluster may yet finish it
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if count, known := engine.Count(rows); known {
		table.rows = count
	}
	return table, rows, nil
}

// write runs a statement that changes a staged table.
func (c *conn) write(ctx context.Context, table *stagedTable, sql diag.Text) (*graph.Rows, error) {
	rows, id, err := c.exec(ctx, sql)
	if err != nil {
		return nil, err
	}
	if count, _ := engine.Count(rows); count > 0 {
		table.lastWrite, table.rows = id, -1
	}
	return rows, nil
}

func (c *conn) stagedAs(sql string) *stagedTable {
	if i := slices.IndexFunc(c.staged, func(table *stagedTable) bool { return table.SQL() == sql }); i >= 0 {
		return c.staged[i]
	}
	return nil
}

// dropStaged drops what no scratch name stands for. What it cannot drop, a later run does.
func (c *conn) dropStaged() {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	c.staged = slices.DeleteFunc(c.staged, func(table *stagedTable) bool {
		for _, sql := range c.scratch {
			if sql == table.SQL() {
				return false
			}
		}
		if !table.gone && c.do(ctx, "drop %s if exists %s", table.kind, table.SQL()) != nil {
			c.staging.untidy.Store(true)
		}
		return true
	})
}

// sweep drops what runs that are over have staged, and restores what they left aside. It leaves what
// it cannot do to a later run.
func (c *conn) sweep(ctx context.Context, relations []graph.Stored) {
	for _, stored := range relations {
		match := c.staging.pattern().FindStringSubmatch(stored.Relation.Name)
		if match == nil || match[2] == c.staging.run {
			continue
		}
		made, _ := strconv.ParseInt(match[1], 10, 64)
		here, alive := livesHere(match[2])
		name, missing := c.formerName(ctx, stored.Relation, match[0])
		if age := time.Since(time.Unix(made, 0)); !here && missing {
			alive = age < swapTime
		} else if !here {
			alive = age < abandonedAfter || c.hasQueries(ctx, match[2])
		}
		var err error
		if !alive && missing {
			err = c.restore(ctx, &stored, name)
		} else if !alive {
			_, _, err = c.exec(ctx, dropStatement(&stored))
		}
		if errors.Is(err, engine.ErrTransient) {
			return
		}
	}
}

func (c *conn) hasQueries(ctx context.Context, run string) bool {
	rows, err := c.ask(ctx, `select 1 from system.runtime.queries where "end" is null and strpos(query, '_' || %s || '_') > 0 limit 1`, sqlscan.QuoteString(run))
	return err != nil || len(rows) > 0
}
