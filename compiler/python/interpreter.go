package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/project"
)

// findInterpreter returns the path of the project's Python.
func findInterpreter(p *project.Project) (string, error) {
	named := p.Python.Environment
	path := project.Absolute(p.Dir, named)
	if info, err := os.Stat(filepath.Join(path, "bin")); err == nil && info.IsDir() {
		path = filepath.Join(path, "bin", "python")
	} else if !strings.ContainsRune(named, filepath.Separator) {
		path = named
	}
	found, err := exec.LookPath(path)
	if err != nil {
		return "", diag.Errorf(p.Python.Pos, "this project needs Python, and '%s' is neither a program nor a virtual environment", named).
			WithHint("install Python 3.10 or later; name another with `python: {environment: .venv}` in xform.yml, or with %s", project.PythonVariable)
	}
	return found, nil
}
