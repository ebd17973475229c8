package materialize

import (
	"container/heap"
	"context"
	"slices"
	"sync"

	"xform/compiler/graph"
)

// scheduler hands out the tasks that wait for nothing, the one with the longest path ahead first.
type scheduler struct {
	mu       sync.Mutex
	changed  sync.Cond
	ready    readyTasks
	of       map[*graph.Node]*task
	finished int
}

// schedule performs every task after those that it waits for. perform returns the name of the
// node that failed, which blocks the task's followers.
func (r *Runner) schedule(ctx context.Context, tasks []*task, perform func(context.Context, *task) (failed string)) {
	defer r.files.Close()
	s := &scheduler{of: make(map[*graph.Node]*task, len(tasks))}
	s.changed.L = &s.mu
	r.measure(tasks)
	for _, t := range tasks {
		s.of[t.node], t.waiting = t, len(t.before)
	}
	for _, t := range tasks {
		if len(t.before) == 0 {
			heap.Push(&s.ready, t)
		}
	}
	var workers sync.WaitGroup
	for range r.Workers {
		workers.Go(func() {
			for try := s.next(nil); try != nil; try = s.next(try) {
				switch t := try.task; {
				case t.idle():
				case ctx.Err() != nil:
					r.skipTask(t, context.Cause(ctx).Error())
				case t.blockedBy != "":
					r.skipTask(t, t.blockedBy+" failed")
				default:
					t.blockedBy = perform(context.WithValue(r.Gauges.follow(ctx, t), runningKey{}, try), t)
				}
				if try.postponed {
					r.postponed.Store(try.task.node, true)
				}
				for _, clean := range try.cleanups {
					clean()
				}
			}
		})
	}
	workers.Wait()
}

func (r *Runner) skipTask(t *task, reason string) {
	if t.selected {
		r.skip(t.node, reason)
	}
	for _, test := range slices.Concat(t.units, t.tests) {
		r.skip(test, reason)
	}
}

// next takes back a try, if any, and waits for another task. It returns nil at the end.
func (s *scheduler) next(last *running) *running {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last != nil && last.postponed {
		last.task.units = nil // they have run
		s.requeue(last.task)
	} else if last != nil {
		s.finish(last.task)
	}
	for len(s.ready) == 0 {
		if s.finished == len(s.of) {
			return nil
		}
		s.changed.Wait()
	}
	t := heap.Pop(&s.ready).(*task)
	t.active = true
	return &running{scheduler: s, task: t, since: s.finished}
}

func (s *scheduler) finish(done *task) {
	s.finished++
	done.finished = s.finished
	for _, t := range done.after {
		if t.active {
			continue // it has just found that it needs done, and counts again when it is requeued
		}
		if t.blockedBy == "" {
			t.blockedBy = done.blockedBy
		}
		if t.waiting--; t.waiting == 0 {
			heap.Push(&s.ready, t)
		}
	}
	if len(s.ready) > 1 || s.finished == len(s.of) {
		s.changed.Broadcast()
	}
}

// measure sets each task's height: the milliseconds on the longest path from it to the end, by
// the last run's timings.
func (r *Runner) measure(tasks []*task) {
	var measured []*task
	for _, t := range tasks {
		if t.waiting = len(t.after); t.waiting == 0 {
			measured = append(measured, t)
		}
	}
	for i := 0; i < len(measured); i++ {
		t := measured[i]
		if !t.idle() {
			t.height++
		}
		if t.selected && r.prover != nil {
			t.height += int(1000 * r.prover.Seconds(t.node))
		}
		for _, earlier := range t.before {
			earlier.height = max(earlier.height, t.height)
			if earlier.waiting--; earlier.waiting == 0 {
				measured = append(measured, earlier)
			}
		}
	}
}

type readyTasks []*task

func (q readyTasks) Len() int      { return len(q) }
func (q readyTasks) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *readyTasks) Push(t any)   { *q = append(*q, t.(*task)) }

func (q readyTasks) Less(i, j int) bool {
	if q[i].height != q[j].height {
		return q[i].height > q[j].height
	}
	return q[i].node.ID < q[j].node.ID
}

func (q *readyTasks) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
