"""Runs one of dbt's Python models."""

from __future__ import annotations

import json
from types import ModuleType
from typing import Any

import duckdb

from xform_worker import sources
from xform_worker.channel import Job
from xform_worker.exchange import Exchange, is_frame
from xform_worker.failure import UserError
from xform_worker.isolation import isolated
from xform_worker.session import Session, duckdb_errors


class Config:
    """dbt.config."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings

    def __call__(self, *_: object, **__: object) -> None:
        """Does nothing: xform has read the call from the file."""

    def get(self, key: str, default: Any = None) -> Any:
        """Returns a setting of the model."""
        return self._settings.get(key, default)

    def meta_get(self, key: str, default: Any = None) -> Any:
        """Returns an entry of its meta."""
        return (self._settings.get("meta") or {}).get(key, default)


class This:
    """dbt.this."""

    def __init__(self, database: str, schema: str, identifier: str, sql: str) -> None:
        self.database, self.schema, self.identifier = database, schema, identifier
        self._sql = sql

    def __repr__(self) -> str:
        return self._sql

    def __call__(self) -> This:
        """Returns itself, since dbt's manual writes dbt.this() too."""
        return self


class Dbt:
    """The first argument of a model."""

    def __init__(self, exchange: Exchange, config: Config, this: This, is_incremental: bool) -> None:
        self._exchange = exchange
        self._fetched: dict[str, str] = {}
        self.config, self.this, self.is_incremental = config, this, is_incremental

    def ref(self, *names: str, **version: Any) -> duckdb.DuckDBPyRelation:
        """Returns the rows of a model, a seed or a snapshot."""
        return self._read("ref", names, version)

    def source(self, source: str, table: str) -> duckdb.DuckDBPyRelation:
        """Returns the rows of a source's table."""
        return self._read("source", (source, table), {})

    def _read(self, function: str, positional: tuple[str, ...], named: dict[str, Any]) -> duckdb.DuckDBPyRelation:
        with duckdb_errors():
            query = self._exchange.job.ask("relation", function=function, positional=positional, named=named)
            if query not in self._fetched:
                self._fetched[query] = self._exchange.fetch(query)
        return self._exchange.local.sql(self._fetched[query])


def run(job: Job, path: str, code: str, search: list[str], incremental: bool, config: str, this: list[str]) -> str:
    """Calls the model's function, and returns the query of the rows that it gave."""
    exchange = Exchange(job)
    # duckdb.sql() in a model then reads its relations, and leaves nothing for the next model.
    duckdb.set_default_connection(exchange.local)
    session = Session(exchange)
    with exchange.local, isolated(job, search):
        module = ModuleType("xform_model")
        try:
            sources.run(module, path, code)
            frame = module.model(Dbt(exchange, Config(json.loads(config)), This(*this), incremental), session)
            if not is_frame(frame):
                function = getattr(module.model, "__code__", None)
                raise UserError(
                    f"model returned {'None' if frame is None else 'a ' + type(frame).__name__}, which is not a table",
                    "return one DuckDB relation, or one pandas, Polars or Arrow frame",
                    {"file": path, "line": function.co_firstlineno if function else 1},
                )
            return exchange.send(frame)
        finally:
            session.release()
