package materialize

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/unchanged"
	"xform/testsuite"
)

// forced names the flag that rules out skipping, if one is set.
func (r *Runner) forced() string {
	switch {
	case r.Force:
		return "--force"
	case r.FullRefresh:
		return "--full-refresh"
	case r.Empty:
		return "--empty"
	}
	return ""
}

// examine gathers the evidence on the node, also where it must run anyway: the next run needs it.
func (b *build) examine(ctx context.Context, query diag.Text) *unchanged.Case {
	subject := unchanged.Subject{Node: b.node, Query: query.Body, Rules: b.inlinedRules(), Existing: b.existing, Extend: b.extend && b.node.Delta() == nil}
	if logic := b.record.Logic; logic != nil {
		subject.Logic = fmt.Sprint(logic.Shape, logic.Items)
	}
	evidence := b.prover.Examine(ctx, b.conn, subject)
	switch last := b.ledger.Get(b.node.Relation); {
	case ranProgram(ctx):
		evidence.Reason = "it runs Python"
	case last.Trial && b.existing != nil:
		evidence.Reason = "it was last built with --empty"
	case evidence.Reason == "" && last.Node != b.node.ID:
		evidence.Reason = "another node has built its relation"
	case evidence.Reason == "" && b.lacksQuarantine(ctx):
		evidence.Reason = "its quarantine table does not exist"
	}
	evidence.Reason = cmp.Or(b.forced(), evidence.Reason)
	b.result.Reason = evidence.Reason
	return evidence
}

// leaveUnchanged gives the verdict that building the node again would give.
func (b *build) leaveUnchanged(ctx context.Context) {
	b.verdicts = b.testPublished(ctx, b.tests)
	switch blocker := firstBlocker(b.verdicts); {
	case blocker == nil && ranProgram(ctx):
		b.result.Status, b.result.Message, b.result.RowsAffected = graph.Success, "OK", new(int) // it ran, and its streams had nothing new
	case blocker == nil:
		b.result.Status, b.result.Message, b.result.Unchanged = graph.Success, "unchanged", true
	case blocker.Status == graph.Skipped:
		b.result.Status, b.result.Message = graph.Skipped, blocker.Message
	default:
		b.result.Status, b.result.Message = graph.Error, fmt.Sprintf("%s did not pass on its rows, which an earlier run published", blocker.Node.Name)
	}
}

// size returns the candidate's row count, or else that of its largest input.
func (t *transaction) size() testsuite.Size {
	if t.result.RowsAffected != nil && !t.extend {
		return testsuite.Size{Rows: *t.result.RowsAffected, Counted: len(t.post) == 0}
	}
	return testsuite.Size{Rows: t.evidence.Rows()}
}

// remember records a published node and its passed tests for later runs.
func (t *transaction) remember(ctx context.Context, began int) {
	if !t.node.Writes() || t.scope.Batch != nil {
		return
	}
	var rows *int
	if !t.extend && len(t.post) == 0 {
		rows = t.result.RowsAffected
	}
	t.evidence.Built(rows, t.result.Untouched, time.Since(t.result.Started))
	for _, verdict := range t.verdicts {
		if isClean(verdict) {
			t.prover.Try(ctx, t.conn, verdict.Node, verdict.SQL).PassedBefore(t.node.Relation, began, t.committed)
		} else {
			t.prover.Failed(verdict.Node)
		}
	}
}

// earlierPasses finds the tests of a large incremental table that are proved for its stored rows.
func (t *transaction) earlierPasses(ctx context.Context) map[*graph.Node]bool {
	rows := t.evidence.Rows()
	if !t.extend || t.node.Delta() != nil || t.node.Kind != graph.Model || t.forced() != "" || len(t.pre)+len(t.post) > 0 || t.node.Config.Header != "" || 0 <= rows && rows < testsuite.LargeRows {
		return nil
	}
	passed := map[*graph.Node]bool{}
	for _, test := range t.tests {
		if !testsuite.Provable(test) || test.Check.Subject != t.node.ID {
			continue
		}
		if compiled, err := t.Runner.scope(t.conn).Compile(ctx, test); err == nil && t.prover.Try(ctx, t.conn, test, compiled.Body).Reason == "" {
			passed[test] = true
		}
	}
	return passed
}
