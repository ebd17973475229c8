package materialize

import (
	"container/heap"
	"context"
	"fmt"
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
	for path := pathBack(input, t, map[*task]bool{}); path != nil; path = pathBack(input, t, map[*task]bool{}) {
		if !s.loosen(path) {
			var names strings.Builder
			for _, step := range path {
				names.WriteString(step.node.Name + " -> ")
			}
			text := fmt.Sprintf("%s reads %s, which makes a cycle: %s%[1]s", t.node.Name, node.Name, &names)
			return &diag.Message{Text: text, Hint: "remove one of these reads", Cause: graph.ErrCycle}
		}
	}
	r.postponed = true
	if !slices.Contains(t.before, input) {
		t.follow(input)
	}
	return graph.ErrPostponed
}

// pathBack returns the tasks from earlier to t, if t still waits for it.
func pathBack(t, earlier *task, seen map[*task]bool) []*task {
	if t == earlier {
		return []*task{t}
	}
	if seen[t] || t.finished > 0 {
		return nil
	}
	seen[t] = true
	for _, before := range t.before {
		if path := pathBack(before, earlier, seen); path != nil {
			return append(path, t)
		}
	}
	return nil
}

// loosen removes an edge of a path that only a test asked for, and reports whether there is one.
// That test then runs once all that it reads is published. It needs the lock.
func (s *scheduler) loosen(path []*task) bool {
	for i, t := range path[1:] {
		earlier := path[i]
		if !slices.Contains(t.forTests, earlier) {
			continue
		}
		t.before = slices.DeleteFunc(t.before, func(other *task) bool { return other == earlier })
		earlier.after = slices.DeleteFunc(earlier.after, func(other *task) bool { return other == t })
		moved := func(test *graph.Node) bool {
			own := s.of[test]
			reads := slices.Contains(own.before, earlier)
			if reads {
				own.add(test)
			}
			return reads
		}
		t.tests, t.units = slices.DeleteFunc(t.tests, moved), slices.DeleteFunc(t.units, moved)
		s.requeue(t)
		return true
	}
	return false
}

// requeue makes a task wait for those that it now follows. It needs the lock.
func (s *scheduler) requeue(t *task) {
	t.waiting, t.active = 0, false
	for _, earlier := range t.before {
		if earlier.finished == 0 {
			t.waiting++
		} else if t.blockedBy == "" {
			t.blockedBy = earlier.blockedBy
		}
	}
	if t.waiting == 0 {
		heap.Push(&s.ready, t)
		s.changed.Signal()
	}
}
