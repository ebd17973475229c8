// Package bind finds the columns of a project's nodes, and the errors in their SQL, without
// building them. Each node becomes an empty table in a database that lives only in memory, or for
// a cluster a query of its columns.
package bind

import (
	"cmp"
	"context"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/lineage"
	"xform/compiler/project"
	"xform/materialize"
	"xform/materialize/engine"
)

// Options says what to bind.
type Options struct {
	Graph  *graph.Graph
	Target project.Target
	// Selected nodes are bound with all that they read.
	Selected []*graph.Node
	// Built may give Lineage the columns of the nodes that are built from their present code.
	Built map[*graph.Node][]graph.Field
	// Log and Warn receive what templates say, as in graph.Run.
	Log  func(level graph.LogLevel, text string)
	Warn func(warning *diag.Message) error
}

// Outcome is what became of one node. It has passed if it has neither Err nor Reason.
type Outcome struct {
	Node *graph.Node
	// Fields holds the node's columns, and is nil where they are not known.
	Fields []graph.Field
	Err    *diag.Message
	// Reason says why the node cannot be checked.
	Reason string
	// Cause is the node upstream whose error or reason keeps this one from being checked.
	Cause *graph.Node
}

// Passed reports whether the node was checked and has no error.
func (o *Outcome) Passed() bool { return o.Err == nil && o.Reason == "" }

// Check binds the selected nodes and all that they read, and returns their outcomes, parents first.
func Check(ctx context.Context, options Options) ([]*Outcome, error) {
	b := newBinder(options)
	defer b.sandbox.close()
	items := b.inOrder(options.Selected)
	if err := b.bindAll(ctx, items); err != nil {
		return nil, err
	}
	outcomes := make([]*Outcome, len(items))
	for i, it := range items {
		outcomes[i] = &it.Outcome
	}
	return outcomes, nil
}

// item is one node on its way through the binder.
type item struct {
	Outcome
	// standIn is the empty table that other nodes read in the node's place.
	standIn graph.Relation
	parents []*item
	// declared marks a source whose columns come from its YAML.
	declared bool
	once     sync.Once
	done     chan struct{}

	tree     *lineage.Tree
	parseErr error
	// asBuilt marks a model that is not bound, and unparsed is its query until parseBuilt.
	asBuilt  bool
	unparsed string
	table    *lineage.Table
}

type binder struct {
	Options
	sandbox *sandbox
	// cluster, if the target is one, binds in the sandbox's place.
	cluster engine.Engine
	run     *graph.Run
	items   map[*graph.Node]*item
	// owners gives the item behind a stand-in: its writer, or else a source.
	owners map[graph.Relation]*item
	// tracing keeps each query's parse tree, even if it cannot be bound, and spares the checks.
	tracing bool
	// lapse says what on-run-start left undone, which may be why a table or a macro is missing.
	lapse string
}

func newBinder(options Options) *binder {
	b := &binder{
		Options: options, run: &graph.Run{Graph: options.Graph, Log: options.Log, Warn: options.Warn},
		items: make(map[*graph.Node]*item, len(options.Graph.Nodes)), owners: map[graph.Relation]*item{},
	}
	b.run.Whole = func(node *graph.Node) graph.Template {
		return materialize.Flattened(node, b.engine().Syntax()).Template
	}
	if options.Target.Cluster != nil {
		b.cluster = materialize.Open(options.Target)
		b.run.TimeType = b.cluster.Syntax().Traits().TimeType
	}
	for _, node := range options.Selected {
		b.run.Selected = append(b.run.Selected, node.ID)
	}
	for _, node := range options.Graph.Nodes {
		it := &item{Outcome: Outcome{Node: node}, standIn: b.standInFor(node), done: make(chan struct{})}
		b.items[node] = it
		if key := it.standIn.Key(); key.Name != "" && (node.Kind != graph.Source || b.owners[key] == nil) {
			b.owners[key] = it
		}
	}
	b.sandbox = newSandbox(options.Target, b.owners)
	return b
}

func (b *binder) engine() engine.Engine { return cmp.Or[engine.Engine](b.cluster, b.sandbox.memory) }

func (b *binder) standInFor(node *graph.Node) graph.Relation {
	switch {
	case node.Inlined():
		name := (&graph.Scope{Run: b.run}).Ref(node).Relation.Name
		return graph.Relation{Database: b.Target.Database, Schema: graph.LedgerSchema, Name: name}
	case node.Location != "":
		return graph.Relation{Database: b.Target.Database, Schema: graph.LedgerSchema + " " + node.ID, Name: node.Relation.Name}
	case node.Kind == graph.Source || node.Builds() && node.Writes():
		return b.qualified(node.Relation)
	}
	return graph.Relation{}
}

func (b *binder) qualified(relation graph.Relation) graph.Relation {
	if relation.Database == "" {
		relation.Database = b.Target.Database
	}
	if relation.Schema == "" {
		relation.Schema = "main"
	}
	return relation
}

// inOrder returns the items of nodes and of all that they read, parents first. A source reads
// the seed or the model that fills it.
func (b *binder) inOrder(nodes []*graph.Node) (ordered []*item) {
	finished := map[*item]bool{}
	var visit func(*item) bool
	visit = func(it *item) bool {
		if complete, seen := finished[it]; seen {
			return complete
		}
		finished[it], it.parents = false, nil
		var parents []*item
		for _, parent := range b.Graph.Parents(it.Node) {
			parents = append(parents, b.items[parent])
		}
		if writer := b.writerOf(it); writer != nil {
			parents = append(parents, writer)
		}
		for _, parent := range parents {
			if visit(parent) {
				it.parents = append(it.parents, parent)
			} else {
				it.Reason = "it is in a cycle of sources and the models that fill them"
			}
		}
		finished[it], ordered = true, append(ordered, it)
		return true
	}
	for _, node := range nodes {
		visit(b.items[node])
	}
	return ordered
}

// writerOf returns the seed or the model that fills a source, or nil.
func (b *binder) writerOf(source *item) *item {
	if owner := b.owners[source.standIn.Key()]; source.Node.Kind == graph.Source && owner.Node.Kind != graph.Source {
		return owner
	}
	return nil
}

// open readies the sandbox, with what on-run-start defines.
func (b *binder) open(ctx context.Context) error {
	if b.cluster != nil {
		return b.reachCluster(ctx)
	}
	if err := b.sandbox.open(ctx); err != nil {
		return err
	}
	if len(b.Graph.OnRunStart) > 0 {
		b.sandbox.mirror(ctx)
	}
	for _, hook := range b.Graph.OnRunStart {
		b.with(ctx, b.items[hook], func(w *work) {
			w.replay(ctx, hook.Template)
			if b.lapse == "" {
				b.lapse = w.lapse
			}
		})
	}
	return nil
}

func (b *binder) bindAll(ctx context.Context, items []*item) error {
	if err := b.open(ctx); err != nil {
		return err
	}
	var all sync.WaitGroup
	cores := make(chan struct{}, materialize.Workers(b.engine(), 0))
	for _, it := range items {
		all.Go(func() {
			defer close(it.done)
			for _, parent := range it.parents {
				<-parent.done
			}
			cores <- struct{}{}
			b.bind(ctx, it)
			<-cores
		})
	}
	all.Wait()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	for _, warning := range b.sandbox.warnings {
		if err := b.Warn(warning); err != nil {
			return err
		}
	}
	return nil
}

// bind settles an item whose parents are settled, unless that has been done.
func (b *binder) bind(ctx context.Context, it *item) {
	it.once.Do(func() {
		for _, parent := range it.parents {
			if parent.Fields == nil && !parent.Passed() && (parent.standIn.Name != "" || parent.Node.Config.Materialized == graph.Script && parent.Err != nil) {
				it.blockedBy(parent)
				break
			}
		}
		switch {
		case ctx.Err() != nil || !it.Passed() && !b.tracing:
		case b.cluster != nil:
			b.bindOnCluster(ctx, it)
		default:
			b.with(ctx, it, func(w *work) { w.settle(ctx) })
		}
	})
}

func (it *item) blockedBy(parent *item) {
	if it.Cause = parent.Cause; it.Cause == nil {
		it.Cause = parent.Node
	}
	it.Reason = "it reads " + Name(parent.Node) + ", whose columns are not known"
}

func (b *binder) with(ctx context.Context, it *item, do func(*work)) {
	conn, err := b.sandbox.connect(ctx)
	if err != nil {
		it.Err = diag.Wrap(it.Node.Pos, err)
		return
	}
	w := &work{binder: b, item: it, conn: conn}
	do(w)
	b.sandbox.release(conn, w.altered)
}
