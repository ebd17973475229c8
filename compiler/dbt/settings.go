package dbt

import (
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

const (
	preHook  = "pre-hook"
	postHook = "post-hook"
)

// setting is one key of a config, as one place sets it.
type setting struct {
	key   string
	value any
	// written is the unrendered YAML, and call is the config() call. At most one is set.
	written *yamldoc.Node
	call    diag.Pos
	// varies marks a value from a config() call that may depend on the target or the clock.
	varies bool
	// ofFolder marks a setting from dbt_project.yml.
	ofFolder bool
}

// layer is settings in rising order of precedence.
type layer []setting

func settingKey(key string) string {
	key = strings.TrimSpace(strings.TrimPrefix(key, "+"))
	switch key {
	case "pre_hook":
		return preHook
	case "post_hook":
		return postHook
	}
	return key
}

func isHook(key string) bool { return key == preHook || key == postHook }

func (s setting) pos() diag.Pos {
	if !s.call.Known() {
		return s.written.Pos()
	}
	spelling := strings.ReplaceAll(regexp.QuoteMeta(s.key), "-", "[-_]")
	if at := regexp.MustCompile(`\b` + spelling + `['"]?\s*[=:]`).FindStringIndex(s.call.File.Text[s.call.Offset:]); at != nil {
		return s.call.Add(at[0])
	}
	return s.call
}

func (s setting) unrendered() any {
	if s.written != nil {
		return s.written.Value()
	}
	return s.value
}

// last returns the setting of that key that counts.
func (l layer) last(key string) (setting, bool) {
	for _, s := range slices.Backward(l) {
		if s.key == key {
			return s, true
		}
	}
	return setting{}, false
}

// merged lays the settings over each other. Most replace; hooks and tags add up, and some
// mappings merge by key.
func (l layer) merged() *value.Dict {
	all := value.NewDictSized(len(l))
	for _, s := range l {
		v := s.value
		switch s.key {
		case preHook, postHook, "tags", "packages":
			items := slices.Clone(listOf(all.At(s.key)))
			for _, item := range listOf(v) {
				if isHook(s.key) {
					item = hookFields(item)
				}
				items = append(items, item)
			}
			v = value.NewList(items...)
		case "quoting", "column_types", "meta", "docs", "contract", "snapshot_meta_column_names", "grants":
			if update, ok := value.AsDict(v); ok || v == nil {
				v = mergeByKey(s.key, dictAt(all, s.key), update)
			}
		}
		all.Set(s.key, v)
	}
	return all
}

func mergeByKey(key string, base, update *value.Dict) *value.Dict {
	merged := value.NewDict()
	merged.Update(base)
	if key != "grants" {
		merged.Update(update)
		return merged
	}
	for privilege, grantees := range update.All() {
		var before []any
		name, adds := strings.CutPrefix(value.Str(privilege), "+")
		if adds {
			before = listOf(merged.At(name))
		}
		merged.Set(name, value.NewList(slices.Concat(before, listOf(grantees))...))
	}
	return merged
}

// hookFields reads a hook in any of its forms: SQL, a mapping, or the JSON that after_commit() gives.
func hookFields(hook any) *value.Dict {
	if text, ok := value.AsString(hook); ok && strings.HasPrefix(strings.TrimSpace(text), `{"`) {
		if parsed, err := value.ParseJSON([]byte(text)); err == nil {
			hook = parsed
		}
	}
	fields := value.NewDict("sql", hook, "transaction", true, "index", nil)
	if given, ok := value.AsDict(hook); ok {
		fields.Set("sql", nil)
		fields.Update(given)
	}
	return fields
}

// settingsTree is the settings of a folder and of those under it.
type settingsTree struct {
	entry    yamldoc.Entry
	own      layer
	children map[string]*settingsTree
}

func (f *Frontend) readTree(folder yamldoc.Entry) *settingsTree {
	tree := &settingsTree{entry: folder, children: map[string]*settingsTree{}}
	f.expect(folder.Value, yamldoc.Mapping, folder.Key)
	for _, entry := range folder.Value.Fields() {
		if !strings.HasPrefix(entry.Key, "+") && entry.Value != nil && entry.Value.Kind == yamldoc.Mapping {
			tree.children[entry.Key] = f.readTree(entry)
			continue
		}
		key, rendered := settingKey(entry.Key), entry.Value
		if !isHook(key) && key != "loaded_at_query" {
			rendered = f.renderNode(rendered, f.base)
		}
		tree.own = append(tree.own, setting{key: key, value: rendered.Value(), written: entry.Value, ofFolder: true})
	}
	return tree
}

// along adds the settings of each folder on the way to a node.
func (t *settingsTree) along(settings layer, fqn []string) layer {
	for i := 0; t != nil; i++ {
		settings = append(settings, t.own...)
		if i == len(fqn) {
			break
		}
		t = t.children[fqn[i]]
	}
	return settings
}

// treeOf returns the section of folder settings that applies to a kind of node.
func treeOf(kind graph.Kind) string {
	if kind == graph.Analysis || kind == graph.Operation {
		kind = graph.Model
	}
	return section(kind)
}

// gather returns all that configures a node. The root project has the last word on a package.
func (f *Frontend) gather(r *resource) layer {
	tree := treeOf(r.Kind)
	settings := append(append(r.bundle.trees[tree].along(nil, r.FQN), r.patch...), r.calls...)
	if r.bundle != f.root {
		settings = f.root.trees[tree].along(settings, r.FQN)
	}
	return settings
}

func (l layer) disables() bool {
	enabled, set := l.last("enabled")
	return set && enabled.value != nil && !value.Truthy(enabled.value)
}

// settle merges a node's settings, and reads those that every kind has.
func (f *Frontend) settle(r *resource) {
	r.origins = f.gather(r)
	r.Settings = r.origins.merged()
	c := configReader{f, r}
	r.disabled = r.disabled || !c.flag("enabled", true)
	r.Tags = appendNew(r.Tags, c.texts("tags")...)
	c.dict("meta")
	if group := c.text("group"); group != "" {
		r.Group = group
	}
	if r.Kind == graph.Model {
		r.Access = c.oneOf("access", "protected", "private", "public")
		if r.Settings.At("materialized") == nil {
			r.Settings.Set("materialized", map[bool]string{false: "view", true: "table"}[r.python != nil])
		}
	}
}

// warnOfUnusedFolders points out the root's folder settings that apply to no node.
func (f *Frontend) warnOfUnusedFolders() {
	used := map[*settingsTree]bool{}
	for _, r := range f.resources {
		tree := f.root.trees[treeOf(r.Kind)]
		for i := 0; tree != nil && i < len(r.FQN); i++ {
			tree = tree.children[r.FQN[i]]
			used[tree] = true
		}
	}
	var visit func(tree *settingsTree, path string)
	visit = func(tree *settingsTree, path string) {
		for name, child := range tree.children {
			if !used[child] && len(child.own) > 0 {
				f.warn("UnusedResourceConfigPath", diag.Errorf(child.entry.Pos(), "the settings under %s.%s apply to nothing", path, name).
					WithHint("check the names of the package and the folders; a setting that is a mapping needs a + before its key"))
				continue
			}
			visit(child, path+"."+name)
		}
	}
	for name, tree := range f.root.trees {
		visit(tree, name)
	}
}

// FolderSettings returns what the project's `models:` block sets for the model of that FQN.
func (f *Frontend) FolderSettings(fqn []string) *value.Dict {
	return f.root.trees["models"].along(nil, fqn).merged()
}
