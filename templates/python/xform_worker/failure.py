"""Exceptions as xform reports them."""

from __future__ import annotations

import importlib.util
import os
import re
import shlex
import sys
import sysconfig
import traceback
from types import FrameType
from typing import Any

from xform_worker import sources

Place = dict[str, Any]

SQLFRAME = "sqlframe==4.12.0"

# The packages whose names differ from those of their modules.
DISTRIBUTIONS = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "sqlframe": SQLFRAME,
    "sqlglot": SQLFRAME,
    "yaml": "pyyaml",
}


class Halt(BaseException):
    """Ends a job that xform will start again, or has no use for."""


class RefusedError(Exception):
    """An error in one of xform's services, which keeps the whole message under a number."""

    def __init__(self, text: str, number: int) -> None:
        super().__init__(text)
        self.xform_refusal = number


class UserError(Exception):
    """A mistake in the user's code, with what to do about it."""

    def __init__(self, text: str, hint: str = "", place: Place | None = None) -> None:
        super().__init__(text)
        self.hint = hint
        self.place = place


def caller() -> Place:
    """Returns the innermost line of the user's that is running."""
    frame: FrameType | None = sys._getframe()
    while frame and not sources.is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return {"file": frame.f_code.co_filename, "line": frame.f_lineno, "function": frame.f_code.co_name} if frame else {}


def blame(error: BaseException, place: Place) -> None:
    """Names the line at fault, for an error that came up after that line had run."""
    if place and not getattr(error, "xform_place", None):
        vars(error).update(xform_place=place, xform_depth=len(_users_frames(error)))


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [frame for frame in traceback.extract_tb(error.__traceback__) if sources.is_users(frame.filename)]


def describe(error: BaseException) -> dict[str, Any]:
    """Returns an exception's text, its hint and the user's lines that led to it."""
    stack = [
        {"file": frame.filename, "line": frame.lineno, "column": getattr(frame, "colno", 0), "function": frame.name}
        for frame in reversed(_users_frames(error))
    ]
    text, hint = f"{type(error).__name__}: {error}".removesuffix(": "), ""
    gist = type(error).__name__
    place = getattr(error, "xform_place", None)
    if isinstance(error, UserError):
        text, hint, place, gist = str(error), error.hint, error.place or place, "an error in Python"
    elif isinstance(error, SyntaxError) and sources.is_users(error.filename or ""):
        before = (error.text or "")[: max(0, (error.offset or 1) - 1)]
        text = f"{type(error).__name__}: {error.msg}"
        place = {"file": error.filename, "line": error.lineno, "column": len(before.encode())}
    elif package := _missing_package(error):
        text, hint = f"the Python module {package} is not installed", "run: " + install_command(package)
    if place and not any((entry["file"], entry["line"]) == (place["file"], place["line"]) for entry in stack):
        stack.insert(getattr(error, "xform_depth", 0), place)
    refusal = getattr(error, "xform_refusal", 0)
    if (cause := error.__cause__) and not refusal and not hint:
        text += f"\n  caused by {type(cause).__name__}: {cause}"
    return {"text": text, "hint": hint, "stack": stack, "refusal": refusal, "gist": gist, "transient": _may_pass(error)}


def _may_pass(error: BaseException) -> bool:
    """Tells a fault of the network or of memory, also where a library has wrapped it in its own."""
    seen: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in seen:
        if isinstance(link, (ConnectionError, TimeoutError, MemoryError)) or type(link).__name__ in ("gaierror", "OutOfMemoryException"):
            return True
        seen.append(link)
        link = link.__cause__ or link.__context__
    return False


def _missing_package(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return "" if error.name.partition(".")[0] in sys.modules else error.name.partition(".")[0]
    # The ways in which DuckDB, pandas and Polars say it.
    found = re.search(r"No module named '(\w+)'|'(\w+)' is required for|`Import (\w+)` failed|requires '(\w+)' mod", str(error))
    return found[found.lastindex or 0] if found else ""


def install_command(module: str) -> str:
    """Returns the command that installs a module's package for this interpreter."""
    package, python = DISTRIBUTIONS.get(module, module), shlex.quote(sys.executable)
    if sys.prefix == sys.base_prefix and os.path.exists(os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")):
        return f"{python} -m venv .venv && .venv/bin/python -m pip install {package}\n  and add `python: {{environment: .venv}}` to xform.yml"
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {package}"
    if importlib.util.find_spec("ensurepip"):
        return f"{python} -m ensurepip && {python} -m pip install {package}"
    return f"uv pip install --python {python} {package}"
