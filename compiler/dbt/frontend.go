// Package dbt is the front end for dbt projects: files in, nodes out.
//
// Parse reads every file once and renders each template without a database, to learn its
// settings and what it refers to. Link resolves those references. A node's Template renders it
// again, for real, when the runner asks.
package dbt

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/project"
	"xform/compiler/python"
	"xform/compiler/value"
)

// Frontend is a project's dbt files, parsed.
type Frontend struct {
	project *project.Project
	claim   func(*diag.File) bool
	// ctx ends the renderings of Parse, Link and Inline.
	ctx  context.Context
	base jinja.Globals
	// workers runs the Python models.
	workers *python.Pool

	root    *bundle
	bundles []*bundle // the root first
	builtin *bundle
	named   map[string]*bundle // the built-in package too
	// searchOrder is the dispatch: setting, by namespace.
	searchOrder map[string][]string
	byMacro     map[*jinja.Macro]*macro
	prepared    sync.Once

	resources []*resource
	// pending holds the property entries that describe no dbt node, but may describe a foreign one.
	pending []*properties
	units   []*properties
	groups  []*properties
	index   *index
	// unparsed holds the texts of the broken files that may declare names.
	unparsed []string

	flags     *value.Dict
	defaults  sync.Map // graph.Kind to *value.Dict
	reachable sync.Map // macroInBundle to *reach
	graph     sharedGraph
	// graphDigests holds a func() string for each way in which templates read the graph.
	graphDigests sync.Map

	mu       sync.Mutex
	messages diag.List
}

// Parse reads the project and its packages, and declares the nodes with their final relations.
// The Frontend is usable even if there are errors, so that Link can report more. Each file of a
// model is first offered to claim, from any goroutine, and is left out if that takes it.
func Parse(ctx context.Context, p *project.Project, claim func(*diag.File) bool) (*Frontend, diag.List) {
	f := &Frontend{project: p, claim: claim, ctx: ctx, workers: python.NewPool(ctx, p), byMacro: map[*jinja.Macro]*macro{}}
	f.addBundles()
	files := f.findFiles()
	if len(files) == 0 && !f.hasRunHooks() {
		return f, f.takeMessages()
	}
	f.prepare()
	each(files, f.read)
	files = f.withoutPythonModules(files)
	f.collectDefinitions(files)
	each(files, f.declare)
	for _, file := range files {
		f.resources = append(f.resources, file.resources...)
	}
	f.declareRunHooks()
	described := f.applyProperties(files)
	each(f.resources, f.finish)
	f.declareTests(described)
	f.report(ctx.Err())
	return f, f.takeMessages()
}

// Nodes returns the enabled nodes. They have no edges before Link.
func (f *Frontend) Nodes() []*graph.Node {
	nodes := make([]*graph.Node, 0, len(f.resources))
	for _, r := range f.resources {
		if !r.disabled {
			nodes = append(nodes, r.Node)
		}
	}
	return nodes
}

// prepare loads what every rendering needs.
func (f *Frontend) prepare() {
	f.prepared.Do(func() {
		f.base = f.project.Base()
		f.flags = flagValues(f.project.Options.Invocation)
		f.loadBuiltinMacros()
		f.readSearchOrder()
		for _, b := range f.bundles {
			f.readSettings(b)
		}
	})
}

// report keeps an error or a warning, and returns whether there was one.
func (f *Frontend) report(err error) bool {
	if err == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.messages.Add(err)
	return true
}

// warn reports a warning under dbt's name for it.
func (f *Frontend) warn(event string, message *diag.Message) {
	message.Warning, message.Event = true, event
	f.report(message)
}

func (f *Frontend) takeMessages() diag.List {
	f.mu.Lock()
	defer f.mu.Unlock()
	messages := f.messages
	f.messages = nil
	return messages
}

// mapEach returns the result of do for every item, and works on all cores.
func mapEach[T, R any](items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		workers.Go(func() {
			for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
				results[i-1] = do(items[i-1])
			}
		})
	}
	workers.Wait()
	return results
}

func each[T any](items []T, do func(T)) {
	mapEach(items, func(item T) struct{} {
		do(item)
		return struct{}{}
	})
}
