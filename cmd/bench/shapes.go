package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/sqlscan"
)

// shapes are projects to profile by hand. They are generated, and have no steps to time.
func shapes() []workload {
	return []workload{
		{name: "chain-tables", generate: chain("table")},
		{name: "chain-views", generate: chain("view")},
		{name: "chain-ephemerals", generate: chain("ephemeral")},
		{name: "columns", generate: manyColumns},
		{name: "big-seed", generate: bigSeed},
		{name: "macros", generate: macroPackage},
		{name: "sqlx", generate: manySQLX},
		{name: "tpcds", generate: tpcds},
		{name: "spill", generate: spill},
	}
}

const hundredRowsSQL = "select i as id, i as n from range(100) t(i)\n"

// numbered joins the format's text for each number below count.
func numbered(count int, separator, format string) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(texts, separator)
}

// chain has models that each read the one before, and a tested table at the end.
func chain(materialization string) func(sizes) *project {
	return func(s sizes) *project {
		p := newProject(fmt.Sprint(s.count, " deep"))
		query := hundredRowsSQL
		for i := range s.count {
			p.model(fmt.Sprint("link_", i), fmt.Sprintf("{{ config(materialized='%s') }}\n%s", materialization, query))
			query = fmt.Sprintf("select id, n + 1 as n from {{ ref('link_%d') }}\n", i)
		}
		p.model("chain_end", query, keyColumn("id"))
		return p
	}
}

// manyColumns takes a very wide seed through a view, a merge and a table with a tenth of its columns tested.
func manyColumns(s sizes) *project {
	p := newProject(fmt.Sprint(s.count, " columns"))
	p.seed("readings", "id integer, "+numbered(s.count, ", ", "c%d integer"), 1000, func(i int) string {
		return fmt.Sprint(i, ",", numbered(s.count, ",", fmt.Sprint(i+1, "%d")))
	})
	p.model("renamed", viewConfig+"select id,\n"+numbered(s.count, ",\n", "  c%d + 1 as v%[1]d")+"\nfrom {{ ref('readings') }}\n", keyColumn("id"))
	p.model("merged", "{{ config(materialized='incremental', unique_key='id') }}\nselect * from {{ ref('renamed') }}\n", keyColumn("id"))
	tested := []column{keyColumn("id")}
	for i := range s.count / 10 {
		tested = append(tested, keyColumn(fmt.Sprint("v", i)))
	}
	p.model("published", "select * from {{ ref('merged') }}\n", tested...)
	return p
}

func bigSeed(s sizes) *project {
	p := newProject(fmt.Sprint(s.seedMB, " MiB"))
	p.files["seeds/events.csv"] = "id,postcode,amount,happened_at,note\n"
	p.model("by_postcode", "select postcode, count(*) as events, sum(amount) as amount from {{ ref('events') }} group by 1\n", keyColumn("postcode"))
	p.fill = func(_ context.Context, dir string) error {
		file, err := os.OpenFile(filepath.Join(dir, "seeds", "events.csv"), os.O_APPEND|os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(file)
		for i, written := 0, 0; written < s.seedMB<<20 && err == nil; i++ {
			var n int
			n, err = fmt.Fprintf(out, "%d,%05d,%d.%02d,2026-%02d-%02d %02d:%02d:00,\"note %x, \"\"quoted\"\"\"\n",
				i, i*7919%100_000, i%9973, i%100, 1+i%12, 1+i%28, i%24, i%60, p.random.Uint64())
			written += n
		}
		return errors.Join(err, out.Flush(), file.Close())
	}
	return p
}

// layerMacros are a dispatched macro and its default, which calls the layer below.
const layerMacros = `{%% macro layer_%d(column) %%}{{ return(adapter.dispatch('layer_%[1]d', 'kit')(column)) }}{%% endmacro %%}

{%% macro default__layer_%[1]d(column) -%%}
  {%%- set parts = [] -%%}
  {%%- for name, weight in {'low': 1, 'mid': 2, 'high': %[1]d}.items() if name | length > 2 -%%}
    {%%- do parts.append(weight | string | trim) -%%}
  {%%- endfor -%%}
  ({{ %s }} + {{ parts | join(' + ') }})
{%%- endmacro %%}
`

// macroPackage has an installed package of many macros, and models that reach them five calls deep.
func macroPackage(s sizes) *project {
	layers := max(1, s.count/2)
	p := newProject(fmt.Sprint(2*layers, " macros"))
	p.files["packages.yml"] = "packages:\n  - local: kit\n"
	for _, root := range []string{"kit/", "dbt_packages/kit/"} {
		p.files[root+"dbt_project.yml"] = "name: kit\nversion: \"1.0\"\nconfig-version: 2\n"
		for i := range layers {
			inner := "column"
			if i%5 > 0 {
				inner = fmt.Sprintf("kit.layer_%d(column)", i-1)
			}
			p.files[fmt.Sprintf("%smacros/layer_%d.sql", root, i)] = fmt.Sprintf(layerMacros, i, inner)
		}
	}
	p.model("base", hundredRowsSQL)
	for i := range s.models {
		p.model(fmt.Sprint("uses_", i), fmt.Sprintf(`select id
{%%- for i in range(20) %%},
  {{ kit.layer_%d('n + ' ~ i) }} + {{ kit.layer_%d('id') }} as n_{{ i }}
{%%- endfor %%}
from {{ ref('base') }}
`, p.random.IntN(layers), p.random.IntN(layers)), keyColumn("id"))
	}
	return p
}

// manySQLX is a Dataform project whose models form a tree.
func manySQLX(s sizes) *project {
	p := &project{size: fmt.Sprint(s.count, " files"), files: map[string]string{
		"workflow_settings.yaml": "defaultProject: warehouse\ndefaultDataset: main\ndefaultAssertionDataset: assertions\ndefaultLocation: US\ndataformCoreVersion: 3.0.0\n",
		"includes/helpers.js":    "module.exports = { plus: (column, step) => `${column} + ${step}` };\n",
	}}
	for i := range s.count {
		query := hundredRowsSQL
		if i > 0 {
			query = fmt.Sprintf("js { const step = %d; }\nselect id, ${helpers.plus(\"n\", step)} as n from ${ref(\"node_%d\")}\n", i, (i-1)/3)
		}
		p.leaf = fmt.Sprintf("definitions/g%d/node_%d.sqlx", i%20, i)
		p.files[p.leaf] = fmt.Sprintf("config { type: %q, assertions: { uniqueKey: [\"id\"], nonNull: [\"n\"] } }\n%s", []string{"table", "view"}[i%2], query)
	}
	return p
}

// tpcds has DuckDB's TPC-DS data as sources and its queries as models.
func tpcds(s sizes) *project {
	p := newProject(fmt.Sprint("scale factor ", s.scaleFactor))
	p.fill = func(ctx context.Context, dir string) error {
		return withDatabase(ctx, dir, "storage_version 'v1.4.0'", func(db *sql.DB) error {
			if _, err := db.ExecContext(ctx, fmt.Sprintf("create schema tpcds; call dsdgen(sf = %g, catalog = 'warehouse', schema = 'tpcds')", s.scaleFactor)); err != nil {
				return err
			}
			var tables, queries []any
			if err := db.QueryRowContext(ctx, `select
				(select list(table_name order by table_name) from duckdb_tables() where schema_name = 'tpcds'),
				(select list(query order by query_nr) from tpcds_queries())`).Scan(&tables, &queries); err != nil {
				return err
			}
			err := writeFile(dir, "models/sources.yml", "version: 2\nsources:\n  - name: tpcds\n    tables:\n"+
				join(tables, "", func(table any) string { return fmt.Sprintf("      - name: %s\n", table) }))
			for i, query := range queries {
				err = errors.Join(err, writeFile(dir, fmt.Sprintf("models/q%02d.sql", i+1), withSources(fmt.Sprint(query), tables)))
			}
			return err
		})
	}
	return p
}

// withSources turns a query's reads of the tables into calls of source.
func withSources(query string, tables []any) string {
	for _, source := range slices.Backward(sqlscan.Sources(query)) {
		if name := strings.ToLower(strings.Join(source.Name, ".")); slices.Contains(tables, any(name)) {
			query = query[:source.Start] + "{{ source('tpcds', '" + name + "') }}" + query[source.Start+len(name):]
		}
	}
	return strings.TrimRight(query, "; \n") + "\n"
}

// spill joins, groups and tests rows of some 70 bytes under a limit of 25 bytes a row. DuckDB
// needs some memory for any work, so below a few million rows the data fits.
func spill(s sizes) *project {
	p := heavy(s.rows, true)
	limit := fmt.Sprintf(", settings: {memory_limit: %dMB}}", max(200, 25*s.rows/1_000_000))
	p.files["profiles.yml"] = strings.Replace(p.files["profiles.yml"], "}", limit, 1)
	return p
}
