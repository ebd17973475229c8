package selector

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// member is why a node is in a set.
type member struct {
	why     string
	through *graph.Node // completes why
	// waiting marks a test that joins the selection only if its other parents do.
	waiting bool
}

// set is sparse, so that a long list of names costs no more than the nodes that it names.
type set map[*graph.Node]member

func (s set) has(node *graph.Node) bool {
	m, ok := s[node]
	return ok && !m.waiting
}

// add keeps the first reason, unless the new one is firmer or names the node itself.
func (s set) add(node *graph.Node, m member) {
	old, ok := s[node]
	if !ok || !m.waiting && (old.waiting || old.through != nil && m.through == nil) {
		s[node] = m
	}
}

// evaluator holds the state of one Select.
type evaluator struct {
	graph    *graph.Graph
	request  Request
	mode     indirect
	messages diag.List

	named   map[*expression]set
	byWord  map[string][]*graph.Node
	missing []criterion
}

// evaluate returns a set that the caller may not change. A required criterion must match a node.
func (e *evaluator) evaluate(x *expression, required bool) set {
	result := set{}
	switch x.operator {
	case everything:
		result = make(set, len(e.graph.Nodes))
		for _, node := range e.graph.Nodes {
			result[node] = member{why: "selected by default"}
		}
	case match:
		result = e.search(x.criterion, required)
		e.addRelatives(result, x.criterion)
		e.addTests(result, x.mode)
	case reference:
		target := x.operands[0]
		if _, done := e.named[target]; !done {
			e.named[target] = e.evaluate(target, required)
		}
		result = e.named[target]
	case widening:
		result = e.widen(e.evaluate(x.operands[0], required))
	case union:
		for _, operand := range x.operands {
			for node, m := range e.evaluate(operand, required) {
				result.add(node, m)
			}
		}
		e.admitWaiting(result, x.mode)
	case intersection:
		result = e.intersect(x, required)
		e.admitWaiting(result, x.mode)
	case difference:
		included, excluded := e.evaluate(x.operands[0], required), e.evaluate(x.operands[1], false)
		for node, m := range included {
			if other, both := excluded[node]; !both || other.waiting && !m.waiting {
				result[node] = m
			}
		}
	}
	return result
}

func (e *evaluator) intersect(x *expression, required bool) set {
	var result set
	for i, operand := range x.operands {
		next := e.evaluate(operand, required)
		if i == 0 {
			result = next
			continue
		}
		common := set{}
		for node, m := range result {
			if other, both := next[node]; both {
				m.waiting = m.waiting || other.waiting
				common[node] = m
			}
		}
		result = common
	}
	return result
}

// ordered returns the firm members in the graph's order, so that reasons do not vary by run.
func (e *evaluator) ordered(s set) []*graph.Node {
	places := make([]int, 0, len(s))
	for node, m := range s {
		if !m.waiting {
			places = append(places, e.graph.Index(node))
		}
	}
	slices.Sort(places)
	nodes := make([]*graph.Node, len(places))
	for i, place := range places {
		nodes[i] = e.graph.Nodes[place]
	}
	return nodes
}

func (e *evaluator) addRelatives(s set, c criterion) {
	if c.parents == 0 && c.children == 0 && !c.childrensParents {
		return
	}
	matched := e.ordered(s)
	e.addDownstream(s, matched, c.children)
	if c.childrensParents {
		e.addDownstream(s, matched, unlimited)
		e.addUpstream(s, e.ordered(s), unlimited)
	}
	e.addUpstream(s, matched, c.parents)
}

func (e *evaluator) addUpstream(s set, from []*graph.Node, depth int) {
	walk(from, depth, e.graph.Parents, func(node, start *graph.Node) {
		s.add(node, member{why: "upstream of", through: start})
	})
}

func (e *evaluator) addDownstream(s set, from []*graph.Node, depth int) {
	walk(from, depth, e.graph.Children, func(node, start *graph.Node) {
		s.add(node, member{why: "downstream of", through: start})
	})
}

// walk visits, once each, the nodes within depth steps of from, with the nearest of from.
func walk(from []*graph.Node, depth int, next func(*graph.Node) []*graph.Node, visit func(node, start *graph.Node)) {
	if depth == 0 {
		return
	}
	starts := make(map[*graph.Node]*graph.Node, len(from))
	for _, node := range from {
		starts[node] = node
	}
	for layer := from; len(layer) > 0 && depth > 0; depth-- {
		var further []*graph.Node
		for _, node := range layer {
			for _, neighbor := range next(node) {
				if starts[neighbor] == nil {
					starts[neighbor] = starts[node]
					visit(neighbor, starts[node])
					further = append(further, neighbor)
				}
			}
		}
		layer = further
	}
}

// addTests adds the tests of the nodes in s, as firm or as waiting members.
func (e *evaluator) addTests(s set, mode indirect) {
	if mode == noTests {
		return
	}
	tests := set{}
	for _, node := range e.ordered(s) {
		for _, child := range e.graph.Children(node) {
			if child.IsTest() && !s.has(child) && (mode != ownTests || child.Check != nil && child.Check.Subject == node.ID) {
				tests.add(child, member{why: "tests", through: node})
			}
		}
	}
	if len(tests) > 0 && (mode == cautious || mode == buildable) {
		available := e.available(s, mode)
		for test, m := range tests {
			m.waiting = slices.ContainsFunc(e.graph.Parents(test), func(parent *graph.Node) bool {
				return !available(parent) && (mode == cautious || parent.Kind != graph.Source)
			})
			tests[test] = m
		}
	}
	for test, m := range tests {
		s.add(test, m)
	}
}

// admitWaiting makes firm the tests whose parents a union or an intersection has brought together.
func (e *evaluator) admitWaiting(s set, mode indirect) {
	if mode != cautious && mode != buildable {
		return
	}
	available := e.available(s, mode)
	var admitted []*graph.Node
	for test, m := range s {
		if m.waiting && !slices.ContainsFunc(e.graph.Parents(test), func(parent *graph.Node) bool { return !available(parent) }) {
			admitted = append(admitted, test)
		}
	}
	for _, test := range admitted {
		s[test] = member{why: s[test].why, through: s[test].through}
	}
}

// available returns a test of whether a test's parent counts as selected.
func (e *evaluator) available(s set, mode indirect) func(*graph.Node) bool {
	var upstream set // walked only if a parent is not itself selected
	return func(parent *graph.Node) bool {
		if s.has(parent) || mode != buildable {
			return s.has(parent)
		}
		if upstream == nil {
			upstream = set{}
			e.addUpstream(upstream, e.ordered(s), unlimited)
		}
		return upstream.has(parent)
	}
}
