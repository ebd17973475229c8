name: tea_shop

vars:
  # An order of this amount or more ships free.
  free_shipping_from: 30

models:
  tea_shop:
    staging:
      +materialized: view
    marts:
      +materialized: table

seeds:
  tea_shop:
    +schema: raw
