package duckdb

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"xform/compiler/project"
)

// DuckDB's lock has no queue, so a reader cannot see that a writer waits. A writer therefore holds
// a shared lock on the database's folder while it opens the file, and readers look for that.

// ErrWanted is why a reader that gives way was stopped.
var ErrWanted = errors.New("another program is using the database")

const courtesyInterval = 25 * time.Millisecond

// lockFolders locks the folders of the target's files without waiting.
func lockFolders(target project.Target, how int) (release func(), busy bool) {
	held := map[string]*os.File{}
	for _, database := range target.Databases() {
		dir := filepath.Dir(project.RealPath(database.Location))
		if !database.IsFile() || held[dir] != nil {
			continue
		}
		// A folder that is missing, or takes no locks, has no one to tell.
		if folder, err := os.Open(dir); err == nil {
			held[dir] = folder
			busy = errors.Is(syscall.Flock(int(folder.Fd()), how|syscall.LOCK_NB), syscall.EWOULDBLOCK) || busy
		}
	}
	return func() {
		for _, folder := range held {
			_ = folder.Close()
		}
	}, busy
}

// announce tells readers to let go, until the returned function is called.
func (d *Database) announce() (done func()) {
	if strings.EqualFold(d.target.Config["access_mode"], "read_only") {
		return func() {}
	}
	for tries := 1; ; tries++ {
		// A reader's look takes microseconds.
		release, busy := lockFolders(d.target, syscall.LOCK_SH)
		if !busy || tries == 5 {
			return release
		}
		release()
		time.Sleep(time.Millisecond)
	}
}

func wanted(target project.Target) bool {
	release, busy := lockFolders(target, syscall.LOCK_EX)
	release()
	return busy
}

// written reports whether another process has one of the target's files open to write.
func written(target project.Target) bool {
	return slices.ContainsFunc(target.Databases(), func(database project.Attachment) bool {
		if !database.IsPath() {
			return false
		}
		file, err := os.Open(database.Location)
		if err != nil {
			return false
		}
		defer file.Close()
		lock := syscall.Flock_t{Type: syscall.F_RDLCK}
		return syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK
	})
}

// GiveWay returns a context that ends with ErrWanted if another process writes the target, or
// once one waits to. Whoever reads under it must then close the database. This process must not
// have the database open yet, since looking at a file's lock drops one's own.
func GiveWay(ctx context.Context, target project.Target) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if written(target) {
		cancel(ErrWanted)
	}
	go func() {
		for !wanted(target) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(courtesyInterval):
			}
		}
		cancel(ErrWanted)
	}()
	return ctx, func() { cancel(nil) }
}

// ReadOnly returns the target with every database opened for reading. One that does not exist yet,
// and with detached each one, is an empty database in memory, so that nothing is made or locked.
func ReadOnly(target project.Target, detached bool) project.Target {
	if target.Cluster != nil {
		return target
	}
	absent := func(database project.Attachment) bool {
		_, err := os.Stat(database.Location)
		return database.InMemory() || detached || database.IsPath() && err != nil
	}
	config := map[string]string{}
	maps.Copy(config, target.Config)
	config["access_mode"] = "read_only"
	setup := slices.Clone(target.Setup)
	for i, statement := range setup {
		if database, attaches := project.AttachmentOf(statement); attaches && absent(database) {
			database.Location, database.Options = ":memory:", []string{"read_write"}
			setup[i] = database.Statement()
		} else if attaches {
			setup[i] = database.ReadOnly().Statement()
		}
	}
	if own := target.Databases()[0]; absent(own) {
		delete(config, "access_mode")
		if target.Path = ":memory:"; !own.InMemory() && own.Name != "memory" {
			own.Location = ":memory:"
			setup = slices.Insert(setup, 0, own.Statement())
		}
	}
	target.Config, target.Setup = config, setup
	return target
}
