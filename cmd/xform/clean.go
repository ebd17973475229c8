package main

import (
	"os"
	"path/filepath"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/project"
)

func cleanCommand() command {
	return command{
		name: "clean", summary: "delete the folders in clean-targets", example: "xform clean",
		flags: []flag{{name: "clean-project-files-only", env: true, standard: true, usage: "refuse paths outside the project; --no-clean-project-files-only allows them"}},
		run:   clean,
	}
}

func clean(s *session) error {
	if err := s.load(true); err != nil {
		return err
	}
	var paths []string
	for _, path := range s.project.CleanTargets {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.project.Dir, path)
		}
		if err := s.mayDelete(path); err != nil {
			return err
		}
		paths = append(paths, path)
	}
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		s.report.Note("Deleted " + s.project.Relative(path))
	}
	return nil
}

func (s *session) mayDelete(path string) error {
	root, dir := s.project.Root, s.project.Dir
	refuse := func(reason string) *diag.Message {
		return diag.Errorf(root.Settings.Get("clean-targets").Pos(), "will not delete %s: %s", s.project.Relative(path), reason)
	}
	if !project.Within(dir, path) && s.args.on("clean_project_files_only") {
		return refuse("it is outside the project").WithHint("--no-clean-project-files-only allows that")
	}
	sources := slices.Concat(root.ModelPaths, root.SeedPaths, root.TestPaths, root.MacroPaths, root.SnapshotPaths, root.AnalysisPaths, []string{"definitions", "includes"})
	for _, folder := range sources {
		if folder := filepath.Join(dir, folder); project.Within(path, folder) || folder != dir && project.Within(folder, path) {
			return refuse("it holds the project's source files").WithHint("take it out of clean-targets")
		}
	}
	// A link may lead out of the project on the way, though not at the end, where it is only unlinked.
	if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && s.args.on("clean_project_files_only") {
		if real, err := filepath.EvalSymlinks(dir); err == nil && !project.Within(real, parent) {
			return refuse("a link takes it outside the project")
		}
	}
	return nil
}
