models:
  - name: stg_products
    description: One row per product, at today's price.
    columns:
      - name: sku
        data_tests: [unique, not_null]

  - name: stg_orders
    description: One row per order, in its latest state.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments:
                to: ref('stg_customers')
                field: customer_id
      - name: status
        data_tests:
          - accepted_values:
              arguments:
                values: [placed, shipped, delivered, returned, cancelled]

  - name: stg_order_lines
    description: One row per product in an order.
    columns:
      - name: sku
        data_tests:
          - relationships:
              arguments:
                to: ref('stg_products')
                field: sku
      - name: unit_price
        description: The price in euros when the order was placed.
        data_tests: [not_null]
