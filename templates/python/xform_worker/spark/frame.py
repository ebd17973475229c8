"""The DataFrame that a pipeline's code holds. It notes each step, since files load before any column is known."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from sqlframe.base import functions
from sqlframe.base.column import Column
from sqlframe.base.types import Row, StructField, StructType
from sqlglot import exp

from xform_worker.failure import UserError, caller
from xform_worker.spark import statistics, steps, udf
from xform_worker.spark.columns import col, expr, expressions, flatten, named_exactly, unsupported
from xform_worker.spark.relation import Evaluation, Plan, Relation

if TYPE_CHECKING:
    from xform_worker.spark.grouped import GroupedData
    from xform_worker.spark.session import SparkSession

# The attributes of PySpark's that would otherwise be taken for columns.
MISSING = ("rdd", "stat", "writeStream", "storageLevel", "plot", "executionInfo", "_jdf")


def _names(subset: Any) -> list[str] | None:
    return None if subset is None else flatten([subset])


def _column(value: Any, method: str) -> exp.Expr:
    if not isinstance(value, Column):
        raise UserError(f"{method} takes a column, and not {value!r}", "write col('name'), or lit(...) for a constant")
    return value.expression


class DataFrame:
    """PySpark's DataFrame."""

    def __init__(self, session: SparkSession, plan: Plan) -> None:
        self.sparkSession = session
        self._plan = plan

    def _then(self, step: Callable[..., Relation], *arguments: Any, other: DataFrame | None = None, passes_rows: bool = False) -> DataFrame:
        inputs = [self._plan] if other is None else [self._plan, other._plan]
        plan = Plan(
            lambda *relations: step(*relations, *arguments), inputs, caller(), any(each.streams for each in inputs), (), arguments, passes_rows
        )
        return DataFrame(self.sparkSession, plan)

    def _evaluated(self) -> tuple[Evaluation, Relation]:
        evaluation = self.sparkSession._evaluation_for(self._plan)
        return evaluation, evaluation.relation(self._plan)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in MISSING:
            raise unsupported(f"DataFrame.{name}")
        return self._bound(name)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Column):
            return self.filter(key)
        if isinstance(key, (list, tuple)):
            return self.select(*key)
        return self._bound(f"`{self.columns[key]}`" if isinstance(key, int) else key)

    def _bound(self, name: str) -> Column:
        column = Column(exp.Column(this=exp.Star())) if name == "*" else col(name)
        next(column.expression.find_all(exp.Column)).meta["origin"] = self._plan
        return column

    def select(self, *cols: Any) -> DataFrame:
        return self._then(steps.select, expressions(cols))

    def selectExpr(self, *texts: Any) -> DataFrame:
        return self.select(*map(expr, flatten(texts)))

    def filter(self, condition: str | Column) -> DataFrame:
        return self._then(steps.where, _column(expr(condition) if isinstance(condition, str) else condition, "filter"))

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: dict[str, Column]) -> DataFrame:
        return self._then(steps.with_columns, {name: _column(value, "withColumn") for name, value in colsMap.items()})

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: dict[str, str]) -> DataFrame:
        return self._then(steps.rename_some, dict(colsMap))

    def toDF(self, *cols: str) -> DataFrame:
        return self._then(steps.rename, cols)

    def to(self, schema: StructType) -> DataFrame:
        present = {name.lower() for name in self.columns}
        values = (named_exactly(f.name) if f.name.lower() in present or not f.nullable else functions.lit(None) for f in schema.fields)
        return self.select(*(value.cast(f.dataType).alias(f.name) for value, f in zip(values, schema.fields, strict=True)))

    def colRegex(self, colName: str) -> Column | list[Column]:
        if not re.fullmatch("`.+`", colName):
            return self._bound(colName)
        return [named_exactly(name) for name in self.columns if re.fullmatch(colName[1:-1], name, re.IGNORECASE)]

    def drop(self, *cols: Any) -> DataFrame:
        return self._then(steps.drop, flatten(cols))

    def alias(self, alias: str) -> DataFrame:
        return self._then(steps.alias, alias)

    def join(self, other: DataFrame, on: Any = None, how: str | None = None) -> DataFrame:
        kind = steps.JOINS.get((how or "inner").lower().replace("_", ""))
        if kind is None:
            raise UserError(f"'{how}' is not a kind of join", "choose one of: " + ", ".join(steps.JOINS))
        keys = [] if on is None else flatten([on])
        condition = functools.reduce(operator.and_, keys).expression if keys and isinstance(keys[0], Column) else keys
        return self._then(steps.join, condition, kind, other=other)

    def crossJoin(self, other: DataFrame) -> DataFrame:
        return self.join(other)

    def _grouped(self, cols: Sequence[Any], grouping: str) -> GroupedData:
        from xform_worker.spark.grouped import GroupedData

        return GroupedData(self, expressions(cols), grouping)

    def groupBy(self, *cols: Any) -> GroupedData:
        return self._grouped(cols, "")

    def rollup(self, *cols: Any) -> GroupedData:
        return self._grouped(cols, "rollup")

    def cube(self, *cols: Any) -> GroupedData:
        return self._grouped(cols, "cube")

    def agg(self, *exprs: Any) -> DataFrame:
        return self.groupBy().agg(*exprs)

    def orderBy(self, *cols: Any, ascending: Any = True) -> DataFrame:
        keys = expressions(cols)
        rising = ascending if isinstance(ascending, list) else [ascending] * len(keys)
        ordered = [
            key if isinstance(key, exp.Ordered) else (Column(key.copy()).asc() if up else Column(key.copy()).desc()).expression
            for key, up in zip(keys, rising, strict=True)
        ]
        return self._then(steps.sort, ordered)

    def limit(self, num: int) -> DataFrame:
        return self._then(steps.limit, num)

    def offset(self, num: int) -> DataFrame:
        return self._then(steps.limit, None, num)

    def union(self, other: DataFrame) -> DataFrame:
        return self._then(steps.combine, "union", other=other)

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        return self._then(steps.union_by_name, allowMissingColumns, other=other)

    def intersect(self, other: DataFrame) -> DataFrame:
        return self._then(steps.combine, "intersect", other=other)

    def intersectAll(self, other: DataFrame) -> DataFrame:
        return self._then(steps.combine, "intersectAll", other=other)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        return self._then(steps.combine, "exceptAll", other=other)

    def subtract(self, other: DataFrame) -> DataFrame:
        return self._then(steps.combine, "subtract", other=other)

    def dropDuplicates(self, subset: Any = None) -> DataFrame:
        return self._then(steps.distinct, _names(subset))

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Any = None) -> DataFrame:
        return self._then(steps.drop_nulls, how, thresh, _names(subset))

    def fillna(self, value: Any, subset: Any = None) -> DataFrame:
        return self._then(steps.fill_nulls, dict(value) if isinstance(value, dict) else value, _names(subset))

    def replace(self, to_replace: Any, value: Any = None, subset: Any = None) -> DataFrame:
        if not isinstance(to_replace, dict):
            old = flatten([to_replace])
            to_replace = zip(old, value if isinstance(value, (list, tuple)) else [value] * len(old), strict=True)
        return self._then(steps.replace, dict(to_replace), _names(subset))

    @property
    def na(self) -> Any:
        return SimpleNamespace(drop=self.dropna, fill=self.fillna, replace=self.replace)

    def unpivot(self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str) -> DataFrame:
        spread = [] if values is None else expressions([values])
        return self._then(steps.unpivot, expressions([ids]), spread, (variableColumnName, valueColumnName))

    def describe(self, *cols: Any) -> DataFrame:
        return statistics.summary(self.select(*cols) if cols else self, statistics.DESCRIBED)

    def summary(self, *names: Any) -> DataFrame:
        return statistics.summary(self, flatten(names) or statistics.SUMMARIZED)

    def approxQuantile(self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float) -> list[Any]:
        if isinstance(col, str):
            return statistics.quantiles(self, col, probabilities)
        return [statistics.quantiles(self, name, probabilities) for name in col]

    def mapInPandas(self, func: Callable[..., Any], schema: Any, barrier: bool = False) -> DataFrame:
        return self._then(udf.map_batches, func, schema, True, passes_rows=True)

    def mapInArrow(self, func: Callable[..., Any], schema: Any, barrier: bool = False) -> DataFrame:
        return self._then(udf.map_batches, func, schema, False, passes_rows=True)

    def transform(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return func(self, *args, **kwargs)

    def cache(self, *_: Any, **__: Any) -> DataFrame:
        """Returns the DataFrame, for the methods that only tell Spark how to go about its work."""
        return self

    where, sort, groupby, unionAll, melt = filter, orderBy, groupBy, union, unpivot
    distinct = drop_duplicates = dropDuplicatesWithinWatermark = dropDuplicates
    persist = unpersist = repartition = repartitionByRange = coalesce = hint = checkpoint = localCheckpoint = withWatermark = cache
    sortWithinPartitions = withMetadata = cache

    def createOrReplaceTempView(self, name: str) -> None:
        self.sparkSession._views[name.lower()] = self._plan

    createTempView = createOrReplaceTempView

    @property
    def write(self) -> Any:
        return self.sparkSession._writer(self)

    @property
    def isStreaming(self) -> bool:
        return self._plan.streams

    @property
    def columns(self) -> list[str]:
        return [attribute.name for attribute in self._evaluated()[1].attributes]

    @property
    def schema(self) -> StructType:
        evaluation, relation = self._evaluated()
        return StructType([StructField(a.name, kind) for a, kind in zip(relation.attributes, evaluation.types(relation), strict=True)])

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString().replace(", ", ",")) for field in self.schema.fields]

    def toArrow(self) -> Any:
        if self.isStreaming:
            raise UserError("the rows of a stream cannot be counted or collected", "read the table with spark.read, or use a UDF")
        if trace := self.sparkSession._trace:
            trace.collected = trace.collected or caller()
        evaluation, relation = self._evaluated()
        from xform_worker.spark import rows

        return rows.fetch(evaluation, relation)

    def collect(self) -> list[Row]:
        table = self.toArrow()
        from xform_worker.spark import rows

        return rows.to_rows(table)

    def toPandas(self) -> Any:
        table = self.toArrow()
        from xform_worker.spark import rows

        return rows.to_pandas(table)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        return iter(self.collect())

    def count(self) -> int:
        return int(self.agg(functions.count("*")).collect()[0][0])

    def take(self, num: int) -> list[Row]:
        return self.limit(num).collect()

    def head(self, n: int | None = None) -> Any:
        return next(iter(self.take(1)), None) if n is None else self.take(n)

    first = head

    def isEmpty(self) -> bool:
        return not self.take(1)

    def show(self, n: int = 20, *_: Any, **__: Any) -> None:
        """Prints some rows, except while the file loads."""
        if not self.sparkSession._loading:
            print("\n".join(" | ".join(map(str, row)) for row in [self.columns, *self.take(n)]))

    def printSchema(self) -> None:
        """Prints the columns, except while the file loads."""
        if not self.sparkSession._loading:
            print("root", *(f" |-- {name}: {kind}" for name, kind in self.dtypes), sep="\n")

    display = cache
