CREATE OR REFRESH STREAMING TABLE bronze_till_sales
COMMENT "The Tokyo shop's till exports as they arrive. Each file is read once."
AS SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files(
  "/Volumes/tea_shop/tokyo/till",
  format => "csv",
  header => true,
  schemaHints => "`販売日時` STRING, `数量` INT, `単価` INT"
);
