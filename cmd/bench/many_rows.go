package main

import "fmt"

// ordersSQL makes up the orders numbered from one bound to another, over a year if there are total.
func ordersSQL(key string, from, to, total int) string {
	return fmt.Sprintf(`select %s as id, i * 2654435761 %% %d as customer_id,
  %s[1 + i * 40503 %% 4] as status,
  100 + i * 48271 %% 99899 as amount_cents,
  timestamp '2026-01-01' + to_seconds(i * 31536000 // %d) as ordered_at
from range(%d, %d) t(i)
`, key, customersOf(total), statuses, total, from, to)
}

func customersOf(orders int) int { return max(1, orders/40) }

const stagedOrdersSQL = "select id as order_id, customer_id, status, {{ cents('amount_cents') }} as amount, ordered_at\n"

// heavy has six models over many rows. Text keys come in no order, as hashed surrogate keys do.
func heavy(rows int, textKeys bool) *project {
	p := newProject(fmt.Sprint(rows, " rows"))
	key := "i"
	if textKeys {
		key = "md5(i::varchar)"
	}
	tests := []column{keyColumn("order_id"), statusColumn(), customerColumn("raw_customers")}
	p.model("raw/raw_customers", fmt.Sprintf("select i as customer_id, 'region_' || (i * 7919 %% 50) as region from range(%d) t(i)\n",
		customersOf(rows)), keyColumn("customer_id"))
	p.model("raw/raw_orders", ordersSQL(key, 0, rows, rows))
	p.model("staging/stg_orders", viewConfig+stagedOrdersSQL+"from {{ ref('raw_orders') }}\n", tests...)
	p.model("marts/fct_orders", `{{ config(materialized='incremental', unique_key='order_id') }}
select o.*, c.region
from {{ ref('stg_orders') }} as o
join {{ ref('raw_customers') }} as c using (customer_id)
{% if is_incremental() %}
where o.ordered_at >= (select max(ordered_at) - interval 3 day from {{ this }})
{% endif %}
`, tests...)
	p.model("marts/dim_customers", `select customer_id, sum(amount) as revenue, min(ordered_at) as first_order_at,
  {{ count_by('status', var('statuses')) }}
from {{ ref('fct_orders') }}
group by 1
`, keyColumn("customer_id"))
	p.model("marts/daily_sales", `select ordered_at::date as day, sum(amount) as revenue, count(distinct customer_id) as buyers
from {{ ref('fct_orders') }}
group by 1
`, keyColumn("day"))
	return p
}

// incremental has one model with a tested key, over a source that then grows by a thousandth.
func incremental(s sizes) *project {
	added := max(1, s.stored/1000)
	p := newProject(fmt.Sprint(s.stored, " + ", added, " rows"))
	p.loads = func(batch int) string {
		if batch == 0 {
			return "create schema raw; create table raw.orders as " + ordersSQL("i", 0, s.stored, s.stored)
		}
		return "insert into raw.orders " + ordersSQL("i", s.stored+(batch-1)*added, s.stored+batch*added, s.stored)
	}
	p.files["models/sources.yml"] = "version: 2\nsources:\n  - name: raw\n    tables:\n      - name: orders\n"
	p.model("fct_orders", "{{ config(materialized='incremental', unique_key='order_id') }}\n"+stagedOrdersSQL+`from {{ source('raw', 'orders') }}
{% if is_incremental() %}
where id > (select max(order_id) from {{ this }})
{% endif %}
`, keyColumn("order_id"))
	return p
}

// landed is incremental with its source in Parquet files, so that nothing else writes
// the database.
func landed(s sizes) *project {
	p, added := incremental(s), max(1, s.stored/1000)
	p.loads = func(batch int) string {
		from := min(batch, 1)*s.stored + max(batch-1, 0)*added
		return fmt.Sprintf("copy (%s) to '$DIR/orders_%d.parquet'", ordersSQL("i", from, s.stored+batch*added, s.stored), batch)
	}
	p.files["models/sources.yml"] += "        meta: {external_location: 'orders_*.parquet'}\n"
	return p
}
