package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// materialization is the model's own, or else the project's.
func (m model) materialization() string {
	if match := regexp.MustCompile(`materialized='(\w+)'`).FindStringSubmatch(m.sql); match != nil {
		return match[1]
	}
	return "table"
}

// plainSQL is the query of one of wide's models without Jinja. Macros are written out, which
// spares the peer their cost. The incremental filter goes, as it leaves the rows the same.
func (m model) plainSQL(ref func(name string) string) string {
	counts := join(strings.Split(strings.Trim(statuses, "[]"), ", "), ",\n  ", func(status string) string {
		return fmt.Sprintf("count(*) filter (where o.status = %s) as n_%s", status, strings.Trim(status, "'"))
	})
	sql := strings.NewReplacer(
		recentOrdersSQL, "",
		"{{ cents('amount_cents') }}", "round(amount_cents / 100.0, 2)::decimal(18, 2)",
		"{{ count_by('o.status', var('statuses')) }}", counts,
	).Replace(m.sql)
	return regexp.MustCompile(`\{\{ .*? \}\}`).ReplaceAllStringFunc(sql, func(call string) string {
		if name, found := strings.CutPrefix(call, "{{ ref('"); found {
			return ref(strings.TrimSuffix(name, "') }}"))
		}
		if strings.HasPrefix(call, "{{ config(") {
			return ""
		}
		return call
	})
}

// native starts another tool's form of a project, with the seeds' rows.
func (p *project) native() *project {
	n := &project{size: p.size, models: p.models, files: map[string]string{}}
	for _, s := range p.seeds {
		n.files[s.file()] = p.files[s.file()]
	}
	return n
}

// private reports whether a relation is no result: SQLBuild keeps its state beside the models,
// and has a view where the others inline a model.
func (p *project) private(relation string) bool {
	return strings.HasPrefix(relation, "_sqlbuild") ||
		slices.ContainsFunc(p.models, func(m model) bool { return m.name() == relation && m.materialization() == "ephemeral" })
}

// forDBT2 states the seeds' types, as dbt 2 would take every integer for a bigint.
func forDBT2(p *project) *project {
	n := p.native()
	maps.Copy(n.files, p.files)
	n.files["dbt_project.yml"] += "seeds:\n  bench:\n" + join(p.seeds, "", func(s seed) string {
		return "    " + s.name + ":\n      +column_types: {" + join(s.columns, ", ", func(column string) string {
			return strings.Replace(column, " ", ": ", 1)
		}) + "}\n"
	})
	return n
}

func forSQLMesh(p *project) *project {
	n := p.native()
	// With dev_only, production's tables have their own names and need no views over them.
	n.files["config.yaml"] = fmt.Sprintf(`gateways:
  local:
    connection: {type: duckdb, database: %s, concurrent_tasks: %d}
model_defaults: {dialect: duckdb}
virtual_environment_mode: dev_only
disable_anonymized_analytics: true
`, databaseFile, threads())
	kinds := map[string]string{"view": "VIEW", "table": "FULL", "ephemeral": "EMBEDDED", "incremental": "INCREMENTAL_BY_UNIQUE_KEY (unique_key order_id)"}
	for _, s := range p.seeds {
		n.files["models/"+s.name+".sql"] = fmt.Sprintf("MODEL (name main.%s, kind SEED (path '../%s'), columns (%s));\n", s.name, s.file(), strings.Join(s.columns, ", "))
	}
	for _, m := range p.models {
		header := fmt.Sprintf("name main.%s, kind %s", m.name(), kinds[m.materialization()])
		var audits []string
		for _, c := range m.columns {
			notNull := "not_null(columns := (" + c.name + "))"
			switch {
			case c.key:
				audits = append(audits, "unique_values(columns := ("+c.name+"))", notNull)
			case c.parent != "":
				audit := c.name + "_in_" + c.parent
				n.files["audits/"+audit+".sql"] = fmt.Sprintf(
					"AUDIT (name %s);\nselect child.%s from @this_model as child\nleft join main.%s as parent on child.%[2]s = parent.%[2]s\nwhere child.%[2]s is not null and parent.%[2]s is null\n",
					audit, c.name, c.parent)
				audits = append(audits, notNull, audit)
				header += ", depends_on (main." + c.parent + ")"
			default:
				audits = append(audits, fmt.Sprintf("accepted_values(column := %s, is_in := (%s))", c.name, strings.Trim(statuses, "[]")))
			}
		}
		if len(audits) > 0 {
			header += ", audits (" + strings.Join(audits, ", ") + ")"
		}
		// SQLMesh makes tables with the types that it infers, and its sum is narrower than DuckDB's.
		sql := strings.ReplaceAll(m.plainSQL(func(name string) string { return "main." + name }), "sum(o.amount)", "sum(o.amount)::decimal(38, 2)")
		n.files["models/"+m.file+".sql"] = "MODEL (" + header + ");\n" + sql
	}
	return n
}

func forSQLBuild(p *project) *project {
	n := p.native()
	n.files["sqlbuild_project.toml"] = fmt.Sprintf(`name = "bench"
adapter = "duckdb"
default_target = "dev"

[connections.local]
database = %q

[settings]
concurrency = %d
default_audit_severity = "error"

[targets.dev]
connection = "local"
schema = "main"
`, databaseFile, threads())
	n.files["seeds/seeds.yml"] = "seeds:\n" + join(p.seeds, "", func(s seed) string {
		return "  - name: " + s.name + "\n    description: A seed.\n    columns:\n" + join(s.columns, "", func(column string) string {
			name, kind, _ := strings.Cut(column, " ")
			return "      - {name: " + name + ", type: " + strings.ToUpper(kind) + "}\n"
		})
	})
	ref := func(name string) string {
		if slices.ContainsFunc(p.seeds, func(s seed) bool { return s.name == name }) {
			return fmt.Sprintf("__seed(%q)", name)
		}
		return fmt.Sprintf("__ref(%q)", name)
	}
	kinds := map[string]string{"view": "view", "table": "table", "ephemeral": "view", "incremental": "incremental, incremental_strategy merge, unique_key [order_id]"}
	for _, m := range p.models {
		header := fmt.Sprintf("description \"The rows of %s.\", materialized %s", m.name(), kinds[m.materialization()])
		if len(m.columns) > 0 {
			header += ", columns (" + join(m.columns, ", ", func(c column) string {
				audits := "accepted_values (values " + strings.ReplaceAll(statuses, "'", `"`) + ")"
				if c.key {
					audits = "unique, not_null"
				} else if c.parent != "" {
					audits = fmt.Sprintf("not_null, relationships (to %s, field %s)", ref(c.parent), c.name)
				}
				return c.name + " (audits [" + audits + "])"
			}) + ")"
		}
		n.files["models/"+m.file+".sql"] = "MODEL (" + header + ");\n" + m.plainSQL(ref)
	}
	return n
}
