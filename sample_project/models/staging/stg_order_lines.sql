select
  order_id,
  sku,
  quantity,
  {{ cents_to_euros('unit_price_cents') }} as unit_price
from {{ ref('raw_order_lines') }}
