"""The modules dlt and pyspark, which hide any installed ones from a pipeline's files."""

from __future__ import annotations

import builtins
import importlib.abc
import sys
from types import ModuleType
from typing import Any

from sqlframe.base.column import Column
from sqlframe.base.window import Window, WindowSpec

from xform_worker.failure import RefusedError
from xform_worker.spark import datatypes, notebook, udf
from xform_worker.spark.frame import DataFrame
from xform_worker.spark.grouped import GroupedData
from xform_worker.spark.session import SparkSession


class _Refuser(importlib.abc.MetaPathFinder):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> None:
        if fullname.partition(".")[0] in ("pyspark", "dlt", "delta"):
            raise ImportError(f"xform does not support {fullname}")


class _Builder:
    """SparkSession.builder, which leads to the one session whatever it is told."""

    def __init__(self, spark: SparkSession) -> None:
        self.getOrCreate = lambda: spark

    def __getattr__(self, _: str) -> Any:
        return lambda *_, **__: self


def _provide(name: str, members: dict[str, Any]) -> None:
    def missing(member: str) -> Any:
        raise AttributeError(f"xform does not support {name}.{member}")

    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __all__=list(members), __path__=[], __getattr__=missing)
    parent, _, last = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], last, module)


def install(spark: SparkSession, functions: dict[str, Any], pipelines: dict[str, Any]) -> None:
    """Makes the modules importable, and gives every file the globals of a notebook."""
    types = datatypes.complete()
    dbutils = notebook.dbutils(spark._channel, spark.conf)
    ambient = {"spark": spark, "dbutils": dbutils, "display": notebook.display, "displayHTML": notebook.display}
    vars(builtins).update(ambient)
    for name, member in {"builder": _Builder(spark), "getActiveSession": staticmethod(lambda: spark), "active": staticmethod(lambda: spark)}.items():
        setattr(SparkSession, name, member)
    classes: dict[str, dict[str, Any]] = {
        "session": {"SparkSession": SparkSession},
        "dataframe": {"DataFrame": DataFrame},
        "column": {"Column": Column},
        "group": {"GroupedData": GroupedData},
        "window": {"Window": Window, "WindowSpec": WindowSpec},
    }
    exported = {name: member for members in classes.values() for name, member in members.items()} | {"Row": types["Row"]}
    errors = {"AnalysisException": RefusedError, "PySparkException": RefusedError}
    # Files that import every function rely on these too, as PySpark once exported them.
    leaked = {"Column": Column, "DataFrame": DataFrame, "StringType": types["StringType"]}
    for name, members in {
        "dlt": pipelines,
        "pyspark": {"__version__": spark.version},
        "pyspark.pipelines": pipelines,
        "pyspark.errors": errors,
        "pyspark.dbutils": {"DBUtils": lambda _=None: dbutils},
        "pyspark.sql": exported,
        "pyspark.sql.functions": functions | leaked | {"udf": udf.udf, "pandas_udf": udf.pandas_udf},
        "pyspark.sql.types": types,
        "pyspark.sql.utils": errors,
        **{f"pyspark.sql.{module}": members for module, members in classes.items()},
    }.items():
        _provide(name, members)
    sys.meta_path.insert(0, _Refuser())
