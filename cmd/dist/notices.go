package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preface = `xform includes the software below, each under the terms that follow its name.

DuckDB's libraries bundle further software, such as ICU, RE2, Zstandard, Mbed TLS and the TPC data
generators. Its terms are in the folders third_party and extension of DuckDB's source, at the
version that "xform --version" names: https://github.com/duckdb/duckdb
`

// notices gathers the licences of Go and of each package that xform links.
func notices() ([]byte, error) {
	const format = `{{if .Standard}}{{.Root}}|{{.Root}}|Go{{else if not .Module.Main}}{{.Dir}}|{{.Module.Dir}}|{{.Module.Path}} {{.Module.Version}}{{end}}`
	listing, err := exec.Command("go", "list", "-deps", "-f", format, "./cmd/xform").Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	isNotice := regexp.MustCompile(`(?i)^(licen[sc]e|copying|notice|patents)([-_.].*)?$`)
	files := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		parts := strings.Split(strings.TrimSpace(line), "|")
		if len(parts) != 3 {
			continue
		}
		root, module := parts[1], parts[2]
		found := files[module]
		// A package may have terms of its own, besides its module's.
		for dir := parts[0]; len(dir) >= len(root); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if !entry.IsDir() && isNotice.MatchString(entry.Name()) && filepath.Ext(entry.Name()) != ".go" {
					found = append(found, filepath.Join(dir, entry.Name()))
				}
			}
		}
		files[module] = slices.Compact(slices.Sorted(slices.Values(found)))
	}
	out := []byte(preface)
	for _, module := range slices.Sorted(maps.Keys(files)) {
		if len(files[module]) == 0 {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		out = fmt.Appendf(out, "\n%s\n%s\n", strings.Repeat("=", 80), module)
		for _, file := range files[module] {
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			out = fmt.Appendf(out, "\n%s", text)
		}
	}
	return out, nil
}
