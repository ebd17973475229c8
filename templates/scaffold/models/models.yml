models:
  - name: orders
    description: One row per order.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments:
                values: [paid, refunded]

  - name: customer_totals
    description: What each customer has paid.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
