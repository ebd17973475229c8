package main

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// manyFilesWorkload streams a folder with a thousandth as many files as incremental has rows.
func manyFilesWorkload() workload {
	build := []string{"build"}
	return workload{"many-files", func(s sizes) *project { return manyFiles(s.stored / 1000) }, []step{
		{name: "cold-tenth", args: build, generate: func(s sizes) *project { return manyFiles(s.stored / 10_000) }, fresh: true, works: allWork},
		{name: "cold", args: build, fresh: true, once: true, works: allWork},
		{name: "one-file", args: build, works: allWork, prepare: func(_ context.Context, w *workspace, run int) error {
			return writeFile(w.dir, fmt.Sprintf("landing/new-%d.csv", run), "id,note\n0,new\n")
		}},
		{name: "listing", plain: func(_ context.Context, dir string) error {
			return filepath.WalkDir(filepath.Join(dir, "landing"), func(_ string, _ fs.DirEntry, err error) error { return err })
		}},
	}}
}

func streamOf(size, format string) *project {
	p := newProject(size)
	p.files["models/bronze.sql"] = "CREATE OR REFRESH STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('landing', format => '" + format + "');\n"
	return p
}

func manyFiles(count int) *project {
	p := streamOf(fmt.Sprint(count, " files"), "csv")
	for i := range max(1, count) {
		p.files[fmt.Sprintf("landing/part-%07d.csv", i)] = fmt.Sprintf("id,note\n%d,row %[1]d\n", i)
	}
	return p
}

// bigFileWorkload loads one file with a fifth as many rows as heavy, and has DuckDB load it alone.
func bigFileWorkload(format string) workload {
	file := "'$DIR/landing/orders." + format + "'"
	generate := func(s sizes) *project {
		rows := max(1, s.rows/5)
		p := streamOf(fmt.Sprint(rows, " rows"), format)
		p.files["landing/.keep"] = ""
		p.fill = func(ctx context.Context, dir string) error {
			return execute(ctx, dir, "copy ("+ordersSQL("i", 0, rows, rows)+") to "+file)
		}
		return p
	}
	return workload{"big-" + format, generate, []step{
		{name: "cold", args: []string{"build"}, fresh: true, works: allWork},
		{name: "direct", fresh: true, plain: func(ctx context.Context, dir string) error {
			return execute(ctx, dir, "create table bronze as from "+file)
		}},
	}}
}

func fileTargets() []target {
	against := func(work, workload, step, other, versus string, atMost float64) target {
		return target{work, workload, step, key{workload, other, own}, versus, 0, atMost}
	}
	return []target{
		against("one new file", "many-files", "one-file", "listing", "listing the names", 2),
		against("first load, growth", "many-files", "cold", "cold-tenth", "a tenth of the files", 12),
		against("first load", "big-csv", "cold", "direct", "DuckDB alone", 1.5),
		against("first load", "big-json", "cold", "direct", "DuckDB alone", 1.5),
	}
}

// timePlain times a step that runs no program.
func timePlain(ctx context.Context, s step, dir string) (outcome, error) {
	start := time.Now()
	err := s.plain(ctx, dir)
	return outcome{took: time.Since(start)}, err
}
