package xform_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func under(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") })
}

// violation says why the package in dir may not import path, and is empty if it may.
func violation(dir, path string) string {
	layers := []string{"cmd", "materialize", "testsuite", "compiler", "templates"}
	layer := func(dir string) int {
		return slices.IndexFunc(layers, func(name string) bool { return under(dir, name) })
	}
	imported, own := strings.CutPrefix(path, "xform/")
	switch {
	case layer(dir) < 0:
		return "its folder is none of " + strings.Join(layers, ", ")
	case own && layer(imported) < layer(dir):
		return "imports point one way: " + strings.Join(layers, ", ")
	case own && under(dir, "compiler/jinja") && !under(imported, "compiler/jinja", "compiler/diag", "compiler/value", "compiler/yamldoc"):
		return "the template interpreter knows nothing of dbt"
	case !under(dir, "cmd", "materialize") && under(path, "database/sql", "github.com/duckdb", "github.com/trinodb"):
		return "only materialize and cmd open a database"
	default:
		return ""
	}
}

// TestImportDirection leaves out test files, which may use the real engine at any layer.
func TestImportDirection(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); entry.IsDir() && path != "." && (name[0] == '.' || name[0] == '_' || name == "testdata") {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			checked++
			if why := violation(filepath.ToSlash(filepath.Dir(path)), strings.Trim(spec.Path.Value, `"`)); why != "" {
				t.Errorf("%s imports %s, but %s", path, spec.Path.Value, why)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func TestViolationsAreSeen(t *testing.T) {
	for dir, path := range map[string]string{
		"compiler/dbt":     "xform/materialize/engine",
		"testsuite":        "xform/cmd/internal/report",
		"compiler/jinja":   "xform/compiler/graph",
		"compiler/project": "github.com/duckdb/duckdb-go/v2",
		"utils":            "fmt",
	} {
		if violation(dir, path) == "" {
			t.Errorf("%s may import %s", dir, path)
		}
	}
}
