package materialize

import (
	"context"
	"errors"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/engine"
	"xform/materialize/strategy"
	"xform/materialize/unchanged"
)

// transaction writes a node's data, takes its tests' verdict and records it, all or nothing.
type transaction struct {
	*build
	scope     *graph.Scope
	query     diag.Text
	pre, post []graph.Hook
	evidence  *unchanged.Case
	// began and committed are on the clock of writes.
	began, committed int
	// idle marks a streaming table that had nothing new, and appended one that only gained rows.
	idle, appended bool

	suite *suite
	// passedBefore holds the tests known to pass on the stored rows, which need look only at added.
	passedBefore map[*graph.Node]bool
	added        string
	// plain is set once a proof has spoilt the transaction, so that the next try uses none.
	plain bool
	files output
}

func (t *transaction) run(ctx context.Context) error {
	t.passedBefore = t.earlierPasses(ctx)
	err := t.attempt(ctx)
	if errors.Is(err, errProofAborted) {
		t.plain = true
		return t.attempt(ctx)
	}
	return err
}

func (t *transaction) attempt(ctx context.Context) error {
	target := t.node.Relation
	if !t.staged(t.node) {
		target.Name = ""
	}
	candidate, err := t.conn.Begin(ctx, target)
	if err != nil {
		return err
	}
	defer t.conn.Rollback()
	if writesItself(t.node) && len(t.tests)+len(t.Alerts[t.node]) == 0 {
		t.conn.Untested()
	}
	t.result.Untouched, t.result.Tallies, t.result.Dropped = false, nil, 0
	published := false
	defer func() { t.finishFiles(ctx, published) }()
	if err := t.hooks(ctx, t.scope, t.pre, true); err != nil {
		return err
	}
	if err := t.write(ctx, candidate); err != nil {
		return err
	}
	if err := t.hooks(ctx, t.scope, t.post, true); err != nil {
		return err
	}
	t.exposed = t.conn.Exposed()
	if err := t.checkAlerts(ctx, candidate); err != nil {
		return err
	}
	if len(t.tests) > 0 {
		if err := t.conn.Stage(ctx); err != nil {
			return err
		}
	}
	if t.suite = t.newSuite(t.conn, t.tests); t.idle {
		t.suite.results = nil // the table is as it was, so earlier verdicts may stand
	}
	t.suite.read(t.node, candidate, t.size())
	t.suite.added, t.suite.passedBefore = t.added, t.passedBefore
	if err := t.suite.run(ctx, t.plain); err != nil || firstBlocker(t.suite.results) != nil {
		return err
	}
	if len(t.passedBefore) > 0 {
		if err := t.execute(ctx, strategy.DropBatch(t.engine.Syntax())); err != nil {
			return err
		}
	}
	if err := t.keepFailures(ctx); err != nil {
		return err
	}
	if t.files != nil {
		defer t.prover.WroteFiles()
		if err := t.files.publish(ctx); err != nil {
			return err
		}
	}
	if !t.node.Writes() {
		return t.conn.Commit(ctx)
	}
	if err := t.permit(ctx); err != nil {
		return err
	}
	if err := t.ledger.Write(ctx, t.conn, t.record); err != nil {
		return err
	}
	if err := t.conn.Commit(ctx); err != nil {
		return err
	}
	published = true
	t.ledger.Committed(t.record)
	switch {
	case t.result.Untouched:
	case t.onlyAppended():
		t.prover.Appended(t.node.Relation)
	default:
		t.prover.Wrote(t.node.Relation)
	}
	if quarantine, kept := t.node.Quarantine(); kept && !t.idle {
		t.prover.Wrote(quarantine)
	}
	t.committed = t.engine.Writes().Now()
	return nil
}

func (t *transaction) keepFailures(ctx context.Context) error {
	if !t.node.Writes() || !t.traits().Transactions {
		return nil // which database a script writes is not known, and without transactions nothing is saved
	}
	return t.suite.keepFailuresWithin(ctx, t.node.Relation.Database)
}

func (t *transaction) write(ctx context.Context, candidate graph.Relation) (err error) {
	if len(t.pre) > 0 && t.node.Writes() {
		// A hook may have made or dropped the relation.
		if t.existing, err = t.conn.Lookup(ctx, t.node.Relation); err != nil {
			return err
		}
	}
	if t.node.Config.KeepExisting && t.existing != nil && !t.existing.IsView && !t.ledger.Get(t.node.Relation).Trial {
		t.record.Trial = false
		return t.execute(ctx, strategy.Plan{{Idle: true}})
	}
	job := strategy.Job{
		Node: t.node, Syntax: t.engine.Syntax(), Query: t.query, Target: candidate, Existing: t.existing,
		Extend: t.extend, Batch: t.scope.Batch, Trial: t.Empty, MayRepeat: t.evidence.Repeats && len(t.pre)+len(t.post) == 0,
		Relation: func(id string) string { return t.Runner.scope(t.conn).Ref(t.Graph.Node(id)).SQL },
	}
	if len(t.passedBefore) > 0 {
		job.Added = func(rows string) { t.added = rows }
	}
	if writer := t.node.Config.Incremental.Writer; writer != nil {
		job.WriteBatch = func(staged graph.Relation, fields []graph.Field) error {
			return writer.WriteBatch(ctx, t.scope, candidate, staged, fields)
		}
	}
	if header := t.node.Config.Header; header != "" && t.node.Config.Materialized != graph.Custom {
		if _, err := t.conn.Query(ctx, diag.Generated(header, t.node.Pos)); err != nil {
			return err
		}
	}
	if t.stream == nil && t.node.Writes() {
		if err := t.dropSides(ctx, t.ledger.Get(t.node.Relation).Stream, nil); err != nil {
			return err
		}
	}
	if job.Quarantine, err = t.quarantine(ctx); err != nil {
		return err
	}
	if err := t.judgeInlined(ctx, t.inlined); err != nil {
		return err
	}
	switch t.node.Config.Materialized {
	case graph.Script:
		_, err := t.conn.Query(ctx, t.query)
		return err
	case graph.Custom:
		return t.node.Config.Materializer.Materialize(ctx, t.scope, t.query)
	case graph.External:
		return t.stageOutput(ctx, job)
	case graph.Streaming:
		return t.updateStream(ctx, job)
	case graph.SeedTable:
		return t.load(ctx, job)
	}
	return t.execute(ctx, strategy.For(job))
}

func (t *transaction) execute(ctx context.Context, plan strategy.Plan) error {
	return execute(ctx, t.conn, plan, t.result)
}

// Execute runs a plan on conn.
func Execute(ctx context.Context, conn engine.Conn, plan strategy.Plan) error {
	return execute(ctx, conn, plan, &graph.Result{})
}

// execute runs a plan, and notes in result how many rows it wrote.
func execute(ctx context.Context, conn engine.Conn, plan strategy.Plan, result *graph.Result) error {
	for _, step := range plan {
		next, err := executeStep(ctx, conn, step, result)
		if err == nil {
			err = execute(ctx, conn, next, result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func executeStep(ctx context.Context, conn engine.Conn, step strategy.Step, result *graph.Result) (strategy.Plan, error) {
	switch {
	case step.Err != nil:
		return nil, step.Err
	case step.Note != nil:
		step.Note(result)
		return nil, nil
	case step.Ask != nil:
		return step.Ask(func(query diag.Text) ([]graph.Field, error) { return conn.Describe(ctx, query) })
	case step.Idle:
		result.RowsAffected, result.Untouched = new(int), true
		return nil, nil
	case step.Change != nil:
		return nil, conn.Apply(ctx, step.Change, func(rows int) {
			if step.Writes {
				result.RowsAffected = &rows
			}
		})
	case step.SQL.Body == "":
		return step.Then(nil)
	case step.ThenFields != nil:
		fields, err := conn.Describe(ctx, step.SQL)
		if err != nil {
			return nil, err
		}
		return step.ThenFields(fields)
	}
	rows, err := conn.Run(ctx, step.SQL)
	if err != nil {
		return nil, err
	}
	if step.Creates != nil {
		conn.Created(*step.Creates)
	}
	if count, known := engine.Count(rows); known && step.Writes {
		result.RowsAffected = &count
	}
	if step.Then != nil {
		return step.Then(rows)
	}
	return nil, nil
}
