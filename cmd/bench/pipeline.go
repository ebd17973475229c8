package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"xform/compiler/sqlscan"
)

func pipelineWorkload() workload {
	return workload{"pipeline", threeLayers, []step{
		{name: "cold", args: []string{"build"}, peers: []string{"spark"}, fresh: true, builds: true, works: allWork},
	}}
}

// sparkPeer is Spark's own runner of pipelines, on this machine.
func sparkPeer(o options) *tool {
	return &tool{
		name: "spark", program: o.spark, executable: "spark-pipelines", activated: true, collect: collectWarehouse,
		note:         "It runs the same files, with as many shuffle partitions as cores, and stores its tables as Parquet.",
		requirements: []string{"--no-binary", "pyspark", "pyspark[pipelines]>=4.1,<5"},
		packages:     []string{"pyspark"},
		hint:         "; it needs Java 17",
		environment:  []string{"SPARK_LOCAL_IP=127.0.0.1"},
		commands: map[string][]string{"build": {
			"--conf", "spark.ui.enabled=false", "--conf", "spark.connect.grpc.binding.address=127.0.0.1",
			"--conf", fmt.Sprint("spark.sql.shuffle.partitions=", threads()), "--conf", "spark.sql.session.timeZone=UTC", "run",
		}},
	}
}

// threeLayers is a bronze, silver and gold pipeline in the SQL that Spark has without Databricks,
// which leaves out read_files and expectations.
func threeLayers(s sizes) *project {
	rows := max(1, s.rows/20)
	p := newProject(fmt.Sprint(rows, " rows"))
	delete(p.files, "macros/helpers.sql")
	delete(p.files, "dbt_project.yml")
	p.files["xform.yml"] = "profile: bench\n"
	p.leaf = "transformations/gold.sql"
	p.files["transformations/silver.sql"] = `CREATE STREAMING TABLE silver_orders AS
SELECT o.id AS order_id, o.customer_id, upper(o.status) AS status, c.region,
  CAST(o.amount_cents * 0.01 AS DECIMAL(12, 2)) AS amount, to_date(o.ordered_at) AS day
FROM STREAM(bronze_orders) o JOIN bronze_customers c ON o.customer_id = c.customer_id
WHERE o.amount_cents >= 500;
`
	p.files[p.leaf] = `CREATE MATERIALIZED VIEW gold_daily_sales AS
SELECT day, region, CAST(sum(amount) AS DECIMAL(18, 2)) AS revenue, count(DISTINCT customer_id) AS buyers
FROM silver_orders WHERE status <> "RETURNED" GROUP BY day, region;

CREATE MATERIALIZED VIEW gold_customers AS
SELECT customer_id, count(*) AS orders, min(day) AS first_day, datediff(max(day), min(day)) AS days_active
FROM silver_orders GROUP BY customer_id;
`
	// Spark needs absolute paths.
	placed := map[string]string{
		"spark-pipeline.yml": "name: bench\nstorage: file://$DIR/checkpoints\nlibraries:\n  - glob:\n      include: transformations/**\n",
		"transformations/bronze.sql": "CREATE MATERIALIZED VIEW bronze_orders AS SELECT * FROM parquet.`$DIR/orders.parquet`;\n" +
			"CREATE MATERIALIZED VIEW bronze_customers AS SELECT * FROM parquet.`$DIR/customers.parquet`;\n",
	}
	p.fill = func(ctx context.Context, dir string) error {
		for name, text := range placed {
			if err := writeFile(dir, name, strings.ReplaceAll(text, "$DIR", dir)); err != nil {
				return err
			}
		}
		return execute(ctx, dir, fmt.Sprintf(`copy (%s) to '$DIR/orders.parquet';
			copy (select i as customer_id, 'region_' || (i * 7919 %% 50) as region from range(%d) t(i)) to '$DIR/customers.parquet'`,
			ordersSQL("i", 0, rows, rows), customersOf(rows)))
	}
	return p
}

// collectWarehouse copies the tables that Spark wrote into the project's database.
func collectWarehouse(ctx context.Context, dir string) error {
	warehouse := filepath.Join(dir, "spark-warehouse")
	tables, err := os.ReadDir(warehouse)
	if err != nil {
		return err
	}
	return execute(ctx, dir, join(tables, "; ", func(table os.DirEntry) string {
		files := sqlscan.EscapeGlob(filepath.Join(warehouse, table.Name())) + "/*.parquet"
		return "create table " + sqlscan.QuoteName(table.Name()) + " as from read_parquet(" + sqlscan.QuoteString(files) + ")"
	}))
}
