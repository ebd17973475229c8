package dbt

import (
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// builtinPackage is the package of the macros that ship with xform.
const builtinPackage = "dbt"

// bundle is a package with what it defines.
type bundle struct {
	*project.Package
	macros   map[string]*macro
	docs     map[string]*docBlock
	fixtures map[string]*diag.File // by file name
	// vars is what var() gives to the package's nodes.
	vars *value.Dict
	// trees holds the folder settings, by section.
	trees          map[string]*settingsTree
	quoting        *value.Dict
	restrictAccess bool
	// stock remembers which built-in macros are not overridden for this package.
	stock sync.Map
}

func newBundle(pkg *project.Package) *bundle {
	return &bundle{Package: pkg, macros: map[string]*macro{}, docs: map[string]*docBlock{}, fixtures: map[string]*diag.File{}}
}

func (f *Frontend) addBundles() {
	f.builtin, f.root = newBundle(&project.Package{Name: builtinPackage}), newBundle(f.project.Root)
	f.bundles = []*bundle{f.root}
	for _, pkg := range f.project.Packages {
		f.bundles = append(f.bundles, newBundle(pkg))
	}
	f.named = map[string]*bundle{}
	for _, b := range f.bundles {
		f.named[b.Name] = b
	}
	f.named[builtinPackage] = f.builtin
}

// section returns the key under which folder settings and property files list a kind of node.
func section(kind graph.Kind) string {
	switch kind {
	case graph.Test:
		return "data_tests"
	case graph.Analysis:
		return "analyses"
	case graph.SavedQuery:
		return "saved_queries"
	}
	return string(kind) + "s"
}

func (f *Frontend) readSettings(b *bundle) {
	b.trees = map[string]*settingsTree{}
	for _, entry := range b.Settings.Fields() {
		switch entry.Key {
		case "tests":
			b.trees["data_tests"] = f.readTree(entry)
		case "models", "seeds", "snapshots", "sources", "data_tests", "unit_tests", "exposures", "metrics", "semantic-models", "saved-queries":
			b.trees[strings.ReplaceAll(entry.Key, "-", "_")] = f.readTree(entry)
		}
	}
	b.quoting = f.dict(f.renderNode(b.Settings.Get("quoting"), f.base), "quoting")
	b.restrictAccess = value.Truthy(f.renderNode(b.Settings.Get("restrict-access"), f.base).Value())

	b.vars = value.NewDict()
	for _, from := range []*bundle{b, f.root} {
		all := f.dict(from.Settings.Get("vars"), "vars")
		b.vars.Update(all)
		b.vars.Update(dictAt(all, b.Name))
	}
	b.vars.Update(f.project.Options.Vars)
}

func (f *Frontend) readSearchOrder() {
	f.searchOrder = map[string][]string{}
	for _, entry := range f.mappings(f.renderNode(f.root.Settings.Get("dispatch"), f.base), "dispatch") {
		namespace := entry.Get("macro_namespace").Text()
		if namespace == "" {
			f.report(diag.Errorf(entry.Pos(), "this entry of dispatch has no macro_namespace"))
		}
		f.searchOrder[namespace] = f.texts(entry.Get("search_order"), "search_order")
	}
}

// runHooks returns the statements of on-run-start or on-run-end.
func (b *bundle) runHooks(key string) []*yamldoc.Node { return oneOrMany(b.Settings.Get(key)) }
