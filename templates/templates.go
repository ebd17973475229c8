// Package templates holds the text that is embedded in the binary.
package templates

import (
	"embed"
	"io/fs"
)

//go:embed macros all:scaffold
var files embed.FS

// Macros returns the .sql files of the built-in macros, which projects know as the package dbt.
func Macros() fs.FS { return folder("macros") }

// Scaffold returns the files of a new project. In their text, __NAME__ stands for the project's
// name. The file "gitignore" is to be written as ".gitignore".
func Scaffold() fs.FS { return folder("scaffold") }

//go:embed python/main.py python/xform_worker/*.py python/xform_worker/spark/*.py
var python embed.FS

// Python returns the code of the process that runs a project's Python. It starts at main.py.
func Python() fs.FS {
	sub, _ := fs.Sub(python, "python") // fails only for a malformed name
	return sub
}

func folder(name string) fs.FS {
	sub, _ := fs.Sub(files, name) // fails only for a malformed name
	return sub
}
