// Package templates holds the text that is embedded in the binary.
package templates

import (
	"embed"
	"io/fs"
)

//go:embed macros
var files embed.FS

// Macros returns the .sql files of the built-in macros, which projects know as the package dbt.
func Macros() fs.FS { return folder("macros") }

func folder(name string) fs.FS {
	sub, _ := fs.Sub(files, name) // fails only for a malformed name
	return sub
}
