{{ config(materialized='ephemeral') }}

select
  order_id,
  cast(sum(quantity) as integer) as items,
  sum(quantity * unit_price) as amount,
  sum(quantity * unit_price) >= {{ var('free_shipping_from') }} as ships_free
from {{ ref('stg_order_lines') }}
group by order_id
