package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

func deltaWorkload() workload {
	tenth := func(s sizes) *project { return longLog(s.models) }
	return workload{"delta", func(s sizes) *project { return longLog(10 * s.models) }, []step{
		{name: "read-tenth", args: []string{"build"}, generate: tenth, fresh: true, works: allWork},
		{name: "read", args: []string{"build"}, fresh: true, works: allWork},
	}}
}

// longLog reads a Delta table that has no checkpoint, and a file in a new partition for each commit.
func longLog(commits int) *project {
	p := newProject(fmt.Sprint(commits, " commits and files"))
	p.files["models/total.sql"] = "{{ config(materialized='table') }}\nselect sum(n) as n, count(distinct part) as parts from delta_scan('lake')\n"
	p.fill = func(ctx context.Context, dir string) error {
		if err := execute(ctx, dir, "copy (select range as n from range(100)) to '$DIR/rows.parquet'"); err != nil {
			return err
		}
		rows, err := os.ReadFile(filepath.Join(dir, "rows.parquet"))
		head := fmt.Sprintf(`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"bench","format":{"provider":"parquet"},"partitionColumns":["part"],"schemaString":%q}}
`, `{"type":"struct","fields":[{"name":"n","type":"long"},{"name":"part","type":"long"}]}`)
		for i := 0; i < commits && err == nil; i, head = i+1, "" {
			if err = writeFile(dir, fmt.Sprintf("lake/%d.parquet", i), string(rows)); err == nil {
				add := fmt.Sprintf(`{"add":{"path":"%d.parquet","partitionValues":{"part":"%[1]d"},"size":%d,"dataChange":true}}`, i, len(rows))
				err = writeFile(dir, fmt.Sprintf("lake/_delta_log/%020d.json", i), head+add)
			}
		}
		return err
	}
	return p
}
