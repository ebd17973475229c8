package main

import (
	"io/fs"
	"strings"

	"xform/templates"
)

// schemaFile is in the scaffold, whose xform.yml points editors at it.
const schemaFile = "xform.schema.json"

func schemaCommand() command {
	return command{
		name: "schema", summary: "print the JSON Schema of xform.yml, for editors", example: "xform schema > " + schemaFile,
		run: func(s *session) error {
			schema, err := fs.ReadFile(templates.Scaffold(), schemaFile)
			if err == nil {
				s.report.Print(strings.TrimSpace(string(schema)))
			}
			return err
		},
	}
}
