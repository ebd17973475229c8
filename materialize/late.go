package materialize

import (
	"container/heap"
	"context"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// running is one try at a task. A try that reads a node which is not built yet is given up, and the
// task follows that node from then on. Nothing waits while it holds a connection or a worker.
type running struct {
	scheduler *scheduler
	task      *task
	// since is how many tasks had finished when it began. A later one's rows may be invisible to it.
	since     int
	postponed bool
	opaque    bool
	cleanups  []func()
}

type runningKey struct{}

func runningIn(ctx context.Context) *running {
	r, _ := ctx.Value(runningKey{}).(*running)
	return r
}

// withMockedInputs returns a context whose reads wait for nothing, and say nothing of the task.
func withMockedInputs(ctx context.Context) context.Context {
	return context.WithValue(ctx, runningKey{}, (*running)(nil))
}

// isPostponed reports whether the context's task will be tried again, so has no result yet.
func isPostponed(ctx context.Context) bool {
	r := runningIn(ctx)
	return r != nil && r.postponed
}

// await orders the task after a node's, and returns an error unless that had finished.
func (r *running) await(node *graph.Node) error {
	s, t := r.scheduler, r.task
	s.mu.Lock()
	defer s.mu.Unlock()
	input := s.of[node]
	switch {
	case input == nil:
		return nil
	case input.finished > 0 && input.finished <= r.since && input.blockedBy == "":
		return nil
	}
	if path := pathBack(input, t, map[*task]bool{}); path != nil {
		return diag.Errorf(diag.Pos{}, "%s reads %s, which makes a cycle: %s -> %s", t.node.Name, node.Name, strings.Join(path, " -> "), t.node.Name).
			WithHint("remove one of these reads")
	}
	r.postponed = true
	if !slices.Contains(t.before, input) {
		t.follow(input)
	}
	return graph.ErrPostponed
}

// pathBack returns the names from earlier to t, if t still waits for it.
func pathBack(t, earlier *task, seen map[*task]bool) []string {
	if t == earlier {
		return []string{t.node.Name}
	}
	if seen[t] || t.finished > 0 {
		return nil
	}
	seen[t] = true
	for _, before := range t.before {
		if path := pathBack(before, earlier, seen); path != nil {
			return append(path, t.node.Name)
		}
	}
	return nil
}

// requeue makes a postponed task wait for those that it now follows. It needs the lock.
func (s *scheduler) requeue(t *task) {
	t.waiting, t.active, t.units = 0, false, nil
	for _, earlier := range t.before {
		if earlier.finished == 0 {
			t.waiting++
		} else if t.blockedBy == "" {
			t.blockedBy = earlier.blockedBy
		}
	}
	if t.waiting == 0 {
		heap.Push(&s.ready, t)
	}
}
