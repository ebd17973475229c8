"""Columns and functions. They are SQLFrame's, corrected where that would not give PySpark's rows."""

from __future__ import annotations

import functools
import math
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import sqlglot
from sqlframe.base import functions, types
from sqlframe.base.column import Column
from sqlframe.base.types import DataType
from sqlframe.standalone import StandaloneSession
from sqlglot import exp

from xform_worker import sources
from xform_worker.failure import UserError
from xform_worker.spark import datatypes

# Names keep their letter case, which the resolver then ignores, as Spark's does.
DIALECT = sqlglot.Dialect.get_or_raise("spark, normalization_strategy=case_sensitive")

# The call that stands for withField and dropFields until the fields are known.
EDIT_FIELD = "update_fields"

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}


class Builder(StandaloneSession):
    """The session in which SQLFrame writes Spark's SQL. It runs nothing."""

    @property
    def _is_spark(self) -> bool:
        return True


def unsupported(what: str, hint: str = "") -> UserError:
    """Returns the error for a part of the API that xform does not have."""
    return UserError(f"xform does not support {what}", hint)


def sql_of(expression: exp.Expr) -> str:
    """Returns an expression as Spark's SQL."""
    return expression.sql(dialect=DIALECT, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def col(name: str | Column) -> Column:
    """Returns a column, or a field of one, by a name in which only dots and backticks mean something."""
    if not isinstance(name, str):
        return Column(name)
    if not re.fullmatch(r"(`([^`]|``)+`|[^.`]+)(\.(`([^`]|``)+`|[^.`]+))*", name):
        raise UserError(f"'{name}' is not the name of a column", "put backticks around a name that holds a dot")
    parts = [
        exp.Star() if part == "*" else exp.to_identifier(part[1:-1].replace("``", "`") if part[0] == "`" else part, quoted=True)
        for part in re.findall(r"`(?:[^`]|``)+`|[^.`]+", name)
    ]
    if isinstance(parts[0], exp.Star):
        return Column(parts[0])
    column: exp.Expr = exp.Column(**dict(zip(("this", "table", "db", "catalog"), reversed(parts[:4]), strict=False)))
    return Column(exp.Dot.build([column, *parts[4:]]) if parts[4:] else column)


def named_exactly(name: str) -> Column:
    """Returns the column of a name in which dots and backticks mean nothing."""
    return col("`" + name.replace("`", "``") + "`")


def expr(text: str) -> Column:
    """Returns an expression in Spark's SQL as a column."""
    try:
        return Column(sqlglot.parse_one(f"select {text}", dialect="databricks").expressions[0].pop())
    except (sqlglot.errors.SqlglotError, IndexError) as error:
        reason = error.errors[0]["description"] if isinstance(error, sqlglot.ParseError) and error.errors else error
        raise UserError(f"cannot read the expression '{text}': {reason}") from None


def flatten(arguments: Any) -> list[Any]:
    """Returns arguments that may have been given as one list."""
    return [item for argument in arguments for item in (argument if isinstance(argument, (list, tuple, set)) else [argument])]


def expressions(arguments: Any) -> list[exp.Expr]:
    """Returns names and columns as expressions."""
    found = flatten(arguments)
    for argument in found:
        if not isinstance(argument, (str, Column)):
            raise UserError(f"{argument!r} is neither a column nor the name of one", "write lit(...) for a constant")
    return [col(argument).expression for argument in found]


def given_name(expression: exp.Expr) -> str | None:
    """Returns the alias that the user gave."""
    if not isinstance(expression, exp.Alias) or expression.meta.get("generated"):
        return None
    return str(expression.meta.get("display_name", expression.alias))


def name_of(expression: exp.Expr) -> str:
    """Returns the name that Spark gives the column of an expression."""
    if (name := given_name(expression)) is not None:
        return name
    expression = expression.unalias()
    while isinstance(expression, exp.Cast) and isinstance(expression.this, (exp.Cast, exp.Column)):
        expression = expression.this
    if isinstance(expression, (exp.Column, exp.Dot, exp.Literal)):
        return expression.name
    shown = expression.copy()
    for node in list(shown.walk()):
        if isinstance(node, exp.Identifier):
            node.set("quoted", False)
        elif isinstance(node, exp.Star) and isinstance(node.parent, exp.Count):
            node.replace(exp.Literal.number(1))
    return re.sub(r"\['(\w+)'\]", r".\1", shown.sql(dialect=DIALECT, normalize_functions="lower"))


def plain_sql(column: str | Column) -> str:
    """Returns an expression that xform evaluates over a query's columns."""
    if isinstance(column, str):
        return column
    return sql_of(column.column_expression.transform(lambda node: node.this if isinstance(node, exp.Alias) else node))


def call(function: str, *arguments: exp.Expr) -> exp.Expr:
    """Returns the call of one of Spark's functions."""
    return exp.Anonymous(this=function, expressions=list(arguments))


def _struct(*columns: Any) -> Column:
    return Column(exp.Struct(expressions=[expression.copy() for expression in expressions(columns)]))


def _arrays_zip(*columns: Any) -> Column:
    return Column(exp.ArraysZip(expressions=[expression.copy() for expression in expressions(columns)]))


def _array_position(column: Any, value: Any) -> Column:
    sought = value if isinstance(value, Column) else functions.lit(value)
    return Column(call("array_position", col(column).column_expression, sought.column_expression))


def _from_json(column: Any, schema: Any, options: dict[str, str] | None = None) -> Column:
    return functions.from_json(column, datatypes.ddl(schema) if isinstance(schema, DataType) else schema, options)


def _window(timeColumn: Any, windowDuration: str, slideDuration: str | None = None, startTime: str | None = None) -> Column:
    found = re.fullmatch(r"\s*(\d+)\s*(second|minute|hour|day|week)s?\s*", windowDuration.lower())
    if not found or slideDuration not in (None, windowDuration) or startTime:
        raise unsupported("this window", "a window has a length such as '10 minutes', and neither slides nor has an offset")
    length = int(found[1]) * SECONDS[found[2]]
    start = functions.floor(functions.unix_micros(col(timeColumn).cast("timestamp")) / (length * 10**6)) * length
    window = _struct(functions.timestamp_seconds(start).alias("start"), functions.timestamp_seconds(start + length).alias("end"))
    named: Column = functions.when(col(timeColumn).isNotNull(), window).alias("window")
    named.expression.meta["is_window"] = True
    return named


def _input_file_name() -> Column:
    return col("_metadata.file_path").alias("input_file_name()")


def _edited(struct: Column, name: exp.Literal, *value: exp.Expr) -> Column:
    if "." in name.name:
        raise unsupported("a path in withField or dropFields", "nest the calls, with one name in each")
    return Column(call(EDIT_FIELD, struct.column_expression, name, *value))


def _correct_columns() -> None:
    literal, cast, alias = Column._lit, Column.cast, Column.alias

    def exact_literal(_: type, value: Any) -> Column:
        if type(value).__module__ == "numpy":
            value = value.item()
        if not isinstance(value, float):
            return literal(value)
        # Spark's SQL would read 1.5 as a decimal.
        text = repr(value).replace("inf", "Infinity").replace("nan", "NaN")
        return Column(exp.cast(exp.Literal(this=text, is_string=not math.isfinite(value)), "double"))

    def exact_cast(self: Column, kind: Any, dialect: Any = None) -> Column:
        result = cast(self, datatypes.ddl(kind) if isinstance(kind, DataType) else kind, dialect)
        return result if (name := given_name(self.expression)) is None else alias(result, name)

    def noted_alias(self: Column, name: str, *names: str, metadata: Any = None) -> Column:
        result = alias(self, name, *names)
        # SQLFrame gives each function's result a name of its own making.
        result.expression.meta["generated"] = sys._getframe(1).f_globals["__name__"].startswith("sqlframe.")
        return result

    def truth(_: Column) -> bool:
        if sources.is_users(sys._getframe(1).f_code.co_filename):
            raise UserError("a column is neither true nor false in Python", "combine conditions with &, | and ~, each in brackets")
        return True

    def called(self: Column, *_: Any, **__: Any) -> NoReturn:
        inner = self.expression
        name = inner.expressions[0].name if isinstance(inner, exp.Bracket) else inner.name
        raise unsupported(f"the method {name}()")

    corrections = {
        "_lit": classmethod(exact_literal),
        "ensure_col": staticmethod(col),
        "cast": exact_cast,
        "astype": exact_cast,
        "try_cast": lambda self, kind: Column(exp.TryCast(**exact_cast(self, kind).column_expression.args)),
        "alias": noted_alias,
        "name": noted_alias,
        "withField": lambda self, name, value: _edited(self, exp.Literal.string(name), value.column_expression),
        "dropFields": lambda self, *names: functools.reduce(lambda struct, name: _edited(struct, exp.Literal.string(name)), names, self),
        "bitwiseAND": lambda self, other: self.binary_op(exp.BitwiseAnd, other, paren=True),
        "bitwiseOR": lambda self, other: self.binary_op(exp.BitwiseOr, other, paren=True),
        "bitwiseXOR": lambda self, other: self.binary_op(exp.BitwiseXor, other, paren=True),
        "isNaN": lambda self: functions.isnan(self),
        "__bool__": truth,
        "__call__": called,
    }
    for name, member in corrections.items():
        setattr(Column, name, member)


def start() -> tuple[Builder, dict[str, Callable[..., Any]]]:
    """Returns SQLFrame's session, and the members of pyspark.sql.functions."""
    builder = Builder()
    builder.input_dialect = DIALECT
    _correct_columns()
    # SQLFrame's Row rounds each value of this class to a float.
    vars(types)["Decimal"] = type("Nothing", (), {})
    members = {name: member for name, member in vars(functions).items() if hasattr(member, "unsupported_engines") and name[0] != "_"}
    corrected: dict[str, Any] = {"col": col, "column": col, "lit": functions.lit, "expr": expr, "broadcast": lambda frame: frame}
    corrected.update(struct=_struct, arrays_zip=_arrays_zip, from_json=_from_json, window=_window, input_file_name=_input_file_name)
    corrected.update(array_position=_array_position)
    return builder, members | corrected
