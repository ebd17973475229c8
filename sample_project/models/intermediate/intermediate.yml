models:
  - name: int_order_totals
    description: The lines of each order, added up.

unit_tests:
  - name: shipping_is_free_from_the_threshold
    model: int_order_totals
    overrides:
      vars: {free_shipping_from: 20}
    given:
      - input: ref('stg_order_lines')
        rows:
          - {order_id: 1, quantity: 1, unit_price: 19.99}
          - {order_id: 2, quantity: 2, unit_price: 7.50}
          - {order_id: 2, quantity: 1, unit_price: 5.00}
    expect:
      rows:
        - {order_id: 1, items: 1, ships_free: false}
        - {order_id: 2, items: 3, ships_free: true}
