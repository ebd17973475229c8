package materialize

import (
	"context"
	"errors"
	"slices"

	"xform/compiler/graph"
	"xform/materialize/engine"
)

// perform runs one task, and returns the name of the node that failed in it, if one did.
func (r *Runner) perform(ctx context.Context, t *task) (failed string) {
	if r.FollowUp && !r.hasNews(t) {
		return ""
	}
	var results []*graph.Result
	report := func(more ...*graph.Result) {
		if isPostponed(ctx) {
			return
		}
		results = append(results, more...)
		r.finish(more...)
	}
	for _, unit := range t.units {
		report(r.unitTest(withMockedInputs(ctx), unit))
	}
	switch blocker := firstBlocker(results); {
	case blocker != nil:
		r.skipTask(&task{node: t.node, selected: t.selected, tests: t.tests}, blocker.Node.Name+" failed")
	case !t.selected:
		report(r.testPublished(ctx, t.tests)...)
	case t.node.Kind == graph.Source:
		report(r.checkFreshness(ctx, t.node))
		report(r.testPublished(ctx, t.tests)...)
	case !t.node.Builds():
		report(&graph.Result{Node: t.node, Status: graph.NoOp, Message: "NO-OP"})
	case t.node.Kind == graph.Snapshot || !r.staged(t.node):
		// A snapshot's source moves on, so a version that is held back would be lost.
		if report(r.build(ctx, t.node, nil)...); firstBlocker(results) == nil {
			report(r.testPublished(ctx, t.tests)...)
		} else {
			r.skipTask(&task{tests: t.tests}, t.node.Name+" failed")
		}
	default:
		if built := r.build(ctx, t.node, t.tests); !r.FollowUp || r.stir(t, built) {
			report(built...)
		}
	}
	if blocker := firstBlocker(results); blocker != nil {
		return blocker.Node.Name
	}
	return ""
}

// firstBlocker returns the first result that is not good enough to build on.
func firstBlocker(results []*graph.Result) *graph.Result {
	if i := slices.IndexFunc(results, func(r *graph.Result) bool { return r.Status.Failed() || r.Status == graph.Skipped }); i >= 0 {
		return results[i]
	}
	return nil
}

// retrying runs attempt beside other transactions and, if it conflicts with one, again alone.
func (r *Runner) retrying(attempt func() error) error {
	r.alone.RLock()
	err := attempt()
	r.alone.RUnlock()
	if !errors.Is(err, engine.ErrConflict) {
		return err
	}
	r.alone.Lock()
	defer r.alone.Unlock()
	return attempt()
}
