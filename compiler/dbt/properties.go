package dbt

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// properties is one entry of a property file: a model, a source's table, an exposure...
type properties struct {
	*yamldoc.Node // rendered, but for what is rendered later
	written       *yamldoc.Node
	file          *file
	section       string
	name          string
	columns       []*yamldoc.Node

	// version is the entry of `versions` that this copy of a model's entry stands for.
	version *properties
	// source is the entry that a table is listed under.
	source *properties
}

// readProperties declares the nodes that a property file defines, and keeps the entries that
// describe other nodes for applyProperties.
func (f *Frontend) readProperties(in *file) {
	if !f.expect(in.yaml, yamldoc.Mapping, "a property file") {
		return
	}
	sections := []string{"models", "seeds", "snapshots", "analyses", "data_tests", "macros", "sources", "exposures", "metrics",
		"semantic_models", "saved_queries", "groups", "unit_tests", "functions", "version", "anchors"}
	f.checkKeys(in.yaml, sections...)
	for _, entry := range in.yaml.Entries {
		if !slices.Contains(sections[:len(sections)-2], entry.Key) {
			continue
		}
		for _, written := range f.mappings(entry.Value, entry.Key) {
			rendered := f.renderProperties(written, propertyGlobals{f, in.bundle}, entry.Key, nil)
			if p := f.newProperties(in, entry.Key, rendered, written); p.name != "" {
				f.declareEntry(p)
			}
		}
	}
}

func (f *Frontend) newProperties(in *file, section string, rendered, written *yamldoc.Node) *properties {
	return &properties{Node: rendered, written: written, file: in, section: section, name: f.required(rendered, "name")}
}

func (f *Frontend) declareEntry(p *properties) {
	in := p.file
	switch p.section {
	case "exposures":
		in.resources = append(in.resources, f.declareExposure(p))
	case "metrics":
		in.resources = append(in.resources, f.declareMetric(p))
	case "semantic_models":
		in.resources = append(in.resources, f.declareSemanticModel(p)...)
	case "saved_queries":
		in.resources = append(in.resources, f.declareSavedQuery(p))
	case "functions":
		f.warn("UnsupportedResource", diag.Errorf(p.Pos(), "the function %s is not created, because xform does not support dbt's functions", p.name).
			WithHint("create it with `create or replace macro` in an on-run-start hook"))
	case "models", "seeds", "snapshots", "analyses":
		f.checkKeys(p.Node, "name", "description", "config", "columns", "data_tests", "tests", "meta", "docs", "group", "access", "contract",
			"constraints", "versions", "latest_version", "deprecation_date", "quote_columns", "time_spine", "relation", "tags")
		p.columns = f.columnsOf(p.Node)
		if p.section == "snapshots" && p.Get("relation") != nil {
			in.resources = append(in.resources, f.declareRelationSnapshot(p))
		}
		fallthrough
	default:
		in.entries = append(in.entries, p)
	}
}

// columnsOf returns the columns of an entry, without a version's include and exclude.
func (f *Frontend) columnsOf(entry *yamldoc.Node) []*yamldoc.Node {
	return slices.DeleteFunc(f.mappings(entry.Get("columns"), "columns"), func(column *yamldoc.Node) bool {
		if column.Get("include") != nil {
			return true
		}
		f.checkKeys(column, "name", "description", "data_type", "data_tests", "tests", "constraints", "config", "meta", "tags", "quote", "granularity", "docs")
		return f.required(column, "name") == ""
	})
}

// renderProperties renders an entry, but for the parts that get a context of their own. path is
// the keys that lead to node, with "" for a place in a list.
func (f *Frontend) renderProperties(node *yamldoc.Node, g jinja.Globals, section string, path []string) *yamldoc.Node {
	if !needsRendering(node) {
		return node
	}
	if node.Kind == yamldoc.Scalar {
		return f.renderNode(node, g)
	}
	rendered := *node
	rendered.Items, rendered.Entries = slices.Clone(node.Items), slices.Clone(node.Entries)
	for i, item := range node.Items {
		rendered.Items[i] = f.renderProperties(item, g, section, append(path, ""))
	}
	for i, entry := range node.Entries {
		if path := append(path, settingKey(entry.Key)); !isRenderedLater(section, path) {
			rendered.Entries[i].Value = f.renderProperties(entry.Value, g, section, path)
		}
	}
	return &rendered
}

// isRenderedLater tells a property such as a description from a user's key of the same name,
// such as a column in column_types.
func isRenderedLater(section string, path []string) bool {
	if len(path) > 2 && path[0] == "tables" {
		path = path[2:]
	}
	key, above := path[len(path)-1], path[:len(path)-1]
	if key == "description" && (len(path) == 2 || len(path) == 5) && section != "unit_tests" {
		return true // dbt goes by the depth alone
	}
	for i, outer := range above {
		if outer == "meta" || outer == "rows" || outer == "overrides" || outer == "external" || outer == "config" && i < len(above)-1 {
			return false
		}
	}
	switch key {
	case "tests", "data_tests", "description", "loaded_at_query", preHook, postHook:
		return true
	case "filter", "where":
		return section == "metrics" || section == "saved_queries"
	}
	return false
}

// settingsOf returns an entry's config, after those of the given keys that it has outside it.
func (f *Frontend) settingsOf(p *properties, outside ...string) (settings layer) {
	for _, key := range outside {
		if node := p.Get(key); node != nil {
			settings = append(settings, setting{key: key, value: node.Value(), written: p.written.Get(key)})
		}
	}
	f.expect(p.Get("config"), yamldoc.Mapping, "config")
	for _, entry := range p.Get("config").Fields() {
		written := p.written.Get("config").Get(entry.Key)
		settings = append(settings, setting{key: settingKey(entry.Key), value: entry.Value.Value(), written: written})
	}
	return settings
}

// applyProperties gives each entry to the node that it describes, and returns those that may have tests.
func (f *Frontend) applyProperties(files []*file) (testable []*properties) {
	byName := make(map[string][]*resource, len(f.resources))
	for _, r := range f.resources {
		byName[r.Name] = append(byName[r.Name], r)
	}
	var sources []*properties
	for _, in := range files {
		for _, p := range in.entries {
			switch p.section {
			case "macros":
				f.describeMacro(p)
			case "groups":
				f.groups = append(f.groups, p)
			case "unit_tests":
				f.units = append(f.units, p)
			case "sources":
				sources = append(sources, p)
			case "analyses", "data_tests":
				f.attach(p, byName[p.name])
			default:
				if versions := f.versionsOf(p); len(versions) > 0 {
					f.attachVersions(versions, byName)
					testable = append(testable, versions...)
				} else {
					f.attach(p, byName[p.name])
					testable = append(testable, p)
				}
			}
		}
	}
	testable = append(testable, f.declareSources(sources)...)
	each(f.resources, func(r *resource) {
		if r.properties != nil {
			f.applyEntry(r)
		}
	})
	return testable
}

// attach makes p the entry of the nodes that it describes, among those of its name.
func (f *Frontend) attach(p *properties, named []*resource) {
	targets := f.describedBy(p, named)
	if len(targets) == 0 {
		f.pending = append(f.pending, p)
	}
	for _, r := range targets {
		if r.properties != nil {
			f.report(describedTwice(p, r.properties))
			continue
		}
		r.properties = p
	}
}

func describedTwice(second, first *properties) error {
	return diag.Errorf(second.Pos(), "%s is described twice", second.name).WithNote(first.Pos(), "it is also described").WithHint("merge the two entries")
}

// describedBy returns the enabled node of the entry's own package. Failing that it returns the
// disabled ones, after any node of another package that stands in for them and has no entry.
func (f *Frontend) describedBy(p *properties, named []*resource) (disabled []*resource) {
	var elsewhere *resource
	for _, r := range named {
		switch own := r.bundle == p.file.bundle; {
		case section(r.Kind) != p.section:
		case f.gather(r).disables():
			if own {
				disabled = append(disabled, r)
			}
		case own:
			return []*resource{r}
		case r.properties == nil:
			elsewhere = r
		}
	}
	if elsewhere != nil {
		return append([]*resource{elsewhere}, disabled...)
	}
	return disabled
}

// applyEntry reads a node's entry into it.
func (f *Frontend) applyEntry(r *resource) {
	p := r.properties
	if r.Kind == graph.Source {
		f.applyTable(r)
		return
	}
	r.PatchPath = p.file.Path
	r.patch = f.settingsOf(p, "meta", "docs", "group", "access", "contract")
	if p.version != nil {
		r.patch = append(r.patch, f.settingsOf(p.version, "docs", "access")...)
	}
	if description := f.describe(p.file.bundle, p.field("description")); description != "" {
		r.Description = description
	}
	f.readColumns(r, p.columns)
	if r.Kind == graph.Model {
		r.Config.Constraints = f.readConstraints(r, r.Config.Constraints, p.field("constraints"))
		r.details = pick(p.Node, "time_spine")
		if date, ok := f.deprecation(p); ok {
			r.details.Set("deprecation_date", date.Format("2006-01-02T15:04:05-07:00"))
		}
	}
}

// field returns a version's own value of key, or else the model's.
func (p *properties) field(key string) *yamldoc.Node {
	if p.version != nil && value.Truthy(p.version.Get(key).Value()) {
		return p.version.Get(key)
	}
	return p.Get(key)
}

// applyPending describes the foreign nodes, and warns of the entries that describe nothing.
func (f *Frontend) applyPending() {
	for _, p := range f.pending {
		named := f.index.named(reference{kind: graph.Model, name: p.name})
		at := slices.IndexFunc(named, func(r *resource) bool { return r.foreign })
		switch {
		case at >= 0 && p.section != "analyses" && p.section != "data_tests":
			// Several may have the name, and the entry means the one that its tests read.
			meant, err := f.index.find(reference{kind: graph.Model, name: p.name, pos: p.Pos()}, p.file.bundle)
			if !f.report(err) && meant.foreign {
				at = slices.Index(named, meant)
			}
			f.describeForeign(named[at], p)
		case len(named) > 0 && section(named[0].Kind) != p.section:
			f.warn("WrongResourceSchemaFile", diag.Errorf(p.Pos(), "%s is a %s, but is listed under %s", p.name, named[0].Kind, p.section).
				WithHint("move the entry under %s", section(named[0].Kind)))
		case !f.mayDeclare(p.name):
			f.warn("NoNodeForYamlKey", diag.Errorf(p.Pos(), "this entry describes %s, which is not among the project's %s", p.name, strings.ReplaceAll(p.section, "_", " ")).
				WithSuggestion(p.name, f.index.names(graph.Model)))
		}
	}
}

func (f *Frontend) describeForeign(r *resource, p *properties) {
	if r.properties != nil {
		f.report(describedTwice(p, r.properties))
		return
	}
	r.properties = p
	f.applyEntry(r)
	settings := mergeByKey("config", r.Settings, nil)
	for key, v := range r.patch.merged().All() {
		switch key {
		case "tags":
			r.Tags = appendNew(slices.Clone(r.Tags), textsOf(v)...)
			settings.Set(key, value.Strings(r.Tags))
		case "meta", "docs":
			settings.Set(key, v)
		default:
			s, _ := r.patch.last(value.Str(key))
			f.report(diag.Errorf(s.pos(), "a property file cannot set %s for %s", key, r.Path).WithHint("set it in that file's config block"))
		}
	}
	r.Settings = settings
}
