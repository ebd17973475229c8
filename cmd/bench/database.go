package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // the driver

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

const databaseFile = "warehouse.duckdb"

// withDatabase opens a project's file under the name that its views know it by.
func withDatabase(ctx context.Context, dir, attachOptions string, use func(*sql.DB) error) error {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	path := sqlscan.QuoteString(filepath.Join(dir, databaseFile))
	if _, err = db.ExecContext(ctx, "attach "+path+" as warehouse ("+attachOptions+"); use warehouse"); err == nil {
		err = use(db)
	}
	return errors.Join(err, db.Close())
}

// execute writes to a project's database as a loader would, in a format that every peer reads.
func execute(ctx context.Context, dir, script string) error {
	return withDatabase(ctx, dir, "storage_version 'v1.4.0'", func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, strings.ReplaceAll(script, "$DIR", dir)+"; checkpoint")
		return err
	})
}

// summarize describes each relation by its columns, its row count and a hash of its rows in any order.
// It leaves out those that are a tool's own affair.
func summarize(ctx context.Context, dir string, private func(name string) bool) (map[string]string, error) {
	summaries := map[string]string{}
	return summaries, withDatabase(ctx, dir, "read_only", func(db *sql.DB) error {
		rows, err := db.QueryContext(ctx, `select table_name, string_agg(column_name || ' ' || data_type, ', ' order by column_index)
			from duckdb_columns() where database_name = 'warehouse' and schema_name = 'main' group by 1`)
		if err != nil {
			return err
		}
		for rows.Next() {
			var name, columns string
			err = errors.Join(err, rows.Scan(&name, &columns))
			summaries[name] = columns
		}
		if err = errors.Join(err, rows.Err(), rows.Close()); err != nil {
			return err
		}
		maps.DeleteFunc(summaries, func(name, _ string) bool { return private(name) })
		for name := range summaries {
			var contents string
			query := "select concat(count(*), ' rows, hash ', sum(hash(whole_row))) from " + graph.Relation{Schema: "main", Name: name}.SQL() + " as whole_row"
			if err := db.QueryRowContext(ctx, query).Scan(&contents); err != nil {
				return err
			}
			summaries[name] += "; " + contents
		}
		return nil
	})
}

func compare(own, other map[string]string, peer string) error {
	all := maps.Clone(own)
	maps.Copy(all, other)
	if len(all) == 0 {
		return errors.New("nothing was built")
	}
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if own[name] != other[name] {
			differences = append(differences, fmt.Sprintf("%s\n  xform: %s\n  %s: %s", name, own[name], peer, other[name]))
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d relations differ from %s's:\n%s", len(differences), len(all), peer, strings.Join(differences[:min(5, len(differences))], "\n"))
}
