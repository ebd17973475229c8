package materialize

import (
	"slices"

	"xform/compiler/graph"
)

// hasNews reports whether a follow-up has work at a task: it is a streaming table, or comes after
// one that took new rows.
func (r *Runner) hasNews(t *task) bool {
	if t.node.Config.Materialized == graph.Streaming {
		return true
	}
	_, stirred := r.stirred.Load(t)
	return stirred
}

// stir marks all that comes after a task, and reports true, unless its results say that nothing happened.
func (r *Runner) stir(t *task, results []*graph.Result) bool {
	if len(results) > 0 && results[0].Unchanged && firstBlocker(results) == nil {
		return false
	}
	for stack := slices.Clone(t.after); len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if _, seen := r.stirred.LoadOrStore(next, true); !seen {
			stack = append(stack, next.after...)
		}
	}
	return true
}

// Idle reports whether a follow-up's results are only those of hooks that succeeded.
func Idle(results []*graph.Result) bool {
	return !slices.ContainsFunc(results, func(r *graph.Result) bool { return r.Node.Kind != graph.Operation || r.Status.Failed() })
}
