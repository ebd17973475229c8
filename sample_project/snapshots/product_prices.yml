snapshots:
  - name: product_prices
    description: Every price that a product has had, and when.
    relation: ref('stg_products')
    config:
      unique_key: sku
      strategy: check
      check_cols: [price]
