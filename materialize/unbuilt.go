package materialize

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// explainUnbuilt says what to do where a node failed for want of another that was never built.
// The engine's own hint names the table whose name is most alike, which does not help.
func (r *Runner) explainUnbuilt(result *graph.Result) {
	message, ok := errors.AsType[*diag.Message](result.Err)
	if !ok || !strings.Contains(message.Text, "does not exist") {
		return
	}
	missing := regexp.MustCompile(`Table (?:with name )?['"]?(.+?)['"]? does not exist`).FindStringSubmatch(message.Text)
	if missing == nil {
		return
	}
	name, seen := "."+graph.FoldName(strings.ReplaceAll(missing[1], `"`, "")), map[*graph.Node]bool{}
	for inputs := slices.Clone(r.Graph.Parents(result.Node)); len(inputs) > 0; inputs = inputs[1:] {
		switch input := inputs[0]; {
		case seen[input]:
		case input.Inlined():
			seen[input], inputs = true, append(inputs, r.Graph.Parents(input)...)
		case input.Builds() && strings.HasSuffix(graph.FoldName("."+input.Relation.Database+"."+input.Relation.String()), name):
			explained := *message
			result.Err = explained.WithHint("%s is not built in this target; build it first, as with `xform build --select +%s`", input.Name, input.Name)
			return
		}
	}
}
