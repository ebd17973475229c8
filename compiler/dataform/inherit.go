package dataform

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// FolderSettings returns what the project's `models:` block sets for the model of that FQN,
// rendered and under dbt's keys. Sessions call it from several goroutines.
type FolderSettings func(fqn []string) *value.Dict

// inherit gives a .sqlx model its folders' materialized, schema, tags and enabled. Its own config
// comes afterwards.
func (e *evaluator) inherit(a *action, config *value.Dict) {
	file := a.pos.File.Path
	if e.folderSettings == nil || !slices.Contains(e.project.Root.ModelPaths, e.sources.folders[file]) {
		return
	}
	name, named := config.At("name").(string)
	if !named {
		name = stem(file)
	}
	folder := e.folderSettings(slices.Concat([]string{e.project.Root.Name}, e.sources.foldersOf(file), []string{name}))
	if how := folder.At("materialized"); how != nil && a.kind == 0 {
		if i := slices.Index(kindNames(), value.Str(how)); i < 0 || datasets&(1<<i) == 0 {
			e.fail(diag.Errorf(a.pos, "a .sqlx file cannot be materialized as '%s', which its folder sets", how).WithHint("give it a type: %s", datasets))
		}
		e.setKind(a, how)
	}
	if a.kind&(assertion|declaration|unitTest) != 0 {
		return
	}
	if enabled := folder.At("enabled"); enabled != nil {
		e.setKey(a, "disabled", !value.Truthy(enabled))
	}
	if tags := folder.At("tags"); tags != nil {
		e.setKey(a, "tags", tags)
	}
	if schema := folder.At("schema"); schema != nil {
		a.config.Set("folderSchema", value.Str(schema))
	}
}

// folderSchema returns the schema that the action's folder gives it, if any, named as dbt does.
func (a *action) folderSchema(n naming) string {
	if schema := a.text("folderSchema"); schema != "" {
		return joined(n.defaultSchema, schema)
	}
	return ""
}
