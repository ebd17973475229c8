package materialize_test

import (
	"fmt"
	"maps"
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

// workspace is a project folder that tests change and build.
type workspace struct {
	*testing.T
	dir  string
	runs int
}

func newWorkspace(t *testing.T) *workspace {
	w := &workspace{T: t, dir: t.TempDir()}
	w.write("xform.yml", "name: shop")
	return w
}

func (w *workspace) write(path, text string) {
	path = filepath.Join(w.dir, path)
	check(w.T, os.MkdirAll(filepath.Dir(path), 0o777))
	check(w.T, os.WriteFile(path, []byte(strings.ReplaceAll(text, "$DIR", w.dir)), 0o666))
}

// sql is another program at work on the database.
func (w *workspace) sql(script string) string {
	database := duckdb.New(project.Target{Path: filepath.Join(w.dir, "shop.duckdb")})
	defer database.Close()
	conn, err := database.Connect(w.Context())
	check(w.T, err)
	defer conn.Release()
	rows, err := conn.Query(w.Context(), diag.Plain(script))
	if err != nil {
		return diag.Wrap(diag.Pos{}, err).Text
	}
	var cells []string
	for _, row := range rows.Values {
		cells = append(cells, graph.CellText(row[0], ""))
	}
	return strings.Join(cells, "\n")
}

func (w *workspace) build(options materialize.Options, selects func(*graph.Node) bool) map[string]*graph.Result {
	w.runs++
	options.Invocation = project.Invocation{ID: fmt.Sprint("run ", w.runs), Command: "build", Started: time.Now()}
	p, err := project.Load(project.Options{Dir: w.dir, ProfilesDir: w.dir, Invocation: options.Invocation})
	check(w.T, err)
	program, err := compiler.Compile(w.Context(), p)
	check(w.T, err)
	options.Graph, options.SealFile = program.Graph, filepath.Join(w.dir, "seal")
	for _, node := range program.Graph.Nodes {
		if (node.Builds() || node.IsTest()) && selects(node) {
			options.Selected = append(options.Selected, node)
		}
	}
	database := duckdb.New(p.Target)
	defer database.Close()
	results, err := materialize.New(database, options).Build(w.Context())
	check(w.T, err)
	byName := map[string]*graph.Result{}
	for _, result := range results {
		byName[result.Node.Name] = result
	}
	return byName
}

const randomModels = 7

// randomModel gives the columns id and v, from the models before it or from outside the graph.
func randomModel(random *rand.Rand, n int) string {
	input := func() string {
		if n > 0 && random.IntN(3) > 0 {
			return fmt.Sprintf("{{ ref('m%d') }}", random.IntN(n))
		}
		return []string{"raw", "raw_view", "{{ ref('numbers') }}", "read_csv('$DIR/in/*.csv')"}[random.IntN(4)]
	}
	value := []string{"v", "v % 2", "v + 1", "scaled(v)", "0"}[random.IntN(5)]
	query := fmt.Sprintf("select id::int as id, max(%s)::int as v from (from %s union all from %s) group by 1", value, input(), input())
	switch random.IntN(7) {
	case 0:
		return "{{ config(materialized='view') }}" + query
	case 1:
		return "{{ config(materialized='ephemeral') }}" + query
	case 2:
		return "{{ config(materialized='incremental', unique_key='id', on_logic_change='accept') }}" + query +
			"{% if is_incremental() %} having id >= (select max(id) from {{ this }}) - 1{% endif %}"
	case 3:
		return "{{ config(materialized='table', post_hook='update {{ this }} set v = v + (select max(v) from raw)') }}" + query
	}
	return "{{ config(materialized='table') }}" + query
}

// randomChange returns something that may happen to a project between two builds.
func randomChange(random *rand.Rand) func(*workspace) {
	n, id, v := random.IntN(randomModels), random.IntN(5), random.IntN(9)
	model, csv := randomModel(random, n), fmt.Sprintf("id,v\n%d,%d\n", id, v)
	changes := []func(*workspace){
		func(w *workspace) { w.write(fmt.Sprintf("models/m%d.sql", n), model) },
		func(w *workspace) { w.write("seeds/numbers.csv", csv) },
		func(w *workspace) { w.write(fmt.Sprintf("in/%d.csv", n%3), csv) },
		func(w *workspace) { w.sql(fmt.Sprintf("insert into raw values (%d, %d)", id, v)) },
		func(w *workspace) { w.sql(fmt.Sprintf("update raw set v = %d where id = %d", v, id)) },
		func(w *workspace) { w.sql(fmt.Sprintf("update m%d set v = %d", n, v)) },
		func(w *workspace) {
			w.sql(fmt.Sprintf("create or replace view raw_view as from raw where id >= %d", id-2))
		},
		func(w *workspace) { w.sql(fmt.Sprintf("create or replace macro scaled(x) as x * %d", v%3)) },
		func(*workspace) {},
		func(*workspace) {},
	}
	return changes[random.IntN(len(changes))]
}

func (w *workspace) contents() string {
	var script []string
	for name := range strings.Lines(w.sql("select table_name from information_schema.tables where table_schema = 'main' order by 1")) {
		script = append(script, fmt.Sprintf("select '%s' || t::varchar from %[1]s as t", strings.TrimSpace(name)))
	}
	return w.sql(strings.Join(script, " union all ") + " order by 1")
}

func TestSkippingEqualsForce(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 6))
			skipping, forcing := newWorkspace(t), newWorkspace(t)
			both := func(change func(*workspace)) { change(skipping); change(forcing) }
			both(func(w *workspace) {
				w.sql("create table raw as select 1 as id, 1 as v; create view raw_view as from raw; create macro scaled(x) as x")
				w.write("seeds/numbers.csv", "id,v\n2,2\n")
				w.write("in/0.csv", "id,v\n3,3\n")
				w.write("models/schema.yml", "models:\n  - {name: m2, columns: [{name: v, data_tests: [{accepted_values: {values: [0, 1, 2, 3, 4, 5, 6, 7]}}]}]}\n"+
					"  - {name: m5, columns: [{name: id, data_tests: [unique, {relationships: {to: ref('m1'), field: id, config: {severity: warn}}}]}]}")
			})
			for n := range randomModels {
				model := randomModel(random, n)
				both(func(w *workspace) { w.write(fmt.Sprintf("models/m%d.sql", n), model) })
			}
			skipped := 0
			for step := range 12 {
				// Some builds leave a node out, and some run no tests.
				omitted, gate := fmt.Sprint("m", random.IntN(3*randomModels)), random.IntN(5) > 0
				selects := func(node *graph.Node) bool { return step == 0 || node.Name != omitted && (gate || !node.IsTest()) }
				got := skipping.build(materialize.Options{Gate: true}, selects)
				want := forcing.build(materialize.Options{Gate: true, Force: true}, selects)
				for _, name := range slices.Sorted(maps.Keys(want)) {
					if got[name].Unchanged {
						skipped++
					}
					if got[name].Status != want[name].Status {
						t.Fatalf("step %d: %s is %s (%s), forced %s (%s)", step, name, got[name].Status, got[name].Message, want[name].Status, want[name].Message)
					}
				}
				if got, want := skipping.contents(), forcing.contents(); got != want {
					t.Fatalf("step %d:\n%s\nforced:\n%s", step, got, want)
				}
				both(randomChange(random))
			}
			if skipped == 0 {
				t.Error("nothing was ever skipped")
			}
		})
	}
}

// A test with a `where` has no rule, so runs as plain SQL. A view over range() is of unknown
// size, so gets the proofs meant for large tables; a table gets those for small ones.
func TestProofsEqualPlainTests(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 6))
	domains := [][]string{
		{"1", "2", "3", "-4", "null::int"}, {"9223372036854775807", "(-9223372036854775808)::bigint", "0"}, {"0::hugeint", "-1::hugeint", "1::hugeint"},
		{"'a'", "'A'", "'b'", "null::text"}, {"'a' collate nocase", "'A' collate nocase", "'b' collate nocase"}, {"'e' collate noaccent", "'é' collate noaccent"},
		{"0::double", "-(0::double)", "'nan'::double", "1::double"}, {"interval 1 month", "interval 30 day", "interval 1 day"}, {"[1]", "[null::int]", "[]::int[]"},
	}
	w, schema := newWorkspace(t), "models:\n"
	for n := range 72 {
		domain := domains[n%len(domains)]
		some := func() []string {
			values := make([]string, 1+random.IntN(3))
			for i := range values {
				values[i] = domain[random.IntN(len(domain))]
			}
			return values
		}
		config := "{{ config(materialized='" + []string{"view", "table"}[random.IntN(2)] + "') }}"
		rows := func() string {
			return config + "select * from (select " + strings.Join(some(), " union all select ") + ") t(k) where exists (from range(1))"
		}
		w.write(fmt.Sprintf("models/m%d.sql", n), rows())
		w.write(fmt.Sprintf("models/p%d.sql", n), rows())
		schema += fmt.Sprintf("  - name: m%d\n    columns:\n      - name: k\n        data_tests:\n", n)
		for kind, arguments := range map[string]string{
			"unique": "", "not_null": "", "relationships": fmt.Sprintf("to: \"ref('p%d')\", field: k, ", n),
			"accepted_values": fmt.Sprintf("quote: false, values: [\"%s\"], ", strings.Join(some(), `", "`)),
		} {
			schema += fmt.Sprintf("          - %s: {%sname: fast_%[1]s%[3]d, config: {severity: warn}}\n", kind, arguments, n)
			schema += fmt.Sprintf("          - %s: {%sname: plain_%[1]s%[3]d, config: {severity: warn, where: 'true'}}\n", kind, arguments, n)
		}
	}
	w.write("models/schema.yml", schema)
	results, seen := w.build(materialize.Options{Gate: true}, func(*graph.Node) bool { return true }), map[graph.Status]int{}
	for name, fast := range results {
		if plain := results[strings.Replace(name, "fast_", "plain_", 1)]; plain != fast {
			if seen[fast.Status]++; fast.Node.Check.Rule == nil || plain.Node.Check.Rule != nil {
				t.Fatalf("%s does not compare a proof with a plain test", name)
			}
			if fast.Status != plain.Status || fast.Message != plain.Message {
				t.Errorf("%s: %s %s, plain %s %s\n%s", name, fast.Status, fast.Message, plain.Status, plain.Message, plain.SQL)
			}
		}
	}
	if seen[graph.Pass] < 50 || seen[graph.Warn] < 50 {
		t.Errorf("verdicts: %v", seen)
	}
}
