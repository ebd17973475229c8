package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/templates"
)

func initCommand() command {
	return command{
		name: "init", summary: "start a project in a new folder", argument: "NAME", example: "xform init shop",
		flags: []flag{{name: "skip-profile-setup", aliases: []string{"s"}}}, // it never sets one up
		run:   initProject,
	}
}

func initProject(s *session) error {
	folder, err := filepath.Abs(s.argument)
	if err != nil {
		return err
	}
	name := strings.NewReplacer("-", "_", " ", "_").Replace(filepath.Base(folder))
	if !regexp.MustCompile(`^[\pL_][\pL\pN_]*$`).MatchString(name) || regexp.MustCompile(`^(?i:main|temp|system|dbt)$`).MatchString(name) {
		return diag.Errorf(diag.Pos{}, "'%s' cannot name a project", name).
			WithHint("use letters, digits and underscores, starting with a letter; main, temp, system and dbt are taken")
	}
	entries, _ := os.ReadDir(folder) // a folder that cannot be read cannot be written below either
	for _, entry := range entries {
		if entry.Name() != ".git" {
			return diag.Errorf(diag.Pos{}, "the folder %s is not empty", s.argument).
				WithHint("choose another name; or, to make a project of what it holds, add an empty xform.yml")
		}
	}
	scaffold := templates.Scaffold()
	err = fs.WalkDir(scaffold, ".", func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(folder, strings.Replace(path, "gitignore", ".gitignore", 1))
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.MkdirAll(target, 0o777)
		}
		content, err := fs.ReadFile(scaffold, path)
		if err != nil {
			return err
		}
		return os.WriteFile(target, []byte(strings.ReplaceAll(string(content), "__NAME__", name)), 0o666)
	})
	if err != nil {
		return err
	}
	next := "\n  xform build"
	if filepath.Clean(s.argument) != "." {
		next = "\n  cd " + report.ShellWord(s.argument) + next
	}
	s.report.Note("Created " + name + ". Next:" + next)
	return nil
}
