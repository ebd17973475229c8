package state

import "xform/compiler/graph"

// Database is what a target's database holds.
type Database struct {
	// Facts keeps JSON values by key from one run to the next.
	Facts interface {
		Get(key string, target any) bool
		Put(key string, fact any)
	}
	// Schema is the target's. Targets that share a database keep their facts apart by it.
	Schema string
	// Builders holds, for each node whose relation exists, the invocation that last wrote it.
	Builders map[*graph.Node]string
}

// fact is what a node last ran with. For a node that never runs, such as a source, it is the
// definition that a reader last saw.
type fact struct {
	Definition definition `json:"definition"`
	// Inputs covers the versions of its parents.
	Inputs string `json:"inputs,omitempty"`
	// Invocation wrote its relation. The fact stands only until another one does.
	Invocation string `json:"invocation,omitempty"`
}

// built reads a database's facts about an outline's nodes.
type built struct {
	*Outline
	Database
	facts    []*fact
	versions map[*graph.Node]string
	// elsewhere holds the nodes that the run read from another target.
	elsewhere map[*graph.Node]bool
}

func (o *Outline) builtIn(db Database) *built {
	return &built{Outline: o, Database: db, facts: make([]*fact, len(o.graph.Nodes)), versions: map[*graph.Node]string{}}
}

func (b *built) key(node *graph.Node) string { return "state:" + node.ID + "@" + b.Schema }

// fact returns the zero fact where there is none.
func (b *built) fact(node *graph.Node) *fact {
	i := b.graph.Index(node)
	if b.facts[i] == nil {
		b.facts[i] = &fact{}
		if !b.Facts.Get(b.key(node), b.facts[i]) {
			*b.facts[i] = fact{}
		}
	}
	return b.facts[i]
}

func hasRelation(node *graph.Node) bool { return node.Builds() && node.Writes() }

// runs reports whether a build gives the node a result.
func runs(node *graph.Node) bool {
	return node.Builds() || node.IsTest() || node.Kind == graph.Exposure || node.Kind == graph.SavedQuery
}

// stands reports whether a node's fact describes what the database holds.
func (b *built) stands(node *graph.Node) bool {
	f := b.fact(node)
	return f.Definition != "" && (!hasRelation(node) || f.Invocation != "" && f.Invocation == b.Builders[node])
}

// version identifies the code behind the rows that a reader of node gets now.
func (b *built) version(node *graph.Node) string {
	version, known := b.versions[node]
	if known {
		return version
	}
	b.versions[node] = "" // sources that the project fills may form a ring
	switch f := b.fact(node); {
	case b.elsewhere[node]:
		version = "deferred"
	case b.fillers[node] != nil:
		version = hash(string(b.of(node)), b.version(b.fillers[node]))
	case !node.Builds():
		version = hash(string(b.of(node)), b.inputs(node))
	case !b.stands(node):
		version = hash("unknown", b.Builders[node])
	case node.Config.Materialized == graph.View:
		// A view shows whatever its parents hold now.
		version = hash(string(f.Definition), f.Inputs, b.inputs(node))
	default:
		version = hash(string(f.Definition), f.Inputs)
	}
	b.versions[node] = version
	return version
}

func (b *built) inputs(node *graph.Node) string {
	var versions []string
	for _, parent := range b.graph.Parents(node) {
		if node.Kind == graph.UnitTest {
			versions = append(versions, string(b.of(parent))) // it reads the model's code, not its rows
		} else if !parent.IsTest() {
			versions = append(versions, b.version(parent))
		}
	}
	return hash(versions...)
}

// Unbuilt returns how the outline's nodes differ from what was last built in a database.
func (o *Outline) Unbuilt(db Database) Changes {
	b, changes := o.builtIn(db), Changes{}
	inParallel(len(o.graph.Nodes), func(i int) { b.fact(o.graph.Nodes[i]) })
	pending := make([]bool, len(o.graph.Nodes)) // the node or an ancestor is among the changes
	for i, node := range o.graph.Nodes {
		f := b.facts[i]
		_, exists := db.Builders[node]
		pending[i] = o.anyParent(node, pending)
		switch aspects := o.definitions[i].differences(f.Definition); {
		case f.Definition == "" && node.IsTest():
			changes[node] = Change{New: true, Why: "has not passed here"}
		case f.Definition == "" && !exists:
			changes[node] = added()
		case f.Definition != "" && aspects != 0:
			changes[node] = changed(node, aspects)
		case hasRelation(node) && !exists:
			changes[node] = Change{Why: node.Relation.String() + " does not exist"}
		case !b.stands(node):
			changes[node] = Change{Why: "no complete build of it is on record"}
		case runs(node) && !pending[i] && f.Inputs != b.inputs(node):
			changes[node] = Change{Why: "what it reads has changed since it last ran"}
		default:
			continue
		}
		pending[i] = true
	}
	o.followFillers(changes)
	return changes
}

// Record stores in db what a run has built and tested. db.Builders is as the run left it, and
// deferred holds the nodes that it read from another target.
func (o *Outline) Record(db Database, results []*graph.Result, deferred map[*graph.Node]bool) {
	b := o.builtIn(db)
	b.elsewhere = deferred
	outcomes := make(map[*graph.Node]graph.Status, len(results))
	for _, result := range results {
		outcomes[result.Node] = result.Status
	}
	recorded := make([]bool, len(o.graph.Nodes))
	// A test that passed beside one that failed saw rows that were then rolled back.
	unpublished := make([]bool, len(o.graph.Nodes))
	for i, node := range o.graph.Nodes {
		status, ran := outcomes[node]
		unpublished[i] = node.Builds() && ran && status != graph.Success || node.Inlined() && o.anyParent(node, unpublished)
		switch {
		case !ran || !runs(node) || status == graph.Skipped:
		case node.IsTest() && status.Failed():
			db.Facts.Put(b.key(node), nil)
		case !status.Failed() && (node.Kind != graph.Test || !o.anyParent(node, unpublished)):
			recorded[i], b.facts[i] = true, &fact{Definition: o.definitions[i], Invocation: db.Builders[node]}
		}
	}
	// A node's version needs its parents' facts whole, and a source's needs its filler's.
	for _, i := range o.fillersFirst() {
		if node := o.graph.Nodes[i]; recorded[i] {
			b.facts[i].Inputs = b.inputs(node)
			db.Facts.Put(b.key(node), b.facts[i])
		}
	}
	// Each reader's inputs cover a node that never runs, so one reader is enough to settle it.
	for i := len(o.graph.Nodes) - 1; i >= 0; i-- {
		node := o.graph.Nodes[i]
		if runs(node) {
			continue
		}
		children := o.graph.Children(node)
		recorded[i] = len(children) == 0
		for _, child := range children {
			recorded[i] = recorded[i] || recorded[o.graph.Index(child)]
		}
		if recorded[i] {
			db.Facts.Put(b.key(node), fact{Definition: o.definitions[i]})
		}
	}
}

// fillersFirst returns the nodes' indexes with parents before children, and each source after
// the node that fills it.
func (o *Outline) fillersFirst() []int {
	order, seen := make([]int, 0, len(o.graph.Nodes)), make([]bool, len(o.graph.Nodes))
	var visit func(*graph.Node)
	visit = func(node *graph.Node) {
		i := o.graph.Index(node)
		if seen[i] {
			return
		}
		seen[i] = true
		if filler := o.fillers[node]; filler != nil {
			visit(filler)
		}
		for _, parent := range o.graph.Parents(node) {
			visit(parent)
		}
		order = append(order, i)
	}
	for _, node := range o.graph.Nodes {
		visit(node)
	}
	return order
}
