"""The decorators and functions of dlt and pyspark.pipelines. They note what a file declares."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sqlframe.base.column import Column

from xform_worker import sources
from xform_worker.failure import Place, UserError, caller
from xform_worker.spark import datatypes
from xform_worker.spark.columns import flatten, plain_sql, unsupported
from xform_worker.spark.frame import DataFrame
from xform_worker.spark.session import SparkSession, as_text, check_setting, split_name

if TYPE_CHECKING:
    from sqlframe.base.types import StructType

Function = Callable[..., Any]

ACTIONS = {"": "warn", "_or_drop": "drop", "_or_fail": "fail"}


@dataclass
class Declaration:
    """A dataset or a flow: what xform is told of it, and its function."""

    key: str
    file: str
    fields: dict[str, Any]
    function: Function | None = None
    expectations: list[dict[str, Any]] = field(default_factory=list)

    def described(self) -> dict[str, Any]:
        """Returns it for xform, once every decorator has been applied."""
        rules = [*self.expectations, *getattr(self.function, "xform_expectations", [])]
        code = ""
        with suppress(OSError, TypeError):
            code = inspect.getsource(self.function) if self.function and sources.is_users(inspect.getfile(self.function)) else ""
        return {**self.fields, "Key": self.key, "File": self.file, "Expectations": rules, "HasFunction": self.function is not None, "Code": code}


def _names(columns: Any) -> list[str]:
    return [name.expression.name if isinstance(name, Column) else name.strip("`") for name in ([] if columns is None else flatten([columns]))]


def _rules(rules: Any, action: str) -> list[dict[str, Any]]:
    if not isinstance(rules, dict) or not all(isinstance(rule, (str, Column)) for rule in rules.values()):
        raise UserError("expectations must map names to conditions in SQL", 'write {"valid_id": "id IS NOT NULL"}')
    return [{"Name": str(name), "SQL": plain_sql(rule), "Action": action, "At": caller()} for name, rule in rules.items()]


def _expect_all(action: str, expectations: dict[str, Any]) -> Function:
    rules = _rules(expectations, action)

    def decorate(function: Function) -> Function:
        vars(function)["xform_expectations"] = rules + getattr(function, "xform_expectations", [])
        return function

    return decorate


def _expect(action: str, name: str, inv: Any) -> Function:
    return _expect_all(action, {name: inv})


def _column_set(listed: Any, left_out: Any) -> dict[str, Any]:
    if listed and left_out:
        raise UserError("a list of columns and a list of exceptions cannot both be given", "keep one of them")
    return {"Names": _names(listed or left_out), "Except": bool(left_out)}


def _history(stored_as_scd_type: Any, track_history_column_list: Any, track_history_except_column_list: Any) -> dict[str, Any]:
    if str(stored_as_scd_type) not in ("1", "2", "None"):
        raise UserError(f"stored_as_scd_type must be 1 or 2, and not {stored_as_scd_type!r}")
    return {"History": str(stored_as_scd_type) == "2", "Track": _column_set(track_history_column_list, track_history_except_column_list)}


class Declarations:
    """All that a pipeline's files declare."""

    def __init__(self, session: Callable[[], SparkSession]) -> None:
        self.all: list[Declaration] = []
        self.file = ""
        self._session = session
        self._sinks: dict[str, list[str]] = {}

    def members(self) -> dict[str, Any]:
        """Returns the members of the modules."""
        members: dict[str, Any] = {
            "read": lambda name: self._session().read.table(name),
            "create_sink": self.create_sink,
            "append_flow": self.append_flow,
            "materialized_view": functools.partial(self.dataset, "materialized view"),
        }
        for names, member in {
            "read_stream readStream": lambda name: self._session().readStream.table(name),
            "table create_table": functools.partial(self.dataset, "table"),
            "view temporary_view create_view": functools.partial(self.dataset, "temporary view"),
            "create_streaming_table create_streaming_live_table create_target_table": self.create_streaming_table,
            "create_auto_cdc_flow apply_changes": self.create_auto_cdc_flow,
            "create_auto_cdc_from_snapshot_flow apply_changes_from_snapshot": self.create_auto_cdc_from_snapshot_flow,
        }.items():
            members |= dict.fromkeys(names.split(), member)
        for suffix, action in ACTIONS.items():
            members |= {"expect" + suffix: functools.partial(_expect, action), "expect_all" + suffix: functools.partial(_expect_all, action)}
        return members

    def _add(self, kind: str, name: list[str], fields: dict[str, Any], function: Function | None, place: Place) -> Declaration:
        session = self._session()
        if not session._loading:
            raise UserError(f"{'.'.join(name)} is declared while a dataset's function runs", "declare it when the file loads")
        return self._note(kind, name, fields, function, place)

    def _note(self, kind: str, name: list[str], fields: dict[str, Any], function: Function | None, place: Place) -> Declaration:
        key = f"{kind} {name} {fields.get('Flow', '')} {self._session()._namespace}"
        declaration = Declaration(key, self.file, {**fields, "Kind": kind, "Name": name, "At": place, "In": self._session()._namespace}, function)
        self.all.append(declaration)
        return declaration

    def _table_fields(
        self,
        comment: str | None = None,
        spark_conf: dict[str, Any] | None = None,
        table_properties: dict[str, Any] | None = None,
        path: str | None = None,
        partition_cols: Any = None,
        cluster_by: Any = None,
        cluster_by_auto: bool = False,
        schema: str | StructType | None = None,
        row_filter: str | None = None,
        private: bool = False,
        temporary: bool = False,
        format: str | None = None,
        **unknown: Any,
    ) -> dict[str, Any]:
        for option in [*unknown, *["row_filter"] * bool(row_filter)]:
            raise unsupported(f"the option {option} of a table")
        for key, value in (spark_conf or {}).items():
            check_setting(key, value)
        return {
            "Comment": comment or "",
            "Properties": {str(key): as_text(value) for key, value in (table_properties or {}).items()},
            "Location": str(path or ""),
            "PartitionBy": _names(partition_cols),
            "ClusterBy": _names(cluster_by),
            "Schema": datatypes.columns_ddl(schema, declared=True) if schema else "",
            "Private": bool(private or temporary),
        }

    def dataset(self, kind: str, query_function: Any = None, name: str | None = None, **options: Any) -> Any:
        """Declares a table or a view, as a decorator with or without arguments."""
        if isinstance(query_function, str):
            query_function, name = None, query_function
        fields, place = self._table_fields(**options), caller()

        def decorate(function: Function) -> Function:
            comment = fields["Comment"] or inspect.getdoc(function) or ""
            self._add(kind, split_name(name or function.__name__), {**fields, "Comment": comment}, function, place)
            return function

        return decorate(query_function) if query_function else decorate

    def create_streaming_table(self, name: str, comment: str | None = None, **options: Any) -> None:
        """Declares a table that flows feed."""
        rules = [rule for suffix, action in ACTIONS.items() for rule in _rules(options.pop("expect_all" + suffix, None) or {}, action)]
        self._add("streaming table", split_name(name), self._table_fields(comment, **options), None, caller()).expectations = rules

    def create_sink(self, name: str, format: str, options: dict[str, str] | None = None) -> None:
        """Declares a Delta table, by name or by path, that flows feed."""
        given = {key.lower(): value for key, value in (options or {}).items()}
        if format.lower() != "delta" or not given.keys() & {"tablename", "path"}:
            raise unsupported(f"a sink of the format '{format}' with these options", "a sink has the format delta, and a tableName or a path")
        self._sinks[name.lower()] = split_name(given.get("tablename", name))
        self.create_streaming_table(given.get("tablename", name), private="tablename" not in given, path=given.get("path"))

    def write(self, frame: DataFrame, name: str, path: str, partitions: list[str]) -> None:
        """Declares what a notebook writes. In a function that runs again, that has been done."""
        session = self._session()
        parts = split_name(name) if name else [re.sub(r"\W+", "_", str(path).rstrip("/").rpartition("/")[2]) + "_delta"]
        if not session._loading and any(known.fields["Name"] == parts and known.fields.get("Written") for known in self.all):
            return
        if not session._loading and not session._trace:
            raise unsupported("a write after a call that needs rows or columns", "write first, or declare a table with a function of its own")
        fields = self._table_fields(path=path, partition_cols=partitions)
        self._note("materialized view", parts, {**fields, "Written": True}, lambda: frame, caller())

    def append_flow(self, target: str, name: str | None = None, once: bool = False, spark_conf: Any = None, comment: Any = None) -> Function:
        """Declares a flow that adds rows."""
        self._table_fields(spark_conf=spark_conf)
        place = caller()

        def decorate(function: Function) -> Function:
            table = self._sinks.get(target.lower()) or split_name(target)
            self._add("flow", table, {"Flow": name or function.__name__, "Once": bool(once)}, function, place)
            return function

        return decorate

    def create_auto_cdc_flow(
        self,
        target: str,
        source: str,
        keys: Any,
        sequence_by: str | Column,
        ignore_null_updates: bool | None = False,
        apply_as_deletes: Any = None,
        apply_as_truncates: Any = None,
        column_list: Any = None,
        except_column_list: Any = None,
        stored_as_scd_type: Any = 1,
        track_history_column_list: Any = None,
        track_history_except_column_list: Any = None,
        name: str | None = None,
        once: bool = False,
        flow_name: str | None = None,
        where: Any = None,
        ignore_null_updates_column_list: Any = None,
        ignore_null_updates_except_column_list: Any = None,
    ) -> None:
        """Declares a flow that applies change events."""
        nulls = _column_set(ignore_null_updates_column_list, ignore_null_updates_except_column_list)
        conditions = {"Sequence": sequence_by, "DeleteWhen": apply_as_deletes, "TruncateWhen": apply_as_truncates}
        cdc = {
            "Keys": _names(keys),
            "IgnoreNulls": nulls if ignore_null_updates or nulls["Names"] else None,
            "Columns": _column_set(column_list, except_column_list),
            **{key: plain_sql(value) for key, value in conditions.items() if value is not None},
            **_history(stored_as_scd_type, track_history_column_list, track_history_except_column_list),
        }
        reader = self._session().read if once else self._session().readStream
        events = reader.table(source) if where is None else reader.table(source).filter(where)
        self._add("flow", split_name(target), {"Flow": name or flow_name or "", "Once": bool(once), "CDC": cdc}, lambda: events, caller())

    def create_auto_cdc_from_snapshot_flow(
        self,
        target: str,
        source: Any = None,
        keys: Any = None,
        stored_as_scd_type: Any = 1,
        track_history_column_list: Any = None,
        track_history_except_column_list: Any = None,
        name: str | None = None,
        snapshot_and_version: Any = None,
    ) -> None:
        """Declares a flow that compares whole states: a table's at each build, or those that a function gives."""
        source = source or snapshot_and_version
        cdc = {"Keys": _names(keys), **_history(stored_as_scd_type, track_history_column_list, track_history_except_column_list)}
        state = None if callable(source) else self._session().table(source)
        fields = {"Flow": name or "", "CDC": cdc, "Snapshots": "table" if state else "function"}
        self._add("flow", split_name(target), fields, (lambda: state) if state else source, caller())
