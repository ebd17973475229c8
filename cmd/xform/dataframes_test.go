//go:build python

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestPythonDataFrames builds a pipeline that uses the DataFrame API, and compares its rows with
// expected.txt. `make test-spark` checks that PySpark gives that file.
func TestPythonDataFrames(t *testing.T) {
	folder, python := filepath.Join(t.TempDir(), "frames"), os.Getenv("XFORM_TEST_PYTHON")
	if err := os.CopyFS(folder, os.DirFS("testdata/dataframes")); err != nil {
		t.Fatal(err)
	}
	run := func(program string, arguments ...string) string {
		command := exec.Command(program, arguments...)
		command.Dir, command.Env = folder, append(os.Environ(), "XFORM_PYTHON="+python)
		printed, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, printed)
		}
		return string(printed)
	}
	run("xform", "build")
	expected, err := os.ReadFile(filepath.Join(folder, "expected.txt"))
	if err != nil {
		t.Fatal(err)
	}
	got, want := strings.Split(run(python, "rows.py", "frames.duckdb"), "\n"), strings.Split(string(expected), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("expected.txt:%d\ngot  %s\nwant %s", i+1, got[i], want[i])
		}
	}
}
