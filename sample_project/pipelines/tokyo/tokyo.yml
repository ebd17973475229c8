models:
  - name: silver_till_sales
    columns:
      - name: receipt
        data_tests: [unique]
      - name: sku
        data_tests:
          - relationships:
              arguments: {to: "ref('catalogue')", field: sku}
  - name: gold_till_sales
    columns:
      - name: yen
        description: Takings, with tax.
        data_tests: [not_null]
