package templates

import (
	"embed"
	"io/fs"
)

//go:embed completion
var completion embed.FS

// Completions returns a script for each shell, named xform.SHELL.
func Completions() fs.FS {
	sub, _ := fs.Sub(completion, "completion") // fails only for a malformed name
	return sub
}
