// Package selector answers which nodes of a graph a command means: dbt's selection language,
// selectors.yml, and Dataform's flags.
package selector

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// Request is what the command line says about which nodes to work on.
type Request struct {
	Select, Exclude []string
	// Selector names one of Definitions, the rendered selectors.yml.
	Selector    string
	Definitions *yamldoc.Node
	// Indirect is eager (the default), cautious, buildable or empty.
	Indirect string
	// Kinds, unless empty, and ExcludeKinds filter the result.
	Kinds, ExcludeKinds []graph.Kind
	// KeepEmpty keeps models and tests whose file is blank. dbt lists them but never runs them.
	KeepEmpty bool

	// Root is the name of the root package.
	Root string
	// Dir is the project's folder. A path that means nothing there is tried from WorkDir.
	Dir, WorkDir string

	// Actions and Tags are Dataform's flags. They add to Select.
	Actions, Tags []string
	// IncludeDeps and IncludeDependents widen whatever is selected.
	IncludeDeps, IncludeDependents bool

	// Methods supplies state, result and source_status. Each is called only if it is used.
	Methods map[string]Method
}

// Method turns the text after "name:" into a test of nodes. An empty why stands for that text.
type Method func(value string) (func(*graph.Node) (matched bool, why string), error)

// Selection is the answer to a Request.
type Selection struct {
	// Nodes is in the order of the graph.
	Nodes []*graph.Node
	// Default is the name of the default selector, if that made the selection.
	Default  string
	Warnings diag.List

	members set
}

// Why says in a few words why node is selected, and is empty if it is not.
func (s *Selection) Why(node *graph.Node) string {
	member := s.members[node]
	if member.through == nil {
		return member.why
	}
	return member.why + " " + shortName(member.through)
}

// Select returns the nodes that the request means.
func Select(g *graph.Graph, r Request) (*Selection, error) {
	mode, err := parseIndirect(r.Indirect, diag.Pos{})
	if err != nil {
		return nil, err
	}
	e := &evaluator{graph: g, request: r, mode: mode, named: map[*expression]set{}}
	selection := &Selection{}
	root := e.plan(selection)
	if err := e.messages.Err(); err != nil {
		return nil, err
	}
	selection.members = e.evaluate(root, true)
	e.reportMissing(len(selection.members) == 0)
	if err := e.messages.Err(); err != nil {
		return nil, err
	}
	for _, node := range g.Nodes {
		if selection.members.has(node) && r.keeps(node) {
			selection.Nodes = append(selection.Nodes, node)
		} else {
			delete(selection.members, node)
		}
	}
	selection.Warnings = e.messages.Warnings()
	return selection, nil
}

// plan turns the request into one expression.
func (e *evaluator) plan(selection *Selection) *expression {
	r := e.request
	selects := len(r.Select)+len(r.Actions)+len(r.Tags) > 0
	flagged := selects || len(r.Exclude) > 0
	if r.Selector != "" && flagged {
		e.messages.Add(diag.Warnf(diag.Pos{}, "--selector takes the place of --select, --exclude, --actions and --tags, which have no effect").
			WithHint("move them into the selector's definition"))
	}
	if r.Selector != "" || !flagged {
		definitions := readDefinitions(r.Definitions, e.mode, &e.messages)
		if r.Selector != "" {
			return e.widened(definitions.expression(r.Selector, diag.Pos{}))
		}
		if selection.Default = definitions.byDefault; selection.Default != "" {
			return e.widened(definitions.expression(selection.Default, diag.Pos{}))
		}
	}
	if !selects && (r.IncludeDeps || r.IncludeDependents) {
		e.messages.Add(diag.Errorf(diag.Pos{}, "--include-deps and --include-dependents need a selection to widen").WithHint("add --actions, --tags or --select"))
	}
	included := &expression{operator: everything}
	if selects {
		included = parseFlag(r.Select, e.mode, &e.messages)
		included.operands = append(included.operands, dataformCriteria(r)...)
		included = e.widened(included)
	}
	if len(r.Exclude) == 0 {
		return included
	}
	return without(included, parseFlag(r.Exclude, e.mode, &e.messages))
}

func (r Request) keeps(node *graph.Node) bool {
	return (len(r.Kinds) == 0 || slices.Contains(r.Kinds, node.Kind)) &&
		!slices.Contains(r.ExcludeKinds, node.Kind) && (r.KeepEmpty || !isBlank(node))
}

func isBlank(node *graph.Node) bool {
	hasCode := node.Kind == graph.Model || node.Kind == graph.Test || node.Kind == graph.Analysis
	return hasCode && node.Pos.InUserFile() && strings.TrimSpace(node.Pos.File.Text) == ""
}

// Name returns the selector that `ls` prints for node.
func Name(node *graph.Node) string {
	switch node.Kind {
	case graph.Source:
		return "source:" + node.Package + "." + node.SourceName + "." + node.Name
	case graph.Exposure, graph.Metric, graph.SemanticModel, graph.SavedQuery:
		return string(node.Kind) + ":" + node.Package + "." + node.Name
	case graph.UnitTest:
		return "unit_test:" + node.Package + "." + versionedName(node, "_v")
	default:
		return strings.Join(node.FQN, ".")
	}
}

func shortName(node *graph.Node) string {
	if node.Kind == graph.Source {
		return node.SourceName + "." + node.Name
	}
	return versionedName(node, ".v")
}

func versionedName(node *graph.Node, separator string) string {
	if node.Version == nil {
		return node.Name
	}
	return node.Name + separator + value.Str(node.Version)
}
