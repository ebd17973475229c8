"""Keeps what one model changes in the process from the next."""

from __future__ import annotations

import decimal
import os
import random
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress

from xform_worker import sources
from xform_worker.channel import Job


@contextmanager
def isolated(job: Job, search: list[str]) -> Iterator[None]:
    """Lets a model import from some folders. Afterwards it undoes what can be undone, and otherwise marks the worker as spent."""
    folder, variables, path = os.getcwd(), dict(os.environ), list(sys.path)
    sources.search_in(search)
    try:
        with warnings.catch_warnings(), decimal.localcontext(), redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):
            yield
    finally:
        os.chdir(folder)
        sys.path[:] = path
        if os.environ != variables:
            os.environ.clear()
            os.environ.update(variables)
            time.tzset()
        _forget_modules(tuple(folder + os.sep for folder in search))
        _reset_libraries()
        job.spent = threading.active_count() > 1 or _has_children()


def _forget_modules(folders: tuple[str, ...]) -> None:
    for name, module in list(sys.modules.items()):
        # Not getattr: some libraries' modules import more when they are asked for a name.
        attributes = getattr(module, "__dict__", {})
        spec = attributes.get("__spec__")
        path = attributes.get("__file__") or next(iter(getattr(spec, "submodule_search_locations", None) or []), "")
        if isinstance(path, str) and path.startswith(folders) and not path.endswith(".so") and sources.is_users(path):
            del sys.modules[name]


def _reset_libraries() -> None:
    random.seed()
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed()
    if pandas := sys.modules.get("pandas"):
        with warnings.catch_warnings(), suppress(Exception):
            warnings.simplefilter("ignore")
            pandas.reset_option("^(?!plotting)")
    if polars := sys.modules.get("polars"):
        polars.Config.restore_defaults()


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
