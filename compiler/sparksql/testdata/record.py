"""Runs the cases of cases/*.txt on PySpark, and checks or records their results.

A case is a line of Spark SQL, and its result follows after "  => ". If Spark gives another without
ANSI mode, that follows after "  ~> ". A case is a query or one expression.
The Go test runs an expression as written, and again with each «operand» as a column.
Rows are compared in order only if ORDER BY is in capitals. Before a case, "refused: " says that
xform gives an error, "values: " that its types differ from Spark's, and "duckdb: " that Trino's
result does.
"""

import argparse
import datetime
import decimal
import logging
import os
import re
import sys
import time
from itertools import takewhile
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import Row, SparkSession, types

HERE = Path(__file__).parent
RESULT = "  => "
LENIENT = "  ~> "
QUERY = re.compile(r"(select|with|from|values|\(select) ", re.IGNORECASE)
DUCKDB_NAMES = {"int": "INTEGER", "string": "VARCHAR", "binary": "BLOB", "timestamp_ntz": "TIMESTAMP"}


def type_name(of: types.DataType) -> str:
    """Spells a type as DuckDB does."""
    if isinstance(of, types.ArrayType):
        return type_name(of.elementType) + "[]"
    if isinstance(of, types.MapType):
        return f"MAP({type_name(of.keyType)}, {type_name(of.valueType)})"
    if isinstance(of, types.StructType):
        return "STRUCT(" + ", ".join(f"{f.name} {type_name(f.dataType)}" for f in of.fields) + ")"
    name = of.simpleString().split()[0]
    return DUCKDB_NAMES.get(name, name.upper())


def show(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case str():
            return "'" + value.translate({10: r"\n", 13: r"\r", 9: r"\t", 0: r"\0"}) + "'"
        case bytes() | bytearray():
            return "x" + value.hex()
        case float():
            return f"{value + 0:.12g}"
        case decimal.Decimal():
            return f"{value:f}".rstrip("0").removesuffix(".") if "." in f"{value:f}" else f"{value:f}"
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case datetime.timedelta():
            return show(value.total_seconds()) + "s"
        case Row():
            return "{" + ", ".join(sorted(f"{k}: {show(v)}" for k, v in value.asDict().items())) + "}"
        case dict():
            return "{" + ", ".join(sorted(f"{show(k)}: {show(v)}" for k, v in value.items())) + "}"
        case list():
            return "[" + ", ".join(map(show, value)) + "]"
    return str(value)


def result(spark: SparkSession, case: str) -> str:
    sql = re.sub("^((refused|values|duckdb): )+|[«»]", "", case)
    named = QUERY.match(sql)
    try:
        frame = spark.sql(sql if named else f"select {sql} as v")
        rows = [", ".join(map(show, row)) for row in frame.collect()]
    except PySparkException:
        return "error"
    header = ", ".join((f.name + " " if named else "") + type_name(f.dataType) for f in frame.schema.fields)
    return " | ".join([header, *(rows if "ORDER BY" in sql else sorted(rows))])


def results(spark: SparkSession, case: str) -> list[str]:
    spark.conf.set("spark.sql.ansi.enabled", True)
    strict = result(spark, case)
    spark.conf.set("spark.sql.ansi.enabled", False)
    lenient = result(spark, case)
    return [RESULT + strict] + ([] if lenient == strict else [LENIENT + lenient])


def is_case(line: str) -> bool:
    return line != "" and not line.startswith(("#", RESULT, LENIENT))


def start() -> SparkSession:
    os.environ["TZ"] = "UTC"
    time.tzset()
    logging.disable()  # PySpark logs each expected error
    builder = SparkSession.Builder().master("local[1]")
    for key, value in {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": os.devnull,
    }.items():
        builder = builder.config(key, value)
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for table in filter(is_case, (HERE / "tables.txt").read_text().splitlines()):
        name, query = table.split(": ", 1)
        spark.sql(query).createTempView(name)
    return spark


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--new", action="store_true", help="record the cases that have no result")
    new = parser.parse_args().new
    spark = start()
    count = wrong = 0
    for path in sorted(HERE.glob("cases/*.txt")):
        lines = path.read_text().splitlines()
        written = []
        for i, line in enumerate(lines):
            written.append(line)
            recorded = list(takewhile(lambda after: after.startswith((RESULT, LENIENT)), lines[i + 1 : i + 3]))
            if not is_case(line) or (new and recorded):
                continue
            count += 1
            live = results(spark, line)
            if new:
                written += live
            elif live != recorded:
                wrong += 1
                print(f"{path.name}: {line}\n  recorded: {recorded}\n  Spark: {live}")
        if new:
            path.write_text("\n".join(written) + "\n")
    spark.stop()
    print(f"{count} cases run, {wrong} differ")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
