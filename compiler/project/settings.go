package project

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

// ReadPackage reads the name and the settings of the package in dir. The name is empty if the
// settings give none, and the path settings are not filled in.
func (p *Project) ReadPackage(dir string) (*Package, error) {
	pkg := &Package{Dir: dir}
	if dir != p.Dir {
		pkg.Prefix = p.Relative(dir) + "/"
	}
	r := reader{globals: p.Base()}
	for _, name := range []string{dbtFile, xformFile} {
		if !pkg.Has(name) {
			continue
		}
		settings, err := pkg.readMasked(name, maskDestinations)
		r.errs.Add(err)
		if r.entries(settings) != nil {
			pkg.Settings = yamldoc.Overlay(pkg.Settings, settings)
		}
	}
	name := r.setting(pkg, "name")
	if pkg.Name = r.text(name); pkg.Name != "" && pkg.Name != identifier(pkg.Name) {
		r.fail(name.Pos(), "'%s' cannot be the name of a project", pkg.Name).
			hint("use letters, digits and underscores, such as '%s'", identifier(pkg.Name))
	}
	return pkg, r.errs.Err()
}

// identifier returns name with only letters, digits and underscores, and no digit first.
func identifier(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
	if name == "" || strings.IndexFunc(name, unicode.IsDigit) == 0 {
		return "_" + name
	}
	return name
}

func (r *reader) checkSettingKeys(settings *yamldoc.Node) {
	known := strings.Fields(`name version config-version profile project-root require-dbt-version model-paths
		source-paths seed-paths data-paths test-paths macro-paths snapshot-paths analysis-paths docs-paths
		asset-paths function-paths target-path log-path packages-install-path clean-targets quoting on-run-start
		on-run-end dispatch models seeds snapshots analyses sources tests data_tests unit_tests metrics
		semantic-models semantic_models saved-queries saved_queries exposures functions vars packages query-comment
		restrict-access dbt-cloud flags anchors python schedules notifications alerts history catalogs mounts`)
	for _, entry := range settings.Fields() {
		if !slices.Contains(known, entry.Key) {
			r.errs.Add(diag.Warnf(entry.Pos(), "the setting '%s' is unknown and has no effect", entry.Key).WithSuggestion(entry.Key, known))
		}
	}
}

func (r *reader) readPaths(pkg *Package) {
	folders := func(key string, fallback ...string) []string {
		folders := slices.Clone(r.texts(r.setting(pkg, key), fallback...))
		for i, folder := range folders {
			if relative, err := filepath.Rel(pkg.Dir, folder); err == nil {
				folder = relative // it was absolute
			}
			folders[i] = path.Clean(filepath.ToSlash(folder))
		}
		return distinct(folders)
	}
	pkg.ModelPaths = folders("model-paths", folders("source-paths", "models")...)
	pkg.SeedPaths = folders("seed-paths", folders("data-paths", "seeds")...)
	pkg.TestPaths = folders("test-paths", "tests")
	pkg.MacroPaths = folders("macro-paths", "macros")
	pkg.SnapshotPaths = folders("snapshot-paths", "snapshots")
	pkg.AnalysisPaths = folders("analysis-paths", "analyses")
	pkg.DocsPaths = folders("docs-paths", slices.Concat(pkg.ModelPaths, pkg.SeedPaths, pkg.SnapshotPaths,
		pkg.AnalysisPaths, pkg.MacroPaths, pkg.TestPaths, folders("function-paths", "functions"))...)
}

// distinct removes the repeats from texts and keeps their order.
func distinct(texts []string) []string {
	seen := make(map[string]bool, len(texts))
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
