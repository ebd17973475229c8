CREATE OR REFRESH STREAMING TABLE silver_till_sales (
  CONSTRAINT has_receipt EXPECT (receipt IS NOT NULL) ON VIOLATION FAIL UPDATE,
  CONSTRAINT sold_something EXPECT (quantity > 0) ON VIOLATION DROP ROW,
  CONSTRAINT has_product EXPECT (sku IS NOT NULL) ON VIOLATION QUARANTINE,
  CONSTRAINT has_payment EXPECT (payment IS NOT NULL)
)
COMMENT "Till sales, named and typed."
AS SELECT
  `伝票番号` AS receipt,
  to_timestamp(`販売日時`, "yyyy/MM/dd HH:mm") AS sold_at,
  upper(`商品コード`) AS sku,
  `数量` AS quantity,
  `数量` * `単価` AS yen,
  `支払方法` AS payment,
  source_file
FROM STREAM(bronze_till_sales);
