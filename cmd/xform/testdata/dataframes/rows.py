"""Prints the columns and the rows of the pipeline's tables, in one form for xform and for PySpark.

rows.py FILE.duckdb    what xform built
rows.py                what PySpark gives; expected.txt holds this
"""

import datetime
import os
import runpy
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

Table = tuple[str, list[str], list[Any]]


def shown(value: Any) -> str:
    if hasattr(value, "asDict"):
        value = value.asDict()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(shown, value)) + "]"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return repr(round(value, 10) if isinstance(value, float) else value)


def from_xform(path: str) -> Iterator[Table]:
    import duckdb

    database = duckdb.connect(path, read_only=True)
    for (name,) in database.sql("select table_name from duckdb_tables() where schema_name = 'main'").fetchall():
        table = database.table(name)
        yield name, table.columns, table.fetchall()


def from_spark() -> Iterator[Table]:
    from pyspark import pipelines
    from pyspark.sql import SparkSession

    os.environ.update(TZ="UTC", PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    time.tzset()
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
    spark = builder.config("spark.sql.shuffle.partitions", "1").config("spark.sql.codegen.wholeStage", "false").getOrCreate()
    tables: list[Table] = []

    def declare(stored: bool, function: Any = None, name: str = "") -> Callable[..., Any] | None:
        if function is None:
            return lambda function: declare(stored, function, name)
        frame = function()
        frame.createOrReplaceTempView(name or function.__name__)
        if stored:
            tables.append((name or function.__name__, frame.columns, frame.collect()))
        return None

    vars(pipelines)["materialized_view"] = lambda *args, **kwargs: declare(True, *args, **kwargs)
    vars(pipelines)["temporary_view"] = lambda *args, **kwargs: declare(False, *args, **kwargs)
    runpy.run_path("models/frames.py", {"spark": spark}, "__main__")
    spark.stop()
    yield from tables


for name, columns, rows in sorted(from_xform(sys.argv[1]) if sys.argv[1:] else from_spark()):
    print(f"{name}: {' | '.join(columns)}", *sorted("  " + " | ".join(map(shown, row)) for row in rows), sep="\n")
