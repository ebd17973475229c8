package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xform/cmd/internal/report"
	"xform/compiler/diag"
	"xform/compiler/mysqldump"
)

func importCommand() command {
	return command{
		name: "import ddl", summary: "write sources, with types and key tests, from a MySQL or TiDB schema dump", argument: "FILE",
		example: "xform import ddl shop.sql --output models/sources.yml",
		flags: []flag{
			{name: "output", aliases: []string{"o"}, kind: text, usage: "write this `file`, and print nothing"},
			{name: "force", usage: "let --output replace a file"},
			{name: "source", kind: text, usage: "the source's `name`, if the dump names no database; by default the file's"},
		},
		run: importDDL,
	}
}

func importDDL(s *session) error {
	paths, err := dumpFiles(s.argument)
	if err != nil {
		return err
	}
	var schema mysqldump.Schema
	var errs diag.List
	for _, path := range paths {
		errs.Add(readDump(&schema, path, s.args.text("source")))
	}
	if len(errs) > 0 {
		return errs
	}
	if schema.Len() == 0 {
		return diag.Errorf(diag.Pos{}, "%s creates no table", s.argument).WithHint("give it plain SQL, as `mysqldump --no-data DATABASE` writes")
	}
	sources, warnings := schema.Sources()
	if err := s.warn(append(schema.Warnings, warnings...)...); err != nil {
		return err
	}
	output := s.args.text("output")
	if output == "" {
		s.report.Print(strings.TrimSuffix(sources, "\n"))
		return nil
	}
	if err := writeNew(output, sources, s.args.on("force")); err != nil {
		return err
	}
	s.report.Note(fmt.Sprintf("Wrote %s to %s", report.Count(schema.Len(), "table"), output))
	return nil
}

// dumpFiles returns path, or the schema files in it if it is a folder that Dumpling wrote.
func dumpFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var tables, views []string
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); strings.HasSuffix(file, "-schema.sql") {
			tables = append(tables, file)
		} else if strings.HasSuffix(file, "-schema-view.sql") {
			views = append(views, file)
		}
	}
	return slices.Concat(tables, views), err
}

func readDump(schema *mysqldump.Schema, path, database string) error {
	if path == "-" {
		return schema.Read("stdin", os.Stdin, cmp.Or(database, "main"))
	}
	file, err := os.Open(path)
	if err != nil {
		return diag.Errorf(diag.Pos{}, "cannot read %s: %v", path, errors.Unwrap(err))
	}
	defer file.Close()
	// Dumpling names its files DATABASE.TABLE-schema.sql.
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	return schema.Read(filepath.ToSlash(path), file, cmp.Or(database, stem, "main"))
}

// writeNew writes a file that must not exist yet, unless replace is set.
func writeNew(path, content string, replace bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if replace {
		return os.WriteFile(path, []byte(content), 0o666)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return diag.Errorf(diag.Pos{}, "%s already exists", path).WithHint("choose another file, or add --force to replace it")
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
