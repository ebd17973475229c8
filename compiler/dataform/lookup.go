package dataform

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

// maxSuggested bounds the errors that get a suggestion, for each costs a pass over all names.
const maxSuggested = 100

// foreignIndex finds the nodes of other front ends.
type foreignIndex struct {
	byName  map[string][]*graph.Node
	byID    map[string]*graph.Node
	testsOf map[string][]*graph.Node
}

func indexForeign(nodes []*graph.Node) *foreignIndex {
	index := &foreignIndex{map[string][]*graph.Node{}, make(map[string]*graph.Node, len(nodes)), map[string][]*graph.Node{}}
	for _, node := range nodes {
		index.byID[node.ID] = node
		switch node.Kind {
		case graph.Model, graph.Seed, graph.Snapshot, graph.Source:
			index.byName[node.Name] = append(index.byName[node.Name], node)
		case graph.Test:
			if node.Check != nil {
				index.testsOf[node.Check.Subject] = append(index.testsOf[node.Check.Subject], node)
			}
		}
	}
	return index
}

// find returns the nodes that t names. As in dbt, the newest version and the root package come
// first; a source answers to its table's name alone where nothing else does.
func (x *foreignIndex) find(t target, root string, s settings) (found []*graph.Node) {
	best := 0
	for _, node := range x.byName[t.name] {
		inSchema := t.schema == "" || t.schema == node.Relation.Schema || t.schema == node.SourceName || node.Kind != graph.Source && t.schema == node.Package
		inDatabase := t.database == "" || s.engineDatabase(t.database) == node.Relation.Database || slices.Contains(s.homes, t.database) && s.engineHome == ""
		if !inSchema || !inDatabase || node.Version != nil && value.Str(node.Version) != value.Str(node.Latest) {
			continue
		}
		rank := 1
		if node.Package == root {
			rank++
		}
		if (node.Kind == graph.Source) == (t.schema != "" && t.schema == node.SourceName) {
			rank += 2
		}
		if rank > best {
			best, found = rank, nil
		}
		if rank == best {
			found = append(found, node)
		}
	}
	return found
}

func (a *action) inlined() bool { return a.kind == ephemeral || a.node != nil && a.node.Inlined() }

// standIn returns the action that stands for a foreign node.
func (e *evaluator) standIn(node *graph.Node) *action {
	if e.standIns[node.ID] == nil {
		name := target{node.Relation.Database, node.Relation.Schema, node.Relation.Name}
		a := &action{kind: foreignNode, pos: node.Pos, node: node, id: node.ID, declared: name, final: name, spelling: spell(name.String())}
		if e.bySpelling[a.spelling] != nil || strings.Contains(name.String(), "`") {
			a.spelling = spell(strings.ReplaceAll(node.ID, "`", ""))
		}
		e.standIns[node.ID], e.bySpelling[a.spelling] = a, a
	}
	return e.standIns[node.ID]
}

func spell(name string) string { return "`" + name + "`" }

// lookup returns the one action that t names. It returns neither that nor a message where the
// action's file has its own error.
func (e *evaluator) lookup(t target) (*action, *diag.Message) {
	var found []*action
	for _, a := range e.byName[t.name] {
		if t.matches(a.declared) {
			found = append(found, a)
		}
	}
	if len(found) == 0 {
		for _, node := range e.foreign.find(t, e.project.Root.Name, e.variants.live) {
			found = append(found, e.standIn(node))
		}
	}
	switch len(found) {
	case 0:
		return nil, e.missing(t)
	case 1:
		return e.builderOf(found[0]), nil
	}
	return nil, diag.Errorf(diag.Pos{}, "'%s' names %d actions", t, len(found)).WithHint(`add the schema, as in ref("schema", "name"): %s`, listNames(found))
}

// builderOf returns the foreign node that fills a declared table, so that readers wait for it.
func (e *evaluator) builderOf(a *action) *action {
	if a.kind == declaration {
		for _, node := range e.foreign.byName[a.declared.name] {
			if node.Builds() && node.Relation.Key() == e.variants.live.relation(a).Key() {
				return e.standIn(node)
			}
		}
	}
	return a
}

func (e *evaluator) missing(t target) *diag.Message {
	if e.broken[t.name] {
		return nil
	}
	message := diag.Errorf(diag.Pos{}, "no action is named '%s'", t).WithHint("a table that the project does not build needs a declaration")
	switch namesakes := e.byName[t.name]; {
	case len(namesakes) > 0:
		return message.WithHint("there is %s", listNames(namesakes))
	case strings.Contains(t.name, "."):
		return message.WithHint(`give the parts one by one: ref("%s")`, strings.ReplaceAll(t.name, ".", `", "`))
	case len(e.errs) < maxSuggested:
		return message.WithSuggestion(t.name, append(sortedKeys(e.byName), sortedKeys(e.foreign.byName)...))
	}
	return message
}

func listNames(actions []*action) string {
	var names []string
	for _, a := range actions[:min(len(actions), 10)] {
		names = append(names, a.declared.String())
	}
	return strings.Join(names, ", ")
}
