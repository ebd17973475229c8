// Package materialize is the runner. It schedules a graph's selected nodes, and takes each
// through render, plan, write, test and commit.
package materialize

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/state"
	"xform/materialize/engine"
	"xform/materialize/landing"
	"xform/materialize/ledger"
	"xform/materialize/unchanged"
	"xform/testsuite"
)

// Options says what to run, and how.
type Options struct {
	Graph      *graph.Graph
	Selected   []*graph.Node // in the graph's order
	Invocation project.Invocation
	Workers    int // 0: as many as suit the engine

	// Gate holds a node back until its selected tests have passed. Without it tests run after
	// everything that they read is published, and block nothing.
	Gate              bool
	FullRefresh       bool
	AcceptLogicChange bool
	Empty             bool
	FailFast          bool
	StoreFailures     bool
	// Force runs what is provably unchanged too.
	Force bool
	// Environment covers what may change the meaning of any SQL, such as the profile's settings.
	Environment string
	// Root is the project's folder.
	Root string
	// SealFile is where the state of the database file is kept between runs.
	SealFile string
	// FileCache is where files that are read whole stay staged between runs, if anywhere.
	FileCache string
	// QuietFiles is how long a file must stay as it is before a stream reads it.
	QuietFiles time.Duration
	// FollowUp runs only the streaming tables, and what comes after those that take new rows.
	// Where none does, it reports and records nothing.
	FollowUp bool

	// EventTime bounds what microbatch models build; either end may be zero.
	EventTime graph.Batch
	// Batches names, by node, the only batches to build.
	Batches map[string][]graph.Batch

	// Defer, if set, is where to read the nodes that this target lacks.
	Defer *Deferral
	// Outline, if set, has Build note what it built, for state:modified. Schema is the target's.
	Outline *state.Outline
	Schema  string

	Alerts Alerts
	// Recording, if set, enters the run in the event log.
	Recording *Recording

	// Escalate reports whether the warning of that name counts as an error. It may be nil.
	Escalate func(event string) bool
	// Observe receives each event, one at a time.
	Observe func(Event)
	// Gauges, if set, learns how far each running statement has got.
	Gauges *Gauges
}

// Event is something that happened in a run. Exactly one field is set.
type Event struct {
	Started  *graph.Node
	Finished *graph.Result
	Warning  *diag.Message
	Log      *Log
}

// Log is a template's message.
type Log struct {
	Level graph.LogLevel
	Text  string
}

// ErrInterrupted is the cause of a run that a signal ended.
var ErrInterrupted = errors.New("interrupted")

var errFailFast = errors.New("stopped by --fail-fast")

// Runner runs one command.
type Runner struct {
	Options
	engine engine.Engine
	run    *graph.Run
	ledger *ledger.Ledger

	deferred deferrals
	prover   *unchanged.Prover
	recorder *recorder

	recentRows recentRows
	stirred    sync.Map // the tasks that a follow-up has reason to run

	parentKeys testsuite.ParentKeys
	files      landing.Cache
	// postponed holds the nodes that have started, and will start again.
	postponed sync.Map

	// alone is held shared by each transaction, and exclusively by one that met a conflict.
	alone sync.RWMutex
	stop  context.CancelCauseFunc

	mu      sync.Mutex
	results []*graph.Result
}

// New returns a runner. It opens nothing.
func New(target engine.Engine, options Options) *Runner {
	r := &Runner{Options: options, engine: target, stop: func(error) {}}
	r.files.Folder = options.FileCache
	if r.Workers <= 0 {
		r.Workers = Workers(target, 0)
	}
	r.run = &graph.Run{
		Graph: options.Graph,
		Log:   func(level graph.LogLevel, text string) { r.emit(Event{Log: &Log{level, text}}) },
		Warn:  r.warn,
		Open:  r.open,
		Whole: func(node *graph.Node) graph.Template { return Flattened(node, target.Syntax()).Template },

		TimeType: r.traits().TimeType,
	}
	for _, node := range options.Selected {
		r.run.Selected = append(r.run.Selected, node.ID)
	}
	return r
}

// Build runs the selected nodes between the project's hooks. The error is for what stopped the
// run as a whole; the nodes' own failures are in the results.
func (r *Runner) Build(ctx context.Context) ([]*graph.Result, error) {
	return r.withLedger(ctx, func(ctx context.Context) { r.schedule(ctx, r.watchSources(r.tasks()), r.perform) })
}

// withLedger does work between the project's hooks, and records it.
func (r *Runner) withLedger(ctx context.Context, work func(context.Context)) ([]*graph.Result, error) {
	if err := r.Graph.Refusals(slices.Concat(r.Graph.OnRunStart, r.Selected, r.Graph.OnRunEnd)...); err != nil {
		return nil, err
	}
	r.warmPrograms()
	seal := r.engine.Seal(ctx, false)
	results, err := r.betweenHooks(ctx, func(ctx context.Context) error {
		err := r.prepare(ctx, seal)
		if err == nil {
			r.renewDeltaViews(ctx)
			work(ctx)
		}
		return err
	})
	if r.prover == nil && err == nil {
		err = r.prepare(ctx, seal) // a hook failed, and that is a run too
	}
	if r.prover == nil {
		return results, err
	}
	return results, errors.Join(err, r.closeLedger(context.WithoutCancel(ctx), err))
}

// prepare opens the ledger. seal is the engine's, from before the run wrote anything.
func (r *Runner) prepare(ctx context.Context, seal string) error {
	if err := r.openLedger(ctx); err != nil {
		return err
	}
	r.prover = unchanged.New(r.engine, r.ledger.Facts, unchanged.Options{
		Environment: r.Environment, Invocation: r.Invocation.ID, SealFile: r.SealFile, Seal: seal,
	})
	return nil
}

// closeLedger stores what the run has learnt, after the last hook has had its say. failure is
// what stopped the run as a whole.
func (r *Runner) closeLedger(ctx context.Context, failure error) error {
	err := r.withConn(ctx, func(conn engine.Conn) error {
		writeLog := r.endRecord(ctx, conn, failure)
		defer r.recorder.close()
		r.prover.Settle(ctx, conn)
		var all diag.List // a server that has gone fails each with one message
		all.Add(errors.Join(r.recordState(ctx, conn), r.ledger.Close(ctx, conn, writeLog)))
		return all.Err()
	})
	if err == nil {
		r.prover.Seal(ctx)
	}
	return err
}

func (r *Runner) betweenHooks(ctx context.Context, work func(context.Context) error) ([]*graph.Result, error) {
	if err := r.createSchemas(ctx); err != nil {
		return nil, err
	}
	r.startRecording()
	if !r.projectHooks(ctx, r.Graph.OnRunStart, nil) {
		for _, node := range r.Selected {
			r.skip(node, "an on-run-start hook failed")
		}
		return r.results, nil
	}
	started := len(r.results)
	if started > 0 {
		// A hook may have attached a database.
		if err := r.createSchemas(ctx); err != nil {
			return r.results, err
		}
	}
	nodeCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.stop = stop
	if err := work(nodeCtx); err != nil {
		return r.results, err
	}
	r.projectHooks(ctx, r.Graph.OnRunEnd, slices.Clone(r.results[started:]))
	return r.results, context.Cause(ctx)
}

// projectHooks runs hooks in order, up to the first that fails.
func (r *Runner) projectHooks(ctx context.Context, hooks []*graph.Node, results []*graph.Result) (ok bool) {
	for i, hook := range hooks {
		if r.Operate(ctx, hook, results).Status != graph.Success {
			for _, later := range hooks[i+1:] {
				r.skip(later, "an earlier hook failed")
			}
			return false
		}
	}
	return true
}

func (r *Runner) createSchemas(ctx context.Context) error {
	var relations []graph.Relation
	for _, node := range r.Selected {
		if node.Builds() && node.Writes() || r.storage(node) != "" {
			relations = append(relations, node.Relation)
		}
	}
	return r.withConn(ctx, func(conn engine.Conn) error { return conn.CreateSchemas(ctx, relations) })
}

func (r *Runner) openLedger(ctx context.Context) error {
	databases := []string{graph.FoldName(r.engine.Database())}
	for _, node := range r.Selected {
		if database := graph.FoldName(node.Relation.Database); node.Builds() && !slices.Contains(databases, database) {
			databases = append(databases, database)
		}
	}
	return r.withConn(ctx, func(conn engine.Conn) error {
		written, err := r.readStamps(ctx, conn)
		if err != nil {
			return err
		}
		var nodes []*graph.Node
		if r.Graph != nil { // a run that did not compile is recorded too
			nodes = r.Graph.Nodes
		}
		if r.ledger, err = ledger.Open(ctx, conn, databases, nodes); err == nil {
			r.ledger.Expect(r.Invocation.ID, written)
			err = r.openLog(ctx, conn)
		}
		return err
	})
}

func (r *Runner) withConn(ctx context.Context, use func(engine.Conn) error) error {
	conn, err := r.engine.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return use(r.guarded(conn))
}

func (r *Runner) scope(conn engine.Conn) *graph.Scope {
	return &graph.Scope{Run: r.run, Session: conn, Host: host{conn}, Empty: r.Empty, Resolve: r.resolver(conn)}
}

func (r *Runner) warn(warning *diag.Message) error {
	if r.Escalate != nil && r.Escalate(warning.Event) {
		return warning.AsError()
	}
	r.emit(Event{Warning: warning})
	return nil
}

func (r *Runner) emit(event Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Finished != nil {
		r.results = append(r.results, event.Finished)
	}
	r.recorder.observe(event)
	if r.Observe != nil {
		r.Observe(event)
	}
}

func newResult(node *graph.Node) *graph.Result { return &graph.Result{Node: node, Started: time.Now()} }

func (r *Runner) start(node *graph.Node) *graph.Result {
	if _, again := r.postponed.Load(node); !again {
		r.emit(Event{Started: node})
	}
	return newResult(node)
}

// conclude stamps a result, as failed if err is set.
func conclude(ctx context.Context, result *graph.Result, err error) *graph.Result {
	result.Finished = time.Now()
	switch {
	case err == nil:
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		result.Status, result.Message = graph.Skipped, context.Cause(ctx).Error()
	default:
		var all diag.List
		all.Add(err)
		message := diag.Wrap(result.Node.Pos, all[0])
		result.Status, result.Err, result.Message = graph.Error, message, message.Text
		if message.Pos.Known() {
			result.Message = message.Pos.String() + ": " + message.Text
		}
	}
	return result
}

func (r *Runner) finish(results ...*graph.Result) {
	for _, result := range results {
		r.explainUnbuilt(result)
		r.emit(Event{Finished: result})
		if r.FailFast && result.Status.Failed() {
			r.stop(errFailFast)
		}
	}
}

func skipped(node *graph.Node, reason string) *graph.Result {
	return &graph.Result{Node: node, Status: graph.Skipped, Message: reason}
}

func (r *Runner) skip(node *graph.Node, reason string) {
	if !node.Inlined() {
		r.finish(skipped(node, reason))
	}
}
