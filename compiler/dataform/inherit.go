package dataform

import (
	"xform/compiler/project"
	"xform/compiler/value"
)

// projectVars returns the root package's variables.
func projectVars(p *project.Project) (*value.Dict, error) {
	vars := value.NewDict()
	if all, ok := p.Root.Settings.Get("vars").Value().(*value.Dict); ok {
		vars.Update(all)
		if own, ok := all.At(p.Root.Name).(*value.Dict); ok {
			vars.Update(own)
		}
	}
	return vars, nil
}

// folderSchema returns the schema that the action's folder gives it, if any.
func (a *action) folderSchema(n naming) string {
	if schema := a.text("folderSchema"); schema != "" {
		return joined(n.defaultSchema, schema)
	}
	return ""
}
