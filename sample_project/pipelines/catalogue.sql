-- stg_products is a dbt model. A pipeline reads it by its name.
CREATE OR REFRESH MATERIALIZED VIEW catalogue (
  CONSTRAINT has_category EXPECT (category IS NOT NULL) ON VIOLATION FAIL UPDATE
)
COMMENT "What the tills may sell."
AS SELECT sku, upper(category) AS category FROM stg_products;
