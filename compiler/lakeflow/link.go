package lakeflow

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// Link gives the pipeline's nodes their edges, to other front ends' nodes too. It returns a
// source for each outside table that nothing declares, and all errors and warnings so far.
func (f *Frontend) Link(foreign []*graph.Node) (sources []*graph.Node, messages diag.List) {
	if f.names == nil {
		return nil, f.messages
	}
	all := slices.Clone(foreign)
	for _, t := range f.tables {
		if !t.disabled {
			all = append(all, t.node)
		}
	}
	f.names.index(all)
	l := newLinker(f, all)
	f.linked = l
	for _, t := range f.tables {
		for _, query := range t.queries() {
			f.refusePython(t, query)
			for _, read := range query.Reads {
				l.link(t, read)
			}
		}
	}
	for _, t := range f.tables {
		l.checkStreams(t)
	}
	return l.sources, f.messages
}

// queries returns those of an enabled table.
func (t *table) queries() (queries []*Query) {
	if t.Kind != StreamingTable {
		queries = append(queries, t.Query)
	}
	for _, flow := range t.flows {
		queries = append(queries, flow.Query)
	}
	return slices.DeleteFunc(queries, func(query *Query) bool { return query == nil || t.disabled })
}

type linker struct {
	*Frontend
	sources []*graph.Node
	ids     map[string]bool
	views   map[*graph.Node]*table
	// quarantines and outputs hold the nodes that write a side table or a path.
	quarantines map[graph.Relation]*graph.Node
	outputs     map[string]*graph.Node
	streaming   map[*table]bool
}

func newLinker(f *Frontend, all []*graph.Node) *linker {
	l := &linker{
		Frontend: f, ids: map[string]bool{}, views: map[*graph.Node]*table{}, streaming: map[*table]bool{},
		quarantines: map[graph.Relation]*graph.Node{}, outputs: map[string]*graph.Node{},
	}
	for _, node := range all {
		l.ids[node.ID] = true
		if quarantine, ok := node.Quarantine(); ok {
			l.quarantines[quarantine.Key()] = node
		}
		if external := node.Config.External; external != nil && strings.Contains(external.Location, "://") {
			l.outputs[strings.TrimSuffix(external.Location, "/")] = node
		} else if external != nil {
			l.outputs[project.Absolute(f.project.WorkDir, external.Location)] = node
		}
	}
	for _, t := range f.tables {
		if t.Kind == TemporaryView || t.Kind == View {
			l.views[t.node] = t
		}
	}
	return l
}

func (l *linker) link(t *table, read Read) {
	input, err := l.Input(read)
	if l.report(err) {
		return
	}
	l.refuseLocal(t, input)
	if input.Node != nil && input.Node.Kind == graph.Source {
		l.keep(input.Node, t)
	}
	for _, parent := range l.parentsFor(input) {
		if !slices.Contains(t.node.DependsOn, parent.ID) {
			t.node.DependsOn = append(t.node.DependsOn, parent.ID)
		}
	}
}

// parentsFor returns the nodes that come before one that reads an input.
func (l *linker) parentsFor(input graph.Input) []*graph.Node {
	var writer *graph.Node
	switch {
	case input.Files != nil:
		writer = l.outputs[input.Files.Path]
	case input.Delta != nil:
		writer = l.outputs[input.Delta.Path]
	case input.Node != nil && input.Node.Kind == graph.Source:
		writer = l.quarantines[input.Node.Relation.Key()]
	}
	return slices.DeleteFunc([]*graph.Node{input.Node, writer}, func(node *graph.Node) bool { return node == nil })
}

// keep puts a source that Input has just made into the graph.
func (l *linker) keep(source *graph.Node, reader *table) {
	if source.Path != "" {
		return
	}
	source.Path = reader.Pos.File.Path
	for n, id := 2, source.ID; l.ids[source.ID]; n++ {
		source.ID = id + "_" + strconv.Itoa(n)
	}
	l.ids[source.ID], l.names.stored[source.Relation.Key()] = true, source
	l.sources = append(l.sources, source)
}

// outsideTable returns a source for a table that the project does not declare.
func (f *Frontend) outsideTable(read Read) *graph.Node {
	relation, _ := f.names.relation(read.Table, read.In)
	pkg, group := f.project.Root.Name, relation.Schema
	if relation.Database != f.project.Target.Database {
		group = relation.Database + "_" + group
	} else if group == f.project.Target.Schema {
		group = "default" // as in Spark, and the same under every target
	}
	return &graph.Node{
		ID: "source." + pkg + "." + group + "." + relation.Name, Kind: graph.Source, Name: relation.Name, SourceName: group,
		Package: pkg, FQN: []string{pkg, group, relation.Name}, Pos: read.Pos, Relation: relation,
		Settings: value.NewDict("enabled", true),
		Details: func() *value.Dict {
			return value.NewDict("identifier", relation.Name, "loader", "", "source_description", "")
		},
	}
}

// checkStreams refuses a query that streams where it cannot, or does not where it must.
func (l *linker) checkStreams(t *table) {
	if t.Broken || t.disabled {
		return
	}
	if t.Kind == MaterializedView && t.Query != nil {
		if at := slices.IndexFunc(t.Query.Reads, func(read Read) bool { return read.Stream }); at >= 0 {
			l.report(diag.Errorf(t.Query.Reads[at].Pos, "the materialized view %s cannot read a stream", t.Name).
				WithHint("make it a streaming table, or read everything: leave out STREAM, and use read_files for cloud_files"))
		}
	}
	for _, flow := range t.flows {
		if query := flow.Query; !flow.Broken && !flow.Once && query != nil && query.Template != nil && !query.Partial &&
			(flow.CDC == nil || flow.CDC.Snapshots == nil) && !l.streams(query) {
			l.report(diag.Errorf(flow.Pos, "the streaming table %s is fed by a query that reads no stream", t.Name).
				WithHint("read a table as STREAM(name), add ONCE to the flow, or make %s a materialized view", t.Name))
		}
	}
}

// streams reports whether a query reads a stream, itself or through views.
func (l *linker) streams(query *Query) bool {
	return slices.ContainsFunc(query.Reads, func(read Read) bool {
		if read.Stream || len(read.Table) == 0 {
			return read.Stream
		}
		node, _ := l.names.find(read) // link has reported what is wrong
		view := l.views[node]
		if view == nil {
			return false
		}
		if _, seen := l.streaming[view]; !seen {
			l.streaming[view] = true // a cycle, or a broken view, has its own error
			l.streaming[view] = view.Query == nil || l.streams(view.Query)
		}
		return l.streaming[view]
	})
}
