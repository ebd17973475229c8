package dataform

// folderSchema returns the schema that the action's folder gives it, if any.
func (a *action) folderSchema(n naming) string {
	if schema := a.text("folderSchema"); schema != "" {
		return joined(n.defaultSchema, schema)
	}
	return ""
}
