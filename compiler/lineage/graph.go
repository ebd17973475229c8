package lineage

import (
	"slices"

	"xform/compiler/graph"
)

// Graph is the lineage of a project's columns.
type Graph struct {
	// Tables lists parents before children.
	Tables []*Table

	tables  map[string]*Table
	columns map[Ref]*Column // by folded name
	readers map[Ref][]Ref   // the columns computed from a column
}

func (r Ref) key() Ref { return Ref{r.Node, graph.FoldName(r.Column)} }

// NewGraph links tables, given parents first. A table whose columns are not all known gains
// those that its children read, and those that it passes on.
func NewGraph(tables []*Table) *Graph {
	g := &Graph{
		Tables: tables, tables: map[string]*Table{}, columns: map[Ref]*Column{},
		readers: map[Ref][]Ref{},
	}
	for _, t := range tables {
		g.tables[t.Node] = t
		for i := range t.Columns {
			g.columns[Ref{t.Node, t.Columns[i].Name}.key()] = &t.Columns[i]
		}
	}
	for _, t := range slices.Backward(tables) {
		for _, c := range t.Columns {
			g.demand(c.From)
		}
		g.demand(t.Filters)
	}
	for _, t := range tables {
		g.inherit(t)
		for _, c := range t.Columns {
			for _, from := range c.From {
				g.readers[from.key()] = append(g.readers[from.key()], Ref{t.Node, c.Name})
			}
		}
	}
	return g
}

func (g *Graph) demand(refs []Ref) {
	for _, ref := range refs {
		if t := g.tables[ref.Node]; t != nil && g.columns[ref.key()] == nil {
			if c := g.Column(ref); c != nil {
				t.Columns, g.columns[ref.key()] = append(t.Columns, *c), c
			}
		}
	}
}

// inherit gives an open table the columns that a star passes on from its parents.
func (g *Graph) inherit(t *Table) {
	for _, id := range t.Parents {
		parent := g.tables[id]
		if parent == nil || !t.Open() {
			continue
		}
		for _, own := range parent.Columns {
			passed := []Ref{{id, graph.FoldName(own.Name)}}
			if c, possible := t.rest(own.Name); possible && !c.unknown && slices.Equal(c.from, passed) {
				g.demand([]Ref{{t.Node, own.Name}})
			}
		}
	}
}

// Table returns the lineage of a node, or nil.
func (g *Graph) Table(node string) *Table { return g.tables[node] }

// Column returns a column by its name in any letter case, or nil if its table cannot have it.
func (g *Graph) Column(ref Ref) *Column {
	t := g.tables[ref.Node]
	if c := g.columns[ref.key()]; c != nil || t == nil {
		return c
	}
	if c, possible := t.rest.find(ref.Column); possible {
		return &Column{Name: ref.Column, From: c.from, Unknown: c.unknown}
	}
	return nil
}

// Step is a column that a walk reaches, and the one from which it does.
type Step struct {
	Ref
	Via   Ref
	Depth int // from 1
	// Again marks a column that the walk has reached before, and does not follow twice.
	Again bool
}

// Upstream walks, depth first, the columns that a column is computed from.
func (g *Graph) Upstream(start Ref) []Step {
	return walk(start, func(ref Ref) []Ref {
		if c := g.Column(ref); c != nil {
			return c.From
		}
		return nil
	})
}

// Downstream walks, depth first, the columns that are computed from a column.
func (g *Graph) Downstream(start Ref) []Step {
	return walk(start, func(ref Ref) []Ref { return g.readers[ref.key()] })
}

func walk(start Ref, next func(Ref) []Ref) (steps []Step) {
	seen := map[Ref]bool{start.key(): true}
	var visit func(Ref, int)
	visit = func(via Ref, depth int) {
		for _, ref := range next(via) {
			again := seen[ref.key()]
			steps, seen[ref.key()] = append(steps, Step{ref, via, depth, again}), true
			if !again {
				visit(ref, depth+1)
			}
		}
	}
	visit(start, 1)
	return steps
}

// Reach returns the IDs of the nodes whose rows a column, or one computed from it, helps to
// choose, and of those that read such a column's node and have columns of unknown origin.
func (g *Graph) Reach(start Ref) (filtered, unknown []string) {
	reached, holders := map[Ref]bool{start.key(): true}, map[string]bool{start.Node: true}
	for _, step := range g.Downstream(start) {
		reached[step.key()], holders[step.Node] = true, true
	}
	for _, t := range g.Tables {
		if slices.ContainsFunc(t.Filters, func(ref Ref) bool { return reached[ref.key()] }) {
			filtered = append(filtered, t.Node)
		}
		if slices.ContainsFunc(t.Parents, func(id string) bool { return holders[id] }) &&
			(t.Open() && !holders[t.Node] || slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Unknown })) {
			unknown = append(unknown, t.Node)
		}
	}
	return filtered, unknown
}

// Affected returns, in the graph's order, the columns whose values may move when those of changed
// do: those computed from them, and all columns of the tables whose rows they choose and of the
// tables that read those. An unknown column counts as affected if any column of a parent is.
func (g *Graph) Affected(changed []Ref) (affected []Ref) {
	moved, touched := map[Ref]bool{}, map[string]bool{}
	for _, ref := range changed {
		moved[ref.key()], touched[ref.Node] = true, true
	}
	anyMoved := func(refs []Ref) bool {
		return slices.ContainsFunc(refs, func(ref Ref) bool { return moved[ref.key()] })
	}
	refiltered := map[string]bool{}
	for _, t := range g.Tables {
		inputMoved, rowsMove := false, anyMoved(t.Filters)
		for _, parent := range t.Parents {
			inputMoved, rowsMove = inputMoved || touched[parent], rowsMove || refiltered[parent]
		}
		refiltered[t.Node] = rowsMove || inputMoved && t.FiltersUnknown
		for _, c := range t.Columns {
			if ref := (Ref{t.Node, c.Name}); !moved[ref.key()] && (refiltered[t.Node] || anyMoved(c.From) || inputMoved && c.Unknown) {
				affected, moved[ref.key()], touched[t.Node] = append(affected, ref), true, true
			}
		}
	}
	return affected
}
