"""Rows as Python has them: Row objects, pandas frames and Arrow tables."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlframe.base import types
from sqlframe.base.types import DataType, Row, StructField, StructType

from xform_worker.failure import UserError
from xform_worker.spark import datatypes
from xform_worker.spark.relation import Evaluation, Relation

ARROW: dict[type[DataType], Any] = {
    types.BinaryType: pa.binary(),
    types.BooleanType: pa.bool_(),
    types.ByteType: pa.int8(),
    types.DateType: pa.date32(),
    types.DoubleType: pa.float64(),
    types.FloatType: pa.float32(),
    types.IntegerType: pa.int32(),
    types.LongType: pa.int64(),
    types.ShortType: pa.int16(),
    types.TimestampNTZType: pa.timestamp("us"),
    types.TimestampType: pa.timestamp("us"),
}

# The order matters: a bool is an int, and a datetime is a date.
INFERRED: dict[type, DataType] = {
    bool: types.BooleanType(),
    int: types.LongType(),
    float: types.DoubleType(),
    str: types.StringType(),
    bytes: types.BinaryType(),
    bytearray: types.BinaryType(),
    decimal.Decimal: types.DecimalType(38, 18),
    datetime.datetime: types.TimestampType(),
    datetime.date: types.DateType(),
}

# The engine's types that Spark lacks, and those that stand for them.
AS_SPARK = {"HUGEINT": "cast({} as bigint)", "TIMESTAMP WITH TIME ZONE": "timezone('UTC', {})"}

EXACT_IN_FLOAT = 2**53


def arrow_type(kind: DataType) -> Any:
    """Returns the Arrow type of one of Spark's."""
    if isinstance(kind, StructType):
        return pa.struct([(field.name, arrow_type(field.dataType)) for field in kind.fields])
    if isinstance(kind, types.ArrayType):
        return pa.list_(arrow_type(kind.elementType))
    if isinstance(kind, types.MapType):
        return pa.map_(arrow_type(kind.keyType), arrow_type(kind.valueType))
    if isinstance(kind, types.DecimalType):
        return pa.decimal128(kind.precision, kind.scale)
    return ARROW.get(type(kind), pa.string())


def to_arrow(local: Any) -> Any:
    """Returns a relation of the worker's DuckDB as a table of Spark's types."""
    columns = (AS_SPARK.get(str(kind), "{}").format(f"#{i + 1}") + f" as c{i}" for i, kind in enumerate(local.types))
    return pa.table(local.project(", ".join(columns)))


def fetch(ev: Evaluation, relation: Relation) -> Any:
    """Returns the rows of a relation as an Arrow table."""
    query = ev.exchange.fetch(ev.job.ask("translate", sql=ev.sql(relation, ev.ordered(relation))))
    return to_arrow(ev.exchange.local.sql(query)).rename_columns([attribute.name for attribute in relation.attributes])


def adopt(ev: Evaluation, rows: Any, source: Relation | None = None, *, across_rows: bool = False) -> Relation:
    """Returns the relation of rows that Python has made, from those of source if that is given."""
    derived = ev.job.ask("translate", sql=ev.sql(source)) if source else ""
    return ev.leaf(ev.job.ask("adopt", sql=ev.exchange.send(rows), source=derived, acrossRows=across_rows))


def _to_python(value: Any, kind: Any) -> Any:
    if value is None or not pa.types.is_nested(kind):
        return value
    if pa.types.is_struct(kind):
        return types._create_row([field.name for field in kind], [_to_python(value[field.name], field.type) for field in kind])
    if pa.types.is_map(kind):
        return {key: _to_python(item, kind.item_type) for key, item in value}
    return [_to_python(item, kind.value_type) for item in value]


def values_of(column: Any) -> list[Any]:
    """Returns the values of an Arrow column, with a Row for each struct and a dict for each map."""
    values: list[Any] = column.to_pylist()
    return [_to_python(value, column.type) for value in values] if pa.types.is_nested(column.type) else values


def to_rows(table: Any) -> list[Row]:
    """Returns the rows of an Arrow table."""
    names = table.column_names
    return [types._create_row(names, list(row)) for row in zip(*map(values_of, table.columns), strict=True)]


def to_series(column: Any) -> Any:
    """Returns a column for pandas. As in Spark, integers with NULL become floats, but not where that would round them."""
    if pa.types.is_integer(column.type) and 0 < column.null_count < len(column):
        extremes = pc.min_max(column).as_py()
        if max(extremes["max"], -extremes["min"]) > EXACT_IN_FLOAT:
            import pandas as pd

            return column.to_pandas(types_mapper={column.type: pd.Int64Dtype()}.get)
    if pa.types.is_nested(column.type):
        import pandas as pd

        return pd.Series(column.to_pylist(maps_as_pydicts="lossy"), dtype=object)
    return column.to_pandas()


def to_pandas(table: Any) -> Any:
    """Returns an Arrow table as a pandas frame."""
    import pandas as pd

    return pd.concat([to_series(column) for column in table.columns], axis=1).set_axis(table.column_names, axis=1)


def _from_python(value: Any, kind: DataType) -> Any:
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if value is None:
        return None
    if isinstance(kind, StructType):
        cells = _cells(value, kind.names)
        return {field.name: _from_python(cell, field.dataType) for field, cell in zip(kind.fields, cells, strict=True)}
    if isinstance(kind, types.ArrayType):
        return [_from_python(item, kind.elementType) for item in value]
    if isinstance(kind, types.MapType):
        return [(_from_python(key, kind.keyType), _from_python(item, kind.valueType)) for key, item in dict(value).items()]
    if isinstance(kind, types.DecimalType):
        context = decimal.Context(prec=76, rounding=decimal.ROUND_HALF_UP)
        return context.quantize(decimal.Decimal(str(value)), decimal.Decimal(1).scaleb(-kind.scale))
    if type(kind) not in ARROW and not isinstance(value, str):
        return str(value).lower() if isinstance(value, bool) else value.decode() if isinstance(value, bytes) else str(value)
    if isinstance(value, float) and pa.types.is_integer(arrow_type(kind)) and not value.is_integer():
        raise ValueError(f"{value} is not a whole number")
    return value


def _cells(row: Any, names: Sequence[str]) -> Sequence[Any]:
    if isinstance(row, dict):
        return [row.get(name) for name in names]
    if not isinstance(row, (tuple, list)):
        return [getattr(row, name) for name in names]
    if len(row) != len(names):
        raise UserError(f"a row has {len(row)} values for the {len(names)} columns {', '.join(names)}")
    return row


def to_column(values: Any, kind: DataType, what: str) -> Any:
    """Returns a list or a pandas series as an Arrow column."""
    try:
        if not isinstance(values, list):
            if values.dtype != object and type(kind) in ARROW:
                return pa.array(values, from_pandas=True).cast(arrow_type(kind))
            values = [None if missing else value for value, missing in zip(values, values.isna(), strict=True)]
        return pa.array([_from_python(value, kind) for value in values], type=arrow_type(kind))
    except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
        raise UserError(f"a value of {what} is not of its type, {kind.simpleString()}: {error}") from None


def from_pandas(frame: Any, schema: StructType, *, by_name: bool = True) -> Any:
    """Returns a pandas frame as an Arrow table. Columns without names go by position."""
    by_name = by_name and any(isinstance(name, str) for name in frame.columns)
    missing = [name for name in schema.names if name not in frame.columns] if by_name else schema.names[len(frame.columns) :]
    if missing and len(frame):
        raise UserError(f"the pandas frame has no column '{missing[0]}', which its schema lists")
    columns = [
        to_column((frame[field.name] if by_name else frame.iloc[:, i]) if len(frame) else [], field.dataType, f"the column '{field.name}'")
        for i, field in enumerate(schema.fields)
    ]
    return pa.table(columns, names=schema.names)


def _infer(values: list[Any], name: str) -> DataType:
    values = [value.tolist() if type(value).__module__ == "numpy" else value for value in values if value is not None]
    if not values:
        raise UserError(f"nothing tells the type of '{name}'", "give createDataFrame a schema")
    if isinstance(values[0], tuple):
        return _infer_rows(values, [])
    if isinstance(values[0], list):
        return types.ArrayType(_infer([item for value in values for item in value], name))
    if isinstance(values[0], dict):
        return types.MapType(_infer([key for value in values for key in value], name), _infer([v for d in values for v in d.values()], name))
    kinds = {next((kind for known, kind in INFERRED.items() if isinstance(value, known)), None) for value in values}
    if len(kinds) > 1 and types.StringType() in kinds:
        return types.StringType()
    if len(kinds) > 1 or (kind := kinds.pop()) is None:
        raise UserError(f"the values of '{name}' have no one type that Spark knows", "convert them, or give createDataFrame a schema")
    return kind


def _infer_rows(rows: list[Any], given: Sequence[str]) -> StructType:
    if isinstance(rows[0], dict):
        names = list(dict.fromkeys(name for row in rows for name in sorted(row)))
    elif isinstance(rows[0], (tuple, list)):
        own = getattr(rows[0], "__fields__", None) or getattr(rows[0], "_fields", None)
        names = list(own or [*given, *(f"_{i + 1}" for i in range(len(given), len(rows[0])))])
    else:
        raise UserError(f"a row cannot be a {type(rows[0]).__name__}", "write each row as a tuple, such as (1,)")
    cells = [_cells(row, names) for row in rows]
    return StructType([StructField(name, _infer([row[i] for row in cells], name)) for i, name in enumerate(names)])


def create(data: Any, schema: Any) -> Any:
    """Returns the arguments of createDataFrame as an Arrow table."""
    names = list(schema) if isinstance(schema, (list, tuple)) else []
    kind = None if names or schema is None else datatypes.parse(schema)
    if isinstance(data, pa.Table):
        table = data.rename_columns(kind.names).cast(pa.schema(arrow_type(kind))) if isinstance(kind, StructType) else data
    elif isinstance(kind, StructType) and hasattr(data, "iloc"):
        table = from_pandas(data, kind, by_name=False)
    elif hasattr(data, "iloc"):
        table = pa.Table.from_pandas(data, preserve_index=False)
        times = [pa.field(f.name, pa.timestamp("us")) if pa.types.is_timestamp(f.type) else f for f in table.schema]
        table = table.cast(pa.schema(times))
    else:
        if kind and not isinstance(kind, StructType):
            data, kind = [(value,) for value in data], StructType([StructField("value", kind)])
        if kind is None and not data:
            raise UserError("nothing tells the columns of a DataFrame without rows", "give createDataFrame a schema")
        struct = kind if isinstance(kind, StructType) else _infer_rows(data, names)
        cells = [_cells(row, struct.names) for row in data]
        columns = [to_column([row[i] for row in cells], field.dataType, f"the column '{field.name}'") for i, field in enumerate(struct.fields)]
        table = pa.table(columns, names=struct.names)
    return table.rename_columns(names + table.column_names[len(names) :])
