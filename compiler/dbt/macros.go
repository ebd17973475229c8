package dbt

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/value"
	"xform/templates"
)

// macro is a macro, a generic test or a materialization, under the name by which dbt knows it.
type macro struct {
	*jinja.Block
	name       string
	bundle     *bundle
	path       string
	properties *properties
	// digest is the hash of its normalized source.
	digest func() string
}

func (m *macro) id() string { return "macro." + m.bundle.Name + "." + m.name }

// scanMacros finds a file's macros. Unless checked, each is parsed when it is first used.
func scanMacros(text *diag.File, onlyTests, check bool) ([]*jinja.Block, error) {
	tags := []string{"test", "data_test", "macro", "materialization"}
	if onlyTests {
		tags = tags[:2]
	}
	blocks, err := jinja.ScanBlocks(text, tags...)
	if err != nil || !check {
		return blocks, err
	}
	var errs diag.List
	for _, block := range blocks {
		errs.Add(block.Macro.Check())
	}
	return blocks, errs.Err()
}

func (f *Frontend) loadBuiltinMacros() {
	folder := templates.Macros()
	names, err := fs.Glob(folder, "*.sql")
	f.report(err)
	own, err := fs.Glob(folder, f.project.Target.Type+"/*.sql")
	f.report(err)
	for _, name := range append(names, own...) {
		data, err := fs.ReadFile(folder, name)
		f.report(err)
		blocks, err := scanMacros(&diag.File{Path: "macros/" + name, Text: string(data), Builtin: true}, false, false)
		f.report(err)
		f.addMacros(f.builtin, "macros/"+name, blocks)
	}
}

func (f *Frontend) addMacros(b *bundle, path string, blocks []*jinja.Block) {
	for _, block := range blocks {
		m := &macro{Block: block, name: block.Name, bundle: b, path: path}
		m.digest = sync.OnceValue(func() string { return digest(normalize(block.Source)) })
		switch block.Tag {
		case "test", "data_test":
			m.name = "test_" + block.Name
		case "materialization":
			m.name = "materialization_" + block.Name + "_" + block.Adapter
		}
		if first := b.macros[m.name]; first != nil {
			f.report(twice("macros", m.name, block.Pos, first.Pos))
			continue
		}
		b.macros[m.name], f.byMacro[block.Macro] = m, m
	}
}

// projectMacro returns the macro of that name in the package itself, or else in the root project.
func (f *Frontend) projectMacro(from *bundle, name string) *macro {
	if m := from.macros[name]; m != nil || from == f.root {
		return m
	}
	return f.root.macros[name]
}

// findMacro returns what a bare name means in a package's templates, or nil.
func (f *Frontend) findMacro(from *bundle, name string) *macro {
	if m := f.projectMacro(from, name); m != nil {
		return m
	}
	return f.builtin.macros[name]
}

// dispatch returns the implementation of a macro for the target, or nil and the names it tried.
func (f *Frontend) dispatch(from *bundle, name, namespace string) (found *macro, tried []string) {
	packages := f.searchOrder[namespace]
	if len(packages) == 0 {
		packages = []string{""}
		if f.named[namespace] != nil {
			packages = []string{f.root.Name, namespace}
		}
	}
	candidates := [...]string{f.project.Target.Type + "__" + name, "default__" + name}
	for _, pkg := range packages {
		for _, candidate := range candidates {
			if pkg == "" {
				found = f.findMacro(from, candidate)
			} else if b := f.named[pkg]; b != nil {
				found = b.macros[candidate]
			}
			if found != nil {
				return found, nil
			}
		}
	}
	for _, pkg := range packages {
		for _, candidate := range candidates {
			tried = append(tried, strings.TrimPrefix(pkg+"."+candidate, "."))
		}
	}
	return nil, tried
}

// isStock reports whether a built-in name means in a package what it means everywhere.
func (f *Frontend) isStock(from *bundle, name string) bool {
	if stock, known := from.stock.Load(name); known {
		return stock.(bool)
	}
	dispatched, _ := f.dispatch(from, name, builtinPackage)
	stock := f.projectMacro(from, name) == nil && (dispatched == nil || dispatched.bundle == f.builtin)
	from.stock.Store(name, stock)
	return stock
}

// findMaterialization returns the project's or a package's own way to build a node, or nil.
func (f *Frontend) findMaterialization(name string) *macro {
	adapters, searched := []string{f.project.Target.Type, "default"}, f.bundles
	switch name {
	case "ephemeral":
		return nil
	case "view", "table", "incremental", "external":
		// dbt-duckdb has its own of these, which a default one does not outrank.
		adapters = adapters[:1]
		fallthrough
	case "seed", "snapshot":
		if f.project.Flags.At("require_explicit_package_overrides_for_builtin_materializations") != false {
			searched = searched[:1]
		}
	default:
		searched = append(slices.Clone(searched), f.builtin)
	}
	for _, adapter := range adapters {
		for _, b := range searched {
			if m := b.macros["materialization_"+name+"_"+adapter]; m != nil {
				return m
			}
		}
	}
	return nil
}

// warnOfIdleOverrides points out the root's overrides of macros that dbt's materializations call,
// for xform's are not templates.
func (f *Frontend) warnOfIdleOverrides() {
	idle := []string{"create_table_as", "create_view_as", "get_create_table_as_sql", "get_create_view_as_sql",
		"snapshot_get_time", "snapshot_hash_arguments", "snapshot_merge_sql", "snapshot_staging_table",
		"snapshot_check_strategy", "snapshot_timestamp_strategy", "create_csv_table", "load_csv_rows", "get_test_sql", "collect_freshness",
		"materialization_test_default", "materialization_test_" + f.project.Target.Type, "materialization_unit_default"}
	for _, name := range idle {
		if f.isStock(f.root, name) {
			continue
		}
		dispatched, _ := f.dispatch(f.root, name, builtinPackage)
		if m := cmp.Or(f.root.macros[name], dispatched); m.bundle == f.root {
			f.warn("UnsupportedOverride", diag.Errorf(m.Pos, "xform's own materializations do not call %s", m.name).
				WithHint("it takes effect only where a template calls it, as a custom materialization can"))
		}
	}
}

func (f *Frontend) describeMacro(p *properties) {
	b := p.file.bundle
	f.checkKeys(p.Node, "name", "description", "arguments", "config", "meta", "docs")
	switch m := b.macros[p.name]; {
	case m == nil:
		f.warn("MacroNotFoundForPatch", diag.Errorf(p.Pos(), "this entry describes %s, which is not among the project's macros", p.name).
			WithSuggestion(p.name, slices.Sorted(maps.Keys(b.macros))))
	case m.properties != nil:
		f.report(describedTwice(p, m.properties))
	default:
		m.properties = p
	}
}

// macroEntry returns a macro's entry in manifest.json.
func (f *Frontend) macroEntry(m *macro) *value.Dict {
	entry := value.NewDict("name", m.name, "package_name", m.bundle.Name, "path", m.path, "original_file_path", m.path, "unique_id", m.id(),
		"macro_sql", m.manifestSource(), "depends_on", value.NewDict("macros", macroIDs(f.reachOfMacro(m.bundle, m).macros)))
	if m.Tag == "materialization" {
		entry.Set("supported_languages", value.Strings(m.Languages))
	}
	p := m.properties
	if p == nil {
		return entry
	}
	arguments := value.NewList()
	for _, argument := range oneOrMany(p.Get("arguments")) {
		arguments.Items = append(arguments.Items, value.NewDict("name", argument.Get("name").Text(), "type", orNone(argument.Get("type").Text()),
			"description", f.describe(m.bundle, argument.Get("description"))))
	}
	entry.Update(value.NewDict("description", f.describe(m.bundle, p.Get("description")), "arguments", arguments, "patch_path", m.bundle.Name+"://"+p.file.Path))
	entry.Update(pick(p.Node, "meta", "docs"))
	entry.Update(pick(p.Get("config"), "meta", "docs"))
	return entry
}

// manifestSource is Source with only the space around it that dbt keeps, for dbt compares the two.
func (m *macro) manifestSource() string {
	text, source := m.Pos.File.Text, m.Source
	bare := strings.TrimLeftFunc(source, unicode.IsSpace)
	if before := strings.TrimRightFunc(text[:m.Pos.Offset], unicode.IsSpace); before == "" || strings.HasSuffix(before, "-%}") {
		source = bare
	}
	if m.Pos.Offset+len(bare) == len(text) {
		source = strings.TrimRightFunc(source, unicode.IsSpace)
	}
	return source
}

func macroIDs(macros []*macro) *value.List {
	ids := value.NewList()
	for _, m := range macros {
		ids.Items = append(ids.Items, m.id())
	}
	return ids
}
