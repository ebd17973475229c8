package main

import "fmt"

func streamedWorkload() workload {
	return workload{"streamed", streamed, []step{
		{name: "full-refresh", args: []string{"build", "--full-refresh"}, fresh: true, prepare: loadSources, once: true, works: allWork},
		{name: "append", args: []string{"build"}, prepare: loadBatch, works: allWork},
	}}
}

// streamed has one streaming table with an expectation, over a folder that then gains a file of a
// thousandth of its rows.
func streamed(s sizes) *project {
	added := max(1, s.stored/1000)
	p := newProject(fmt.Sprint(s.stored, " + ", added, " rows"))
	p.loads = func(batch int) string {
		from := min(batch, 1)*s.stored + max(batch-1, 0)*added
		return fmt.Sprintf("copy (%s) to '$DIR/landing/orders_%d.parquet'", ordersSQL("i", from, s.stored+batch*added, s.stored), batch)
	}
	p.files["landing/.keep"] = ""
	p.files["models/orders.sql"] = `CREATE OR REFRESH STREAMING TABLE orders (
  CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION FAIL UPDATE
) AS SELECT id AS order_id, customer_id, status, CAST(amount_cents * 0.01 AS DECIMAL(18, 2)) AS amount, ordered_at
FROM STREAM read_files('landing', format => 'parquet');
`
	return p
}
