"""The session of a dbt model: a DuckDB connection whose SQL runs in xform."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

import duckdb

from xform_worker import sources
from xform_worker.exchange import Exchange, is_frame, quote_name, quote_text
from xform_worker.failure import RefusedError

Parameters = Sequence[Any] | Mapping[str, Any] | None

RESULT_ATTRIBUTES = ("df", "pl", "arrow", "torch", "tf", "description", "rowcount", "complete", "abort")
NESTED = ("LIST", "ARRAY", "STRUCT", "MAP", "UNION", "ENUM", "UNKNOWN")


@contextmanager
def duckdb_errors() -> Iterator[None]:
    """Raises xform's errors as the exceptions of DuckDB that a model may catch."""
    try:
        yield
    except RefusedError as refusal:
        name = str(refusal).partition(" Error:")[0].replace(" ", "") + "Exception"
        error = getattr(duckdb, name, duckdb.Error)(str(refusal))
        vars(error)["xform_refusal"] = refusal.xform_refusal
        raise error from None


class Session:
    """Runs SQL on the model's connection. All else, such as from_df and fetchall, is the local connection's."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._local = exchange.local
        self._result = self._local
        self._functions: set[str] = set()
        self._lent: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        reads_result = name.startswith(("fetch", "to_arrow")) or name in RESULT_ATTRIBUTES
        return getattr(self._result if reads_result else self._local, name)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        """Leaves the connection open, for it is xform's."""

    def sql(self, query: str, *, alias: str = "", params: Parameters = None) -> duckdb.DuckDBPyRelation | None:
        """Runs a script, and returns the rows of its last statement if that gives any."""
        result, is_query = self._run(query, params)
        if not is_query:
            return None
        relation = self._local.sql(result)
        return relation.set_alias(alias) if alias else relation

    query = from_query = sql

    def execute(self, query: str, parameters: Parameters = None) -> Session:
        """Runs a script, whose rows fetchall and the like then give."""
        # On a cursor of its own, a result that is never read holds up nothing.
        self._result = self._local.cursor().execute(self._run(query, parameters)[0])
        return self

    def executemany(self, query: str, parameters: Iterable[Parameters] = ()) -> Session:
        """Runs a statement once for each set of parameters."""
        for values in parameters:
            self._run(query, values)
        return self

    def table(self, name: str) -> duckdb.DuckDBPyRelation | None:
        """Returns the rows of a table or a view."""
        return self.sql(f"select * from {name}")

    view = table

    def append(self, table_name: str, df: Any, *, by_name: bool = False) -> Session:
        """Adds a frame's rows to a table."""
        return self.execute(f"insert into {table_name} {'by name' if by_name else ''} {self._exchange.send(df)}")

    def register(self, view_name: str, python_object: Any) -> Session:
        """Gives a frame a name in SQL."""
        self._local.register(view_name, python_object)
        return self

    def unregister(self, view_name: str) -> Session:
        """Takes that name away."""
        self._local.unregister(view_name)
        self._take_back(self._lent & {view_name.lower()})
        return self

    def create_function(self, name: str, *args: Any, **kwargs: Any) -> Session:
        """Defines a function. A query that calls it runs in the worker, over copies of its tables."""
        self._local.create_function(name, *args, **kwargs)
        self._functions.add(name.lower())
        return self

    def install_extension(self, extension: str) -> None:
        """Installs an extension for xform's engine."""
        self.execute(f"install {quote_text(extension)}")

    def load_extension(self, extension: str) -> None:
        """Loads an extension into xform's engine."""
        self.execute(f"load {quote_text(extension)}")

    def begin(self) -> Session:
        """Opens a transaction."""
        return self.execute("begin")

    def commit(self) -> Session:
        """Commits it."""
        return self.execute("commit")

    def rollback(self) -> Session:
        """Undoes it."""
        return self.execute("rollback")

    def cursor(self) -> Session:
        """Returns the session, for a model has one connection."""
        return self

    duplicate = cursor

    def close(self) -> None:
        """Leaves the connection open, for it is xform's."""

    def release(self) -> None:
        """Takes the model's frames off xform's connection."""
        with suppress(RefusedError):
            self._take_back(set(self._lent))

    def _take_back(self, names: set[str]) -> None:
        for name in names:
            self._lent.discard(name)
            self._exchange.job.ask("execute", sql=f"drop view if exists temp.main.{quote_name(name)}")

    def _run(self, script: str, parameters: Parameters) -> tuple[str, bool]:
        """Returns a local query of the script's result, and whether that is more than a count."""
        result = "select null where false", False
        with duckdb_errors():
            for statement in self._exchange.job.ask("split", sql=str(script), parameters=self._literals(parameters)) or []:
                sql, tables = statement["SQL"], statement["Tables"]
                if statement["Query"] and self._functions.intersection(re.findall(r"(\w+)\s*\(", sql.lower())):
                    self._borrow(tables)
                    result = self._exchange.send(self._local.sql(sql)), True
                    continue
                self._lend(tables)
                result = (self._exchange.fetch(sql), True) if statement["Query"] else self._execute(sql)
        return result

    def _execute(self, sql: str) -> tuple[str, bool]:
        answer = self._exchange.job.ask("execute", sql=sql)
        fields = [(field["Name"], field["Type"]) for field in answer["fields"] or []] or [("Success", "BOOLEAN")]
        columns = ", ".join(
            f"cast(#{i + 1} as {'varchar' if kind in NESTED else kind}) as {quote_name(name)}" for i, (name, kind) in enumerate(fields)
        )
        rows = answer["rows"] or [[None] * len(fields)]
        values = ", ".join("(" + ", ".join("null" if cell is None else quote_text(cell) for cell in row) + ")" for row in rows)
        return f"select {columns} from (values {values}) limit {len(answer['rows'])}", fields[0][0] not in ("Count", "Success")

    def _literals(self, parameters: Parameters) -> dict[str, str]:
        named = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters or (), start=1)
        return {str(name).lower(): self._literal(value) for name, value in named}

    def _literal(self, value: Any) -> str:
        if value is None:
            return "null"
        if isinstance(value, str):
            return quote_text(value)
        [(kind, text)] = self._local.execute("select typeof($1), cast($1 as varchar)", [value]).fetchall()
        return "null" if text is None else f"cast({quote_text(text)} as {kind})"

    def _lend(self, tables: list[list[str]]) -> None:
        """Makes the frames that a statement names readable on xform's connection."""
        for name in {parts[0] for parts in tables if len(parts) == 1}:
            frame = self._local.sql(f"from {quote_name(name)}") if self._is_local(name) else self._variable(name)
            if frame is not None:
                view = f"create or replace temp view {quote_name(name)} as {self._exchange.send(frame)}"
                self._exchange.job.ask("execute", sql=view)
                self._lent.add(name.lower())

    def _borrow(self, tables: list[list[str]]) -> None:
        """Makes the tables and the frames that a query names readable here."""
        for parts in tables:
            name = [quote_name(part) for part in parts]
            if len(parts) == 1 and self._is_local(parts[0]):
                continue
            if len(parts) == 1 and (frame := self._variable(parts[0])) is not None:
                self._local.register(parts[0], frame)
                continue
            if len(parts) == 3:
                self._local.execute(f"attach if not exists ':memory:' as {name[0]}")
            if len(parts) > 1:
                self._local.execute(f"create schema if not exists {'.'.join(name[:-1])}")
            rows = self._exchange.fetch(f"from {'.'.join(name)}")
            self._local.execute(f"create or replace view {'.'.join(name)} as {rows}")
            self._local.execute(f"comment on view {'.'.join(name)} is 'borrowed'")

    def _is_local(self, name: str) -> bool:
        own = "select table_name from duckdb_tables() union select view_name from duckdb_views() where not internal and comment is null"
        return any(known.lower() == name.lower() for (known,) in self._local.sql(own).fetchall())

    def _variable(self, name: str) -> Any:
        """Returns the frame in the caller's variable, unless a table has the name, as DuckDB does."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename.startswith(sources.RUNNER):
            frame = frame.f_back
        found = frame and frame.f_locals.get(name, frame.f_globals.get(name))
        if not is_frame(found):
            return None
        if name.lower() not in self._lent:
            with suppress(RefusedError):
                self._exchange.describe(f"from {quote_name(name)}")
                return None
        return found
