package dbt

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/project"
	"xform/compiler/yamldoc"
)

// role is what a file is for.
type role int

const (
	nodeFile role = iota // one model, seed, analysis or singular test
	snapshotFile
	macroFile
	docsFile
	fixtureFile
	propertyFile
	claimedFile // another front end's
)

// file is an input, and what was found in it.
type file struct {
	project.Entry
	bundle *bundle
	role   role
	kind   graph.Kind // of a nodeFile

	text   *diag.File
	blocks []*jinja.Block
	yaml   *yamldoc.Node

	resources []*resource
	entries   []*properties
}

// inner returns the file's path from its search folder on.
func (in *file) inner() string { return strings.TrimPrefix(in.Path, in.Folder+"/") }

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// folders returns the names of the folders in a file's path.
func folders(name string) []string {
	parts := strings.Split(name, "/")
	return parts[:len(parts)-1]
}

func (f *Frontend) findFiles() (files []*file) {
	for _, b := range f.bundles {
		find := func(searched []string, role role, kind graph.Kind, extensions ...string) {
			entries, err := f.project.Files(b.Package, searched)
			f.report(err)
			for _, entry := range entries {
				if !slices.Contains(extensions, entry.Ext) {
					continue
				}
				if in := (&file{Entry: entry, bundle: b, role: role, kind: kind}); in.settleRole() {
					files = append(files, in)
				}
			}
		}
		find(b.MacroPaths, macroFile, "", ".sql")
		find(b.ModelPaths, nodeFile, graph.Model, ".sql", ".py")
		find(b.SnapshotPaths, snapshotFile, "", ".sql")
		find(b.AnalysisPaths, nodeFile, graph.Analysis, ".sql")
		find(b.TestPaths, nodeFile, graph.Test, ".sql", ".csv")
		find(b.SeedPaths, nodeFile, graph.Seed, ".csv")
		find(b.DocsPaths, docsFile, "", ".md")
		find(slices.Concat(b.ModelPaths, b.SeedPaths, b.SnapshotPaths, b.AnalysisPaths, b.MacroPaths, b.TestPaths), propertyFile, "", ".yml", ".yaml")
	}
	return files
}

// settleRole tells apart the files of a test folder, and reports whether the file is an input.
func (in *file) settleRole() bool {
	if in.role == propertyFile {
		return !slices.Contains([]string{"dbt_project.yml", "xform.yml", "profiles.yml"}, in.Path)
	}
	if in.kind != graph.Test {
		return true
	}
	switch folder, _, _ := strings.Cut(in.inner(), "/"); folder {
	case "fixtures":
		in.role = fixtureFile
		return true
	case "generic":
		in.role = macroFile
	}
	return in.Ext == ".sql"
}

func (f *Frontend) read(in *file) {
	if in.kind == graph.Seed {
		in.text = &diag.File{Path: in.bundle.Prefix + in.Path}
		return
	}
	text, err := in.bundle.Read(in.Path)
	if err != nil {
		text = &diag.File{Path: in.bundle.Prefix + in.Path}
	}
	f.report(err)
	in.text = text
	switch in.role {
	case nodeFile:
		if in.kind == graph.Model && err == nil && f.claim(text) {
			in.role = claimedFile
		}
	case macroFile:
		in.blocks, err = scanMacros(text, in.kind == graph.Test, in.bundle == f.root)
	case snapshotFile:
		in.blocks, err = jinja.ScanBlocks(text, "snapshot")
	case docsFile:
		in.blocks, err = jinja.ScanBlocks(text, "docs")
	case propertyFile:
		text.Text = strings.TrimRight(text.Text, " \t\n") // as dbt does, which a block of text at the end shows
		in.yaml, err = yamldoc.Parse(text)
	}
	if f.report(err) && in.role != macroFile {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.unparsed = append(f.unparsed, text.Text)
	}
}

// mayDeclare reports whether a broken file mentions name, which may be why nothing has it.
func (f *Frontend) mayDeclare(name string) bool {
	if len(f.unparsed) == 0 {
		return false
	}
	word, err := regexp.Compile(`(^|\W)` + regexp.QuoteMeta(name) + `($|\W)`)
	return err == nil && slices.ContainsFunc(f.unparsed, word.MatchString)
}

// collectDefinitions gathers what templates can name: macros, docs blocks and fixtures.
func (f *Frontend) collectDefinitions(files []*file) {
	for _, in := range files {
		switch in.role {
		case macroFile:
			f.addMacros(in.bundle, in.Path, in.blocks)
		case docsFile:
			f.addDocs(in)
		case fixtureFile:
			name := path.Base(in.Path)
			if first := in.bundle.fixtures[name]; first != nil {
				f.report(twice("fixtures", stem(name), in.text.At(0), first.At(0)))
			}
			in.bundle.fixtures[name] = in.text
		}
	}
	f.warnOfIdleOverrides()
}

func twice(what, name string, second, first diag.Pos) error {
	return diag.Errorf(second, "two %s are named '%s'", what, name).WithNote(first, "the other is").WithHint("rename or remove one of them")
}

// declare makes the nodes that a file defines.
func (f *Frontend) declare(in *file) {
	switch in.role {
	case nodeFile:
		in.resources = []*resource{f.declareFile(in)}
	case snapshotFile:
		for _, block := range in.blocks {
			in.resources = append(in.resources, f.declareSnapshot(in, block))
		}
	case propertyFile:
		f.readProperties(in)
	}
}
