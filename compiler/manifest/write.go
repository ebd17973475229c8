package manifest

import (
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"runtime"
	"slices"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

// Manifest is what manifest.json is made from.
type Manifest struct {
	Project *project.Project
	Graph   *graph.Graph
	Extras
	Compiled map[string]string // SQL, by ID
	// State holds the nodes' fingerprints. It may be empty.
	State string
	// Ready holds entries from EncodeAhead. It may be nil.
	Ready map[*graph.Node][]byte
}

// EncodeAhead encodes the entries of nodes that a run will not compile, for as long as ctx lasts.
func EncodeAhead(ctx context.Context, nodes []*graph.Node) map[*graph.Node][]byte {
	ready := make(map[*graph.Node][]byte, len(nodes))
	var buf []byte
	for _, node := range nodes {
		if ctx.Err() != nil {
			break
		}
		buf = appendEntry(buf[:0], &entry{Node: node, strict: true})
		ready[node] = slices.Clone(buf)
	}
	return ready
}

// StateKey is the key of State in metadata.env, where dbt's schema allows any text.
const StateKey = "xform_state"

// chunkSize is how many entries a worker encodes at a time.
const chunkSize = 64

// piece encodes a stretch of the file into an empty buffer.
type piece func(buf []byte) []byte

// Write writes manifest.json. It calls the Details of several nodes at once, and leaves out those
// of their keys that dbt's schema does not allow.
func Write(w io.Writer, m Manifest) error {
	sections := map[string][]*graph.Node{}
	for _, node := range m.Graph.Nodes {
		sections[section(node.Kind)] = append(sections[section(node.Kind)], node)
	}
	pieces := []piece{m.redacted(m.appendHead)}
	compiledIn := m.Project.Relative(m.Project.TargetPath) + "/compiled"
	for _, name := range []string{"nodes", "sources", "exposures", "metrics", "saved_queries", "semantic_models", "unit_tests"} {
		pieces = append(pieces, object(m.Project, name, sections[name], func(buf []byte, node *graph.Node) []byte {
			e := entry{Node: node, strict: true}
			if sql, ok := m.Compiled[node.ID]; ok {
				e.compiledIn, e.sql = compiledIn, sql
			} else if ready := m.Ready[node]; ready != nil {
				return append(appendKey(buf, node.ID), ready...)
			}
			return appendEntry(appendKey(buf, node.ID), &e)
		})...)
	}
	return stream(w, slices.Concat(pieces,
		m.extras("macros", m.Macros, macroLayout()), m.extras("docs", m.Docs, docLayout()), m.extras("groups", m.Groups, groupLayout()),
		[]piece{m.redacted(m.appendDisabled), m.appendParentMap, m.appendChildMap, m.appendGroupMap, constant(`,"functions":{}}` + "\n")}))
}

func section(kind graph.Kind) string {
	switch kind {
	case graph.Source, graph.Exposure, graph.Metric, graph.SemanticModel, graph.UnitTest:
		return string(kind) + "s"
	case graph.SavedQuery:
		return "saved_queries"
	}
	return "nodes"
}

func constant(text string) piece { return func(buf []byte) []byte { return append(buf, text...) } }

func (m Manifest) redacted(encode piece) piece {
	return func(buf []byte) []byte { return redact(m.Project, encode(buf)) }
}

// object returns the pieces of a top-level key whose entries come from items.
func object[T any](p *project.Project, name string, items []T, appendItem func([]byte, T) []byte) []piece {
	return slices.Concat([]piece{constant(`,"` + name + `":{`)}, chunks(p, items, appendItem), []piece{constant("}")})
}

// chunks returns pieces that give items, without secrets. appendItem adds a comma where one is due.
func chunks[T any](p *project.Project, items []T, appendItem func([]byte, T) []byte) (pieces []piece) {
	for chunk := range slices.Chunk(items, chunkSize) {
		first := len(pieces) == 0
		pieces = append(pieces, func(buf []byte) []byte {
			for _, item := range chunk {
				buf = appendItem(buf, item)
			}
			if !first {
				buf = slices.Insert(buf, 0, ',')
			}
			return redact(p, buf)
		})
	}
	return pieces
}

// stream encodes pieces in parallel and writes them in order, holding only a few at a time.
func stream(w io.Writer, pieces []piece) (err error) {
	slots := make([]chan []byte, 2*runtime.GOMAXPROCS(0))
	start := func(i int, buf []byte) {
		if i < len(pieces) {
			go func() { slots[i%len(slots)] <- pieces[i](buf[:0]) }()
		}
	}
	for i := range slots {
		slots[i] = make(chan []byte, 1)
		start(i, nil)
	}
	for i := range pieces {
		buf := <-slots[i%len(slots)]
		if err == nil {
			_, err = w.Write(buf)
		}
		start(i+len(slots), buf)
	}
	return err
}

func (m Manifest) appendHead(buf []byte) []byte {
	p := m.Project
	fields := metadata(ManifestSchema, p)
	fields.Update(value.NewDict("project_name", p.Root.Name, "project_id", fmt.Sprintf("%x", md5.Sum([]byte(p.Root.Name))),
		"user_id", nil, "send_anonymous_usage_stats", false, "adapter_type", p.Target.Type,
		"quoting", value.NewDict("database", true, "schema", true, "identifier", true, "column", nil),
		"run_started_at", timestamp(p.Options.Invocation.Started)))
	if m.State != "" {
		asDict(fields.At("env")).Set(StateKey, m.State)
	}
	buf = value.AppendJSON(append(buf, `{"metadata":`...), fields)
	return value.AppendJSON(appendKey(buf, "selectors"), m.Selectors)
}

func (m Manifest) extras(name string, entries *value.Dict, l *layout) []piece {
	e := &entry{strict: true}
	return object(m.Project, name, entries.Keys(), func(buf []byte, id any) []byte {
		fields, _ := entries.Get(id)
		return l.append(appendKey(buf, value.Str(id)), asDict(fields), e)
	})
}

func (m Manifest) appendDisabled(buf []byte) []byte {
	var ids []string
	byID := map[string][]*graph.Node{}
	for _, node := range m.Graph.Disabled {
		if byID[node.ID] == nil {
			ids = append(ids, node.ID)
		}
		byID[node.ID] = append(byID[node.ID], node)
	}
	buf = append(buf, `,"disabled":{`...)
	for _, id := range ids {
		buf = append(appendKey(buf, id), '[')
		for _, node := range byID[id] {
			buf = appendEntry(appendComma(buf), &entry{Node: node, strict: true, disabled: true})
		}
		buf = append(buf, ']')
	}
	return append(buf, '}')
}

func (m Manifest) appendParentMap(buf []byte) []byte {
	return m.appendEdges(append(buf, `,"parent_map":{`...), m.Graph.Parents)
}

func (m Manifest) appendChildMap(buf []byte) []byte {
	return m.appendEdges(append(buf, `,"child_map":{`...), m.Graph.Children)
}

func (m Manifest) appendEdges(buf []byte, neighbours func(*graph.Node) []*graph.Node) []byte {
	var ids []string
	for _, node := range m.Graph.Nodes {
		ids = ids[:0]
		for _, neighbour := range neighbours(node) {
			ids = append(ids, neighbour.ID)
		}
		slices.Sort(ids)
		buf = appendTexts(appendKey(buf, node.ID), ids)
	}
	return append(buf, '}')
}

func (m Manifest) appendGroupMap(buf []byte) []byte {
	groups := value.NewDict()
	for _, group := range m.Groups.All() {
		groups.Set(asDict(group).At("name"), value.NewList())
	}
	for _, node := range m.Graph.Nodes {
		if members, ok := groups.At(node.Group).(*value.List); ok {
			members.Items = append(members.Items, node.ID)
		}
	}
	return value.AppendJSON(append(buf, `,"group_map":`...), groups)
}
