package main

import (
	"fmt"
	"slices"
)

const (
	viewConfig = "{{ config(materialized='view') }}\n"

	stagingSQL = viewConfig + `-- One feed's orders, renamed and typed.
select id as order_id, customer_id, status,
  {{ cents('amount_cents') }} as amount, ordered_on
from {{ ref('%s') }}
where id %% %d <> 0
`
	intermediateSQL = `{{ config(%s) }}
with a as (select * from {{ ref('%s') }}),
b as (
  select customer_id, max(amount) as top_amount
  from {{ ref('%s') }}
  group by 1
)
select a.order_id, a.customer_id, a.status,
  greatest(a.amount, coalesce(b.top_amount, 0) - %d)::decimal(18, 2) as amount,
  a.ordered_on
from a left join b using (customer_id)
`
	recentOrdersSQL = `{% if is_incremental() %}
where a.ordered_on >= (select max(ordered_on) - interval 3 day from {{ this }})
{% endif %}
`
	martSQL = `select c.customer_id, c.region, sum(o.amount) as revenue,
  {{ count_by('o.status', var('statuses')) }}
from {{ ref('%s') }} as o
join {{ ref('customers') }} as c using (customer_id)
group by 1, 2
`
)

// orderSeeds adds customers and some feeds of their orders, and returns the feeds' names.
func (p *project) orderSeeds(feeds, rows int) (names []string) {
	customers := rows / 10
	p.seed("customers", "customer_id integer, region varchar", customers, func(i int) string {
		return fmt.Sprintf("%d,%s", i, p.pick("north", "south", "east", "west"))
	})
	for feed := range feeds {
		names = append(names, fmt.Sprint("orders_", feed))
		p.seed(names[feed], "id integer, customer_id integer, status varchar, amount_cents integer, ordered_on date", rows, func(i int) string {
			return fmt.Sprintf("%d,%d,%s,%d,2026-%02d-%02d", i, p.random.IntN(customers), p.pick("placed", "paid", "shipped", "returned"),
				100+p.random.IntN(99_900), 1+p.random.IntN(12), 1+p.random.IntN(28))
		})
	}
	return names
}

// small has the size of dbt's tutorial project: 3 seeds, 5 models and 20 tests.
func small(sizes) *project {
	p := newProject("5 models")
	feeds := p.orderSeeds(2, 100)
	tests := []column{keyColumn("order_id"), statusColumn(), customerColumn("customers")}
	p.model("staging/stg_web", fmt.Sprintf(stagingSQL, feeds[0], 7), tests...)
	p.model("staging/stg_shop", fmt.Sprintf(stagingSQL, feeds[1], 11), tests...)
	p.model("staging/stg_paid", viewConfig+"select * from {{ ref('stg_web') }} where status = 'paid'\n", tests[:2]...)
	p.model("marts/orders", fmt.Sprintf(intermediateSQL, "materialized='table'", "stg_shop", "stg_paid", 1), tests...)
	p.model("marts/revenue", fmt.Sprintf(martSQL, "orders"), keyColumn("customer_id"))
	return p
}

// wide has many small models: 30% staging views, 50% joins of three materializations, and 20% marts.
func wide(s sizes) *project {
	p := newProject(fmt.Sprint(s.models, " models"))
	feeds := p.orderSeeds(5, 2000)
	var staged, stored, inlined []string
	for i := range s.models {
		file := func(layer, name string) string { return fmt.Sprintf("%s/g%d/%s", layer, i%20, name) }
		switch tenths := 10 * i / s.models; {
		case tenths < 3:
			name := fmt.Sprint("stg_", i)
			p.model(file("staging", name), fmt.Sprintf(stagingSQL, p.pick(feeds...), 7+p.random.IntN(91)), keyColumn("order_id"), statusColumn())
			staged = append(staged, name)
		case tenths < 8:
			name := fmt.Sprint("int_", i)
			left := p.pick(slices.Concat(staged, last(inlined, 10), last(stored, 60))...)
			right := p.pick(slices.Concat(staged, stored)...)
			config, filter := "materialized='table'", ""
			switch p.random.IntN(5) {
			case 0:
				p.model(file("intermediate", name), fmt.Sprintf(intermediateSQL, "materialized='ephemeral'", left, right, i))
				inlined = append(inlined, name)
				continue
			case 1:
				config, filter = "materialized='incremental', unique_key='order_id'", recentOrdersSQL
			}
			p.model(file("intermediate", name), fmt.Sprintf(intermediateSQL, config, left, right, i)+filter, keyColumn("order_id"), customerColumn("customers"))
			stored = append(stored, name)
		default:
			p.model(file("marts", fmt.Sprint("mart_", i)), fmt.Sprintf(martSQL, p.pick(slices.Concat(stored, inlined)...)), keyColumn("customer_id"))
		}
	}
	return p
}

func last(names []string, count int) []string { return names[max(0, len(names)-count):] }
