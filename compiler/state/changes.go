package state

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Change is how a node differs from its earlier version.
type Change struct {
	New bool
	// Aspects is empty for a node that is new, and for one whose definition is the same but whose
	// build does not stand.
	Aspects Aspects
	Why     string
}

// Changes holds the nodes that are new or modified.
type Changes map[*graph.Node]Change

func added() Change { return Change{New: true, Why: "new"} }

func changed(node *graph.Node, aspects Aspects) Change {
	body := "definition"
	switch {
	case node.Kind == graph.Seed:
		body = "file"
	case node.Kind != graph.UnitTest && node.Template != nil && (node.Check == nil || node.Check.Subject == ""):
		body = "SQL"
	}
	named := aspects
	if aspects&(Relation|Contract) != 0 {
		named &^= Config // which covers those too
	}
	var parts []string
	for i, name := range [aspectCount]string{body, "macros", "variables", "database, schema or alias", "contract", "config", "stored descriptions"} {
		if named&(1<<i) != 0 {
			parts = append(parts, name)
		}
	}
	return Change{Aspects: aspects, Why: strings.Join(parts, " and ") + " changed"}
}

// Compare returns how the outline's nodes differ from those of an earlier one.
func (o *Outline) Compare(earlier *Outline) Changes {
	return o.compare(func(node *graph.Node) (Aspects, bool) {
		old := earlier.graph.Node(node.ID)
		if old == nil {
			return 0, false
		}
		return o.of(node).differences(earlier.of(old)), true
	})
}

// compare calls differences for several nodes at once.
func (o *Outline) compare(differences func(*graph.Node) (aspects Aspects, existed bool)) Changes {
	found := make([]Change, len(o.graph.Nodes))
	inParallel(len(found), func(i int) {
		if aspects, existed := differences(o.graph.Nodes[i]); !existed {
			found[i] = added()
		} else if aspects != 0 {
			found[i] = changed(o.graph.Nodes[i], aspects)
		}
	})
	changes := Changes{}
	for i, change := range found {
		if change.Why != "" {
			changes[o.graph.Nodes[i]] = change
		}
	}
	o.followFillers(changes)
	return changes
}

// followFillers adds the sources whose tables will be written anew: no edge leads to those.
func (o *Outline) followFillers(changes Changes) {
	for more := len(o.fillers) > 0; more; {
		more = false
		reached := o.downstream(changes)
		for source, filler := range o.fillers {
			if reached[o.graph.Index(filler)] && !reached[o.graph.Index(source)] {
				changes[source], more = Change{Why: "filled by " + filler.Name}, true
			}
		}
	}
}

// downstream marks, by index, the changed nodes and their descendants.
func (o *Outline) downstream(changes Changes) []bool {
	reached := make([]bool, len(o.graph.Nodes))
	for i, node := range o.graph.Nodes {
		_, own := changes[node]
		reached[i] = own || o.anyParent(node, reached)
	}
	return reached
}

func (o *Outline) anyParent(node *graph.Node, marked []bool) bool {
	return slices.ContainsFunc(o.graph.Parents(node), func(parent *graph.Node) bool { return marked[o.graph.Index(parent)] })
}

// Criterion returns the test of a change for the text after "state:". An unmodified node has the
// zero Change.
func Criterion(name string) (func(Change) bool, error) {
	in := func(aspects Aspects) func(Change) bool {
		return func(c Change) bool { return c.New || c.Aspects&aspects != 0 }
	}
	criteria := map[string]func(Change) bool{
		"new":                             func(c Change) bool { return c.New },
		"old":                             func(c Change) bool { return !c.New },
		"modified":                        func(c Change) bool { return c != Change{} },
		"unmodified":                      func(c Change) bool { return c == Change{} },
		"modified.body":                   in(Body),
		"modified.configs":                in(Config),
		"modified.relation":               in(Relation),
		"modified.contract":               in(Contract),
		"modified.persisted_descriptions": in(Descriptions),
		"modified.macros":                 func(c Change) bool { return c.Aspects&Macros != 0 },
		"modified.vars":                   func(c Change) bool { return c.Aspects&Vars != 0 },
	}
	if criteria[name] == nil {
		names := slices.Sorted(maps.Keys(criteria))
		return nil, diag.Errorf(diag.Pos{}, "there is no selector 'state:%s'", name).
			WithHint("use one of %s", strings.Join(names, ", ")).WithSuggestion(name, names)
	}
	return criteria[name], nil
}
