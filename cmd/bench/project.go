package main

import (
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
	// loads are scripts that fill its sources, as another program would.
	loads  []string
	random *rand.Rand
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
`, databaseFile, runtime.NumCPU()),
		"macros/helpers.sql": macros,
	}}
}

// model adds a model with the tests of some of its columns.
func (p *project) model(file, sql string, columns ...string) {
	p.leaf = "models/" + file + ".sql"
	p.files[p.leaf] = sql
	if len(columns) > 0 {
		name := path.Base(file)
		p.files["models/"+file+".yml"] = "version: 2\nmodels:\n  - name: " + name + "\n    description: The rows of " + name +
			".\n    columns:\n" + strings.Join(columns, "")
	}
}

func keyColumn(name string) string {
	return "      - name: " + name + "\n        data_tests: [unique, not_null]\n"
}

const statusColumn = `      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: ` + statuses + `}
`

func customerColumn(parent string) string {
	return `      - name: customer_id
        data_tests:
          - not_null
          - relationships:
              arguments: {to: "ref('` + parent + `')", field: customer_id}
`
}

// seed adds a CSV file.
func (p *project) seed(name, header string, rows int, row func(i int) string) {
	var text strings.Builder
	text.WriteString(header + "\n")
	for i := range rows {
		text.WriteString(row(i) + "\n")
	}
	p.files["seeds/"+name+".csv"] = text.String()
}

func (p *project) pick(choices ...string) string { return choices[p.random.IntN(len(choices))] }

// create writes the project into dir, in place of an earlier run's.
func (p *project) create(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, text := range p.files {
		if err := writeFile(dir, name, text); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(dir, name, text string) error {
	file := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o644)
}
