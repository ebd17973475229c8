package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/compiler/project"
	"xform/compiler/selector"
	"xform/compiler/state"
	"xform/materialize"
)

// earlier is what a session has learnt about other versions of the project. Each part is read
// once, before the run writes its own artifacts.
type earlier struct {
	outline  *state.Outline
	saved    map[string]*state.Saved // by folder
	changes  state.Changes
	deferral *materialize.Deferral
}

// outline returns the definitions of the compiled project.
func (s *session) outline() *state.Outline {
	if s.earlier.outline == nil || s.earlier.outline.Graph() != s.program.Graph {
		s.earlier.outline, s.earlier.changes = state.Describe(s.program.Graph), nil
	}
	return s.earlier.outline
}

// stateFolder returns the folder that a flag names. A relative one starts at the project, as in
// dbt, or else at the working directory.
func (s *session) stateFolder(key string) string {
	folder := s.args.text(key)
	inProject := project.Absolute(s.project.Dir, folder)
	if _, err := os.Stat(inProject); err == nil && folder != "" {
		return inProject
	}
	return folder
}

func (s *session) savedState(folder string) (saved *state.Saved, err error) {
	if saved = s.earlier.saved[folder]; saved == nil {
		saved, err = state.Read(folder)
		s.earlier.saved = map[string]*state.Saved{folder: saved}
	}
	return saved, err
}

// stateMethods returns the selector methods that compare with an earlier run.
func (s *session) stateMethods() map[string]selector.Method {
	methods := map[string]selector.Method{"state": s.stateMethod}
	if s.args.text("state") != "" {
		methods["result"], methods["source_status"] = s.resultMethod, s.sourceStatusMethod
	}
	return methods
}

func (s *session) stateMethod(name string) (func(*graph.Node) (bool, string), error) {
	matches, err := state.Criterion(name)
	if err != nil {
		return nil, err
	}
	changes, err := s.changes()
	return func(node *graph.Node) (bool, string) { return matches(changes[node]), changes[node].Why }, err
}

// changes compares the project with --state, or else with what the target's database holds.
func (s *session) changes() (changes state.Changes, err error) {
	outline := s.outline()
	if s.earlier.changes != nil {
		return s.earlier.changes, nil
	}
	if folder := s.stateFolder("state"); folder != "" {
		saved, err := s.savedState(folder)
		if err != nil {
			return nil, err
		}
		s.earlier.changes = saved.Changes(s.program, outline)
		return s.earlier.changes, nil
	}
	database, err := s.engine()
	if err == nil {
		s.earlier.changes, err = materialize.Unbuilt(s.ctx, database, s.project.Target.Schema, outline)
	}
	return s.earlier.changes, err
}

func (s *session) sourceStatusMethod(status string) (func(*graph.Node) (bool, string), error) {
	if status != "fresher" {
		return nil, diag.Errorf(diag.Pos{}, "there is no selector 'source_status:%s'", status).WithHint("write source_status:fresher")
	}
	fresher, err := state.Fresher(s.stateFolder("state"), s.project.TargetPath)
	return func(node *graph.Node) (bool, string) { return fresher[node.ID], "has newer rows" }, err
}

func (s *session) resultMethod(status string) (func(*graph.Node) (bool, string), error) {
	past, err := readPastRun(s.stateFolder("state"))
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
