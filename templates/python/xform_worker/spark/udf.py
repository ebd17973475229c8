"""Python functions over rows. xform computes their input, and goes on from their output."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlframe.base.column import Column
from sqlframe.base.types import DataType, StructType
from sqlglot import exp

from xform_worker.failure import UserError
from xform_worker.spark import datatypes
from xform_worker.spark.columns import call, expressions, unsupported
from xform_worker.spark.relation import METADATA, Attribute, Evaluation, Relation

BATCH_ROWS = 10_000


@dataclass(eq=False)
class UserDefinedFunction:
    """What udf() and pandas_udf() return."""

    func: Callable[..., Any]
    returnType: DataType
    vectorized: bool

    def __deepcopy__(self, _: object) -> UserDefinedFunction:
        return self  # expressions refer to it, and are copied

    def __call__(self, *columns: Any) -> Column:
        """Returns the column of the function's results."""
        column = Column(call("udf", *(expression.unalias().copy() for expression in expressions(columns))))
        column.expression.set("this", self.name)
        column.expression.meta["function"] = self
        return column

    @property
    def name(self) -> str:
        """The function's name."""
        return str(getattr(self.func, "__name__", "udf"))

    def asNondeterministic(self) -> UserDefinedFunction:
        """Returns the function: each call in the code runs once for each row anyway."""
        return self

    def compute(self, arguments: Sequence[Any], count: int) -> Any:
        """Returns the results for some Arrow columns."""
        from xform_worker.spark import rows

        what = f"the function {self.name}"
        if not self.vectorized:
            calls = zip(*map(rows.values_of, arguments), strict=True) if arguments else [()] * count
            return rows.to_column([self.func(*values) for values in calls], self.returnType, what)
        series = [rows.to_series(argument) for argument in arguments]
        if not count:
            return rows.to_column([], self.returnType, what)
        if inspect.isgeneratorfunction(self.func):
            import pandas as pd

            result = pd.concat(self.func(iter([tuple(series) if series[1:] else series[0]])))
        else:
            result = self.func(*series)
        if not hasattr(result, "iloc"):
            raise unsupported(f"{what}, a pandas_udf that returns no series", "use groupBy().applyInPandas() to aggregate")
        if len(result) != count:
            raise UserError(f"{what} returned {len(result)} values for {count} rows")
        if isinstance(self.returnType, StructType):
            return rows.from_pandas(result, self.returnType).to_struct_array()
        return rows.to_column(result, self.returnType, what)


def _declare(vectorized: bool, f: Any = None, returnType: Any = "string", functionType: Any = None, **_: Any) -> Any:
    if functionType is not None:
        raise unsupported("the functionType of a pandas_udf", "leave it out; for groups, use groupBy().applyInPandas()")
    if f is None or isinstance(f, (str, DataType)):
        return functools.partial(_declare, vectorized, returnType=returnType if f is None else f)
    return UserDefinedFunction(f, datatypes.parse(returnType), vectorized)


udf = functools.partial(_declare, False)
pandas_udf = functools.partial(_declare, True)


def apply_functions(ev: Evaluation, relation: Relation, resolved: Sequence[exp.Expr]) -> tuple[Relation, list[exp.Expr], dict[Attribute, Attribute]]:
    """Runs the Python functions in some expressions.

    Returns a relation with the same identifiers that also has their results, the expressions
    over that, and what became of each column.
    """
    holder = exp.Tuple(expressions=list(resolved))
    moved: dict[Attribute, Attribute] = {}
    while calls := [node for node in holder.find_all(exp.Anonymous) if ev.function_of(node)]:
        innermost = [node for node in calls if not any(other is not node and ev.function_of(other) for other in node.find_all(exp.Anonymous))]
        relation, step = _apply(ev, relation, innermost)
        moved = {old: step[new] for old, new in moved.items()} or step
    return relation, [expression.pop() for expression in list(holder.expressions)], moved


def _apply(ev: Evaluation, relation: Relation, calls: list[exp.Anonymous]) -> tuple[Relation, dict[Attribute, Attribute]]:
    local = ev.exchange.local
    import pyarrow as pa

    from xform_worker.spark import rows

    if any(node.find(exp.AggFunc, exp.Window) or node.find_ancestor(exp.Lambda) for node in calls):
        raise unsupported("a UDF of an aggregate, of a window or inside a lambda", "compute its arguments in a step of their own")
    ev.search(relation, lambda among: [a for a in among if a.name == METADATA], METADATA, deep=True)
    kept = relation.attributes + relation.hidden
    arguments = [exp.alias_(argument.copy(), ev.identifier("argument")) for node in calls for argument in node.expressions]
    query = ev.job.ask("translate", sql=ev.sql(relation, relation.query(kept).select(*arguments)))
    fetched = ev.exchange.fetch(query)
    wanted = ", ".join([argument.alias for argument in arguments] or ["1"])
    table = rows.to_arrow(local.sql(fetched).project(wanted))
    given, results = iter(table.columns), {}
    for node in calls:
        result = ev.attribute(node.name)
        results[result] = ev.function_of(node).compute([next(given) for _ in node.expressions], len(table))
        node.replace(result.column)
    # The other columns stay in DuckDB, which keeps their types.
    local.register("results", pa.table(list(results.values()), names=[result.id for result in results]))
    identifiers = [attribute.id for attribute in [*kept, *results]]
    leaf = rows.adopt(ev, local.sql(f"select {', '.join(identifiers)} from ({fetched}) positional join results"), relation)
    moved = {attribute: attribute.passed() for attribute in kept}
    select = leaf.query([]).select(*(exp.alias_(new.column, old) for new, old in zip(leaf.attributes, identifiers, strict=True)))
    applied = ev.new(select, [moved[attribute] for attribute in relation.attributes], leaf)
    applied.hidden = [*(moved[attribute] for attribute in relation.hidden), *results]
    return applied, moved


def _struct(schema: Any) -> StructType:
    kind = datatypes.parse(schema)
    if not isinstance(kind, StructType):
        raise UserError(f"a schema must list columns, and {kind.simpleString()} does not")
    return kind


def map_batches(ev: Evaluation, relation: Relation, function: Callable[..., Any], schema: Any, as_pandas: bool) -> Relation:
    """Gives a function an iterator of batches, and takes the batches that it yields."""
    from xform_worker.spark import rows

    table = rows.fetch(ev, relation)
    batches = (table.slice(start, BATCH_ROWS) for start in range(0, len(table), BATCH_ROWS))
    given = map(rows.to_pandas, batches) if as_pandas else (part for batch in batches for part in batch.to_batches())
    return rows.adopt(ev, _gathered(function(given) if len(table) else [], _struct(schema)), relation)


def map_groups(ev: Evaluation, relation: Relation, key_count: int, function: Callable[..., Any], schema: Any) -> Relation:
    """Gives a function the rows of each group. The keys are the relation's last columns."""
    from xform_worker.spark import rows

    table = rows.fetch(ev, relation)
    width = table.num_columns - key_count
    keys = zip(*map(rows.values_of, table.columns[width:]), strict=True) if key_count else [()] * len(table)
    groups: dict[str, tuple[Any, list[int]]] = {}
    for i, key in enumerate(keys):
        groups.setdefault(repr(key), (key, []))[1].append(i)  # NaN is equal to itself, and lists are keys too
    takes_key = len(inspect.getfullargspec(function).args) - inspect.ismethod(function) == 2
    values = table.select(range(width)).combine_chunks()
    frames = ((key, rows.to_pandas(values.take(places))) for key, places in groups.values())
    results = (function(key, frame) if takes_key else function(frame) for key, frame in frames)
    return rows.adopt(ev, _gathered(results, _struct(schema)), relation, across_rows=True)


def _gathered(batches: Any, schema: StructType) -> Any:
    import pyarrow as pa

    from xform_worker.spark import rows

    empty = pa.schema(rows.arrow_type(schema)).empty_table()
    tables = [empty]
    for batch in batches:
        if not hasattr(batch, "iloc") and not isinstance(batch, pa.RecordBatch):
            raise UserError(f"the function gave a {type(batch).__name__}, and not a frame", "yield or return pandas DataFrames")
        tables.append(rows.from_pandas(batch, schema) if hasattr(batch, "iloc") else pa.table(batch).select(schema.names).cast(empty.schema))
    return pa.concat_tables(tables)
