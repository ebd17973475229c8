package dbt

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"xform/compiler/graph"
	"xform/compiler/jinja/pylib"
	"xform/compiler/manifest"
	"xform/compiler/value"
)

// entryOf returns a node's entry in manifest.json.
func entryOf(node *graph.Node) *value.Dict {
	parsed, _ := value.ParseJSON(manifest.AppendNode(nil, node)) // AppendNode writes valid JSON
	entry, _ := value.AsDict(parsed)
	return entry
}

// defaultsOf returns dbt's config of a kind of node that sets nothing. Nobody may change it.
func (f *Frontend) defaultsOf(kind graph.Kind) *value.Dict {
	defaults, known := f.defaults.Load(kind)
	if !known {
		defaults, _ = f.defaults.LoadOrStore(kind, dictAt(entryOf(&graph.Node{Kind: kind}), "config"))
	}
	return defaults.(*value.Dict)
}

// setting returns the node's value of a key, or else dbt's default.
func (f *Frontend) setting(node *graph.Node, key string) (any, bool) {
	if v, ok := node.Settings.Lookup(key); ok {
		return v, true
	}
	return f.defaultsOf(node.Kind).Lookup(key)
}

// configOf returns a copy of the settings over dbt's defaults.
func (f *Frontend) configOf(kind graph.Kind, settings *value.Dict) *value.Dict {
	defaults := f.defaultsOf(kind)
	config := mergeByKey("config", defaults, settings)
	for _, key := range []string{"contract", "docs"} {
		if given := dictAt(settings, key); given != nil {
			config.Set(key, mergeByKey(key, dictAt(defaults, key), given))
		}
	}
	return value.DeepCopy(config).(*value.Dict)
}

// nodeObject returns a node as templates see it.
func (f *Frontend) nodeObject(node *graph.Node) *record {
	return &record{whole: func() *value.Dict { return entryOf(node) }, quick: func(name string) (any, bool) {
		switch name {
		case "name":
			return node.Name, true
		case "unique_id":
			return node.ID, true
		case "resource_type":
			return string(node.Kind), true
		case "package_name":
			return node.Package, true
		case "original_file_path":
			return node.Path, true
		case "database":
			return node.Relation.Database, true
		case "schema":
			return node.Relation.Schema, true
		case "alias", "identifier":
			return node.Relation.Name, true
		case "fqn":
			return value.Strings(node.FQN), true
		case "tags":
			return value.Strings(node.Tags), true
		case "version":
			return node.Version, true
		case "config":
			return f.configOf(node.Kind, node.Settings), true
		}
		return nil, false
	}}
}

// model returns `model`, which has no keys whose value is None.
func (x *rendering) model() *record {
	node := x.node.Node
	if node.Settings == nil {
		early := *node
		early.Settings = x.f.gather(x.node).merged()
		node = &early
	}
	running := compiledFields(textOf(x.held["compiled_code"]))
	if x.scope != nil && x.scope.Batch != nil {
		running.Set("batch", batchObject(x.scope.Batch, node.Config.Incremental.BatchSize))
	}
	plain := x.f.nodeObject(node)
	return &record{
		quick: func(name string) (any, bool) {
			if v, ok := running.Lookup(name); ok {
				return v, true
			}
			v, ok := plain.quick(name)
			return v, ok && v != nil
		},
		whole: func() *value.Dict {
			fields := value.NewDict()
			for key, v := range plain.whole().All() {
				if v != nil {
					fields.Set(key, v)
				}
			}
			fields.Update(running)
			return fields
		},
	}
}

// compiledFields returns what a node gains by being rendered to code, if it was.
func compiledFields(code string) *value.Dict {
	if code == "" {
		return value.NewDict()
	}
	return value.NewDict("compiled", true, "compiled_code", code, "compiled_sql", code)
}

func batchObject(batch *graph.Batch, size string) *value.Dict {
	layout := map[string]string{"hour": "20060102T15", "day": "20060102", "month": "200601", "year": "2006"}[size]
	return value.NewDict("id", batch.Start.UTC().Format(layout),
		"event_time_start", pylib.DateTime(batch.Start.UTC(), true), "event_time_end", pylib.DateTime(batch.End.UTC(), true))
}

// sharedGraph is Jinja's `graph`. Packages write to it, so one rendering at a time has it.
type sharedGraph struct {
	sync.Mutex
	run   *graph.Run
	value *value.Dict
}

func (x *rendering) graph() *value.Dict {
	if x.scope == nil {
		return value.NewDict()
	}
	shared := &x.f.graph
	if !x.hasGraph() {
		shared.Lock()
		x.holdsGraph = true
	}
	if shared.run != x.scope.Run {
		shared.run, shared.value = x.scope.Run, x.f.graphValue(x.scope.Graph)
	}
	return shared.value
}

// hasGraph reports whether the lock is held by this rendering, or by one that waits for it: a
// template's query renders the ephemeral models that it reads.
func (x *rendering) hasGraph() bool {
	outer, _ := x.ctx.Value(outerRendering{}).(*rendering)
	return x.holdsGraph || outer != nil && outer.hasGraph()
}

func (f *Frontend) graphValue(g *graph.Graph) *value.Dict {
	all := value.NewDict("exposures", value.NewDict(), "functions", value.NewDict(), "groups", f.groupEntries(), "metrics", value.NewDict(),
		"nodes", value.NewDict(), "sources", value.NewDict(), "semantic_models", value.NewDict(), "saved_queries", value.NewDict())
	// Templates loop over the nodes, so they keep the order of declaration, as in dbt.
	var nodes []*graph.Node
	for _, r := range f.resources {
		if g.Node(r.ID) == r.Node && r.Kind != graph.UnitTest {
			nodes = append(nodes, r.Node)
		}
	}
	for i, entry := range mapEach(nodes, entryOf) {
		cmp.Or(dictAt(all, section(nodes[i].Kind)), dictAt(all, "nodes")).Set(nodes[i].ID, entry)
	}
	return all
}

// holdResults makes what only on-run-end hooks see.
func (x *rendering) holdResults() {
	results := value.NewList()
	var schemas, pairs []any
	seen := map[graph.Relation]bool{}
	for _, result := range x.scope.Results {
		if result.Node.Kind == graph.Operation {
			continue
		}
		results.Items = append(results.Items, x.f.resultObject(result))
		place := graph.Relation{Database: result.Node.Relation.Database, Schema: result.Node.Relation.Schema}
		if result.Node.Writes() && !result.Status.Failed() && result.Status != graph.Skipped && !seen[place] {
			seen[place] = true
			pairs = append(pairs, value.Tuple{place.Database, place.Schema})
			if !slices.Contains(schemas, any(place.Schema)) {
				schemas = append(schemas, place.Schema)
			}
		}
	}
	x.hold("results", results)
	x.hold("schemas", value.NewList(schemas...))
	x.hold("database_schemas", value.NewList(pairs...))
}

func (f *Frontend) resultObject(result *graph.Result) *record {
	count := func(n *int) any {
		if n == nil {
			return nil
		}
		return *n
	}
	phase := func(name string, start, end time.Time) any {
		return recordOf(value.NewDict("name", name, "started_at", pylib.DateTime(start.UTC(), false), "completed_at", pylib.DateTime(end.UTC(), false)))
	}
	timing, response := value.NewList(), value.NewDict()
	if !result.Rendered.IsZero() {
		timing.Items = []any{phase("compile", result.Started, result.Rendered), phase("execute", result.Rendered, result.Finished)}
		response.Set("_message", result.Message)
	}
	if result.RowsAffected != nil {
		response.Set("rows_affected", *result.RowsAffected)
	}
	node := f.nodeObject(result.Node)
	node.whole = func() *value.Dict { return mergeByKey("node", entryOf(result.Node), compiledFields(result.SQL)) }
	fields := value.NewDict("node", node, "status", string(result.Status), "message", orNone(result.Message),
		"failures", count(result.Failures), "execution_time", result.Finished.Sub(result.Started).Seconds(), "timing", timing,
		"thread_id", "Thread-"+value.Str(result.Worker+1), "adapter_response", response, "batch_results", nil)
	return recordOf(fields)
}
