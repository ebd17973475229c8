package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// project is a generated dbt project.
type project struct {
	size  string // for the report
	files map[string]string
	// leaf is the file of a model that no other reads.
	leaf string
	// loads gives the script that adds a batch to its sources, as another program would.
	loads func(batch int) string
	// fill, if set, adds what is too big for files, or comes from DuckDB.
	fill func(ctx context.Context, dir string) error
	// These are set where a server holds the tables. serve starts it, if it is not running; clear
	// removes what a copy has built; summarize describes that.
	serve     func(ctx context.Context, dir string) (stop func() error, err error)
	clear     func(ctx context.Context, dir string) error
	summarize func(ctx context.Context, dir string) (map[string]string, error)

	models []model
	seeds  []seed
	random *rand.Rand
}

// model and seed keep what another tool's form of the project is written from.
type model struct {
	file, sql string
	columns   []column
}

func (m model) name() string { return path.Base(m.file) }

type seed struct {
	name    string
	columns []string // each a name, a space and a type
}

func (s seed) file() string { return "seeds/" + s.name + ".csv" }

// column is a tested column. A key is unique and not null; one with a parent is not null and
// found in the parent's column of the same name; any other holds one of the statuses.
type column struct {
	name, parent string
	key          bool
}

func keyColumn(name string) column { return column{name: name, key: true} }

func statusColumn() column { return column{name: "status"} }

func customerColumn(parent string) column { return column{name: "customer_id", parent: parent} }

func (c column) yaml() string {
	text := "      - name: " + c.name + "\n        data_tests:"
	switch {
	case c.key:
		return text + " [unique, not_null]\n"
	case c.parent != "":
		return text + fmt.Sprintf("\n          - not_null\n          - relationships:\n              arguments: {to: \"ref('%s')\", field: %s}\n", c.parent, c.name)
	default:
		return text + "\n          - accepted_values:\n              arguments: {values: " + statuses + "}\n"
	}
}

const statuses = "['placed', 'paid', 'shipped', 'returned']"

const macros = `{% macro cents(column, scale=2) -%}
  round({{ column }} / 100.0, {{ scale }})::decimal(18, {{ scale }})
{%- endmacro %}

{% macro count_by(column, values) -%}
  {%- for value in values %}
  count(*) filter (where {{ column }} = '{{ value }}') as n_{{ value }}{{ "," if not loop.last }}
  {%- endfor %}
{%- endmacro %}
`

func newProject(size string) *project {
	return &project{size: size, random: rand.New(rand.NewPCG(1, 1)), files: map[string]string{
		"dbt_project.yml": `name: bench
version: "1.0"
config-version: 2
profile: bench
vars:
  statuses: ` + statuses + `
models:
  bench:
    +materialized: table
`,
		"profiles.yml": fmt.Sprintf(`bench:
  target: dev
  outputs:
    dev: {type: duckdb, path: %s, threads: %d}
`, databaseFile, threads()),
		"macros/helpers.sql": macros,
	}}
}

// model adds a model with the tests of some of its columns.
func (p *project) model(file, sql string, columns ...column) {
	m := model{file, sql, columns}
	p.models = append(p.models, m)
	p.leaf = "models/" + file + ".sql"
	p.files[p.leaf] = sql
	if len(columns) > 0 {
		p.files["models/"+file+".yml"] = fmt.Sprintf("version: 2\nmodels:\n  - name: %s\n    description: The rows of %[1]s.\n    columns:\n%s",
			m.name(), join(columns, "", column.yaml))
	}
}

// seed adds a CSV file.
func (p *project) seed(name, columns string, rows int, row func(i int) string) {
	s := seed{name, strings.Split(columns, ", ")}
	p.seeds = append(p.seeds, s)
	var text strings.Builder
	text.WriteString(join(s.columns, ",", func(column string) string { return strings.Fields(column)[0] }) + "\n")
	for i := range rows {
		text.WriteString(row(i) + "\n")
	}
	p.files[s.file()] = text.String()
}

func (p *project) pick(choices ...string) string { return choices[p.random.IntN(len(choices))] }

// create writes the project into dir, in place of an earlier run's.
func (p *project) create(ctx context.Context, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, text := range p.files {
		if err := writeFile(dir, name, text); err != nil {
			return err
		}
	}
	if p.fill != nil {
		return p.fill(ctx, dir)
	}
	return nil
}

func join[T any](items []T, separator string, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, separator)
}

func writeFile(dir, name, text string) error {
	file := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o644)
}

// threads is what every tool is given.
func threads() int { return runtime.NumCPU() }
