package materialize_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"xform/compiler"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/materialize"
	"xform/materialize/engine/duckdb"
)

// fact is a row of the source, as SQL. Its key is a and b.
type fact struct {
	a, b, v, w string
	day        int
}

func (f fact) sameKey(other fact) bool { return f.a == other.a && f.b == other.b }

// delivery is what the source holds for one run.
type delivery struct {
	facts    []fact
	wide     bool // it has the column w
	from, to int  // the days that a microbatch model is asked for
}

func (d delivery) doubled() bool {
	for i, f := range d.facts {
		if slices.ContainsFunc(d.facts[:i], f.sameKey) {
			return true
		}
	}
	return false
}

func dayOf(day int) time.Time { return time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC) }

// nextDelivery is late, repeated, empty or fresh, at random. Keys and values may be NULL.
func nextDelivery(random *rand.Rand, last delivery) delivery {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	d := delivery{wide: last.wide || random.IntN(4) == 0, from: random.IntN(3)}
	d.to = d.from + 1 + random.IntN(2)
	switch kind := random.IntN(8); {
	case kind == 0:
	case kind <= 2:
		d.facts = last.facts[:max(0, len(last.facts)-(kind-1))]
	default:
		for range 1 + random.IntN(7) {
			f := fact{a: pick("1", "2", "NULL"), b: pick("1", "NULL"), v: pick("1", "2", "2", "NULL", "2.5"), w: "NULL", day: random.IntN(4)}
			if d.wide {
				f.w = pick("7", "NULL")
			}
			if kind == 3 || !slices.ContainsFunc(d.facts, f.sameKey) {
				d.facts = append(d.facts, f)
			}
		}
	}
	return d
}

// sql replaces the source. Its columns come in any order, and v is an integer while it can be.
func (d delivery) sql(random *rand.Rand) string {
	columns := []string{"a::int as a", "b::int as b", "v::int as v", "timestamp '2024-01-01' + to_days(day) as day"}
	rows := []string{"(0, 0, 0, 0, -1)"}
	for _, f := range d.facts {
		if rows = append(rows, fmt.Sprintf("(%s, %s, %s, %s, %d)", f.a, f.b, f.v, f.w, f.day)); f.v == "2.5" {
			columns[2] = "v::decimal(4, 1) as v"
		}
	}
	if d.wide {
		columns = append(columns, "w::int as w")
	}
	random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return fmt.Sprintf("create or replace table raw as select %s from (values %s) t(a, b, v, w, day) where t.day >= 0", strings.Join(columns, ", "), strings.Join(rows, ", "))
}

// version is a stored row. In an incremental table all are open.
type version struct {
	fact
	closed, tombstone bool
}

// keeper is a model or a snapshot, with the simple rule that says what it must hold.
type keeper struct {
	file, code    string
	refusesDouble bool
	apply         func(stored []version, d delivery, widened bool) []version
}

// replacing is the rule of a strategy that drops the stored rows which an arriving one covers.
func replacing(covers func(arriving, stored fact) bool) func([]version, delivery, bool) []version {
	return func(stored []version, d delivery, _ bool) []version {
		stored = slices.DeleteFunc(stored, func(v version) bool {
			return slices.ContainsFunc(d.facts, func(f fact) bool { return covers(f, v.fact) })
		})
		for _, f := range d.facts {
			stored = append(stored, version{fact: f})
		}
		return stored
	}
}

func mergingOnlyV(stored []version, d delivery, _ bool) []version {
	for _, f := range d.facts {
		if i := slices.IndexFunc(stored, func(v version) bool { return v.sameKey(f) }); i >= 0 {
			stored[i].v = f.v
		} else {
			stored = append(stored, version{fact: f})
		}
	}
	return stored
}

func replacingDays(stored []version, d delivery, _ bool) []version {
	asked := func(f fact) bool { return d.from <= f.day && f.day < d.to }
	stored = slices.DeleteFunc(stored, func(v version) bool { return asked(v.fact) })
	for _, f := range d.facts {
		if asked(f) {
			stored = append(stored, version{fact: f})
		}
	}
	return stored
}

func versioning(byCheck bool, deletes string) func([]version, delivery, bool) []version {
	return func(stored []version, d delivery, widened bool) []version {
		for i, v := range stored {
			if deletes != "ignore" && !v.closed && !v.tombstone && !slices.ContainsFunc(d.facts, v.sameKey) {
				if stored[i].closed = true; deletes == "new_record" {
					stored = append(stored, version{fact: v.fact, tombstone: true})
				}
			}
		}
		for _, f := range d.facts {
			if i := slices.IndexFunc(stored, func(v version) bool { return !v.closed && v.sameKey(f) }); i >= 0 {
				if v := stored[i]; !v.tombstone && (byCheck && v.fact == f && !widened || !byCheck && f.day <= v.day) {
					continue
				}
				stored[i].closed = true
			}
			stored = append(stored, version{fact: f})
		}
		return stored
	}
}

func keepers() map[string]keeper {
	const query = "\nselect * from {{ source('s', 'raw') }}\n"
	model := func(config string, refusesDouble bool, apply func([]version, delivery, bool) []version) keeper {
		return keeper{"models/%s.sql", "{{ config(materialized='incremental', " + config + ") }}" + query, refusesDouble, apply}
	}
	never := func(fact, fact) bool { return false }
	all := map[string]keeper{
		"appended":    model("incremental_strategy='append'", false, replacing(never)),
		"merged":      model("incremental_strategy='merge', unique_key=['a', 'b']", true, replacing(fact.sameKey)),
		"partly":      model("incremental_strategy='merge', unique_key=['a', 'b'], merge_update_columns=['v']", true, mergingOnlyV),
		"standard":    model("unique_key=['a', 'b'], on_schema_change='sync_all_columns'", false, replacing(fact.sameKey)),
		"grouped":     model("incremental_strategy='delete+insert', unique_key='a'", false, replacing(func(f, g fact) bool { return f.a == g.a })),
		"overwritten": model("incremental_strategy='insert_overwrite', partition_by=['day', 'b']", false, replacing(func(f, g fact) bool { return f.day == g.day && f.b == g.b })),
		"batched":     model("incremental_strategy='microbatch', event_time='day', batch_size='day', begin='2024-01-01'", false, replacingDays),
		"scripted":    {"models/%s.sqlx", "config { type: 'incremental', uniqueKey: ['a', 'b'], onSchemaChange: 'EXTEND' }\nselect * from raw", true, replacing(fact.sameKey)},
	}
	for _, deletes := range []string{"ignore", "invalidate", "new_record"} {
		for strategy, config := range map[string]string{"check": "check_cols='all'", "timestamp": "updated_at='day'"} {
			name := strategy + "_" + deletes
			code := fmt.Sprintf("{%% snapshot %s %%}{{ config(unique_key=['a', 'b'], strategy='%s', hard_deletes='%s', %s) }}%s{%% endsnapshot %%}", name, strategy, deletes, config, query)
			all[name] = keeper{"snapshots/%s.sql", code, true, versioning(strategy == "check", deletes)}
		}
	}
	return all
}

// TestRandomHistories feeds each strategy and each kind of snapshot the same random deliveries.
func TestRandomHistories(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, all, dir := rand.New(rand.NewPCG(seed, 0)), keepers(), t.TempDir()
			files := map[string]string{
				"xform.yml":          "name: shop",
				"models/sources.yml": "sources: [{name: s, schema: main, tables: [{name: raw, config: {event_time: day}}]}]",
			}
			for name, k := range all {
				files[fmt.Sprintf(k.file, name)] = k.code
			}
			for name, text := range files {
				check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
				check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
			}
			want, wide := map[string][]version{}, map[string]bool{}
			var d delivery
			for step := range 8 {
				d = nextDelivery(random, d)
				t.Logf("step %d: %+v", step, d)
				deliver(t, dir, step, d, d.sql(random), func(result *graph.Result, query func(string) []string) {
					name := result.Node.Name
					if refused := all[name].refusesDouble && d.doubled(); refused != strings.Contains(result.Message, "is doubled") || !refused && result.Status != graph.Success {
						t.Fatalf("%s: %s: %s", name, result.Status, result.Message)
					} else if !refused {
						want[name], wide[name] = all[name].apply(want[name], d, d.wide && !wide[name]), d.wide
					}
					if _, built := want[name]; built {
						compareVersions(t, name, want[name], query)
					}
				})
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deliver loads the source, builds the project and hands each result to inspect.
func deliver(t *testing.T, dir string, step int, d delivery, load string, inspect func(*graph.Result, func(string) []string)) {
	invocation := project.Invocation{ID: fmt.Sprint("run ", step), Command: "build", Started: time.Now()}
	p, err := project.Load(project.Options{Dir: dir, ProfilesDir: dir, Invocation: invocation})
	check(t, err)
	program, err := compiler.Compile(t.Context(), p)
	check(t, err)
	database := duckdb.New(p.Target)
	defer database.Close()
	query := func(sql string) (lines []string) {
		conn, err := database.Connect(t.Context())
		check(t, err)
		defer conn.Release()
		rows, err := conn.Query(t.Context(), diag.Plain(sql))
		check(t, err)
		for _, row := range rows.Values {
			lines = append(lines, graph.CellText(row[0], ""))
		}
		return lines
	}
	query(load)
	nodes := slices.DeleteFunc(slices.Clone(program.Graph.Nodes), func(node *graph.Node) bool { return !node.Builds() })
	results, err := materialize.New(database, materialize.Options{
		Graph: program.Graph, Selected: nodes, Invocation: invocation, Gate: true, EventTime: graph.Batch{Start: dayOf(d.from), End: dayOf(d.to)},
	}).Build(t.Context())
	check(t, err)
	if len(results) != len(keepers()) {
		t.Fatalf("%d results", len(results))
	}
	for _, result := range results {
		inspect(result, query)
	}
}

func compareVersions(t *testing.T, name string, versions []version, query func(string) []string) {
	var want []string
	for _, v := range versions {
		want = append(want, fmt.Sprintf("[%s, %s, %s, %s, %d] %t %t", v.a, v.b, v.v, v.w, v.day, v.closed, v.tombstone))
	}
	got := query(`select concat_ws(' ', replace([a, b, v, w, day(day) - 1]::decimal(4, 1)[]::varchar, '.0', ''), dbt_valid_to is not null, dbt_is_deleted is not distinct from 'True')
		from (from ` + name + ` union all by name select null::int as w, null::timestamp as dbt_valid_to, '' as dbt_is_deleted where false)`)
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("%s holds\n%s\nwant\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if !strings.Contains(name, "_") {
		return
	}
	// A key's versions follow each other, with a gap only where a deletion left no tombstone.
	broken := query(fmt.Sprintf(`select dbt_scd_id from %s window history as (partition by a, b order by dbt_valid_from, dbt_valid_to nulls last)
		qualify dbt_valid_to < dbt_valid_from or count(*) over (partition by dbt_scd_id) > 1
			or lead(dbt_valid_from) over history < coalesce(dbt_valid_to, 'infinity')
			or %t and lead(dbt_valid_from) over history > dbt_valid_to`, name, !strings.HasSuffix(name, "invalidate")))
	if broken != nil {
		t.Fatalf("%s has versions out of order: %v", name, query("select t::varchar from "+name+" as t"))
	}
}
