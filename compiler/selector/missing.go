package selector

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// maxSuggestions bounds the searches for a close name, each of which reads every node.
const maxSuggestions = 10

// reportMissing reports the criteria that name something the project does not have. One in
// selectors.yml only warns while the rest selects something, for dbt projects keep such leftovers.
func (e *evaluator) reportMissing(nothingSelected bool) {
	for i, c := range e.missing {
		if message := e.explainMissing(c, i < maxSuggestions); message != nil {
			message.Warning = c.pos.Known() && !nothingSelected
			message.Event = "NoNodesForSelectionCriteria"
			e.messages.Add(message)
		}
	}
}

// explainMissing returns nil for a criterion that may well match nothing.
func (e *evaluator) explainMissing(c criterion, suggest bool) *diag.Message {
	noun, spellings := vocabulary(c.method)
	if spellings == nil || strings.Trim(c.value, "*.") == "" {
		return nil
	}
	if matches, err := e.predicate(c); err == nil {
		if i := slices.IndexFunc(e.graph.Disabled, matches); i >= 0 {
			node := e.graph.Disabled[i]
			return diag.Errorf(c.pos, "'%s' selects nothing, because the %s %s is disabled", c, node.Kind, shortName(node)).
				WithNote(node.Pos, "it is defined").WithHint("enable it, or leave it out of the selection")
		}
	}
	if c.method == "path" && e.exists(e.projectPath(c.value)) {
		return nil
	}
	message := diag.Errorf(c.pos, "the project has no %s '%s'", noun, c.value).WithHint("`xform ls` lists what can be selected")
	if !suggest {
		return message
	}
	var known []string
	for _, node := range e.graph.Nodes {
		if c.method == "fqn" && node.Kind == graph.Source && slices.Contains([]string{node.Name, node.SourceName, shortName(node)}, c.value) {
			return message.WithHint("select a source as source:%s", shortName(node))
		}
		if c.method == "fqn" && slices.Contains(node.Tags, c.value) {
			return message.WithHint("select a tag as tag:%s", c.value)
		}
		known = append(known, spellings(node)...)
	}
	slices.Sort(known)
	return message.WithSuggestion(c.value, slices.Compact(known))
}

// vocabulary returns what a method's value is called and the values that would match a node. It
// returns nil for a method that describes nodes and does not name them.
func vocabulary(method string) (noun string, spellings func(*graph.Node) []string) {
	switch method {
	case "fqn":
		return "model, test or folder named", fqnSpellings
	case actionMethod:
		return "action named", actionNames
	case "tag":
		return method, func(node *graph.Node) []string { return node.Tags }
	case "file":
		return "model, seed or test in a file named", fileNames
	case "path":
		return method, pathSpellings
	case "package":
		return "nodes in a package named", func(node *graph.Node) []string { return []string{node.Package} }
	case "group":
		return "nodes in a group named", func(node *graph.Node) []string { return []string{node.Group} }
	case "source", "exposure", "metric", "semantic_model", "saved_query", "unit_test":
		return strings.ReplaceAll(method, "_", " "), func(node *graph.Node) []string {
			if string(node.Kind) != method {
				return nil
			}
			return []string{node.SourceName, shortName(node), node.Package + "." + shortName(node)}
		}
	default:
		return "", nil
	}
}

func fqnSpellings(node *graph.Node) (names []string) {
	if node.Kind == graph.Source {
		return nil
	}
	for end := 2; end <= len(node.FQN); end++ {
		names = append(names, strings.Join(node.FQN[:end], "."), strings.Join(node.FQN[1:end], "."))
	}
	return append(names, node.Package, node.Name, shortName(node))
}

func pathSpellings(node *graph.Node) []string {
	paths := []string{node.Path, node.PatchPath}
	for i, r := range node.Path {
		if r == '/' {
			paths = append(paths, node.Path[:i])
		}
	}
	return paths
}
