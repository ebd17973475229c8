package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"xform/cmd/internal/report"
	"xform/cmd/internal/site"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/materialize/bind"
	"xform/materialize/engine/duckdb"
	"xform/materialize/history"
)

const (
	// retryAfter is how soon it looks again at what a locked database kept from it.
	retryAfter = 2 * time.Second
	// quickAnalysis is the number of nodes up to which a save is shown only once it is checked.
	quickAnalysis = 300
)

// workbench keeps the served site current. It opens the database only to read, only for one piece
// of work at a time, and lets go as soon as another process wants to write.
type workbench struct {
	origin *session
	server *site.Server
	ready  chan struct{} // closed once there is a page
	// turn is held while the database may be open. The locks of one process are not counted, so
	// closing one of two openings would unlock the other.
	turn chan struct{}

	mu       sync.Mutex
	shown    site.Input
	compiled *session // the latest that has a graph
	// current ends, through abandon, when what is shown becomes outdated.
	current  context.Context
	abandon  context.CancelFunc
	postpone context.CancelCauseFunc // the analysis under way
}

func newWorkbench(s *session, address *net.TCPAddr) *workbench {
	w := &workbench{
		origin: s, compiled: s, ready: make(chan struct{}), turn: make(chan struct{}, 1),
		current: s.ctx, abandon: func() {}, postpone: func(error) {},
		shown: site.Input{Project: s.project, Version: version, Workbench: true, Plots: &site.Plots{}},
	}
	w.server = site.NewServer(address, w.preview)
	return w
}

// fork returns a silent session with the same flags.
func (w *workbench) fork(ctx context.Context) *session {
	args := arguments{value.NewDict()}
	args.Update(w.origin.args.Dict)
	s := &session{ctx: ctx, command: w.origin.command, args: args, given: maps.Clone(w.origin.given), report: report.New(report.Options{Out: io.Discard, Err: io.Discard})}
	s.invocation = project.Invocation{ID: uuid.NewString(), Started: time.Now(), Command: w.origin.invocation.Command, Args: args.Dict}
	return s
}

func (w *workbench) latest() *session {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.compiled
}

func (w *workbench) publish(change func(*site.Input)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.shown)
	w.server.Publish(site.Build(w.shown))
	select {
	case <-w.ready:
	default:
		close(w.ready)
	}
}

// outdate abandons the work under way, so that a refresh begins.
func (w *workbench) outdate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandon()
}

func (w *workbench) keepCurrent(ctx context.Context) {
	defer func() { w.latest().program.Close() }()
	for ctx.Err() == nil {
		current, abandon := context.WithCancel(ctx)
		w.mu.Lock()
		w.current, w.abandon = current, abandon
		w.mu.Unlock()
		if !w.refresh(current) {
			w.awaitDatabase(current)
			abandon()
		}
		<-current.Done()
	}
}

func (w *workbench) awaitDatabase(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryAfter):
		}
		if w.read(ctx, w.latest(), false, func(*session) error { return nil }) == nil {
			return
		}
	}
}

// refresh compiles the project and shows it. It reports whether the database could be read.
func (w *workbench) refresh(ctx context.Context) (complete bool) {
	s := w.fork(ctx)
	invalid := s.compileForSite()
	defer func() {
		if w.latest() != s {
			s.program.Close()
		}
	}()
	if ctx.Err() != nil {
		return true
	}
	if s.program == nil || s.program.Graph == nil {
		w.publish(func(in *site.Input) {
			in.Problems, in.Notice = nil, "The project cannot be read, so the graph is as it last compiled."
			in.Problems.Add(w.compiled.project.RedactError(invalid))
		})
		return true
	}
	in, nodes := s.siteInput(invalid), s.program.Graph.Nodes
	in.Workbench = true
	defer w.latest().program.Close() // the save has stopped its previews
	w.mu.Lock()
	w.compiled, in.Plots, in.Catalog, in.Log, in.Lineage = s, w.shown.Plots, w.shown.Catalog, w.shown.Log, w.shown.Lineage
	w.mu.Unlock()
	documented := slices.DeleteFunc(slices.Clone(nodes), func(node *graph.Node) bool { return !slices.Contains(documentedKinds(), node.Kind) })
	show := func() {
		if ctx.Err() == nil {
			in.Journal, _ = history.ReadJournal(s.journalFile()) // without it the log's runs are shown
			w.publish(func(shown *site.Input) { *shown = in })
		}
	}
	interim := func() {
		if len(nodes) > quickAnalysis {
			show()
		}
	}
	busy := w.read(ctx, s, false, func(reader *session) error {
		read := in
		err := errors.Join(reader.renderForSite(&read, documented), reader.readForSite(&read, documented))
		if err == nil {
			in = read
		}
		return err
	})
	if busy != nil {
		// Without the database, an error may be only for the want of it.
		in.Notice = "The database cannot be read now, so some checks wait: " + diag.Wrap(diag.Pos{}, busy).Text
		_ = w.read(ctx, s, true, func(reader *session) error { return reader.renderForSite(&in, documented) })
		in.Compiled = slices.DeleteFunc(in.Compiled, func(result *graph.Result) bool { return in.SawRows[result.Node] })
	}
	interim()
	checked := w.analyse(ctx, s, busy != nil, func(reader *session) error { return reader.checkForSite(&in, documented) })
	interim()
	traced := w.analyse(ctx, s, busy != nil, func(reader *session) error {
		earlier := in.Lineage
		if reader.traceForSite(&in, documented); reader.ctx.Err() != nil {
			in.Lineage = earlier
		}
		return nil
	})
	show()
	return busy == nil && !errors.Is(errors.Join(checked, traced), duckdb.ErrWanted)
}

// checkForSite adds the errors that `xform check` finds.
func (s *session) checkForSite(in *site.Input, nodes []*graph.Node) error {
	options, err := s.bindOptions(nodes)
	if err != nil || !s.binds() {
		return err
	}
	outcomes, err := bind.Check(s.ctx, options)
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			in.Problems = append(in.Problems, outcome.Err)
		}
	}
	return err
}
