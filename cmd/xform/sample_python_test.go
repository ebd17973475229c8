//go:build python

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestPythonSample builds the example project, twice.
func TestPythonSample(t *testing.T) {
	scripts := scriptsIn("testdata/sample_python", map[string]string{"XFORM_PYTHON": os.Getenv("XFORM_TEST_PYTHON")})
	setup := scripts.Setup
	scripts.Setup = func(env *testscript.Env) error {
		for _, folder := range []string{"models", "seeds", "landing"} {
			if err := os.CopyFS(filepath.Join(env.WorkDir, folder), os.DirFS("../../sample_python/"+folder)); err != nil {
				return err
			}
		}
		sample, err := filepath.Abs("../../sample_python")
		if env.Setenv("SAMPLE", sample); err != nil {
			return err
		}
		return setup(env)
	}
	testscript.Run(t, scripts)
}
