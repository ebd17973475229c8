"""The modules dlt and pyspark, which hide any installed ones from a pipeline's files."""

from __future__ import annotations

import builtins
import importlib.abc
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from sqlframe.base.column import Column
from sqlframe.base.window import Window, WindowSpec

from xform_worker.failure import RefusedError
from xform_worker.spark import datatypes, notebook, udf
from xform_worker.spark.columns import unsupported
from xform_worker.spark.frame import DataFrame
from xform_worker.spark.grouped import GroupedData
from xform_worker.spark.session import SparkSession


def _missing(name: str) -> Any:
    """Returns a stand-in that names itself when it is used, since files often import what they do not use."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise unsupported(name)

    def member(_: type, attribute: str) -> NoReturn:
        raise AttributeError(attribute) if attribute.startswith("__") else unsupported(f"{name}.{attribute}")

    return type("Missing", (type,), {"__call__": refuse, "__getattr__": member})(name, (Exception,), {})


def _fill(module: ModuleType, members: dict[str, Any]) -> None:
    def other(member: str) -> Any:
        if member.startswith("__") or module.__name__ in ("dlt", "pyspark.pipelines"):
            raise AttributeError(f"xform does not support {module.__name__}.{member}")
        return _missing(f"{module.__name__}.{member}")

    vars(module).update(members, __all__=list(members), __path__=[], __getattr__=other)


class _OtherModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Gives the rest of Spark's modules as empty ones."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname.partition(".")[0] in ("pyspark", "delta") else None

    def exec_module(self, module: ModuleType) -> None:
        _fill(module, {})


class _Builder:
    """SparkSession.builder, which leads to the one session whatever it is told."""

    def __init__(self, spark: SparkSession) -> None:
        self.getOrCreate = lambda: spark

    def __getattr__(self, _: str) -> Any:
        return lambda *_, **__: self


def _provide(name: str, members: dict[str, Any]) -> None:
    module = sys.modules[name] = ModuleType(name)
    _fill(module, members)
    parent, _, last = name.rpartition(".")
    if parent in sys.modules:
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
        "databricks.sdk.runtime": ambient,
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
    sys.meta_path.insert(0, _OtherModules())
