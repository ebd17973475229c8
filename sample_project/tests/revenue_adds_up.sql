-- Revenue is the same by day and by customer. A row here is a failure.
select by_day, by_customer
from
  (select sum(revenue) as by_day from {{ ref('daily_sales') }}),
  (select sum(lifetime_value) as by_customer from {{ ref('customers') }})
where by_day is distinct from by_customer
