package selector

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// actionMethod is --actions. It is no method of dbt's, so no selector can spell it.
const actionMethod = "action"

// dataformCriteria returns the operands that --actions and --tags add to the selection.
func dataformCriteria(r Request) (operands []*expression) {
	add := func(method string, values []string) {
		for _, list := range values {
			for name := range strings.SplitSeq(list, ",") {
				if name = strings.TrimSpace(name); name != "" {
					c := criterion{method: method, value: name, bare: method == actionMethod}
					operands = append(operands, &expression{criterion: c, mode: ownTests})
				}
			}
		}
	}
	add(actionMethod, r.Actions)
	add("tag", r.Tags)
	return operands
}

func (e *evaluator) widened(x *expression) *expression {
	if !e.request.IncludeDeps && !e.request.IncludeDependents {
		return x
	}
	return &expression{operator: widening, operands: []*expression{x}}
}

// widen adds dependencies and then, as Dataform does, the dependents of those too.
func (e *evaluator) widen(selected set) set {
	s := set{}
	maps.Copy(s, selected)
	if e.request.IncludeDeps {
		e.addUpstream(s, e.ordered(s), unlimited)
	}
	if e.request.IncludeDependents {
		e.addDownstream(s, e.ordered(s), unlimited)
	}
	if e.mode != noTests {
		e.addTests(s, ownTests)
	}
	return s
}

// actionNames returns the spellings of an action, from the bare name to the full one.
func actionNames(node *graph.Node) []string {
	r := node.Relation
	if r.Name == "" {
		return []string{node.Name}
	}
	inSchema := r.Schema + "." + r.Name
	return []string{node.Name, r.Name, inSchema, r.Database + "." + inSchema, cmp.Or(node.Project, r.Database) + "." + inSchema}
}

func matchAction(pattern string) predicate {
	matches := compileGlob(pattern)
	return func(node *graph.Node) bool { return slices.ContainsFunc(actionNames(node), matches) }
}

// checkUnambiguous refuses a name without wildcards that stands for actions in several schemas.
func (e *evaluator) checkUnambiguous(c criterion, matched set) {
	if hasWildcard(c.value) {
		return
	}
	var names []string
	for _, node := range e.ordered(matched) {
		if node.Kind != graph.Source && node.Kind != graph.UnitTest {
			spellings := actionNames(node)
			names = append(names, spellings[len(spellings)-1])
		}
	}
	if len(names) > 1 {
		e.messages.Add(diag.Errorf(c.pos, "several actions are named '%s'", c.value).WithHint("write one of %s", strings.Join(names, ", ")))
	}
}
