package dataform

import (
	"path"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// loadManifest defines the actions of an actions.yaml.
func (e *evaluator) loadManifest(name string) {
	s := e.sources.script(name)
	if s.errs.Err() != nil {
		e.fail(s.errs)
	}
	doc := e.readYAML(s.file)
	actions := doc.Get("actions")
	if !doc.IsNull() && (len(doc.Fields()) != 1 || actions == nil || !actions.IsNull() && actions.Kind != yamldoc.List) {
		e.fail(diag.Errorf(doc.Pos(), "actions.yaml must hold one key, 'actions', with a list"))
	}
	if actions == nil {
		return
	}
	for _, item := range actions.Items {
		e.attempt(item.Pos(), func() { e.defineListed(path.Dir(name), item) })
	}
}

func (e *evaluator) defineListed(folder string, item *yamldoc.Node) {
	if len(item.Fields()) != 1 {
		e.fail(diag.Errorf(item.Pos(), "an action must have one key, its type").WithHint("write `- view:`, and its settings indented below"))
	}
	entry := item.Fields()[0]
	kinds := map[string]kind{"table": table, "view": view, "incrementalTable": incremental,
		"assertion": assertion, "operation": operations, "declaration": declaration}
	if what := map[string]string{"notebook": "notebooks", "dataPreparation": "data preparations", "propertyGraph": "property graphs"}[entry.Key]; what != "" {
		e.fail(unsupported(entry.Pos(), what))
	}
	if kinds[entry.Key] == 0 {
		e.fail(diag.Errorf(entry.Pos(), "unknown type of action '%s'", entry.Key).WithSuggestion(entry.Key, sortedKeys(kinds)))
	}
	a := e.newAction(kinds[entry.Key], entry.Pos())
	config := e.object(a, entry.Key, asJSON(entry.Value.Value()))
	if a.kind != declaration {
		file := e.listedFile(folder, entry)
		text := diag.Copied(file.Text, file.At(0))
		a.recipe.query = contextable{pos: file.At(0), text: &text}
		a.config.Update(value.NewDict("name", stem(file.Path)))
		config.Set("filename", file.Path)
	}
	e.configure(a, config)
	e.actions = append(e.actions, a)
}

func (e *evaluator) listedFile(folder string, entry yamldoc.Entry) *diag.File {
	given := entry.Value.Get("filename")
	if extension(given.Text()) != ".sql" {
		e.fail(diag.Errorf(entry.Pos(), "this %s needs the 'filename' of a .sql file", entry.Key).WithHint("a .sqlx file is found without an entry here"))
	}
	name := e.findFile(path.Join(folder, given.Text()), "")
	if name == "" {
		e.fail(diag.Errorf(given.Pos(), "cannot find '%s'", given.Text()).WithHint("the path starts at %s/", folder))
	}
	s := e.sources.script(name)
	if s.errs.Err() != nil {
		e.fail(s.errs)
	}
	return s.file
}
