name: tea_shop

model-paths: [models, pipelines]

# Where the pipeline's paths are on this machine.
mounts:
  /Volumes/tea_shop/tokyo/till: landing/tokyo

vars:
  # The folder, or the s3:// URL, of Delta tables.
  lake: lake
  # An order of this amount or more ships free.
  free_shipping_from: 30

models:
  tea_shop:
    staging:
      +materialized: view
    marts:
      +materialized: table
    tokyo:
      # These read and write files, which needs DuckDB.
      +tags: files

seeds:
  tea_shop:
    +schema: raw
