with sales as (
  select
    customer_id,
    count(*) as orders,
    sum(amount) as lifetime_value,
    max(ordered_at) as last_ordered_at
  from {{ ref('orders') }}
  where is_sale
  group by customer_id
)

select
  customer_id,
  email,
  postcode,
  country,
  coalesce(orders, 0) as orders,
  coalesce(lifetime_value, 0) as lifetime_value,
  last_ordered_at
from {{ ref('stg_customers') }}
left join sales using (customer_id)
