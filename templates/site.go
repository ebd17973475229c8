package templates

import (
	"embed"
	"io/fs"
)

//go:embed site/*.html site/*.css site/*.js
var site embed.FS

// Site returns the page of the documentation site, with its styles and scripts.
func Site() fs.FS {
	sub, _ := fs.Sub(site, "site") // fails only for a malformed name
	return sub
}
