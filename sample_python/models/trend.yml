models:
  - name: trend
    description: A smoothed temperature for each station and day.
    columns:
      - name: station
        data_tests:
          - relationships:
              arguments: {to: "ref('stations')", field: station}
      - name: smoothed
        data_tests: [not_null]
