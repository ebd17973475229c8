package state

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"

	"xform/compiler"
	"xform/compiler/dbt"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/manifest"
	"xform/compiler/value"
)

// dbtManifest is a manifest.json without xform's fingerprints.
type dbtManifest struct {
	Metadata       metadata
	Nodes          map[string]entry
	Sources        map[string]entry
	Exposures      map[string]entry
	Metrics        map[string]entry
	SemanticModels map[string]entry `json:"semantic_models"`
	SavedQueries   map[string]entry `json:"saved_queries"`
	UnitTests      map[string]entry `json:"unit_tests"`
	Macros         map[string]entry
}

// entry is an object of the manifest.
type entry map[string]any

func (e entry) at(path ...string) any {
	var found any = map[string]any(e)
	for _, key := range path {
		object, _ := found.(map[string]any)
		found = object[key]
	}
	return found
}

func (e entry) text(path ...string) string {
	text, _ := e.at(path...).(string)
	return text
}

func (e entry) macros() (ids []string) {
	listed, _ := e.at("depends_on", "macros").([]any)
	for _, id := range listed {
		ids = append(ids, value.Str(id))
	}
	return ids
}

func (m *dbtManifest) find(id string) entry {
	for _, section := range []map[string]entry{m.Nodes, m.Sources, m.Exposures, m.Metrics, m.SemanticModels, m.SavedQueries, m.UnitTests} {
		if found := section[id]; found != nil {
			return found
		}
	}
	return nil
}

func (m *dbtManifest) relations() map[string]graph.Relation {
	relations := map[string]graph.Relation{}
	for id, e := range m.Nodes {
		if slices.Contains([]string{"model", "seed", "snapshot"}, e.text("resource_type")) && e.text("config", "materialized") != "ephemeral" {
			relations[id] = graph.Relation{Database: e.text("database"), Schema: e.text("schema"), Name: e.text("alias")}
		}
	}
	for id, e := range m.Sources {
		relations[id] = graph.Relation{Database: e.text("database"), Schema: e.text("schema"), Name: e.text("identifier")}
	}
	return relations
}

// dbtComparison compares each node's entry in dbt's manifest with the one that xform would write.
type dbtComparison struct {
	old     *dbtManifest
	program *compiler.Program
	// macros holds those that changed, came or went, and those that call such a one.
	macros map[string]bool
	// naming is set if a macro that names relations is among them.
	naming bool
}

func newDbtComparison(old *dbtManifest, program *compiler.Program) *dbtComparison {
	c := &dbtComparison{old: old, program: program, macros: map[string]bool{}}
	var now map[string]entry
	_ = json.Unmarshal(value.AppendJSON(nil, program.DBT.Extras().Macros), &now) // it was just written as JSON
	callers := map[string][]string{}
	var queue []string
	for _, side := range []map[string]entry{old.Macros, now} {
		for id, macro := range side {
			for _, called := range macro.macros() {
				callers[called] = append(callers[called], id)
			}
			// The built-in macros are each tool's own.
			builtin := macro.text("package_name") == "dbt" || macro.text("package_name") == "dbt_duckdb" || macro.text("package_name") == "dbt_trino"
			if !builtin && !sameCode(old.Macros[id].text("macro_sql"), now[id].text("macro_sql")) {
				queue = append(queue, id)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !c.macros[id] {
			c.macros[id], queue = true, append(queue, callers[id]...)
			c.naming = c.naming || slices.ContainsFunc(dbt.NamingMacros(), func(name string) bool { return strings.HasSuffix(id, name) })
		}
	}
	return c
}

func sameCode(a, b string) bool {
	plain := func(code string) string { return dbt.Normalize(strings.ReplaceAll(code, "\r\n", "\n")) }
	return a == b || plain(a) == plain(b)
}

func (c *dbtComparison) differences(node *graph.Node) (aspects Aspects, existed bool) {
	old := c.old.find(node.ID)
	if old == nil {
		return 0, false
	}
	var now entry
	_ = json.Unmarshal(manifest.AppendNode(nil, node), &now) // it was just written as JSON
	note := func(aspect Aspects, differs bool) {
		if differs {
			aspects |= aspect
		}
	}
	differ := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool {
			path := strings.Split(key, ".")
			return !same(old.at(path...), now.at(path...))
		})
	}
	note(Macros, slices.ContainsFunc(slices.Concat(old.macros(), now.macros()), func(id string) bool { return c.macros[id] }))
	switch node.Kind {
	case graph.Source:
		note(Body, c.movedSource(node, old, now) || differ("external", "meta.external_location", "source_meta.external_location"))
		note(Config, differ("quoting", "freshness", "loaded_at_field", "config.event_time", "config.meta"))
		return aspects, true
	case graph.UnitTest:
		note(Body, !sameFixtures(old, now) || differ("model", "overrides"))
		return aspects, true
	case graph.Exposure:
		note(Body, differ("type", "owner", "maturity", "url", "label", "description", "refs", "sources"))
		return aspects, true
	case graph.Metric, graph.SemanticModel, graph.SavedQuery:
		note(Body, differ("type", "label", "description", "model", "refs", "filter", "type_params", "entities", "measures", "dimensions", "query_params"))
		return aspects, true
	case graph.Seed:
		note(Body, c.seedDiffers(node, old, now))
	default:
		// A generic test's ID covers its arguments.
		note(Body, old["test_metadata"] == nil && !sameCode(old.text("raw_code"), now.text("raw_code")))
	}
	note(Relation, c.naming && node.Writes())
	for key := range union(old.at("unrendered_config"), now.at("unrendered_config")) {
		switch differs := differ("unrendered_config." + key); key {
		case "tags", "group", "docs":
		case "database", "schema", "alias":
			note(Relation, differs)
		default:
			note(Config, differs)
		}
	}
	// A variable shows only in the rendered settings.
	note(Config, differ("latest_version", "access") || c.varsDiffer(old, now))
	note(Contract, differ("contract.enforced") || node.Config.Contract && (differ("constraints") || columnsDiffer(old, now, "data_type", "constraints")))
	note(Descriptions, node.Config.CommentRelation && differ("description") || node.Config.CommentColumns && columnsDiffer(old, now, "description"))
	return aspects, true
}

// varsDiffer reports a setting that reads a variable and not the target, and has another value now.
func (c *dbtComparison) varsDiffer(old, now entry) bool {
	for key := range union(now.at("unrendered_config")) {
		written := now.text("unrendered_config", key)
		if jinja.HasTags(written) && strings.Contains(written, "var(") && !strings.Contains(written, "target") && !same(old.at("config", key), now.at("config", key)) {
			return true
		}
	}
	return false
}

// movedSource ignores the parts of a source's name that follow the target.
func (c *dbtComparison) movedSource(node *graph.Node, old, now entry) bool {
	moved := func(part string, byDefault bool) bool {
		written := old.text("unrendered_" + part)
		return old.text(part) != now.text(part) && !strings.Contains(written, "target") && (written != "" || !byDefault)
	}
	return moved("database", node.Relation.Database == c.program.Project.Target.Database) || moved("schema", false) || moved("identifier", false)
}

// seedDiffers judges a seed that dbt found too large to read by when its file was written.
func (c *dbtComparison) seedDiffers(node *graph.Node, old, now entry) bool {
	if !same(old["checksum"], now["checksum"]) {
		return true
	}
	info, err := os.Stat(node.Config.Seed.File)
	return old.text("checksum", "name") == "path" && (err != nil || info.ModTime().After(c.old.Metadata.Generated))
}

func columnsDiffer(old, now entry, keys ...string) bool {
	for column := range union(old["columns"], now["columns"]) {
		if slices.ContainsFunc(keys, func(key string) bool { return !same(old.at("columns", column, key), now.at("columns", column, key)) }) {
			return true
		}
	}
	return false
}

// sameFixtures compares cells as text, since dbt leaves those of a CSV fixture as they are written.
func sameFixtures(old, now entry) bool {
	var asText func(v any) any
	asText = func(v any) any {
		switch v := v.(type) {
		case map[string]any:
			texts := map[string]any{}
			for key, item := range v {
				texts[graph.FoldName(key)] = asText(item)
			}
			return texts
		case []any:
			texts := make([]any, len(v))
			for i, item := range v {
				texts[i] = asText(item)
			}
			return texts
		case nil:
			return nil
		}
		return strings.TrimSpace(value.Str(v))
	}
	return same(asText(old["given"]), asText(now["given"])) && same(asText(old["expect"]), asText(now["expect"]))
}

func union(objects ...any) map[string]bool {
	keys := map[string]bool{}
	for _, object := range objects {
		fields, _ := object.(map[string]any)
		for key := range fields {
			keys[key] = true
		}
	}
	return keys
}

// same compares JSON values. Versions of dbt differ in whether they write a key that has no value.
func same(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		other, isObject := b.(map[string]any)
		for key := range union(a, other) {
			if !same(a[key], other[key]) {
				return false
			}
		}
		return isObject || b == nil
	case []any:
		other, isList := b.([]any)
		return (isList || b == nil) && slices.EqualFunc(a, other, same)
	case string:
		return a == b || a == "" && b == nil
	case nil:
		return b == nil || same(b, nil)
	}
	return reflect.DeepEqual(a, b)
}
