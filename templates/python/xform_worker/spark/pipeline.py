"""The jobs of a pipeline: load its files, find what each function reads, and give its query."""

from __future__ import annotations

import datetime
import functools
import io
import operator
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from sqlglot import exp

from xform_worker import failure, sources
from xform_worker.channel import Channel, Job
from xform_worker.failure import RefusedError, UserError
from xform_worker.spark import columns, modules
from xform_worker.spark.declarations import Declaration, Declarations
from xform_worker.spark.frame import DataFrame
from xform_worker.spark.relation import Evaluation, Plan
from xform_worker.spark.session import SparkSession, Trace

FUNCTIONS = (FunctionType, functools.partial)
STREAM_NAMES = {"readStream", "read_stream"}


class Pipeline:
    """A project's pipeline files, loaded into this process."""

    def __init__(self, channel: Channel) -> None:
        project = channel.job.ask("project")
        self._builder, functions = columns.start()
        self.declarations = Declarations(lambda: self.spark)
        self.spark: SparkSession = SparkSession(channel, self._builder, project["Configuration"], self.declarations.write)
        modules.install(self.spark, functions, self.declarations.members())
        self.plans: dict[str, Plan] = {}
        """The results of the functions that need not run again."""
        self.failures: list[dict[str, Any]] = []
        self._files = project["Files"]
        self.loaded = False

    def load(self, job: Job) -> None:
        """Runs every file."""
        self.loaded = self.spark._loading = True
        for i, file in enumerate(self._files):
            self.declarations.file, self.spark._namespace = file["Path"], {}
            sources.search_in(file["Search"])
            try:
                with self.evaluating(job, "load"):
                    sources.run(ModuleType(f"xform_pipeline_{i}"), file["Path"], file["Code"])
            except (Exception, SystemExit) as error:
                self.failures.append(failure.describe(error) | {"file": file["Path"]})
        self.spark._loading = False

    @contextmanager
    def evaluating(self, job: Job, label: str) -> Iterator[Evaluation]:
        """Lets DataFrames be evaluated on the connection of a job."""
        outer, evaluation = self.spark._evaluation, Evaluation(job, self._builder, label, self.spark._functions)
        self.spark._evaluation = evaluation
        try:
            yield evaluation
        finally:
            self.spark._evaluation = outer
            evaluation.close()

    def find(self, key: str) -> Declaration:
        """Returns a declaration, which another process may have been the one to report."""
        if not any(declaration.key == key for declaration in self.declarations.all):
            with redirect_stdout(io.StringIO()):
                for declaration in list(self.declarations.all):
                    if declaration.function and declaration.fields.get("Snapshots") != "function":
                        self.trace(declaration)  # a function may write a table
        for declaration in self.declarations.all:
            if declaration.key == key:
                return declaration
        text = self.failures[0]["text"] if self.failures else "it did not declare this dataset"
        raise UserError(f"the pipeline was loaded a second time, and {text}", "a file must do the same each time that it loads")

    def call(self, declaration: Declaration, *arguments: Any) -> Any:
        """Runs a declaration's function, in the catalog and the schema where it was declared."""
        assert declaration.function
        outer = self.declarations.file, self.spark._namespace
        self.declarations.file, self.spark._namespace = declaration.file, declaration.fields["In"]
        try:
            return declaration.function(*arguments)
        finally:
            self.declarations.file, self.spark._namespace = outer

    def plan_of(self, declaration: Declaration, result: Any) -> Plan:
        """Returns the plan of what a function returned."""
        if type(result).__module__.startswith("pandas") and hasattr(result, "columns"):
            result = self.spark.createDataFrame(result)
        if not isinstance(result, DataFrame):
            what = "None" if result is None else "a " + type(result).__name__
            raise UserError(f"the function of {'.'.join(declaration.fields['Name'])} returned {what}", "return a DataFrame", declaration.fields["At"])
        return result._plan

    def trace(self, declaration: Declaration) -> Trace:
        """Runs a function as far as it gets without columns or rows."""
        trace = self.spark._trace = Trace()
        try:
            result = self.call(declaration)
            if not trace.stopped:
                self.plans[declaration.key] = self.plan_of(declaration, result)
        except BaseException:
            if not trace.stopped:  # else whatever followed came of the stop
                raise
        finally:
            self.spark._trace = None
        return trace


@functools.cache
def _pipeline(channel: Channel) -> Pipeline:
    return Pipeline(channel)


def _loaded(job: Job) -> Pipeline:
    pipeline = _pipeline(job.channel)
    if not pipeline.loaded:
        job.ask("load")  # what the files read as they load is no input of this job's node
    return pipeline


def declare(job: Job) -> dict[str, Any]:
    """Loads the files, and returns what they declare."""
    pipeline = _pipeline(job.channel)
    pipeline.load(job)
    described = [declaration.described() for declaration in pipeline.declarations.all]
    return {"Declarations": described, "Failures": pipeline.failures, "Settings": sorted(pipeline.spark.conf.read)}


def trace(job: Job, key: str) -> dict[str, Any]:
    """Returns what a function reads, as far as that shows without the data."""
    pipeline = _loaded(job)
    declaration, known = pipeline.find(key), len(pipeline.declarations.all)
    pipeline.spark.conf.read.clear()
    found = pipeline.trace(declaration)
    plans = found.plans if found.stopped else [pipeline.plans[key]]
    seen: set[Plan] = set()
    reads: list[dict[str, Any]] = []
    passes_rows = found.collected
    for plan in plans:
        for step in () if plan in seen else plan.walk(seen):
            seen.add(step)
            reads += step.reads
            if not passes_rows and (step.passes_rows or _calls_python(step.arguments, pipeline.spark._functions)):
                passes_rows = step.place
    streams = any(plan.streams for plan in plans) or (found.stopped and _mentions_stream(declaration.function, set()))
    written = [declaration.described() for declaration in pipeline.declarations.all[known:]]
    settings = sorted(pipeline.spark.conf.read)
    return {"Reads": reads, "Streams": streams, "Partial": found.stopped, "PassesRows": passes_rows, "Declarations": written, "Settings": settings}


def _calls_python(argument: Any, registered: Container[str]) -> bool:
    if isinstance(argument, exp.Expr):
        return any(call.meta.get("function") or call.name.lower() in registered for call in argument.find_all(exp.Anonymous))
    parts = argument.values() if isinstance(argument, dict) else argument if isinstance(argument, list | tuple) else ()
    return any(_calls_python(part, registered) for part in parts)


def _mentions_stream(function: Any, seen: set[CodeType]) -> bool:
    """Guesses whether a function that stopped early would go on to read a stream."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    if not isinstance(code, CodeType) or code in seen or not sources.is_users(code.co_filename):
        return False
    seen.add(code)
    if STREAM_NAMES & set(code.co_names) or any(isinstance(text, str) and re.search(r"(?i)\bfrom\s+stream\b", text) for text in code.co_consts):
        return True
    named = [getattr(function, "__globals__", {}).get(name) for name in code.co_names]
    enclosed = []
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # it has no value yet
            enclosed.append(cell.cell_contents)
    owners = [
        vars(value if isinstance(value, type | ModuleType) else type(value)) for value in [*named, *enclosed, getattr(function, "__self__", None)]
    ]
    reached = [*named, *enclosed, *(owner.get(name) for owner in owners for name in code.co_names)]
    return any(
        value.isStreaming if isinstance(value, DataFrame) else isinstance(value, FUNCTIONS) and _mentions_stream(value, seen) for value in reached
    )


def _query(evaluation: Evaluation, plan: Plan) -> str:
    sql = evaluation.named_sql(evaluation.relation(plan))
    try:
        query: str = evaluation.job.ask("translate", sql=sql)
        evaluation.job.ask("describe", sql=query)
    except RefusedError as error:
        evaluation.explain(plan, error)
    return query


def render(job: Job, key: str, label: str) -> dict[str, Any]:
    """Returns the query of a dataset or a flow."""
    pipeline = _loaded(job)
    declaration = pipeline.find(key)
    with pipeline.evaluating(job, label) as evaluation:
        plan = pipeline.plans.get(key) or pipeline.plan_of(declaration, pipeline.call(declaration))
        return {"SQL": _query(evaluation, plan), "Streams": plan.streams}


def snapshot(job: Job, key: str, label: str, last: dict[str, Any] | None) -> dict[str, Any]:
    """Returns the query and the version of the snapshot after the last, or nothing."""
    pipeline = _loaded(job)
    declaration = pipeline.find(key)
    version: Any = last and (datetime.datetime.fromisoformat(last["Time"]) if "Time" in last else last.get("Number", last.get("Text")))
    with pipeline.evaluating(job, label) as evaluation:
        result = pipeline.call(declaration, version)
        if result is None:
            return {}
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise UserError("a function of snapshots must return a DataFrame and its version, or None", place=declaration.fields["At"])
        return {"SQL": _query(evaluation, pipeline.plan_of(declaration, result[0])), "Version": _version(result[1], declaration)}


def _version(version: Any, declaration: Declaration) -> dict[str, Any]:
    if isinstance(version, datetime.datetime):
        utc = version.astimezone(datetime.timezone.utc).replace(tzinfo=None) if version.tzinfo else version
        return {"Time": utc.isoformat(timespec="microseconds")}
    if isinstance(version, str):
        return {"Text": version}
    if hasattr(version, "__index__"):
        return {"Number": operator.index(version)}
    raise UserError(f"a snapshot's version cannot be a {type(version).__name__}", "return an int, a str or a datetime", declaration.fields["At"])
