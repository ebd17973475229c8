package materialize

import (
	"context"
	"fmt"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/delta"
	"xform/materialize/engine"
	"xform/materialize/ledger"
)

// build is the building of one node on one connection.
type build struct {
	*Runner
	node   *graph.Node
	tests  []*graph.Node
	conn   engine.Conn
	result *graph.Result
	// verdicts holds the tests' results, once they have run.
	verdicts []*graph.Result

	existing *graph.Stored
	extend   bool
	exposed  bool          // a statement that cannot be undone has changed the relation
	record   ledger.Record // as it will be once the node is published
	inlined  []inlinedRows
	delta    *delta.Table // that the node writes
	stream   *streamRun
}

// build writes a node, tests it and publishes it. It returns the node's result, then the tests'.
func (r *Runner) build(ctx context.Context, node *graph.Node, tests []*graph.Node) []*graph.Result {
	b := &build{Runner: r, node: node, tests: tests, result: r.start(node)}
	err := r.withConn(ctx, func(conn engine.Conn) error {
		b.conn = conn
		if err := b.runAgainIfOvertaken(ctx); err != nil || b.result.Status != graph.Success {
			return err
		}
		return b.permit(ctx)
	})
	conclude(ctx, b.result, err)
	if b.verdicts == nil {
		for _, test := range tests {
			b.verdicts = append(b.verdicts, skipped(test, node.Name+" was not built"))
		}
	}
	return append([]*graph.Result{b.result}, b.verdicts...)
}

func (b *build) run(ctx context.Context) error {
	if b.node.Config.Materialized == graph.Streaming {
		return b.runStream(ctx)
	}
	if err := b.survey(ctx); err != nil {
		return err
	}
	if b.node.Delta() != nil {
		return b.buildDelta(ctx)
	}
	if err := b.spareStream(); err != nil {
		return err
	}
	if b.extend && b.node.Config.Materialized == graph.Incremental {
		if err := b.checkLogic(ctx); err != nil {
			return err
		}
	}
	if b.node.Config.Materialized == graph.Incremental && b.node.Config.Incremental.Strategy == graph.Microbatch {
		return b.runBatches(ctx)
	}
	return b.publish(ctx, nil, b.node.Config.PreHooks, b.node.Config.PostHooks)
}

// survey looks at what has the node's name, and decides whether to extend or replace it.
func (b *build) survey(ctx context.Context) (err error) {
	b.record = ledger.Record{Relation: b.node.Relation, Node: b.node.ID, Materialized: b.node.Config.Materialized, Invocation: b.Invocation.ID}
	if !b.node.Writes() {
		return nil
	}
	if b.existing, err = b.conn.Lookup(ctx, b.node.Relation); err != nil {
		return err
	}
	last := b.ledger.Get(b.node.Relation)
	b.record.Quarantine = last.Quarantine
	if b.node.Config.Materialized == graph.History {
		b.record.ValidTo = b.node.Config.Snapshot.Names.ValidTo
	} else if err := b.spareHistory(ctx, last); err != nil {
		return err
	}
	if b.stream != nil {
		b.extend, err = b.extendsStream(ctx, last)
	} else if b.extend, err = b.extends(ctx, b.conn, b.node, b.existing, last.Trial); b.extend {
		b.record.Logic, b.record.Through = last.Logic, last.Through
	}
	b.record.Trial = b.Empty && (!b.extend || last.Trial)
	if err != nil {
		return err
	}
	return b.refuseTrialInputs()
}

// extends reports whether building node adds to what exists, where otherwise it replaces it.
func (r *Runner) extends(ctx context.Context, conn engine.Conn, node *graph.Node, existing *graph.Stored, trial bool) (bool, error) {
	switch kind := node.Config.Materialized; {
	case existing == nil || existing.IsView:
		return false, nil
	case kind != graph.Incremental:
		return kind == graph.History, nil
	case trial && !r.Empty:
		// Adding to the empty table of a trial run would leave out all the older rows.
		rows, err := conn.Run(ctx, diag.Plain("select 1 from "+node.Relation.SQL()+" limit 1"))
		if err != nil || len(rows.Values) == 0 {
			return false, err
		}
	}
	if _, resumed := r.Batches[node.ID]; resumed {
		return true, nil // a full refresh that stopped part way has already replaced the table
	}
	if node.Config.FullRefresh != nil {
		return !*node.Config.FullRefresh, nil
	}
	return !r.FullRefresh, nil
}

// spareHistory refuses to put anything else in the place of a snapshot's table.
func (b *build) spareHistory(ctx context.Context, last ledger.Record) error {
	if b.existing == nil || b.existing.IsView || last.Materialized != graph.History {
		return nil
	}
	fields, err := graph.Fields(ctx, b.conn, b.node.Relation)
	if graph.FindField(fields, last.ValidTo) < 0 {
		return err
	}
	return diag.Errorf(b.node.Pos, "%s would replace %s, which holds the history of %s", b.node.Name, b.node.Relation, last.Node).
		WithHint("give the %s another name; or, if that history is not needed, drop the table yourself", b.node.Kind)
}

// publish takes the node, or one batch of it, from rendering to commit.
func (b *build) publish(ctx context.Context, batch *graph.Batch, pre, post []graph.Hook) error {
	scope := b.scope(b.conn)
	scope.Batch, scope.Incremental = batch, b.extend && b.node.Kind == graph.Model
	watchInlined(scope, &b.inlined)
	query, err := b.render(ctx, scope)
	if err != nil {
		return err
	}
	if b.Empty && b.node.Config.Materialized == graph.Script {
		b.result.Status, b.result.Message = graph.NoOp, "a trial run leaves scripts out"
		return nil
	}
	if err := b.noteDeltaReads(ctx, query); err != nil {
		return err
	}
	began := b.engine.Writes().Now()
	evidence := b.examine(ctx, query)
	if evidence.Reason == "" {
		b.leaveUnchanged(ctx)
		return nil
	}
	// A custom materialization runs the hooks itself. In a trial run they might delete rows that
	// nothing then puts back.
	if b.node.Config.Materialized == graph.Custom || b.Empty && b.extend {
		pre, post = nil, nil
	}
	if err := b.hooks(ctx, scope, pre, false); err != nil {
		return err
	}
	tx := &transaction{build: b, scope: scope, query: query, pre: pre, post: post, evidence: evidence, began: began}
	if err := b.retrying(func() error { return tx.run(ctx) }); err != nil {
		b.verdicts = nil
		return err
	}
	if tx.idle {
		b.leaveUnchanged(ctx)
		return nil
	}
	b.verdicts = tx.suite.keepFailures(ctx)
	if blocker := firstBlocker(b.verdicts); blocker != nil {
		b.holdBack(ctx, blocker)
		return nil
	}
	b.result.Status, b.result.Message = graph.Success, "OK"
	if b.node.Kind == graph.Seed && b.result.RowsAffected != nil {
		b.result.Message = fmt.Sprint("INSERT ", *b.result.RowsAffected)
	}
	if err := b.hooks(ctx, scope, post, false); err != nil {
		return diag.Wrap(b.node.Pos, err).WithNote(diag.Pos{}, "%s was published before this hook ran", b.node.Name)
	}
	tx.remember(ctx, began)
	return nil
}

// render returns the node's query. It runs outside the transaction, as it does in dbt.
func (b *build) render(ctx context.Context, scope *graph.Scope) (diag.Text, error) {
	defer func() { b.result.Rendered = time.Now() }()
	if b.node.Template == nil || b.stream != nil {
		return diag.Text{}, nil
	}
	defer b.spareRealRows(scope)()
	definesLogic := b.node.Config.Materialized == graph.Incremental && !b.extend
	var query diag.Text
	var err error
	if definesLogic && scope.Batch == nil && !scope.Empty && !isProgram(b.node) {
		query, b.record.Logic, err = b.compileLogic(ctx, scope, &ledger.Logic{})
	} else if query, err = scope.Compile(ctx, b.node); err == nil && definesLogic {
		err = b.adoptLogic(ctx)
	}
	if err != nil {
		return query, err
	}
	if b.result.SQL = query.Body; ranProgram(ctx) {
		if err := b.adoptProgram(); err != nil {
			return query, err
		}
	}
	if kind := b.node.Config.Materialized; kind == graph.Script || kind == graph.Custom {
		return query, nil
	}
	return b.oneQuery(query)
}

// OneQuery returns a node's SQL without its semicolons, or an error unless it is one statement.
func OneQuery(node *graph.Node, query diag.Text) (diag.Text, error) {
	if sqlscan.Verb(query.Body) == "" {
		return query, diag.Errorf(node.Pos, "%s has no SQL", node.Name).WithHint("write a SELECT, or disable it")
	}
	query = sqlscan.TrimSemicolons(query)
	if strings.Contains(query.Body, ";") {
		if statements := sqlscan.Split(query); len(statements) > 1 {
			return query, statements[1].ErrorAt(0, "%s has a second statement, but a %s is one query", node.Name, node.Kind).
				WithHint("move the others to a pre-hook or a post-hook")
		}
	}
	return query, nil
}

func (b *build) oneQuery(query diag.Text) (diag.Text, error) {
	query, err := OneQuery(b.node, query)
	if err != nil {
		return query, err
	}
	if kind := b.node.Config.Materialized; b.Empty && (kind == graph.Incremental || kind == graph.History) {
		// Even from no input a query may give rows, and these tables would keep them.
		query = diag.Surround("select * from (\n", query, "\n) as trial limit 0")
	}
	return query, nil
}

func (b *build) hooks(ctx context.Context, scope *graph.Scope, hooks []graph.Hook, inTransaction bool) error {
	for _, hook := range hooks {
		if hook.InTransaction != inTransaction {
			continue
		}
		if err := runHook(ctx, scope, hook); err != nil {
			return err
		}
	}
	return nil
}

func runHook(ctx context.Context, scope *graph.Scope, hook graph.Hook) error {
	script, err := hook.Template.Render(ctx, scope)
	if err == nil {
		_, err = scope.Session.Query(ctx, script)
	}
	return err
}

// holdBack explains a node that its tests kept from being published.
func (b *build) holdBack(ctx context.Context, blocker *graph.Result) {
	if blocker.Status == graph.Skipped && ctx.Err() != nil {
		b.result.Status, b.result.Message = graph.Skipped, blocker.Message
		return
	}
	outcome := "readers keep the old rows"
	switch {
	case b.exposed:
		outcome = "but one of its own statements changed it at once, and that stays"
	case b.existing == nil:
		outcome = "it was not created"
	case b.existing.IsView && b.node.Config.Materialized == graph.View:
		outcome = "the old definition stays, but a view holds no rows, so it shows whatever its inputs now hold"
	}
	b.result.RowsAffected = nil
	b.result.Status, b.result.Message = graph.Error, fmt.Sprintf("rolled back because %s did not pass; %s", blocker.Node.Name, outcome)
}
