package graph

import (
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
)

// Graph is a project's enabled nodes and the edges between them. It is immutable.
type Graph struct {
	// Nodes lists parents before children, and otherwise keeps the order given.
	Nodes []*Node
	// Disabled nodes have no edges and are never run.
	Disabled []*Node
	// OnRunStart and OnRunEnd are the Operation nodes of Nodes, in the order in which they run.
	OnRunStart, OnRunEnd []*Node

	index    map[string]int
	parents  [][]*Node
	children [][]*Node
	cteNames map[*Node]string
}

// Parts is what the front ends hand to New.
type Parts struct {
	Nodes, Disabled      []*Node
	OnRunStart, OnRunEnd []*Node // also among Nodes
}

// New orders the nodes. It refuses cycles, and names that two nodes claim.
func New(parts Parts) (*Graph, error) {
	g := &Graph{Disabled: parts.Disabled, OnRunStart: parts.OnRunStart, OnRunEnd: parts.OnRunEnd}
	byID := make(map[string]*Node, len(parts.Nodes))
	var errs diag.List
	for _, node := range parts.Nodes {
		if first, taken := byID[node.ID]; taken {
			errs.Add(diag.Errorf(node.Pos, "two %ss are named '%s'", node.Kind, node.Name).
				WithNote(first.Pos, "the other is").WithHint("rename or remove one of them"))
		}
		byID[node.ID] = node
	}
	if len(errs) > 0 {
		return nil, errs.Err()
	}
	errs = slices.Concat(g.order(parts.Nodes, byID), relationClashes(parts.Nodes), misplacedExpectations(parts.Nodes))
	if len(errs) > 0 {
		return nil, errs.Err()
	}
	g.link()
	g.nameCTEs()
	return g, errs.Err()
}

// Node returns the node of that ID, or nil.
func (g *Graph) Node(id string) *Node {
	if i, ok := g.index[id]; ok {
		return g.Nodes[i]
	}
	return nil
}

// Index returns a node's place in Nodes.
func (g *Graph) Index(node *Node) int { return g.index[node.ID] }

// Parents returns the nodes that node depends on. It need not be in the graph itself.
func (g *Graph) Parents(node *Node) []*Node {
	if i, ok := g.index[node.ID]; ok && g.parents[i] != nil {
		return g.parents[i]
	}
	parents := make([]*Node, len(node.DependsOn))
	for i, id := range node.DependsOn {
		parents[i] = g.Node(id)
	}
	return parents
}

// Children returns the nodes that depend on node.
func (g *Graph) Children(node *Node) []*Node { return g.children[g.Index(node)] }

func (g *Graph) order(nodes []*Node, byID map[string]*Node) (errs diag.List) {
	const visiting = -1
	g.index = make(map[string]int, len(nodes))
	var path []*Node
	var visit func(*Node)
	visit = func(node *Node) {
		if at, seen := g.index[node.ID]; seen {
			if at == visiting {
				errs.Add(cycleError(path[slices.Index(path, node):]))
			}
			return
		}
		g.index[node.ID] = visiting
		path = append(path, node)
		for _, id := range node.DependsOn {
			if parent := byID[id]; parent != nil {
				visit(parent)
			} else {
				errs.Add(diag.Errorf(node.Pos, "%s depends on %s, which is missing or disabled", node.Name, id))
			}
		}
		path = path[:len(path)-1]
		g.index[node.ID] = len(g.Nodes)
		g.Nodes = append(g.Nodes, node)
	}
	for _, node := range nodes {
		visit(node)
	}
	return errs
}

func cycleError(cycle []*Node) error {
	var names []string
	for _, node := range cycle {
		names = append(names, node.Name)
	}
	message := diag.Errorf(cycle[0].Pos, "found a cycle: %s -> %s", strings.Join(names, " -> "), names[0])
	for _, node := range cycle[1:min(len(cycle), 10)] {
		message.WithNote(node.Pos, "%s is", node.Name)
	}
	return message.WithHint("each reads the next; remove one of those refs (a model reads its own table through `this` or self())")
}

func (g *Graph) link() {
	g.parents, g.children = make([][]*Node, len(g.Nodes)), make([][]*Node, len(g.Nodes))
	for i, node := range g.Nodes {
		g.parents[i] = g.Parents(node)
		for _, id := range node.DependsOn {
			g.children[g.index[id]] = append(g.children[g.index[id]], node)
		}
	}
}

// nameCTEs gives each ephemeral model dbt's name for it, numbered where two would share one.
func (g *Graph) nameCTEs() {
	g.cteNames = map[*Node]string{}
	taken := map[string]bool{}
	for _, node := range g.Nodes {
		if !node.Inlined() {
			continue
		}
		name := "__dbt__cte__" + node.Relation.Name
		for n := 2; taken[FoldName(name)]; n++ {
			name = "__dbt__cte__" + node.Relation.Name + "__" + strconv.Itoa(n)
		}
		taken[FoldName(name)] = true
		g.cteNames[node] = name
	}
}
