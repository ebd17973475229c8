package manifest

import "xform/compiler/value"

// Extras holds the entries of manifest.json that are not nodes of the graph, each by its ID.
// Selectors are by name. Write fills in the fields that an entry leaves out.
type Extras struct{ Macros, Docs, Groups, Selectors *value.Dict }

func extraLayout(resourceType string, own ...field) *layout {
	return closed(constants("name", `""`, "resource_type", `"`+resourceType+`"`, "package_name", `""`, "path", `""`,
		"original_file_path", `""`, "unique_id", `""`), own)
}

func macroLayout() *layout {
	return extraLayout("macro", append(constants("macro_sql", `""`, "description", `""`, "meta", "{}", "patch_path", "null",
		"arguments", "[]", "created_at", "0.0", "supported_languages", "null"),
		nested("depends_on", closed(constants("macros", "[]"))), nested("docs", docsLayout()))...)
}

func docLayout() *layout { return extraLayout("doc", constants("block_contents", `""`)...) }

func groupLayout() *layout {
	return extraLayout("group", nested("owner", open(nulls("email", "name"))), nested("config", open(constants("meta", "{}"))),
		field{key: "description", fallback: "null"})
}
