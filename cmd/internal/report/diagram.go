package report

import (
	"fmt"
	"strings"
	"unicode"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// Mermaid draws nodes, and the edges among them, as a flowchart.
func Mermaid(g *graph.Graph, nodes []*graph.Node) string {
	return "flowchart LR\n" + diagram(g, nodes, "  n%d --> n%d", func(node *graph.Node) string {
		return fmt.Sprintf(shapeOf(node).mermaid, `"`+mermaidText(caption(node))+`"`)
	})
}

// DOT draws nodes, and the edges among them, for Graphviz.
func DOT(g *graph.Graph, nodes []*graph.Node) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	return "digraph {\n  rankdir=LR\n" + diagram(g, nodes, "  n%d -> n%d", func(node *graph.Node) string {
		return fmt.Sprintf(` [label="%s", shape=%s]`, escape.Replace(caption(node)), shapeOf(node).dot)
	}) + "\n}"
}

// diagram numbers the nodes, so that a name stands only in a label.
func diagram(g *graph.Graph, nodes []*graph.Node, edge string, describe func(*graph.Node) string) string {
	numbers := make(map[*graph.Node]int, len(nodes))
	var lines []string
	for i, node := range nodes {
		numbers[node] = i + 1
		lines = append(lines, fmt.Sprint("  n", i+1, describe(node)))
	}
	for _, node := range nodes {
		for _, parent := range g.Parents(node) {
			if from := numbers[parent]; from > 0 {
				lines = append(lines, fmt.Sprintf(edge, from, numbers[node]))
			}
		}
	}
	return strings.Join(lines, "\n")
}

type shape struct{ mermaid, dot string }

func shapeOf(node *graph.Node) shape {
	switch {
	case node.Kind == graph.Source || node.Kind == graph.Seed:
		return shape{"[(%s)]", "cylinder"}
	case node.IsTest():
		return shape{"{{%s}}", "hexagon"}
	case node.Kind == graph.Model || node.Kind == graph.Snapshot:
		return shape{"[%s]", "box"}
	}
	return shape{"([%s])", "ellipse"}
}

func caption(node *graph.Node) string {
	name := node.Name
	if node.Kind == graph.Source {
		name = node.SourceName + "." + name
	} else if node.Version != nil {
		name += ".v" + value.Str(node.Version)
	}
	return escaped(name)
}

// mermaidText spells as an entity whatever Mermaid might read as syntax, Markdown or HTML.
// Underscores inside a word are none of those.
func mermaidText(text string) string {
	isWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	inWord := text == strings.Trim(text, "_") && !strings.ContainsFunc(text, func(r rune) bool { return !isWord(r) && r != '_' && r != '.' }) &&
		!strings.Contains(text, "._") && !strings.Contains(text, "_.")
	var out strings.Builder
	for _, r := range text {
		if inWord || isWord(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
