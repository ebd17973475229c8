//go:build python

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestPythonScripts runs the files in testdata/python. They are those of TestScripts, with
// `python3` on PATH being the one that XFORM_TEST_PYTHON names.
func TestPythonScripts(t *testing.T) {
	python := os.Getenv("XFORM_TEST_PYTHON")
	if python == "" {
		t.Fatal("XFORM_TEST_PYTHON is not set; run `make test-python`")
	}
	testscript.Run(t, scriptsIn("testdata/python", map[string]string{
		"XFORM_TEST_PYTHON": python,
		"PATH":              filepath.Dir(python) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}))
}
