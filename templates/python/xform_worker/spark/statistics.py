"""What describe, summary and approxQuantile give, in terms of a DataFrame's other methods."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlframe.base import functions, types
from sqlframe.base.column import Column

from xform_worker.failure import UserError
from xform_worker.spark import datatypes
from xform_worker.spark.columns import named_exactly

if TYPE_CHECKING:
    from xform_worker.spark.frame import DataFrame

DESCRIBED = ("count", "mean", "stddev", "min", "max")
SUMMARIZED = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")


def _measure(statistic: str, field: types.StructField) -> Column:
    column = named_exactly(field.name)
    number = column.try_cast("double") if isinstance(field.dataType, types.StringType) else column
    if re.fullmatch(r"\d+(\.\d+)?%", statistic):
        return functions.percentile_approx(number, float(statistic[:-1]) / 100)
    if statistic in ("mean", "stddev"):
        return functions.avg(number) if statistic == "mean" else functions.stddev(number)
    if statistic not in ("count", "count_distinct", "approx_count_distinct", "min", "max"):
        raise UserError(f"'{statistic}' is not a statistic", "choose among: " + ", ".join(SUMMARIZED))
    measure: Column = getattr(functions, statistic)(column)
    return measure


def summary(frame: DataFrame, statistics: Sequence[str]) -> DataFrame:
    """Returns a row of text for each statistic, over the columns of numbers and of strings."""
    fields = [field for field in frame.schema.fields if isinstance(field.dataType, (*datatypes.NUMERIC, types.StringType))]
    rows = (
        frame.agg(functions.count("*"), *(_measure(name, field).cast("string").alias(field.name) for field in fields)).select(
            functions.lit(name).alias("summary"), *(named_exactly(field.name) for field in fields)
        )
        for name in statistics
    )
    return functools.reduce(lambda above, row: above.union(row), rows)


def quantiles(frame: DataFrame, name: str, probabilities: Sequence[float]) -> list[float]:
    """Returns the values of a column at some ranks, leaving out NULL and NaN; none if it has no others."""
    values = frame.select(named_exactly(name).cast("double").alias("value")).dropna()
    row = values.agg(*(functions.percentile_approx("value", float(p)).alias(f"q{i}") for i, p in enumerate(probabilities))).first()
    return [value for value in row if value is not None]
