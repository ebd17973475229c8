package materialize

import (
	"context"
	"slices"
	"sync"

	"xform/compiler/graph"
	"xform/materialize/engine"
)

// Gauges holds a gauge for each node that is being worked on. The zero value is ready.
type Gauges struct{ byNode sync.Map }

// Of returns the gauge of a node's statements, or nil.
func (g *Gauges) Of(node *graph.Node) *engine.Gauge {
	found, _ := g.byNode.Load(node)
	gauge, _ := found.(*engine.Gauge)
	return gauge
}

// follow returns the context in which to perform a task. It accepts a nil receiver.
func (g *Gauges) follow(ctx context.Context, t *task) context.Context {
	if g == nil {
		return ctx
	}
	gauge := &engine.Gauge{}
	for _, node := range slices.Concat([]*graph.Node{t.node}, t.units, t.tests) {
		g.byNode.Store(node, gauge)
	}
	return engine.WithGauge(ctx, gauge)
}
