package dbt

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/compiler/value"
)

// details returns the fields of a node's entry in manifest.json that only this front end knows.
func (f *Frontend) details(r *resource) *value.Dict {
	details := value.NewDict("path", r.inner)
	details.Update(r.details)
	if r.Kind == graph.UnitTest {
		return details
	}
	details.Set("unrendered_config", r.unrenderedConfig())
	if p := r.properties; p != nil {
		details.Set("doc_blocks", f.docBlocksOf(r.bundle, p.field("description")))
		if r.PatchPath != "" {
			details.Set("patch_path", p.file.bundle.Name+"://"+r.PatchPath)
		}
	}
	if r.Kind == graph.Source {
		return details
	}
	details.Set("depends_on", value.NewDict("macros", value.Strings(r.called)))
	if r.Kind == graph.Seed {
		details.Update(value.NewDict("root_path", r.bundle.Dir, "checksum", seedChecksum(r)))
		return details
	}
	addReferences(details, r)
	switch {
	case r.test != nil:
		details.Update(value.NewDict("raw_code", r.test.rawCode(), "test_metadata", r.test.metadata(), "file_key_name", r.test.fileKey, "column_name", orNone(r.test.column)))
	case r.code != nil:
		code, hashed := r.code.source, r.code.source
		if r.Kind != graph.Operation {
			hashed = strings.TrimSpace(r.Pos.File.Text)
		}
		if r.Kind != graph.Operation && r.Kind != graph.Snapshot {
			code = hashed
		}
		details.Update(value.NewDict("raw_code", code, "checksum", checksum(hashed)))
	}
	if r.python != nil {
		details.Set("language", "python")
	}
	switch r.Kind {
	case graph.Model:
		details.Set("primary_key", value.Strings(r.primaryKey()))
		if r.Config.Contract && r.properties != nil {
			details.Set("contract", mergeByKey("contract", dictAt(r.Settings, "contract"), value.NewDict("checksum", r.contractChecksum())))
		}
	case graph.SemanticModel, graph.Metric:
		f.addSemanticDetails(details, r)
	}
	return details
}

// unrenderedConfig is what dbt compares to tell a changed config. Only dbt_project.yml's part is
// in fact unrendered.
func (r *resource) unrenderedConfig() *value.Dict {
	config := value.NewDict()
	called := map[string][]any{}
	for _, s := range r.origins {
		v := s.value
		switch {
		case s.ofFolder:
			v = s.unrendered()
		case (s.call.Known() || r.test != nil) && (s.key == "tags" || isHook(s.key)):
			before, repeated := called[s.key]
			if called[s.key] = append(before, listOf(v)...); repeated {
				v = value.NewList(called[s.key]...)
			}
		}
		config.Set(s.key, v)
	}
	if r.Kind == graph.Source {
		config.Update(value.NewDict("loaded_at_field", r.Settings.At("loaded_at_field"), "loaded_at_query", r.Settings.At("loaded_at_query"),
			"meta", mergeByKey("meta", dictAt(r.Settings, "meta"), nil), "tags", value.Strings(r.Tags)))
		if limits := dictAt(r.Settings, "freshness"); limits != nil {
			never := value.NewDict("count", nil, "period", nil)
			config.Set("freshness", mergeAges(value.NewDict("warn_after", never, "error_after", never, "filter", nil), limits))
		}
	}
	return config
}

func addReferences(details *value.Dict, r *resource) {
	refs, sources, metrics := value.NewList(), value.NewList(), value.NewList()
	for _, ref := range r.references {
		switch ref.kind {
		case graph.Model:
			refs.Items = append(refs.Items, value.NewDict("name", ref.name, "package", orNone(ref.within), "version", ref.version))
		case graph.Source:
			sources.Items = append(sources.Items, value.NewList(ref.within, ref.name))
		case graph.Metric:
			metrics.Items = append(metrics.Items, value.NewList(ref.name))
		}
	}
	details.Set("refs", refs)
	if r.Kind != graph.SemanticModel && r.Kind != graph.SavedQuery && r.Kind != graph.Metric {
		details.Set("sources", sources)
		details.Set("metrics", metrics)
	}
}

func checksum(text string) *value.Dict {
	sum := sha256.Sum256([]byte(text))
	return value.NewDict("name", "sha256", "checksum", hex.EncodeToString(sum[:]))
}

// seedChecksum follows dbt, which does not read a large seed.
func seedChecksum(r *resource) *value.Dict {
	const largest = 1 << 20
	if info, err := os.Stat(r.Config.Seed.File); err == nil && info.Size() <= largest {
		if data, err := os.ReadFile(r.Config.Seed.File); err == nil {
			return checksum(strings.TrimSpace(string(data)))
		}
	}
	return value.NewDict("name", "path", "checksum", r.Path)
}

// primaryKey infers a model's key as dbt does: from its constraints, or else from its tests.
func (r *resource) primaryKey() []string {
	for _, constraint := range r.constraints() {
		if constraint.Type == "primary_key" {
			return constraint.Columns
		}
	}
	var unique, notNull []string
	for _, test := range r.tests {
		columns := textsOf(test.args.At("column_name"))
		switch test.name {
		case "unique":
			unique = append(unique, columns...)
		case "unique_combination_of_columns":
			unique = append(unique, textsOf(test.args.At("combination_of_columns"))...)
		case "not_null":
			notNull = append(notNull, columns...)
		}
	}
	if both := slices.DeleteFunc(slices.Clone(unique), func(name string) bool { return !slices.Contains(notNull, name) }); len(both) > 0 {
		return sortedSet(both)
	}
	return sortedSet(unique)
}

// Extras returns the macros, docs blocks and groups, for manifest.json.
func (f *Frontend) Extras() manifest.Extras {
	extras := manifest.Extras{Macros: value.NewDict(), Docs: value.NewDict(), Groups: f.groupEntries()}
	var macros []*macro
	for _, b := range append(slices.Clone(f.bundles), f.builtin) {
		for _, name := range slices.Sorted(maps.Keys(b.macros)) {
			macros = append(macros, b.macros[name])
		}
		for _, name := range slices.Sorted(maps.Keys(b.docs)) {
			block := b.docs[name]
			extras.Docs.Set(block.id, value.NewDict("name", name, "package_name", b.Name, "path", block.file.inner(), "original_file_path", block.file.Path,
				"unique_id", block.id, "block_contents", block.contents))
		}
	}
	for i, entry := range mapEach(macros, f.macroEntry) {
		extras.Macros.Set(macros[i].id(), entry)
	}
	if len(macros) > 0 {
		for _, name := range nativeMacros() {
			id := "macro." + builtinPackage + "." + name
			extras.Macros.Set(id, value.NewDict("name", name, "package_name", builtinPackage, "unique_id", id))
		}
	}
	return extras
}

func (f *Frontend) groupEntries() *value.Dict {
	entries := value.NewDict()
	for _, p := range f.groups {
		id := "group." + p.file.bundle.Name + "." + p.name
		owner, _ := value.AsDict(p.Get("owner").Value())
		entry := value.NewDict("name", p.name, "resource_type", "group", "package_name", p.file.bundle.Name, "path", p.file.inner(),
			"original_file_path", p.file.Path, "unique_id", id, "owner", mergeByKey("owner", value.NewDict("email", nil, "name", nil), owner))
		entry.Update(pick(p.Node, "description", "config"))
		entries.Set(id, entry)
	}
	return entries
}
