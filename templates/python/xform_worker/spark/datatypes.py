"""Spark's types: SQLFrame's classes, with what PySpark's have besides."""

from __future__ import annotations

from typing import Any

from sqlframe.base import types
from sqlframe.base.types import DataType, Row, StructField, StructType
from sqlglot import exp

from xform_worker.failure import UserError

Kind = exp.DataType.Type

PLAIN: dict[Any, type[DataType]] = {
    Kind.BOOLEAN: types.BooleanType,
    Kind.DATE: types.DateType,
    Kind.DOUBLE: types.DoubleType,
    Kind.FLOAT: types.FloatType,
    Kind.TINYINT: types.ByteType,
    **dict.fromkeys((Kind.SMALLINT, Kind.UTINYINT), types.ShortType),
    **dict.fromkeys((Kind.INT, Kind.USMALLINT), types.IntegerType),
    **dict.fromkeys((Kind.BIGINT, Kind.UINT, Kind.UBIGINT, Kind.INT128), types.LongType),
    **dict.fromkeys((Kind.BINARY, Kind.VARBINARY, Kind.BLOB), types.BinaryType),
    **dict.fromkeys(
        (Kind.TIMESTAMP, Kind.TIMESTAMPTZ, Kind.TIMESTAMPLTZ, Kind.TIMESTAMPNTZ, Kind.TIMESTAMP_NS, Kind.TIMESTAMP_MS),
        types.TimestampType,
    ),
}

NUMERIC = (types.ByteType, types.ShortType, types.IntegerType, types.LongType, types.FloatType, types.DoubleType, types.DecimalType)
FLOATING = (types.FloatType, types.DoubleType)


def quote(name: str) -> str:
    """Returns a name as Spark's SQL."""
    return "`" + name.replace("`", "``") + "`"


def from_sql(kind: exp.Expr) -> DataType:
    """Returns the type that sqlglot has read. One that Spark lacks counts as text."""
    parts = kind.expressions
    if kind.this == Kind.STRUCT:
        return StructType([StructField(part.name, from_sql(part.args["kind"])) for part in parts])
    if kind.this == Kind.ARRAY:
        return types.ArrayType(from_sql(parts[0]))
    if kind.this == Kind.MAP:
        return types.MapType(from_sql(parts[0]), from_sql(parts[1]))
    if kind.this == Kind.DECIMAL:
        return types.DecimalType(*(int(part.name) for part in parts))
    return PLAIN.get(kind.this, types.StringType)()


def parse(spelled: str | DataType) -> DataType:
    """Reads a type, or a list of columns such as "id INT, name STRING"."""
    if isinstance(spelled, DataType):
        return spelled
    for text in (spelled, f"struct<{spelled}>"):
        try:
            return from_sql(exp.DataType.build(text, dialect="spark"))
        except Exception:
            continue
    raise UserError(f"'{spelled}' is neither a type nor a list of columns", "write it as in `id INT, tags ARRAY<STRING>`")


def ddl(kind: DataType) -> str:
    """Returns a type as Spark's SQL, whatever the names of its fields."""
    if isinstance(kind, StructType):
        return "struct<" + ",".join(f"{quote(field.name)}:{ddl(field.dataType)}" for field in kind.fields) + ">"
    if isinstance(kind, types.ArrayType):
        return f"array<{ddl(kind.elementType)}>"
    if isinstance(kind, types.MapType):
        return f"map<{ddl(kind.keyType)},{ddl(kind.valueType)}>"
    return kind.simpleString()


def columns_ddl(schema: str | StructType, *, declared: bool = False) -> str:
    """Returns a schema as a list of columns. A declared one keeps NOT NULL and comments."""
    if isinstance(schema, str):
        return schema
    columns = []
    for field in schema.fields:
        column = f"{quote(field.name)} {ddl(field.dataType)}"
        if declared and not field.nullable:
            column += " NOT NULL"
        if declared and (comment := field.metadata.get("comment")):
            column += " COMMENT " + exp.Literal.string(comment).sql("spark")
        columns.append(column)
    return ", ".join(columns)


def _from_json(value: Any) -> DataType:
    if isinstance(value, str):
        return parse(value)
    if value["type"] == "array":
        return types.ArrayType(_from_json(value["elementType"]))
    if value["type"] == "map":
        return types.MapType(_from_json(value["keyType"]), _from_json(value["valueType"]))
    fields = value["fields"]
    return StructType([StructField(f["name"], _from_json(f["type"]), f.get("nullable", True), f.get("metadata")) for f in fields])


def _add(self: StructType, field: str | StructField, data_type: Any = None, nullable: bool = True, metadata: Any = None) -> StructType:
    field = field if isinstance(field, StructField) else StructField(field, parse(data_type), nullable, metadata)
    self.fields.append(field)
    self.names.append(field.name)
    return self


def _field(self: StructType, key: str | int) -> StructField:
    if not isinstance(key, str):
        return self.fields[key]
    return {field.name: field for field in self.fields}[key]


def complete() -> dict[str, Any]:
    """Adds what SQLFrame's types lack, and returns the members of pyspark.sql.types."""
    extras = {"add": _add, "__getitem__": _field, "fromJson": staticmethod(_from_json), "fromDDL": staticmethod(parse), "toDDL": columns_ddl}
    for name, member in extras.items():
        setattr(StructType, name, member)
    classes = {name: member for name, member in vars(types).items() if isinstance(member, type) and issubclass(member, DataType)}
    return {**classes, "Row": Row}
