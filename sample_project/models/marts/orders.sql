{{ config(materialized='incremental', unique_key='order_id') }}

select
  order_id,
  customer_id,
  status,
  status not in ('returned', 'cancelled') as is_sale,
  items,
  amount,
  ships_free,
  ordered_at,
  updated_at
from {{ ref('stg_orders') }}
left join {{ ref('int_order_totals') }} using (order_id)
{% if is_incremental() %}
where updated_at >= (select coalesce(max(updated_at), timestamp '1970-01-01 00:00:00') from {{ this }})
{% endif %}
