// Package manifest writes dbt's artifacts: manifest.json, run_results.json, sources.json and
// catalog.json.
package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"
	"sync"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// AppendNode appends the node's entry in manifest.json. A key of its Details replaces the field
// of that name or is added; a null stands for the default. Secrets are not masked.
func AppendNode(buf []byte, node *graph.Node) []byte { return appendEntry(buf, &entry{Node: node}) }

// genericTest is a layout of its own, though not a kind of node.
const genericTest graph.Kind = "generic_test"

func appendEntry(buf []byte, e *entry) []byte {
	if e.Details != nil {
		e.details = e.Details()
	}
	kind := e.Kind
	if kind == graph.Test && (e.Check != nil && e.Check.Generic != "" || e.details.At("test_metadata") != nil) {
		kind = genericTest
	}
	return layouts()[kind].append(buf, e.details, e)
}

var layouts = sync.OnceValue(func() map[graph.Kind]*layout {
	identity, stored, compiled := identityFields(), storedFields(), compiledFields()
	all := map[graph.Kind]*layout{
		graph.Model:     closed(identity, stored, compiled, modelFields()),
		graph.Snapshot:  closed(identity, stored, compiled, []field{snapshotConfig(), {key: "defer_relation"}}),
		graph.Analysis:  closed(identity, stored, compiled, []field{builtConfig(graph.View)}),
		graph.Operation: closed(identity, stored, compiled, []field{builtConfig(graph.View)}, nulls("index")),
		graph.Test:      closed(identity, stored, compiled, []field{testConfig()}),
		genericTest:     closed(identity, stored, compiled, []field{testConfig()}, genericTestFields()),
		graph.Seed: closed(identity, stored, nulls("root_path"), []field{
			builtConfig(graph.SeedTable, constants("delimiter", `","`, "quote_columns", "null")...),
			{key: "depends_on", fallback: `{"macros":[]}`, reshape: nested("", closed(constants("macros", "[]"))).reshape},
			{key: "defer_relation"},
		}),
	}
	for kind, fields := range propertyKinds() {
		all[kind] = closed(identity, fields)
	}
	return all
})

func identityFields() []field {
	return []field{
		text("name", func(e *entry) string { return e.Name }),
		text("resource_type", func(e *entry) string { return string(e.Kind) }),
		text("package_name", func(e *entry) string { return e.Package }),
		text("path", (*entry).innerPath),
		text("original_file_path", func(e *entry) string { return e.Path }),
		text("unique_id", func(e *entry) string { return e.ID }),
		texts("fqn", func(e *entry) []string { return e.FQN }),
		{key: "description", derive: func(buf []byte, e *entry) []byte {
			if e.Kind == graph.SavedQuery || e.Kind == graph.SemanticModel {
				return appendOptional(buf, e.Description)
			}
			return value.AppendJSONString(buf, e.Description)
		}},
		{key: "created_at", fallback: "0.0"},
	}
}

// innerPath is the node's file, from its search folder on. Sources keep the whole path.
func (e *entry) innerPath() string {
	if _, inner, found := strings.Cut(e.Path, "/"); found && e.Kind != graph.Source {
		return inner
	}
	return e.Path
}

// relationFields are those of whatever has a place in the database.
func relationFields() []field {
	return []field{
		textOrNull("database", func(e *entry) string { return e.Relation.Database }),
		text("schema", func(e *entry) string { return e.Relation.Schema }),
		textOrNull("relation_name", func(e *entry) string { return relationName(e.Node) }),
		textOrNull("patch_path", func(e *entry) string {
			if e.PatchPath == "" {
				return ""
			}
			return e.Package + "://" + e.PatchPath
		}),
		tagsField(), setting("meta", "{}"), columnsField(),
		{key: "unrendered_config", fallback: "{}"}, {key: "doc_blocks", fallback: "[]"},
	}
}

func relationName(node *graph.Node) string {
	if node.Kind == graph.Source || node.Writes() {
		return cmp.Or(node.Location, node.Relation.SQL())
	}
	return ""
}

func tagsField() field { return texts("tags", func(e *entry) []string { return e.Tags }) }

func groupField() field { return textOrNull("group", func(e *entry) string { return e.Group }) }

// setting returns a field that repeats the setting of the same name.
func setting(key, fallback string) field {
	f := derived(key, func(e *entry) any { return e.Settings.At(key) })
	f.when, f.fallback = func(e *entry) bool { return e.Settings.At(key) != nil }, fallback
	return f
}

func storedFields() []field {
	docs := nested("docs", docsLayout())
	docs.derive = func(buf []byte, e *entry) []byte { return docs.reshape(buf, e.Settings.At("docs"), e) }
	return append(relationFields(),
		text("alias", func(e *entry) string { return cmp.Or(e.Relation.Name, e.Name) }),
		field{key: "checksum", derive: appendChecksum},
		text("raw_code", (*entry).ownCode),
		groupField(), docs,
		field{key: "build_path", fallback: "null"}, field{key: "config_call_dict"}, field{key: "unrendered_config_call_dict"},
	)
}

// ownCode returns the text of the node's file, unless that may define many nodes.
func (e *entry) ownCode() string {
	if file := e.Pos.File; file != nil && e.Kind == graph.Model && strings.HasPrefix(path.Ext(file.Path), ".sql") {
		return strings.TrimSpace(file.Text)
	}
	return ""
}

func appendChecksum(buf []byte, e *entry) []byte {
	code := e.ownCode()
	if code == "" {
		return append(buf, `{"name":"none","checksum":""}`...)
	}
	sum := sha256.Sum256([]byte(code))
	return append(hex.AppendEncode(append(buf, `{"name":"sha256","checksum":"`...), sum[:]), `"}`...)
}

func dependsOnField() field {
	return nested("depends_on", closed(constants("macros", "[]"), []field{texts("nodes", func(e *entry) []string { return e.DependsOn })}))
}

func compiledFields() []field {
	fields := []field{
		textOrNull("compiled_path", (*entry).compiledPath),
		derived("compiled", func(*entry) any { return true }),
		text("compiled_code", func(e *entry) string { return e.sql }),
		derived("extra_ctes_injected", func(*entry) any { return true }),
		derived("extra_ctes", func(*entry) any { return value.Tuple{} }),
	}
	for i := range fields {
		fields[i].when = func(e *entry) bool { return e.compiledIn != "" }
	}
	fields[0].fallback = "null"
	return slices.Concat(fields,
		constants("language", `"sql"`, "refs", "[]", "sources", "[]", "metrics", "[]", "functions", "[]"),
		[]field{dependsOnField(), nested("contract", closed(contractFields(), nulls("checksum")))})
}

func (e *entry) compiledPath() string {
	inner, _ := e.details.At("path").(string)
	return path.Join(e.compiledIn, OutputPath(e.Node, inner))
}

// OutputPath returns where a node's SQL goes below target/compiled or target/run. inner is its
// `path`, if it has one. As in dbt, a file that defines several nodes becomes a folder.
func OutputPath(node *graph.Node, inner string) string {
	file := path.Join(node.Package, node.Path)
	if node.SharesFile {
		return path.Join(file, path.Clean("/"+strings.TrimPrefix(node.ID, "model."+node.Package+".")+".sql"))
	}
	if inner != "" && path.Base(inner) != path.Base(node.Path) {
		return path.Join(file, inner)
	}
	return file
}

func modelFields() []field {
	access := text("access", func(e *entry) string { return cmp.Or(e.Access, "protected") })
	return []field{
		builtConfig(graph.View, access, field{key: "freshness", fallback: "null"}), access,
		{key: "constraints", derive: func(buf []byte, e *entry) []byte { return appendConstraints(buf, e.Config.Constraints, true) }},
		derived("version", func(e *entry) any { return e.Version }),
		derived("latest_version", func(e *entry) any { return e.Latest }),
		{key: "deprecation_date", fallback: "null"}, {key: "primary_key", fallback: "[]"},
		{key: "time_spine", fallback: "null"}, {key: "defer_relation"},
	}
}

func genericTestFields() []field {
	check := func(e *entry) graph.Check { return *cmp.Or(e.Check, &graph.Check{}) }
	name := text("name", func(e *entry) string { return check(e).Generic })
	return append(nulls("column_name", "file_key_name"),
		textOrNull("attached_node", func(e *entry) string {
			if strings.HasPrefix(check(e).Subject, "source.") {
				return ""
			}
			return check(e).Subject
		}),
		nested("test_metadata", closed([]field{name}, constants("kwargs", "{}", "namespace", "null"))))
}
