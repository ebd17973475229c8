package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	settings "xform/compiler/project"
	"xform/materialize"
)

// ownTrinoPort is where the cluster listens that the workload starts for itself.
const ownTrinoPort = 18580

func trinoWorkload() workload {
	peers, build := []string{"dbt-trino"}, []string{"build"}
	return workload{"trino", onTrino, []step{
		{name: "cold", args: build, peers: peers, fresh: true, builds: true, works: allWork},
		{name: "unchanged", args: build, peers: peers, warmUp: true, builds: true},
	}}
}

func trinoPeer(o options) *tool {
	return &tool{
		name: "dbt-trino", program: o.dbtTrino, executable: "dbt", forgetful: true,
		note:         "It builds in another schema of the same cluster, a coordinator and a worker on this machine.",
		requirements: []string{"dbt-core==1.11.*", "dbt-trino"},
		packages:     []string{"dbt-core", "dbt-trino"},
	}
}

// onTrino is wide in Trino's SQL. Each tool's copy has a schema of its own.
func onTrino(s sizes) *project {
	p := wide(sizes{models: max(1, s.models/10)})
	spelling := strings.NewReplacer(
		"round({{ column }} / 100.0, {{ scale }})::decimal(18, {{ scale }})", "cast({{ column }} * 0.01 as decimal(18, {{ scale }}))",
		"greatest(", "cast(greatest(", ")::decimal(18, 2)", ") as decimal(18, 2))", "interval 3 day", "interval '3' day",
		"b using (customer_id)", "b on a.customer_id = b.customer_id", "c using (customer_id)", "c on c.customer_id = o.customer_id",
		// dbt-trino would append.
		"unique_key='order_id'", "unique_key='order_id', incremental_strategy='merge'")
	for name, text := range p.files {
		p.files[name] = spelling.Replace(text)
	}
	port := s.trinoPort
	if port == 0 {
		port, p.serve = ownTrinoPort, serveTrino
	}
	p.fill = func(_ context.Context, dir string) error {
		return writeFile(dir, "profiles.yml", fmt.Sprintf(
			"bench:\n  target: dev\n  outputs:\n    dev: {type: trino, host: 127.0.0.1, port: %d, user: bench, catalog: iceberg, schema: %s, threads: %d}\n",
			port, trinoSchema(dir), 2*threads()))
	}
	p.clear = func(ctx context.Context, dir string) error {
		_, err := askTrino(ctx, port, "drop schema if exists "+trinoSchema(dir)+" cascade")
		return err
	}
	p.summarize = func(ctx context.Context, dir string) (map[string]string, error) {
		return summarizeTrino(ctx, port, dir)
	}
	return p
}

func trinoSchema(dir string) string {
	return "bench_" + strings.ReplaceAll(filepath.Base(dir), "-", "_")
}

// serveTrino installs and starts a cluster that keeps its files in dir.
func serveTrino(ctx context.Context, dir string) (stop func() error, err error) {
	maker := tool{program: "make"}
	where := []string{"TRINO_DIR=" + dir, fmt.Sprint("TRINO_PORT=", ownTrinoPort)}
	progress("starting Trino in %s", dir)
	_, err = maker.run(ctx, "", append([]string{"trino"}, where...)...)
	return func() error {
		_, err := maker.run(context.WithoutCancel(ctx), "", append([]string{"trino-stop"}, where...)...)
		return err
	}, err
}

func askTrino(ctx context.Context, port int, query string) (*graph.Rows, error) {
	cluster := materialize.Open(settings.Target{
		Database: "iceberg", Schema: "bench", Cluster: &settings.Cluster{URL: fmt.Sprint("http://127.0.0.1:", port), User: "bench"},
	})
	conn, err := cluster.Connect(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := conn.Query(ctx, diag.Plain(query))
	conn.Release()
	return rows, errors.Join(err, cluster.Close())
}

// summarizeTrino is summarize for a copy's schema.
func summarizeTrino(ctx context.Context, port int, dir string) (map[string]string, error) {
	schema := trinoSchema(dir)
	tables, err := askTrino(ctx, port, `select table_name, array_join(array_agg(column_name order by ordinal_position), ', '),
		array_join(array_agg(data_type order by ordinal_position), ', ') from information_schema.columns where table_schema = '`+schema+"' group by 1")
	if err != nil {
		return nil, err
	}
	summaries := map[string]string{}
	for _, table := range tables.Values {
		rows, err := askTrino(ctx, port, fmt.Sprintf("select count(*), to_hex(checksum(row(%s))) from %s.%s", table[1], schema, table[0]))
		if err != nil {
			return nil, err
		}
		summaries[fmt.Sprint(table[0])] = fmt.Sprint(table[1:], rows.Values[0])
	}
	return summaries, nil
}
