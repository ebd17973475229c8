package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// checkout is a project's folder in which a test runs commands.
type checkout struct {
	t interface {
		Helper()
		Fatalf(format string, args ...any)
	}
	dir string
}

func (c checkout) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%v", err)
	}
}

// try returns a command's output and whether it succeeded.
func (c checkout) try(program string, arguments ...string) (string, bool) {
	c.t.Helper()
	command := exec.Command(program, arguments...)
	command.Dir, command.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := command.CombinedOutput()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		c.check(err)
	}
	return string(out), err == nil
}

func (c checkout) run(program string, arguments ...string) string {
	c.t.Helper()
	out, ok := c.try(program, arguments...)
	if !ok {
		c.t.Fatalf("%s %s failed:\n%s", program, strings.Join(arguments, " "), out)
	}
	return out
}

func (c checkout) read(path string) string {
	c.t.Helper()
	content, err := os.ReadFile(filepath.Join(c.dir, path))
	c.check(err)
	return string(content)
}

func (c checkout) write(path, content string) {
	c.t.Helper()
	c.check(os.MkdirAll(filepath.Dir(filepath.Join(c.dir, path)), 0o777))
	c.check(os.WriteFile(filepath.Join(c.dir, path), []byte(content), 0o666))
}

// fileEdit replaces old in a file, or with no old adds to its end.
type fileEdit struct{ path, old, new string }

func (c checkout) edit(edits ...fileEdit) {
	c.t.Helper()
	for _, e := range edits {
		content, _ := os.ReadFile(filepath.Join(c.dir, e.path)) // it may be new
		switch {
		case e.old == "":
			c.write(e.path, string(content)+e.new)
		case bytes.Contains(content, []byte(e.old)):
			c.write(e.path, strings.ReplaceAll(string(content), e.old, e.new))
		default:
			c.t.Fatalf("%s has no %q", e.path, e.old)
		}
	}
}

// deployedSample is a repository of the sample project, with a few more of the things that can
// change, whose main branch has been built for production.
func deployedSample(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	for _, folder := range []string{"macros", "models", "seeds", "snapshots", "tests"} {
		c.check(os.CopyFS(filepath.Join(c.dir, folder), os.DirFS("../../sample_project/"+folder)))
	}
	c.write("xform.yml", checkout{t, "../../sample_project"}.read("xform.yml"))
	c.edit(
		fileEdit{"xform.yml", "", "\nprofile: shop\n"},
		fileEdit{".gitignore", "", "target/\n*.duckdb\n"},
		fileEdit{"profiles.yml", "", "shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}, prod: {type: duckdb, path: prod.duckdb}}}"},
		fileEdit{"includes/rates.js", "", "module.exports = {vat: 19};"},
		fileEdit{"models/taxes.sqlx", "", "config {type: \"table\"}\nselect ${rates.vat} as vat"},
		fileEdit{"macros/more.sql", "", `{% macro default__greeting() %}'good day'{% endmacro %}
			{% macro seven() %}7{% endmacro %} {% macro apply(f) %}{{ f() }}{% endmacro %} {% macro step() %}1{% endmacro %}`},
		fileEdit{"models/greetings.sql", "", "select {{ adapter.dispatch('greeting')() }} as text, 'a b' as gap, {{ apply(seven) }} as n\n-- {{ target.name }} {{ run_started_at }}"},
		fileEdit{"models/counter.sql", "", "{{ config(materialized='incremental') }}\nselect {% if is_incremental() %} max(n) + {{ step() }} as n from {{ this }} {% else %} 1 as n {% endif %}"},
		fileEdit{"models/visits.sql", "", "from {{ source('web', 'visits') }}"},
		fileEdit{"models/more.yml", "", `sources: [{name: web, tables: [{name: visits, identifier: one}]}]
exposures: [{name: finance, type: dashboard, owner: {name: Finance}, depends_on: ["ref('customers')"]}]`},
		fileEdit{"seeds/large.csv", "", "n,padding\n" + strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", 1100)},
	)
	_, err := queryFile(filepath.Join(c.dir, "prod.duckdb"), "create schema web; create table web.one as select 1 as n; create table web.two as select 2 as n")
	c.check(err)
	c.run("xform", "build", "--target", "prod", "--target-path", "target/prod")
	c.run("git", "init", "-q", "-b", "main")
	c.run("git", "add", ".")
	c.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "-m", "base")
	return c
}

// reportedChanges returns the names in the report's table of changes.
func reportedChanges(report string) (names []string) {
	_, table, _ := strings.Cut(report, "### Changed\n")
	table, _, _ = strings.Cut(table, "###")
	for line := range strings.Lines(table) {
		if cells := strings.Split(line, "`"); len(cells) > 2 && !strings.Contains(line, "| removed |") {
			names = append(names, cells[1])
		}
	}
	slices.Sort(names)
	return names
}

func TestPullRequests(t *testing.T) {
	t.Parallel()
	deployed := deployedSample(t)
	const orders, hostile = "models/marts/orders.sql", "`|<img src=x> @all [a](b)\n# c"
	for _, change := range []struct {
		name     string
		edits    []fileEdit
		flags    []string
		modified string
		fails    bool
		says     []string
		omits    []string
	}{
		{name: "comments, layout and line ends", says: []string{"Nothing has changed"}, edits: []fileEdit{
			{orders, "select\n", "select -- why\n\n  {# and why not #}"}, {orders, "\n", "\r\n"}, {"seeds/raw_orders.csv", "\n", "\r\n"},
			{"macros/cents_to_euros.sql", " * ", "*"}, {"models/marts/daily_sales.sqlx", "group by", "/* so */ group\n  by"}, {"includes/rates.js", "", "// why"},
		}},
		{name: "SQL", edits: []fileEdit{{"models/marts/customers.sql", "coalesce(orders, 0)", "coalesce(orders, 0) + 1"}}, modified: "customers",
			says:  []string{"| `customers` | model | SQL changed | success |", "| `customers` | `orders` |\n", "| `orders` | sum |", "`finance`, owned by `Finance`"},
			omits: []string{"Changed values", "`stg_orders`"}},
		{name: "spaces in a string", edits: []fileEdit{{"models/greetings.sql", "a b", "a  b"}}, modified: "greetings", says: []string{"1 row added, 1 row removed"}},
		{name: "config", edits: []fileEdit{{"xform.yml", "+materialized: view", "+materialized: table"}}, modified: "stg_order_lines stg_orders stg_products",
			says: []string{"config changed", "no difference"}, omits: []string{"full refresh"}},
		{name: "variable", edits: []fileEdit{{"xform.yml", "from: 30", "from: 5"}}, modified: "int_order_totals",
			says: []string{"variables changed", "| `ships_free` | changed in", "will need a full refresh"}},
		{name: "macro", edits: []fileEdit{{"macros/cents_to_euros.sql", "0.01", "0.02"}}, modified: "stg_order_lines stg_products",
			says: []string{"| `lifetime_value` | sum |", "| `orders` | `amount`, `ships_free` |"}},
		{name: "dispatched macro", edits: []fileEdit{{"macros/more.sql", "good day", "hello"}}, modified: "greetings", says: []string{"macros changed"}},
		{name: "macro as a value", edits: []fileEdit{{"macros/more.sql", "7", "8"}}, modified: "greetings", says: []string{"| `n` | sum | 7 | 8 |"}},
		{name: "macro in the incremental branch", edits: []fileEdit{{"macros/more.sql", "%}1{%", "%}nosuch{%"}}, modified: "counter", fails: true,
			says: []string{"`counter (incremental run)` at `models/counter.sql:2:", "| macros changed | error |", "over a copy of production's table failed"}},
		{name: "include", edits: []fileEdit{{"includes/rates.js", "19", "7"}}, modified: "taxes", says: []string{"| `vat` | sum | 19 | 7 |"}},
		{name: "large seed", edits: []fileEdit{{"seeds/large.csv", "", "2,y\n"}}, modified: "large", says: []string{"| `large` | 1100 | 1101 | 1 row added |"}},
		{name: "source", edits: []fileEdit{{"models/more.yml", "identifier: one", "identifier: two"}}, modified: "web.visits", says: []string{"| `n` | sum | 1 | 2 |"}},
		{name: "test", edits: []fileEdit{{"tests/revenue_adds_up.sql", "is distinct", "is not distinct"}}, modified: "revenue_adds_up", fails: true,
			says: []string{"`revenue_adds_up` at `tests/revenue_adds_up.sql"}, omits: []string{"by_day"}},
		{name: "logic of an incremental model", edits: []fileEdit{{orders, "'returned', ", ""}}, modified: "orders",
			says: []string{"over a copy of production's table passed. Its logic changed, so **production will need a full refresh**"}},
		{name: "column lost by an incremental model", edits: []fileEdit{{orders, "  items,\n", ""}}, modified: "orders",
			says: []string{"| `items` | removed |", "Over production's table it fails"}},
		{name: "alias", edits: []fileEdit{{"models/visits.sql", "", "{{ config(alias='views') }}"}}, modified: "visits", says: []string{"| `visits` | 1 | 1 | no difference |"}},
		{name: "rows on request", edits: []fileEdit{{"models/greetings.sql", "a b", hostile}}, flags: []string{"--rows", "3"}, modified: "greetings",
			says: []string{"| `` `\\|<img src=x> @all [a](b)\\n# c `` |"}},
	} {
		t.Run(change.name, func(t *testing.T) {
			t.Parallel()
			c := checkout{t, t.TempDir()}
			c.check(os.CopyFS(c.dir, os.DirFS(deployed.dir)))
			c.edit(change.edits...)
			listed := c.run("xform", "ls", "--select", "state:modified", "--state", "target/prod", "--indirect-selection", "empty", "--output", "name", "--quiet")
			if got := strings.Join(strings.Fields(listed), " "); got != change.modified {
				t.Errorf("state:modified is %q, want %q", got, change.modified)
			}
			status := c.run("git", "status", "--porcelain")
			out, passed := c.try("xform", append([]string{"ci", "--defer-to", "prod"}, change.flags...)...)
			report := c.read("target/report.md")
			if got := strings.Join(reportedChanges(report), " "); got != change.modified {
				t.Errorf("the report lists %q, want %q", got, change.modified)
			}
			if passed == change.fails || strings.HasPrefix(report, "## xform ci: failed") != change.fails {
				t.Errorf("wrong verdict:\n%s", out)
			}
			for _, text := range slices.Concat(change.says, change.omits) {
				if want := slices.Contains(change.says, text); strings.Contains(report, text) != want {
					t.Errorf("the report has %q: %t", text, !want)
				}
			}
			var junit struct {
				Suite struct {
					Failures int `xml:"failures,attr"`
					Errors   int `xml:"errors,attr"`
				} `xml:"testsuite"`
			}
			if c.check(xml.Unmarshal([]byte(c.read("target/junit.xml")), &junit)); junit.Suite.Failures+junit.Suite.Errors > 0 != change.fails {
				t.Errorf("JUnit counts %+v", junit.Suite)
			}
			if _, err := os.Stat(filepath.Join(c.dir, "dev.duckdb")); err == nil || c.read("prod.duckdb") != deployed.read("prod.duckdb") || c.run("git", "status", "--porcelain") != status {
				t.Error("it wrote outside its scratch folder")
			}
			if t.Failed() {
				t.Log(report)
			}
		})
	}
}
