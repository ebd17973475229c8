package schedule

import (
	"context"
	"time"
)

// Scheduler runs entries one at a time, each when it is due.
type Scheduler struct {
	Memory *Memory
	Now    func() time.Time
	// Sleep returns after the given time, or once the context ends.
	Sleep func(context.Context, time.Duration)
	// Entries returns the schedules as the project now has them.
	Entries func() []*Entry
	// Run does the run that was due at the given time. It reports whether the run came to its own
	// end, in success or failure; one that was stopped is still owed.
	Run func(ctx context.Context, entry *Entry, due time.Time) (ended bool)
	// Warn reports a trouble that stops nothing.
	Warn func(error)
}

// glance is how often a waiting scheduler looks at the settings and at the clock, which may jump.
const glance = 5 * time.Second

// Serve runs until ctx ends.
func (s *Scheduler) Serve(ctx context.Context) {
	for ctx.Err() == nil {
		entries := s.Entries()
		now := s.Now()
		first, due := s.earliest(entries, now)
		if first == nil || due.After(now) {
			s.Sleep(ctx, min(glance, due.Sub(now)))
			continue
		}
		// However many times have passed, this one run serves them all.
		through := now
		if first.every > 0 && now.Sub(due) < first.every/2 {
			through = due // so that the interval does not drift
		}
		if s.Run(ctx, first, due) {
			s.serve(first, through)
		}
	}
}

func (s *Scheduler) earliest(entries []*Entry, now time.Time) (first *Entry, at time.Time) {
	at = now.Add(glance)
	for _, entry := range entries {
		due, isNew := s.Memory.Due(entry, now)
		if isNew {
			s.serve(entry, now)
		}
		if !due.IsZero() && due.Before(at) {
			first, at = entry, due
		}
	}
	return first, at
}

func (s *Scheduler) serve(entry *Entry, through time.Time) {
	if err := s.Memory.serve(entry, through); err != nil {
		s.Warn(err)
	}
}
