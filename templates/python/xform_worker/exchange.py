"""Rows between xform and a DuckDB in the worker's memory, as Parquet files and with their types whole."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import duckdb

from xform_worker.channel import Job

Fields = Sequence[tuple[str, str]]

# Parquet rounds these or cannot hold them, so they cross as text.
INEXACT = re.compile(r"\b(U?HUGEINT|INTERVAL|TIME WITH TIME ZONE)\b")

# A file that is read once is not worth compressing or indexing, but delta encoding costs less than it saves.
PASSING_FILE = "format parquet, parquet_version v2, compression uncompressed, dictionary_size_limit 1000, write_bloom_filter false"


def quote_name(name: str) -> str:
    """Returns a name as the engine's SQL."""
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """Returns a string as the engine's SQL."""
    return "'" + text.replace("'", "''") + "'"


def _copy(fields: Fields, rows: str, path: str) -> str:
    columns = (f"cast(#{i + 1} as varchar) as c{i}" if INEXACT.search(kind) else f"#{i + 1} as c{i}" for i, (_, kind) in enumerate(fields))
    return f"copy (select {', '.join(columns)} from {rows}) to {quote_text(path)} ({PASSING_FILE})"


def _restored(fields: Fields, path: str) -> str:
    columns = (
        f"null as {quote_name(name)}" if kind == '"NULL"' else f"cast(c{i} as {kind}) as {quote_name(name)}" for i, (name, kind) in enumerate(fields)
    )
    pattern = re.sub(r"[*?\[]", r"[\g<0>]", path)
    return f"select {', '.join(columns)} from read_parquet({quote_text(pattern)}, hive_partitioning = false)"


class Exchange:
    """One job's connection in memory, and the way to and from xform's."""

    def __init__(self, job: Job) -> None:
        self.job = job
        # From a sample, a column of Decimal objects would get too few digits.
        self.local = duckdb.connect(config={"pandas_analyze_sample": 2**62})
        self.local.execute(f"set temp_directory = {quote_text(job.new_file() + '.spill')}")
        self.local.execute("set enable_progress_bar = false")
        self._zoned = False

    def describe(self, query: str) -> Fields:
        """Returns the names and types of the columns of a query in xform's database."""
        return [(field["Name"], field["Type"]) for field in self.job.ask("describe", sql=query)]

    def fetch(self, query: str) -> str:
        """Has xform run a query, and returns one that gives the same rows here."""
        fields, path = self.describe(query), self.job.new_file()
        self.job.ask("save", sql=_copy(fields, f"(\n{query}\n)", path))
        if not self._zoned and any("TIME ZONE" in kind for _, kind in fields):
            self.local.execute(f"set global TimeZone = {quote_text(self.job.ask('zone'))}")
            self._zoned = True
        return _restored(fields, path)

    def send(self, frame: Any) -> str:
        """Writes a relation or a frame, and returns the query with which xform reads it."""
        relation = frame if isinstance(frame, duckdb.DuckDBPyRelation) else self._relation(frame)
        fields = [(name, str(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)]
        path = self.job.new_file()
        relation.query("xform_rows", _copy(fields, "xform_rows", path))
        return _restored(fields, path)

    def _relation(self, frame: Any) -> duckdb.DuckDBPyRelation:
        self.local.register("xform_frame", frame)
        return self.local.sql("from xform_frame")


def is_frame(candidate: object) -> bool:
    """Reports whether DuckDB can read an object as a table."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(candidate).__mro__}
    known = {("pandas", "DataFrame"), ("polars", "DataFrame"), ("polars", "LazyFrame"), ("pyarrow", "Dataset"), ("pyarrow", "Scanner")}
    is_series = any(name in ("Series", "ChunkedArray") for _, name in kinds)
    streams = hasattr(type(candidate), "__arrow_c_stream__") and not is_series
    return isinstance(candidate, duckdb.DuckDBPyRelation) or bool(kinds & known) or streams
