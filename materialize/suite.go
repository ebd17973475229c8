package materialize

import (
	"cmp"
	"context"
	"errors"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/unchanged"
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

	// unpublished is set where the tests read a candidate, of which no earlier pass can speak.
	unpublished bool
	size        testsuite.Size // of the subject
	// added is the rows that the subject has gained since the tests in passedBefore passed.
	added        string
	passedBefore map[*graph.Node]bool
}

func (r *Runner) newSuite(conn engine.Conn, tests []*graph.Node) *suite {
	s := &suite{Runner: r, conn: conn, scope: r.scope(conn), failing: map[*graph.Result]diag.Text{}}
	for _, test := range tests {
		s.results = append(s.results, newResult(test))
	}
	return s
}

// read makes the tests see candidate in place of node.
func (s *suite) read(node *graph.Node, candidate graph.Relation, size testsuite.Size) {
	if s.unpublished, s.size = true, size; candidate == node.Relation {
		return
	}
	resolve := s.scope.Resolve
	s.scope.Resolve = func(target *graph.Node, usual graph.Reference) graph.Reference {
		if target == node {
			return graph.Reference{Relation: candidate, SQL: candidate.SQL()}
		}
		if resolve != nil {
			return resolve(target, usual)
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

// pendingTest is a compiled test that has no verdict yet.
type pendingTest struct {
	result   *graph.Result
	compiled diag.Text
	trial    *unchanged.Trial
	proved   bool
}

// run gives every test its verdict, proving at once those that it can unless plain is set.
func (s *suite) run(ctx context.Context, plain bool) error {
	pending := s.compile(ctx)
	if !plain && !s.conn.Aborted(ctx) {
		if s.prove(ctx, pending); s.conn.Aborted(ctx) && ctx.Err() == nil {
			return errProofAborted
		}
	}
	for _, test := range pending {
		result := test.result
		if ctx.Err() == nil && s.conn.Aborted(ctx) {
			result.Status, result.Message = graph.Skipped, "the error in another test ended the transaction"
			continue
		}
		err := s.judge(ctx, result, test.compiled, test.proved)
		if conclude(ctx, result, err); result.Status == graph.Warn && s.Escalate != nil && s.Escalate("LogTestResult") {
			result.Status = graph.Fail
		}
		if test.trial != nil && isClean(result) {
			test.trial.Passed()
		} else if test.trial != nil {
			s.prover.Failed(result.Node)
		}
	}
	return nil
}

// isClean reports a pass with no failing row, which is all that a later run takes on trust.
func isClean(result *graph.Result) bool { return result.Status == graph.Pass && *result.Failures == 0 }

// compile renders the tests, and settles those that have passed on the very same rows.
func (s *suite) compile(ctx context.Context) (pending []*pendingTest) {
	for _, result := range s.results {
		compiled, err := s.scope.Compile(ctx, result.Node)
		if err != nil {
			conclude(ctx, result, err)
			continue
		}
		result.SQL, result.Rendered, result.Reason = compiled.Body, time.Now(), "its model was rebuilt"
		test := &pendingTest{result: result, compiled: compiled}
		if !s.unpublished {
			test.trial = s.prover.Try(ctx, s.conn, result.Node, compiled.Body)
			if result.Reason = cmp.Or(s.mustTest(ctx, result.Node, compiled), test.trial.Reason); result.Reason == "" {
				result.Status, result.Failures, result.Unchanged = graph.Pass, new(int), true
				conclude(ctx, result, nil)
				continue
			}
			if rows := test.trial.Rows(); s.size.Rows >= 0 && (rows < 0 || rows > s.size.Rows) {
				s.size.Rows = rows
			}
		}
		pending = append(pending, test)
	}
	return pending
}

// mustTest says why a test runs whatever its record, if it does.
func (s *suite) mustTest(ctx context.Context, test *graph.Node, compiled diag.Text) string {
	switch s.storage(test) {
	case graph.Table:
		return cmp.Or(s.forced(), "it stores its failures")
	case graph.View:
		if !s.prover.ViewIs(ctx, s.conn, test.Relation, testsuite.FailingRows(test, compiled).Body) {
			return cmp.Or(s.forced(), "its view has to be made")
		}
	}
	return s.forced()
}

// prove marks the tests that are sure to pass.
func (s *suite) prove(ctx context.Context, pending []*pendingTest) {
	s.size.Remote = !s.traits().Embedded
	proveSome(pending, func(test *graph.Node) bool { return s.added != "" && s.passedBefore[test] },
		func(tests []*graph.Node) []bool { return testsuite.ProveAdded(ctx, s.scope, tests, s.added, s.size) })
	// Hooks aside, a relation is written once, before any test of another reads it.
	parents := &s.parentKeys
	if written, _ := s.engine.Writes().ByUsers(); written > 0 {
		parents = nil
	}
	proveSome(pending, testsuite.Provable, func(tests []*graph.Node) []bool { return testsuite.Prove(ctx, s.scope, tests, s.size, parents) })
}

// proveSome tries one proof on the unproved tests that it suits, which must share a subject.
func proveSome(pending []*pendingTest, suits func(*graph.Node) bool, prove func([]*graph.Node) []bool) {
	var chosen []*pendingTest
	var tests []*graph.Node
	for _, test := range pending {
		if node := test.result.Node; !test.proved && suits(node) && (tests == nil || node.Check.Subject == tests[0].Check.Subject) {
			chosen, tests = append(chosen, test), append(tests, node)
		}
	}
	if len(tests) > 0 {
		for i, holds := range prove(tests) {
			chosen[i].proved = holds
		}
	}
}

func (s *suite) judge(ctx context.Context, result *graph.Result, compiled diag.Text, proved bool) (err error) {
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

// unitTest runs in a transaction that is always undone, and its mocks with it.
func (r *Runner) unitTest(ctx context.Context, test *graph.Node) *graph.Result {
	result := r.start(test)
	return conclude(ctx, result, r.withConn(ctx, func(conn engine.Conn) error {
		if _, err := conn.Begin(ctx, graph.Relation{}); err != nil {
			return err
		}
		scope := r.scope(conn)
		scope.Session, scope.Empty = &rehearsal{Conn: conn, begun: true}, false
		return testsuite.Unit(ctx, scope, func(name string, query diag.Text) (graph.Relation, error) {
			table := r.engine.Syntax().Scratch(name)
			return table, conn.Mock(ctx, table, query)
		}, result)
	}))
}
