package site

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"io/fs"
	"strings"

	"xform/templates"
)

// assets joins the embedded files. The scripts share one scope, in which main.js starts the page.
func assets(pattern, last string) string {
	var out strings.Builder
	names, _ := fs.Glob(templates.Site(), pattern) // embedded files are always there
	for _, name := range names {
		if name != last {
			out.WriteString(asset(name))
		}
	}
	return out.String() + asset(last)
}

func asset(name string) string {
	text, _ := fs.ReadFile(templates.Site(), name)
	return strings.ReplaceAll(string(text), "\r\n", "\n") // a browser hashes what it has parsed
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// WritePage writes the site as one HTML file. Its policy lets only its own script and styles
// apply, and lets nothing but the workbench ask anything of a server.
func (s *Site) WritePage(w io.Writer) error {
	script, style := `"use strict";`+"\n"+assets("*.js", "main.js"), assets("*.css", "content.css")
	policy := "default-src 'none'; script-src " + hashSource(script) + "; style-src " + hashSource(style) +
		"; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types xform"
	if s.Workbench {
		policy += "; connect-src 'self'"
	}
	before, after, _ := strings.Cut(asset("page.html"), "__DATA__")
	fill := strings.NewReplacer("__POLICY__", policy, "__STYLE__", style, "__SCRIPT__", script)
	if _, err := fill.WriteString(w, before); err != nil {
		return err
	}
	// The encoder escapes "<", so that no text can end the element that holds the data.
	if err := json.NewEncoder(w).Encode(s); err != nil {
		return err
	}
	_, err := fill.WriteString(w, after)
	return err
}
