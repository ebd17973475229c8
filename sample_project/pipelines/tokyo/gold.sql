CREATE OR REFRESH MATERIALIZED VIEW gold_till_sales
COMMENT "Sales per day and category, as a Delta table for other tools to read."
LOCATION "${lake}/gold_till_sales"
AS SELECT
  to_date(s.sold_at) AS day,
  c.category,
  count(*) AS receipts,
  sum(s.yen) AS yen
FROM silver_till_sales s
JOIN catalogue c ON s.sku = c.sku
GROUP BY ALL;
