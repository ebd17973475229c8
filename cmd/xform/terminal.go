package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"xform/cmd/internal/report"
	"xform/compiler/project"
)

// newReporter returns the reporter of a command that a person or a script has started.
func (s *session) newReporter() *report.Reporter {
	options := report.Options{Out: os.Stdout, Err: os.Stderr, Invocation: s.invocation.ID}
	// Some CI systems give a job a terminal, and keep all that is drawn on it.
	if isCapableTerminal() && s.args.on("progress") && os.Getenv("CI") == "" {
		options.Terminal = os.Stdout
	}
	for _, name := range []string{"project-dir", "profiles-dir", "target-path", "target"} {
		if given := s.args.text(flag{name: name}.argumentKey()); given != "" {
			options.Where = append(options.Where, "--"+name, given)
		}
	}
	if s.command.argument == folderArgument && s.argument != "" {
		options.Where = append(options.Where, "--project-dir", s.argument)
	}
	// The engine may change the working directory. `import ddl` names its file as it was given.
	if here, err := os.Getwd(); err == nil && !strings.HasPrefix(s.command.name, "import") {
		options.Locate = func(path string) string { return s.locate(here, path) }
	}
	return report.New(options)
}

func isCapableTerminal() bool {
	return term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb"
}

// locate respells the path of one of the project's files so that it opens from here.
func (s *session) locate(here, path string) string {
	var dir string
	if s.project != nil {
		dir = s.project.Dir
	} else if s.command.argument == folderArgument {
		dir, _ = project.Find(project.Absolute(here, cmp.Or(s.argument, s.args.text("project_dir"))))
	} else {
		dir, _ = project.Find(project.Absolute(here, s.args.text("project_dir")))
	}
	if dir == "" || dir == here || filepath.IsAbs(path) {
		return path
	}
	// ".." leads out of the real folder, not out of a link to it.
	whole := filepath.Join(project.RealPath(dir), path)
	if _, err := os.Stat(whole); err != nil {
		return path // it names no file, as "--inline" does not
	}
	if relative, err := filepath.Rel(project.RealPath(here), whole); err == nil && len(relative) < len(whole) {
		return relative
	}
	return whole
}

// canRetry reports whether `xform retry` is the way to go on after a failure.
func (s *session) canRetry() bool {
	return s.args.on("write_json") && !s.args.on("watch") && !s.args.on("continuous") && !s.args.on("schedule_name") &&
		slices.Contains([]string{"build", "run", "test", "seed", "snapshot"}, s.command.name)
}
