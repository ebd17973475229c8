package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/compiler/selector"
)

// stateMethods returns the selector methods that compare with an earlier run.
func (s *session) stateMethods() map[string]selector.Method {
	if s.args.text("state") == "" {
		return nil
	}
	return map[string]selector.Method{"result": s.resultMethod}
}

func (s *session) resultMethod(status string) (func(*graph.Node) (bool, string), error) {
	past, err := readPastRun(s.args.text("state"))
	if err != nil {
		return nil, err
	}
	matches := map[string]bool{}
	for _, result := range past.Results {
		matches[result.ID] = string(result.Status) == status
	}
	return func(node *graph.Node) (bool, string) { return matches[node.ID], "" }, nil
}

func readPastRun(folder string) (*manifest.PastRun, error) {
	path := filepath.Join(folder, "run_results.json")
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Errorf(diag.Pos{}, "there is no earlier run: %s does not exist", path).WithHint("--state names the folder of its artifacts")
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	past, err := manifest.ReadRunResults(file)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "%s: %v", path, err)
	}
	return past, nil
}
