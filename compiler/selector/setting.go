package selector

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// matchSetting matches the nodes whose setting at keys is wanted, or is a list that holds it.
func matchSetting(keys []string, wanted string) predicate {
	name := strings.Join(keys, ".")
	equals := func(setting any) bool {
		if _, isBool := setting.(bool); isBool || name == "severity" {
			return strings.EqualFold(value.Str(setting), wanted)
		}
		return setting != nil && value.Str(setting) == wanted
	}
	return func(node *graph.Node) bool {
		setting := settingOf(node, keys)
		if items, isList := value.AsSlice(setting); isList {
			return slices.ContainsFunc(items, equals)
		}
		return equals(setting)
	}
}

func settingOf(node *graph.Node, keys []string) any {
	switch node.Kind {
	case graph.Exposure, graph.Metric, graph.SemanticModel, graph.SavedQuery, graph.UnitTest:
		return nil
	}
	if setting := configured(node, keys); setting != nil {
		return setting
	}
	return defaultSetting(node, strings.Join(keys, "."))
}

func configured(node *graph.Node, keys []string) any {
	var setting any = node.Settings
	for _, key := range keys {
		settings, ok := value.AsDict(setting)
		if !ok {
			return nil
		}
		setting = settings.At(key)
	}
	return setting
}

// defaultSetting returns what a setting is when the user has not set it, or nil.
func defaultSetting(node *graph.Node, name string) any {
	switch name {
	case "enabled":
		return true
	case "tags":
		return value.Strings(node.Tags)
	}
	switch node.Kind {
	case graph.Source:
		return nil
	case graph.Test:
		return defaultTestSetting(node, name)
	}
	switch name {
	case "materialized":
		return string(node.Config.Materialized)
	case "access":
		return accessOf(node)
	case "group":
		return node.Group
	case "on_schema_change":
		return "ignore"
	case "on_configuration_change":
		return "apply"
	case "contract.enforced":
		return node.Config.Contract
	case "contract.alias_types", "docs.show":
		return true
	case "lookback":
		return 1
	default:
		return nil
	}
}

func defaultTestSetting(node *graph.Node, name string) any {
	switch name {
	case "materialized":
		return "test"
	case "severity":
		if node.Check != nil && node.Check.WarnOnly {
			return "warn"
		}
		return "error"
	case "schema":
		return "dbt_test__audit"
	case "fail_calc":
		return "count(*)"
	case "warn_if", "error_if":
		return "!= 0"
	default:
		return nil
	}
}
