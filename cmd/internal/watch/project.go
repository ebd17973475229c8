package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/project"
)

// Project returns the options that watch a project's folder, but not what commands write in it.
func Project(p *project.Project) Options {
	written := []string{p.TargetPath, filepath.Join(p.Dir, "logs")}
	return Options{Dirs: []string{p.Dir}, Ignore: func(path string) bool {
		name := filepath.Base(path)
		if slices.Contains(written, path) || name == "__pycache__" || strings.Contains(name, ".duckdb") ||
			path == p.Target.Path || strings.HasPrefix(path, p.Target.Path+".") {
			return true
		}
		_, err := os.Stat(filepath.Join(path, "pyvenv.cfg")) // a virtual environment has thousands of folders
		return err == nil
	}}
}
