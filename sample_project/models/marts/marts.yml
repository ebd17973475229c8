models:
  - name: orders
    description: One row per order. A build merges in the orders that changed since the last one.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: is_sale
        description: False once the order is returned or cancelled.
      - name: amount
        description: The sum of the order's lines, in euros.
        data_tests: [not_null]

  - name: customers
    description: One row per customer, with or without orders.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: lifetime_value
        description: What the customer has spent, in euros.
