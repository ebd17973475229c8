package duckdb

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"xform/compiler/diag"
)

const (
	// slowAfter is how long a statement runs alone before DuckDB's workers join it.
	slowAfter = 25 * time.Millisecond
	// calmAfter is how many quick statements in a row send the workers away again.
	calmAfter = 100
)

// governor keeps DuckDB's worker threads away from small statements, which lose a quarter of
// their time to handing work over, and calls them in for large ones. It does so by counting all
// threads as external: statements are still planned for every core.
type governor struct {
	mu      sync.Mutex
	link    *link // nil when the governor has left the threads to DuckDB or the user
	threads int

	working atomic.Bool
	slow    atomic.Int32
	quick   atomic.Int32
}

// start takes charge through a link of its own, unless the profile has.
func (g *governor) start(ctx context.Context, l *link) {
	var settings []any
	err := l.run(ctx, diag.Plain("select current_setting('threads')::int, current_setting('external_threads')::int"),
		func(result *mapping.Result) { settings = readRows(result).Values[0] })
	if err != nil || settings[1] != 1 || settings[0] == 1 {
		l.close()
		return
	}
	g.link, g.threads = l, settings[0].(int)
	g.working.Store(true)
	g.set(false)
}

func (g *governor) set(working bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.link == nil || g.working.Load() == working || !working && g.slow.Load() > 0 {
		return
	}
	external := g.threads
	if working {
		external = 1
	}
	// If DuckDB refuses, as under lock_configuration, statements only run slower.
	_ = g.link.run(context.Background(), diag.Plain(fmt.Sprint("set external_threads = ", external)), func(*mapping.Result) {})
	g.working.Store(working)
}

// watch times one statement, until the returned function is called.
func (g *governor) watch() (finished func()) {
	timer := time.AfterFunc(slowAfter, func() {
		g.slow.Add(1)
		g.set(true)
	})
	return func() {
		if !timer.Stop() {
			g.slow.Add(-1)
			g.quick.Store(0)
		} else if g.quick.Add(1)%calmAfter == 0 {
			g.set(false)
		}
	}
}

// yieldTo gives up the threads before a user's statement that sets or locks them.
func (g *governor) yieldTo(statement string) {
	if lower := strings.ToLower(statement); strings.Contains(lower, "threads") || strings.Contains(lower, "lock_configuration") {
		g.set(true)
		g.stop()
	}
}

func (g *governor) stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.link != nil {
		g.link.close()
		g.link = nil
	}
}
