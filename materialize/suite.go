package materialize

import (
	"context"
	"errors"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/strategy"
	"xform/testsuite"
)

// errProofAborted says that a proof failed in a way that undid the transaction. The tests
// themselves may still pass.
var errProofAborted = errors.New("a combined test undid the transaction")

// suite is the data tests that run together on one connection.
type suite struct {
	*Runner
	conn    engine.Conn
	scope   *graph.Scope
	results []*graph.Result
	// failing gives, for each test that stores them, a query for its failing rows.
	failing map[*graph.Result]diag.Text
}

func (r *Runner) newSuite(conn engine.Conn, tests []*graph.Node) *suite {
	s := &suite{Runner: r, conn: conn, scope: r.scope(conn), failing: map[*graph.Result]diag.Text{}}
	for _, test := range tests {
		s.results = append(s.results, newResult(test))
	}
	return s
}

// read makes the tests see candidate in place of node.
func (s *suite) read(node *graph.Node, candidate graph.Relation) {
	if candidate == node.Relation {
		return
	}
	s.scope.Resolve = func(target *graph.Node, usual graph.Reference) graph.Reference {
		if target == node {
			return graph.Reference{Relation: candidate, SQL: candidate.SQL()}
		}
		return usual
	}
}

// testPublished runs tests on what is already there.
func (r *Runner) testPublished(ctx context.Context, tests []*graph.Node) []*graph.Result {
	if len(tests) == 0 {
		return nil
	}
	r.emit(Event{Started: tests[0]})
	var results []*graph.Result
	err := r.withConn(ctx, func(conn engine.Conn) error {
		s := r.newSuite(conn, tests)
		err := s.run(ctx, false)
		results = s.keepFailures(ctx)
		return err
	})
	if err != nil {
		results = nil
		for _, test := range tests {
			results = append(results, conclude(ctx, newResult(test), err))
		}
	}
	return results
}

// run gives every test its verdict, proving at once those that it can unless plain is set.
func (s *suite) run(ctx context.Context, plain bool) error {
	proved := map[*graph.Node]bool{}
	if !plain {
		if proved = s.prove(ctx); s.conn.Aborted(ctx) && ctx.Err() == nil {
			return errProofAborted
		}
	}
	for i, result := range s.results {
		err := s.judge(ctx, result, proved[result.Node])
		if conclude(ctx, result, err); result.Status == graph.Warn && s.Escalate != nil && s.Escalate("LogTestResult") {
			result.Status = graph.Fail
		}
		if err != nil && ctx.Err() == nil && s.conn.Aborted(ctx) {
			for _, later := range s.results[i+1:] {
				later.Status, later.Message = graph.Skipped, "the error in "+result.Node.Name+" ended the transaction"
			}
			break
		}
	}
	return nil
}

// prove returns the tests that are sure to pass. An error only means that none is.
func (s *suite) prove(ctx context.Context) map[*graph.Node]bool {
	var tests []*graph.Node
	for _, result := range s.results {
		if test := result.Node; testsuite.Provable(test) && (tests == nil || test.Check.Subject == tests[0].Check.Subject) {
			tests = append(tests, test)
		}
	}
	proved := map[*graph.Node]bool{}
	if len(tests) > 0 {
		holds, _ := testsuite.Prove(ctx, s.scope, tests)
		for i, held := range holds {
			proved[tests[i]] = held
		}
	}
	return proved
}

func (s *suite) judge(ctx context.Context, result *graph.Result, proved bool) error {
	compiled, err := s.scope.Compile(ctx, result.Node)
	if err != nil {
		return err
	}
	result.SQL, result.Rendered = compiled.Body, time.Now()
	failing := testsuite.FailingRows(result.Node, compiled)
	stored := failing
	if proved {
		result.Status, result.Failures = graph.Pass, new(int)
		stored = diag.Surround("select * from (\n", failing, "\n) as proved limit 0")
	}
	switch s.storage(result.Node) {
	case graph.View:
		s.failing[result] = failing
	case graph.Table:
		// The rows must outlive the transaction, which they may well undo.
		if failing, err = s.conn.Carry(ctx, stored); err != nil {
			return err
		}
		s.failing[result] = failing
	}
	if proved {
		return nil
	}
	return testsuite.Judge(ctx, s.conn, failing, result)
}

// storage says how a test's failing rows are kept, if at all.
func (r *Runner) storage(node *graph.Node) graph.Materialization {
	switch {
	case node.Check == nil:
		return ""
	case node.Check.Store == "" && r.StoreFailures && !node.Check.NeverStore:
		return graph.Table
	}
	return node.Check.Store
}

// keepFailures stores failing rows, once the tested transaction has ended either way.
func (s *suite) keepFailures(ctx context.Context) []*graph.Result {
	rolledBack := firstBlocker(s.results) != nil
	for _, result := range s.results {
		query, stores := s.failing[result]
		if !stores || result.Status == graph.Error {
			continue
		}
		err := s.retrying(func() error { return s.store(ctx, result.Node, query) })
		// A view cannot be made over a table that was never published.
		if err != nil && !(rolledBack && s.storage(result.Node) == graph.View) {
			conclude(ctx, result, err)
		}
		result.Stored = err == nil && (!rolledBack || s.storage(result.Node) == graph.Table)
	}
	return s.results
}

func (s *suite) store(ctx context.Context, test *graph.Node, query diag.Text) error {
	existing, err := s.conn.Lookup(ctx, test.Relation)
	if err != nil {
		return err
	}
	candidate, err := s.conn.Begin(ctx, test.Relation)
	if err != nil {
		return err
	}
	defer s.conn.Rollback()
	stored := *test
	stored.Config.Materialized = s.storage(test)
	job := strategy.Job{Node: &stored, Syntax: s.engine.Syntax(), Query: query, Target: candidate, Existing: existing}
	if err := execute(ctx, s.conn, strategy.For(job), &graph.Result{}); err != nil {
		return err
	}
	return s.conn.Commit(ctx)
}

// unitTest runs in a transaction that is always undone, and its mocks with it.
func (r *Runner) unitTest(ctx context.Context, test *graph.Node) *graph.Result {
	result := r.start(test)
	return conclude(ctx, result, r.withConn(ctx, func(conn engine.Conn) error {
		if _, err := conn.Begin(ctx, graph.Relation{}); err != nil {
			return err
		}
		scope := r.scope(conn)
		scope.Empty = false
		return testsuite.Unit(ctx, scope, func(name string, query diag.Text) (graph.Relation, error) {
			table := r.engine.Syntax().Scratch(name)
			_, err := conn.Run(ctx, r.engine.Syntax().CreateScratch(table, query))
			return table, err
		}, result)
	}))
}
