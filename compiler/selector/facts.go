package selector

import (
	"maps"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// Facts returns, by method, the text of a node that the method's value is compared with. It
// covers the methods that do not follow from a node's names, for selecting away from the graph.
func Facts(node *graph.Node) map[string]string {
	facts := map[string]string{
		"access": accessOf(node), "group": groupOf(node), "version": versionClass(node), "test_name": testName(node), "test_type": testType(node),
	}
	for _, name := range []string{"materialized", "incremental_strategy", "severity"} {
		if setting := settingOf(node, []string{name}); setting != nil {
			facts["config."+name] = value.Str(setting)
		}
	}
	maps.DeleteFunc(facts, func(_, fact string) bool { return fact == "" })
	return facts
}
