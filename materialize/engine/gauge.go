package engine

import (
	"context"
	"sync"
	"time"
)

// Gauge tells how far the statement that runs under a context has got. It is safe for concurrent use.
type Gauge struct {
	mu    sync.Mutex
	read  func() float64
	began time.Time
}

type gaugeKey struct{}

// WithGauge returns a context whose statements report to g.
func WithGauge(ctx context.Context, g *Gauge) context.Context {
	return context.WithValue(ctx, gaugeKey{}, g)
}

// GaugeIn returns the context's gauge, or nil if nobody is looking.
func GaugeIn(ctx context.Context) *Gauge {
	g, _ := ctx.Value(gaugeKey{}).(*Gauge)
	return g
}

// Track is called by an engine as a statement starts. Until the returned function is called, other
// goroutines may call read, which gives the part that is done, from 0 to 1, or less if that is
// unknown. Track accepts a nil receiver.
func (g *Gauge) Track(read func() float64) (ended func()) {
	if g == nil {
		return func() {}
	}
	g.set(read)
	return func() { g.set(nil) }
}

func (g *Gauge) set(read func() float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.read, g.began = read, time.Now()
}

// Read returns the part of the running statement that is done, and how long that has taken.
// The part is negative if it is unknown. Read accepts a nil receiver.
func (g *Gauge) Read() (part float64, took time.Duration) {
	if g == nil {
		return -1, 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.read == nil {
		return -1, 0
	}
	return g.read(), time.Since(g.began)
}
