//go:build trino

package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"xform/compiler/project"
)

// clusterCheckout returns a folder whose profile p has a new schema, reached through address.
func clusterCheckout(t *testing.T, address string) (checkout, project.Target) {
	schema := "test_" + strings.ToLower(rand.Text()[:8])
	target := project.Target{Database: "iceberg", Schema: schema, Cluster: &project.Cluster{URL: "http://127.0.0.1:" + os.Getenv("TRINO_PORT"), User: "test"}}
	t.Cleanup(func() {
		// A schema that stays harms no other test.
		_, _ = queryTarget(target, fmt.Sprintf("drop schema if exists %s cascade; drop schema if exists %[1]s_raw cascade", schema))
	})
	c := checkout{t, t.TempDir()}
	c.write("profiles.yml", fmt.Sprintf(`p:
  target: cluster
  outputs:
    cluster: {type: trino, host: 127.0.0.1, port: %s, user: test, catalog: iceberg, schema: %s}
    local: {type: duckdb, path: local.duckdb}
`, address[strings.LastIndex(address, ":")+1:], schema))
	return c, target
}

func TestTrinoSampleEqualsDuckDB(t *testing.T) {
	t.Parallel()
	c, cluster := clusterCheckout(t, os.Getenv("TRINO_PORT"))
	for _, folder := range []string{"macros", "models", "pipelines", "seeds", "snapshots", "tests"} {
		c.check(os.CopyFS(filepath.Join(c.dir, folder), os.DirFS("../../sample_project/"+folder)))
	}
	c.write("xform.yml", checkout{t, "../../sample_project"}.read("xform.yml"))
	local := project.Target{Path: filepath.Join(c.dir, "local.duckdb")}
	rowsOf := func(target project.Target, query string) []string {
		rows, err := queryTarget(target, query)
		c.check(err)
		slices.Sort(rows)
		return rows
	}
	for round := range 2 {
		for _, target := range []string{"local", "cluster"} {
			c.run("xform", "build", "--profile", "p", "--target", target, "--exclude", "tag:files+")
		}
		const list = "select table_name from information_schema.tables where table_schema = current_schema"
		names := rowsOf(local, list)
		if there := rowsOf(cluster, list); !slices.Equal(names, there) || !slices.Contains(names, "daily_sales") {
			t.Fatalf("DuckDB has %v, and Trino %v", names, there)
		}
		for _, name := range names {
			query := "select * from " + name
			if name == "product_prices" { // its times are those of the runs
				query = "select sku, product_name, category, price, dbt_valid_to is null from " + name
			}
			if want, got := rowsOf(local, query), rowsOf(cluster, query); !slices.Equal(want, got) {
				t.Errorf("round %d, %s:\nDuckDB %q\nTrino  %q", round, name, want, got)
			}
		}
		c.write("seeds/raw_products.csv", strings.Replace(c.read("seeds/raw_products.csv"), ",850", ",900", 1))
		c.write("seeds/raw_orders.csv", strings.Replace(c.read("seeds/raw_orders.csv"), "delivered,2024-03-01 09:12:00,2024-03-04", "returned,2024-03-01 09:12:00,2024-12-04", 1))
	}
}

// privileges stands before a catalog that keeps none, and keeps them in its place.
type privileges struct {
	mu   sync.Mutex
	held map[string]map[string]bool // by table, "privilege grantee"
	// published holds what was held on each table as it was published.
	published []string
}

// rewrite applies a statement about privileges, and returns what to run in its place.
func (p *privileges) rewrite(statement string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	find := func(pattern string) []string {
		return regexp.MustCompile(strings.ReplaceAll(pattern, "TABLE", `"iceberg"\."\w+"\."(\w+)"`)).FindStringSubmatch(statement)
	}
	if m := find(`^(grant|revoke) (\w+) on TABLE \w+ "(\w+)"$`); m != nil {
		if p.held[m[3]] == nil {
			p.held[m[3]] = map[string]bool{}
		}
		if delete(p.held[m[3]], m[2]+" "+m[4]); m[1] == "grant" {
			p.held[m[3]][m[2]+" "+m[4]] = true
		}
		return "select 1"
	}
	if m := find(`table_privileges where .* table_name = '(\w+)'`); m != nil {
		rows := "('select', 'test', true)" // the owner's
		for pair := range p.held[m[1]] {
			rows += ", ('" + strings.Replace(pair, " ", "', '", 1) + "', false)"
		}
		return "values " + rows
	}
	if m := find(`^alter table TABLE rename to TABLE`); m != nil {
		p.held[m[2]] = p.held[m[1]]
	}
	if m := find(`^(?:alter table \S+ rename to|create or replace table) TABLE`); m != nil {
		p.published = append(p.published, p.on(m[1]))
	}
	return statement
}

func (p *privileges) on(table string) string {
	return strings.Join(slices.Sorted(maps.Keys(p.held[table])), ", ")
}

func TestTrinoGrantsHoldAtPublication(t *testing.T) {
	t.Parallel()
	p := &privileges{held: map[string]map[string]bool{}}
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: "127.0.0.1:" + os.Getenv("TRINO_PORT")})
		if r.Out.Host = r.In.Host; r.In.Method == http.MethodPost {
			statement, _ := io.ReadAll(r.In.Body)
			sent := p.rewrite(string(statement))
			r.Out.Body, r.Out.ContentLength = io.NopCloser(strings.NewReader(sent)), int64(len(sent))
		}
	}})
	defer server.Close()
	c, _ := clusterCheckout(t, server.URL)
	c.write("dbt_project.yml", "name: p\nprofile: p\nmodels: {+grants: {select: [everyone]}}\n")
	c.check(os.Mkdir(filepath.Join(c.dir, "models"), 0o777))
	c.write("models/t.sql", "{{ config(materialized='table', grants={'+select': var('reader')}) }} select {{ var('id') }} as id")
	c.write("models/v.sql", "select 1 as id")
	c.write("models/t.yml", "models: [{name: t, columns: [{name: id, tests: [not_null]}]}]")
	for _, step := range []struct{ what, vars, held, published string }{
		{"a new table", "{id: 1, reader: first}", "select everyone, select first", "select everyone, select first"},
		{"new rows and readers", "{id: 2, reader: second}", "select everyone, select second", "select everyone, select second"},
		{"new readers alone", "{id: 2, reader: third}", "select everyone, select third", ""},
		{"a failed test", "{id: 'nullif(1, 1)', reader: fourth}", "select everyone, select third", ""},
	} {
		out, _ := c.try("xform", "build", "--vars", step.vars)
		p.mu.Lock()
		if published := strings.Join(p.published, "; "); p.on("t") != step.held || published != step.published || p.on("v") != "select everyone" {
			t.Errorf("%s: published with %q, and now %v\n%s", step.what, published, p.held, out)
		}
		p.published = nil
		p.mu.Unlock()
	}
}
