"""The global `spark`, with its readers and writers."""

from __future__ import annotations

import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from sqlframe.base import functions
from sqlframe.base.types import StructType

from xform_worker.channel import Channel
from xform_worker.failure import Halt, Place, UserError, caller
from xform_worker.spark import datatypes
from xform_worker.spark.columns import Builder, plain_sql, unsupported
from xform_worker.spark.frame import DataFrame
from xform_worker.spark.relation import Evaluation, Plan, Relation
from xform_worker.spark.udf import UserDefinedFunction, udf

NO_DEFAULT: Any = object()

# The settings that would change results, with the values that xform's have.
FIXED_SETTINGS = {"spark.sql.session.timeZone": ("utc", "etc/utc", "gmt", "z"), "spark.sql.caseSensitive": ("false",)}


def split_name(name: str) -> list[str]:
    """Returns the parts of a table's name."""
    if not isinstance(name, str):
        raise UserError(f"the name of a table must be a string, and not {name!r}")
    return [part[1:-1].replace("``", "`") if part[0] == "`" else part.strip() for part in re.findall(r"`(?:[^`]|``)+`|[^.`]+", name)]


def as_text(value: Any) -> str:
    """Returns the value of an option or a setting as Spark keeps it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def check_setting(key: str, value: Any) -> None:
    """Refuses a setting under which Spark would give other rows."""
    if key in FIXED_SETTINGS and as_text(value).lower() not in FIXED_SETTINGS[key]:
        raise unsupported(f"the value '{value}' for {key}", f"it is always {FIXED_SETTINGS[key][0]}")


class Conf:
    """spark.conf."""

    def __init__(self, values: dict[str, str]) -> None:
        self._values = dict(values)
        self.read: set[str] = set()

    def get(self, key: str, default: Any = NO_DEFAULT) -> Any:
        self.read.add(key)
        if key not in self._values and default is NO_DEFAULT:
            raise UserError(f"the configuration has no '{key}'", "set it under configuration in spark-pipeline.yml, or with --vars")
        return self._values.get(key, default)

    def set(self, key: str, value: Any) -> None:
        check_setting(key, value)
        self._values[key] = as_text(value)


class Catalog:
    """spark.catalog."""

    def __init__(self, use: Callable[[str, str], None]) -> None:
        self._use = use

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else unsupported(f"spark.catalog.{name}")

    def setCurrentCatalog(self, catalogName: str) -> None:
        self._use("Catalog", catalogName)

    def setCurrentDatabase(self, dbName: str) -> None:
        self._use("Schema", dbName)


class Trace:
    """What a function has read, on a run that only looks for that."""

    def __init__(self) -> None:
        self.plans: list[Plan] = []
        self.stopped = False
        self.collected: Place | None = None


class SparkSession:
    """PySpark's SparkSession."""

    version = "4.0.0"

    def __init__(self, channel: Channel, builder: Builder, configuration: dict[str, str], declare_write: Callable[..., None]) -> None:
        self.conf = Conf(configuration)
        self.udf = SimpleNamespace(register=self._register)
        self.catalog = Catalog(self._use)
        self._channel, self._builder, self._declare_write = channel, builder, declare_write
        self._functions: dict[str, UserDefinedFunction] = {}
        self._views: dict[str, Plan] = {}
        self._namespace: dict[str, str] = {}
        self._loading = False
        self._trace: Trace | None = None
        self._evaluation: Evaluation | None = None

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else unsupported(f"spark.{name}")

    def _evaluation_for(self, plan: Plan) -> Evaluation:
        if self._trace:
            self._trace.plans.append(plan)
            self._trace.stopped = True
            raise Halt
        assert self._evaluation
        return self._evaluation

    def _frame(self, step: Callable[..., Relation], reads: list[dict[str, Any]], inputs: list[Plan] | None = None) -> DataFrame:
        streams = any(read["Stream"] for read in reads) or any(plan.streams for plan in inputs or [])
        plan = Plan(step, inputs or [], caller(), streams, reads)
        if self._trace:
            self._trace.plans.append(plan)
        return DataFrame(self, plan)

    def _open(self, read: dict[str, Any]) -> DataFrame:
        table = read.get("Table") or [""]
        if len(table) == 1 and table[0].lower() in self._views:
            return DataFrame(self, self._views[table[0].lower()]).alias(table[0])
        read |= {"At": caller(), "In": self._namespace}
        return self._frame(lambda ev: ev.leaf(ev.job.ask("open", **read), table[-1]), [read])

    def _use(self, part: str, name: str) -> None:
        parts = split_name(name)
        self._namespace = self._namespace | ({"Catalog": parts[0], "Schema": parts[1]} if parts[1:] else {part: parts[0]})

    def _register(self, name: str, f: Any, returnType: Any = "string") -> UserDefinedFunction:
        function: UserDefinedFunction = f if isinstance(f, UserDefinedFunction) else udf(f, returnType)
        self._functions[name.lower()] = function
        return function

    def _writer(self, frame: DataFrame) -> DataFrameWriter:
        return DataFrameWriter(frame, self._declare_write)

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self, streams=False)

    @property
    def readStream(self) -> DataFrameReader:
        return DataFrameReader(self, streams=True)

    def table(self, tableName: str) -> DataFrame:
        return self.read.table(tableName)

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        start, end = (0, start) if end is None else (start, end)
        return self.sql(f"select id from range({int(start)}, {int(end)}, {int(step)})")

    def createDataFrame(self, data: Any, schema: Any = None, samplingRatio: Any = None, verifySchema: bool = True) -> DataFrame:
        kept = data.copy() if hasattr(data, "iloc") else data if hasattr(data, "num_rows") else list(data)

        def step(ev: Evaluation) -> Relation:
            ev.need_data()
            from xform_worker.spark import rows

            return rows.adopt(ev, rows.create(kept, schema))

        frame = self._frame(step, [])
        frame._plan.passes_rows = True
        return frame

    def sql(self, sqlQuery: str, args: Any = None, **kwargs: Any) -> DataFrame | Any:
        text = re.sub(r"\$\{([\w.\-]+)\}", lambda found: self.conf.get(found[1]), sqlQuery)
        if self._is_setting(text.strip().rstrip(";")):
            return None
        views = {name: plan for name, plan in self._views.items() if re.search(rf"(?i)\b{re.escape(name)}\b", text)}
        if kwargs:
            views |= {f"xform_{name.lower()}": value._plan for name, value in kwargs.items() if isinstance(value, DataFrame)}
            text = text.format(**{name: f"xform_{name}" if isinstance(value, DataFrame) else _literal(value) for name, value in kwargs.items()})
        for name in self._functions:
            if re.search(rf"(?i)\b{re.escape(name)}\s*\(", text):
                raise unsupported(f"the Python function {name} in spark.sql", "call it in withColumn or selectExpr")
        query = {"SQL": _with_arguments(text, args) if args else text, "At": caller(), "In": self._namespace}
        reads = self._channel.job.ask("reads", **query, Views=dict.fromkeys(views, "")) or []

        def step(ev: Evaluation, *inputs: Relation) -> Relation:
            return ev.leaf(ev.job.ask("query", **query, Views=dict(zip(views, map(ev.named_sql, inputs), strict=True))))

        return self._frame(step, reads, list(views.values()))

    def _is_setting(self, statement: str) -> bool:
        if found := re.fullmatch(r"(?is)use\s+(catalog\s+|schema\s+|database\s+)?(\S+|`.+`)", statement):
            self._use("Catalog" if (found[1] or "").lower().startswith("catalog") else "Schema", found[2].strip("'\""))
        elif found := re.fullmatch(r"(?is)set\s+([\w.\-]+)\s*=\s*(.*)", statement):
            self.conf.set(found[1], found[2])
        elif re.match(r"(?i)create\s+(schema|database)\s+if\s+not\s+exists\b", statement):
            return True  # xform makes the schemas
        elif found := re.match(r"(?i)(create|drop|alter|insert|update|delete|merge|truncate|optimize|vacuum|grant|copy)\b", statement):
            raise unsupported(f"{found[1].upper()} in spark.sql", "a pipeline declares its tables; spark.sql takes a query, USE or SET")
        return bool(found)


def _literal(value: Any) -> str:
    return plain_sql(functions.lit(value))


def _with_arguments(text: str, args: Any) -> str:
    """Puts literals in the place of :name and ?, outside strings, names and comments."""
    positional = iter(() if isinstance(args, dict) else args)

    def bind(found: re.Match[str]) -> str:
        if isinstance(args, dict):
            return _literal(args[found[1]]) if found[1] in args else found[0]
        return _literal(next(positional)) if found[0] == "?" else found[0]

    return re.sub(r"""(?s)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\n]*|/\*.*?\*/|(?<![\w:]):(\w+)|\?""", bind, text)


class Options:
    """What readers and writers share."""

    def __init__(self) -> None:
        self._format = ""
        self._options: dict[str, str] = {}

    def __getattr__(self, name: str) -> Any:
        raise (
            AttributeError(name)
            if name.startswith("__")
            else unsupported(f"{type(self).__name__}.{name}", "the formats are csv, json, parquet and delta")
        )

    def format(self, source: str) -> Any:
        self._format = source
        return self

    def option(self, key: str, value: Any) -> Any:
        if value is not None:
            self._options[key.lower()] = as_text(value)
        return self

    def options(self, **options: Any) -> Any:
        for key, value in options.items():
            self.option(key, value)
        return self


class DataFrameReader(Options):
    """spark.read and spark.readStream."""

    def __init__(self, session: SparkSession, *, streams: bool) -> None:
        super().__init__()
        self._session, self._streams = session, streams

    def schema(self, schema: str | StructType | None) -> Any:
        return self.option("schema", None if schema is None else datatypes.columns_ddl(schema))

    def table(self, tableName: str) -> DataFrame:
        name = split_name(tableName)
        if len(name) == 2 and name[0].lower() in ("delta", "csv", "json", "parquet") and "/" in name[1]:
            return self.load(name[1], name[0])
        return self._session._open({"Table": name, "Stream": self._streams, "Options": dict(self._options)})

    def load(self, path: Any = None, format: str | None = None, schema: Any = None, **options: Any) -> DataFrame:
        given = dict(self.schema(schema).options(**options)._options)
        format, path = format or self._format, given.pop("path", None) if path is None else path
        if not path:
            raise unsupported(f"the source '{format}'", "xform reads tables, and files from a path") if format else UserError("load needs a path")
        read = {
            "Format": format,
            "Stream": self._streams,
            "Options": given,
            "Reader": "cloud_files" if format.lower() == "cloudfiles" else "spark.read",
        }
        first, *others = (self._session._open(read | {"Path": str(each)}) for each in (path if isinstance(path, (list, tuple)) else [path]))
        for other in others:
            first = first.unionByName(other, allowMissingColumns=True)
        return first

    def csv(self, path: Any, schema: Any = None, sep: str | None = None, **options: Any) -> DataFrame:
        return self.load(path, "csv", schema, sep=sep, **options)

    def json(self, path: Any, schema: Any = None, **options: Any) -> DataFrame:
        return self.load(path, "json", schema, **options)

    def parquet(self, *paths: Any, **options: Any) -> DataFrame:
        return self.load(paths, "parquet", **options)


class DataFrameWriter(Options):
    """DataFrame.write. What it would write becomes a table of the pipeline."""

    def __init__(self, frame: DataFrame, declare: Callable[..., None]) -> None:
        super().__init__()
        self._frame, self._declare = frame, declare
        self._partitions: list[str] = []

    def mode(self, saveMode: str | None) -> DataFrameWriter:
        if saveMode is not None and saveMode.lower() not in ("overwrite", "error", "errorifexists", "default"):
            raise unsupported(f"the save mode '{saveMode}'", "each build must give the same table: overwrite it, or use a streaming table")
        return self

    def partitionBy(self, *cols: Any) -> DataFrameWriter:
        self._partitions = [name for each in cols for name in ([each] if isinstance(each, str) else each)]
        return self

    def save(self, path: str | None = None, format: str | None = None, mode: str | None = None, **options: Any) -> None:
        self.saveAsTable("", format, mode, path=path, **options)

    def saveAsTable(self, name: str, format: str | None = None, mode: str | None = None, partitionBy: Any = None, **options: Any) -> None:
        self.mode(mode).options(**options)
        path, format = self._options.pop("path", ""), (format or self._format or "delta").lower()
        if not path and not name:
            raise UserError("save needs a path")
        if path and format != "delta":
            raise unsupported(f"writing files of the format '{format}'", "write format('delta'), or a table")
        for option in self._options.keys() - {"overwriteschema", "mergeschema"}:
            raise unsupported(f"the option '{option}' in a write")
        self._declare(self._frame, name, path, self.partitionBy(partitionBy or self._partitions)._partitions)
