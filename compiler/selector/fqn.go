package selector

import (
	"slices"
	"strings"

	"xform/compiler/graph"
)

// fqnPattern is a dotted name, split at its first part with a wildcard.
type fqnPattern struct {
	text    string
	parts   []string
	literal int // how many parts come before the wildcard
	rest    func(string) bool
}

func matchFQN(text string) predicate {
	p := fqnPattern{text: text, parts: strings.Split(text, ".")}
	if p.literal = slices.IndexFunc(p.parts, hasWildcard); p.literal < 0 {
		p.literal = len(p.parts)
	} else {
		p.rest = compileGlob(strings.Join(p.parts[p.literal:], "."))
	}
	return func(node *graph.Node) bool {
		if node.Kind == graph.Source || len(node.FQN) == 0 {
			return false
		}
		return node.Qualified == text && text != "" || p.matches(node.FQN, isVersioned(node)) || p.matches(node.FQN[1:], isVersioned(node))
	}
}

func isVersioned(node *graph.Node) bool {
	return node.Kind == graph.Model && node.Version != nil && len(node.FQN) > 2
}

func (p fqnPattern) matches(fqn []string, versioned bool) bool {
	if len(fqn) == 0 {
		return false
	}
	leaf := fqn[len(fqn)-1]
	if versioned {
		leaf = fqn[len(fqn)-2]
		if leaf+"_"+fqn[len(fqn)-1] == strings.Join(p.parts[max(0, len(p.parts)-2):], "_") {
			return true
		}
	}
	if leaf == p.text {
		return true
	}
	flat := flatten(fqn)
	if len(flat) < len(p.parts) || !slices.Equal(flat[:p.literal], p.parts[:p.literal]) {
		return false
	}
	return p.rest == nil || p.rest(strings.Join(flat[p.literal:], ".")) || len(p.parts) == 1 && p.rest(leaf)
}

// flatten splits the names that hold dots, which count as folders.
func flatten(fqn []string) []string {
	if !slices.ContainsFunc(fqn, func(name string) bool { return strings.Contains(name, ".") }) {
		return fqn
	}
	return strings.Split(strings.Join(fqn, "."), ".")
}

// candidates returns the nodes that c can match. For a plain name those are the few that have its
// last word in their own.
func (e *evaluator) candidates(c criterion) []*graph.Node {
	if c.method != "fqn" || hasWildcard(c.value) {
		return e.graph.Nodes
	}
	if e.byWord == nil {
		e.byWord = make(map[string][]*graph.Node, len(e.graph.Nodes))
		for _, node := range e.graph.Nodes {
			for _, word := range flatten(node.FQN) {
				e.byWord[word] = append(e.byWord[word], node)
			}
			if isVersioned(node) {
				word := lastWord(strings.Join(node.FQN[len(node.FQN)-2:], "_"))
				e.byWord[word] = append(e.byWord[word], node)
			}
		}
	}
	return e.byWord[lastWord(c.value)]
}

func lastWord(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
