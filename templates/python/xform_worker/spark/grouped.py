"""What groupBy returns."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlframe.base import functions
from sqlframe.base.column import Column
from sqlglot import exp

from xform_worker.failure import UserError
from xform_worker.spark import datatypes, steps, udf
from xform_worker.spark.columns import call, col, expressions, flatten, name_of, unsupported
from xform_worker.spark.frame import DataFrame
from xform_worker.spark.relation import Evaluation, Relation

MAX_PIVOT_VALUES = 10_000


def _measure(function: str, name: str) -> exp.Expr:
    function = {"mean": "avg", "average": "avg", "std": "stddev"}.get(function.lower(), function.lower())
    label = f"{function}({'1' if name == '*' else name})"
    aggregate = getattr(functions, function, None)
    return (aggregate(name) if aggregate else Column(call(function, col(name).expression))).alias(label).expression


@dataclass
class GroupedData:
    """PySpark's GroupedData."""

    frame: DataFrame
    keys: Sequence[exp.Expr]
    grouping: str
    pivoted: tuple[Column, list[Any]] | None = None

    def __getattr__(self, name: str) -> Any:
        if name in ("sum", "avg", "mean", "min", "max"):
            return functools.partial(self._of_numbers, name)
        raise AttributeError(name) if name.startswith("__") else unsupported(f"groupBy().{name}")

    def agg(self, *exprs: Any) -> DataFrame:
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            return self._aggregate([_measure(function, name) for name, function in exprs[0].items()])
        return self._aggregate(expressions(exprs))

    def count(self) -> DataFrame:
        return self.agg(functions.count("*").alias("count"))

    def _of_numbers(self, function: str, *cols: Any) -> DataFrame:
        names = flatten(cols) or [field.name for field in self.frame.schema.fields if isinstance(field.dataType, datatypes.NUMERIC)]
        return self._aggregate([_measure(function, name) for name in names])

    def pivot(self, pivot_col: str, values: Sequence[Any] | None = None) -> GroupedData:
        if values is None:
            values = [row[0] for row in self.frame.select(col(pivot_col).alias("value")).distinct().orderBy("value").take(MAX_PIVOT_VALUES + 1)]
        if len(values) > MAX_PIVOT_VALUES:
            raise UserError(f"'{pivot_col}' has more than {MAX_PIVOT_VALUES} values to make columns of", "list those that are wanted")
        return replace(self, pivoted=(col(pivot_col), list(values)))

    def _aggregate(self, measures: list[exp.Expr]) -> DataFrame:
        if self.pivoted:
            column, values = self.pivoted
            measures = [_for_value(measure, column, value, len(measures) > 1) for value in values for measure in measures]
        return self.frame._then(steps.aggregate, self.keys, measures, self.grouping)

    def applyInPandas(self, func: Callable[..., Any], schema: Any) -> DataFrame:
        def step(ev: Evaluation, relation: Relation) -> Relation:
            keyed = steps.project(ev, relation, steps.everything(relation) + steps.items_of(ev, relation, self.keys))
            return udf.map_groups(ev, keyed, len(keyed.attributes) - len(relation.attributes), func, schema)

        return self.frame._then(step, passes_rows=True)


def _for_value(measure: exp.Expr, column: Column, value: Any, several: bool) -> exp.Expr:
    """Returns a measure of the rows with one value, which is NULL where there are none."""
    matches = column.eqNullSafe(functions.lit(value))

    def narrow(node: exp.Expr) -> exp.Expr:
        if isinstance(node, (exp.AggFunc, exp.IgnoreNulls)):
            return exp.Filter(this=node.copy(), expression=exp.Where(this=matches.expression.copy()))
        return node

    label = "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    narrowed = functions.when(functions.count_if(matches) > 0, Column(measure.unalias().transform(narrow)))
    named: Column = narrowed.alias(f"{label}_{name_of(measure)}" if several else label)
    return named.expression
