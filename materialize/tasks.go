package materialize

import (
	"slices"

	"xform/compiler/graph"
)

// task is the work at one node of the graph. Every node has one, so that order and failure
// pass through nodes that are not selected; most of those have nothing to do.
type task struct {
	node     *graph.Node
	selected bool          // the node itself is to be run
	units    []*graph.Node // run before the node
	tests    []*graph.Node // run after it; with Gate, before it is published

	before, after []*task
	// forTests holds those of before that only a test made it follow.
	forTests []*task

	waiting   int
	height    int
	blockedBy string // the name of the node whose failure skips this task
	mark      int
	active    bool // it has been handed out
	finished  int  // its place in the order of finishing, from 1
}

func (t *task) idle() bool { return !t.selected && len(t.units) == 0 && len(t.tests) == 0 }

func (t *task) follow(earlier *task) {
	t.before, earlier.after = append(t.before, earlier), append(earlier.after, t)
}

func (t *task) followForTest(earlier *task) {
	t.follow(earlier)
	t.forTests = append(t.forTests, earlier)
}

// planner adds the runner's own ordering to the graph's. Selection never sees those edges.
type planner struct {
	graph *graph.Graph
	tasks []*task
	walks int
}

func (p *planner) of(node *graph.Node) *task { return p.tasks[p.graph.Index(node)] }

func (r *Runner) tasks() []*task {
	p := &planner{graph: r.Graph, tasks: make([]*task, len(r.Graph.Nodes))}
	for i, node := range r.Graph.Nodes {
		p.tasks[i] = &task{node: node}
		for _, parent := range r.Graph.Parents(node) {
			p.tasks[i].follow(p.of(parent))
		}
	}
	var tests, loose []*graph.Node
	for _, node := range r.Selected {
		if node.IsTest() {
			tests = append(tests, node)
		} else {
			p.of(node).selected = !node.Inlined()
		}
	}
	p.fillSourcesFirst()
	if !r.Gate {
		p.groupBySubject(tests)
		return p.tasks
	}
	for _, test := range tests {
		if owner := p.owner(test); owner == nil || !p.attach(test, owner) {
			p.of(test).add(test)
			loose = append(loose, test)
		}
	}
	for _, test := range loose {
		p.blockReadersOf(test)
	}
	return p.tasks
}

func (t *task) add(test *graph.Node) {
	if test.Kind == graph.UnitTest {
		t.units = append(t.units, test)
	} else {
		t.tests = append(t.tests, test)
	}
}

// fillSourcesFirst orders a source after the seed or model that fills it.
func (p *planner) fillSourcesFirst() {
	writers, lake := map[graph.Relation]*task{}, deltaWriters{}
	for _, t := range p.tasks {
		if t.selected && t.node.Writes() {
			writers[t.node.Relation.Key()] = t
			lake.add(t)
		}
	}
	for _, t := range p.tasks {
		if t.node.Kind != graph.Source {
			continue
		}
		for _, writer := range append(lake.of(t.node), writers[t.node.Relation.Key()]) {
			if writer != nil && !p.reaches(writer, t) {
				t.follow(writer)
			}
		}
	}
}

// groupBySubject lets the tests of one subject share a task, and with it a scan.
func (p *planner) groupBySubject(tests []*graph.Node) {
	leaders := map[string]*task{}
	for _, test := range tests {
		t := p.of(test)
		if test.Check != nil && test.Check.Subject != "" && len(t.after) == 0 {
			if leader := leaders[test.Check.Subject]; leader != nil {
				for _, earlier := range t.before {
					leader.follow(earlier)
				}
				t = leader
			}
			leaders[test.Check.Subject] = t
		}
		t.add(test)
	}
}

// owner returns the task of the node that a test guards: the one it is declared on, or else the
// last to be built of those that it reads.
func (p *planner) owner(test *graph.Node) *task {
	if test.Unit != nil {
		return p.of(p.graph.Node(test.Unit.Model))
	}
	if subject := p.graph.Node(test.Check.Subject); subject != nil && slices.Contains(test.DependsOn, subject.ID) {
		return p.of(subject)
	}
	var last *task
	for _, t := range p.of(test).before {
		later := last == nil || p.graph.Index(t.node) > p.graph.Index(last.node)
		if !t.node.IsTest() && (later && (t.selected || last == nil || !last.selected) || t.selected && !last.selected) {
			last = t
		}
	}
	return last
}

// attach gives a test to owner and orders owner after all else that the test reads, unless
// that would make a cycle.
func (p *planner) attach(test *graph.Node, owner *task) bool {
	others := slices.DeleteFunc(slices.Clone(p.of(test).before), func(t *task) bool { return t == owner || slices.Contains(owner.before, t) })
	if slices.ContainsFunc(others, func(other *task) bool { return p.reaches(other, owner) }) {
		return false
	}
	for _, other := range others {
		owner.followForTest(other)
	}
	owner.add(test)
	return true
}

// blockReadersOf makes the nodes that descend from everything a test reads wait for it.
func (p *planner) blockReadersOf(test *graph.Node) {
	parents := p.graph.Parents(test)
	ancestors := map[*graph.Node]int{} // how many of parents each node descends from
	for _, parent := range parents {
		seen := map[*graph.Node]bool{}
		for stack := slices.Clone(p.graph.Children(parent)); len(stack) > 0; {
			node := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; !node.IsTest() && !seen[node] {
				seen[node] = true
				ancestors[node]++
				stack = append(stack, p.graph.Children(node)...)
			}
		}
	}
	readsAll := func(node *graph.Node) bool { return ancestors[node] == len(parents) }
	p.walkBack(p.of(test))
	for node := range ancestors {
		if t := p.of(node); readsAll(node) && !slices.ContainsFunc(p.graph.Parents(node), readsAll) && t.mark != p.walks {
			t.followForTest(p.of(test))
		}
	}
}

// reaches reports whether earlier is among the tasks that t waits for, however indirectly.
func (p *planner) reaches(t, earlier *task) bool {
	p.walkBack(t)
	return earlier.mark == p.walks
}

// walkBack marks t and all that it waits for with a new number.
func (p *planner) walkBack(t *task) {
	p.walks++
	for stack := []*task{t}; len(stack) > 0; {
		t, stack = stack[len(stack)-1], stack[:len(stack)-1]
		if t.mark != p.walks {
			t.mark = p.walks
			stack = append(stack, t.before...)
		}
	}
}
