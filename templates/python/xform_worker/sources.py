"""Tells the user's files from libraries, and runs them."""

from __future__ import annotations

import functools
import importlib.abc
import importlib.machinery
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterable
from types import CodeType, ModuleType

RUNNER = os.path.dirname(os.path.dirname(__file__))


@functools.cache
def is_users(path: str) -> bool:
    """Reports whether a file belongs neither to Python, to an installed package nor to xform."""
    folders = set(path.split(os.sep))
    library = (RUNNER + os.sep, sysconfig.get_path("stdlib") + os.sep)
    return os.path.isabs(path) and not path.startswith(library) and not folders & {"site-packages", "dist-packages"}


class _UncachedLoader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def never_cache(project: str) -> None:
    """Keeps bytecode out of the project: Python would miss an edit of equal size within one second."""
    machinery = importlib.machinery
    finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES), (_UncachedLoader, machinery.SOURCE_SUFFIXES)
    )

    def hook(path: str) -> importlib.abc.PathEntryFinder:
        folder = os.path.abspath(path) + os.sep
        if not folder.startswith(project + os.sep) or not is_users(folder):
            raise ImportError(path)
        return finder(path)

    sys.path_hooks.insert(0, hook)


def search_in(folders: Iterable[str]) -> None:
    """Lets imports find modules in folders. They come last, so that a model named calendar hides nothing."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)


def run(module: ModuleType, path: str, code: str) -> None:
    """Runs a file's text in a module."""
    module.__file__ = path
    sys.modules[module.__name__] = module
    linecache.cache[path] = (len(code), None, code.splitlines(keepends=True), path)
    exec(compile(code, path, "exec", dont_inherit=True), vars(module))
