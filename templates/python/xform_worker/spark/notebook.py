"""What a Databricks notebook finds without importing it."""

from __future__ import annotations

import os
import re
from types import SimpleNamespace
from typing import Any, NamedTuple

from xform_worker.channel import Channel
from xform_worker.failure import UserError
from xform_worker.spark.columns import unsupported
from xform_worker.spark.session import Conf


class FileInfo(NamedTuple):
    """An entry of dbutils.fs.ls."""

    path: str
    name: str
    size: int
    modificationTime: int

    def isDir(self) -> bool:
        return self.name.endswith("/")

    def isFile(self) -> bool:
        return not self.isDir()


class Utilities(SimpleNamespace):
    """A part of dbutils, which names what it lacks."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else unsupported(f"{self._name}.{name}")


def display(*_: Any, **__: Any) -> None:
    """Does nothing, as in a pipeline on Databricks."""


def _secret(scope: str, key: str) -> str:
    name = re.sub(r"\W", "_", f"DBT_ENV_SECRET_{scope}_{key}").upper()
    if name not in os.environ:
        raise UserError(f"the secret '{key}' of the scope '{scope}' is not set", f"set the environment variable {name}")
    return os.environ[name]


def dbutils(channel: Channel, conf: Conf) -> Utilities:
    """Returns the global of that name. Mounts are the project's, so mount only checks that one is set."""

    def ls(path: str) -> list[FileInfo]:
        entries = channel.job.ask("list", path=str(path))
        if entries is None:
            raise FileNotFoundError(f"java.io.FileNotFoundException: No such file or directory {path}")
        return [FileInfo(*entry) for entry in entries]

    def mount(source: str, mount_point: str, *_: Any, **__: Any) -> bool:
        channel.job.ask("mount", path=mount_point)
        return True

    def mounts() -> list[SimpleNamespace]:
        return [SimpleNamespace(mountPoint=point, source=source) for point, source in channel.job.ask("mounts")]

    defaults: dict[str, str] = {}

    def widget(name: str, defaultValue: str, *_: Any, **__: Any) -> None:
        defaults[name] = defaultValue

    def value(name: str) -> Any:
        return conf.get(name, defaults[name]) if name in defaults else conf.get(name)

    return Utilities(
        _name="dbutils",
        fs=Utilities(_name="dbutils.fs", ls=ls, mount=mount, unmount=lambda mount_point: True, mounts=mounts, refreshMounts=lambda: True),
        secrets=Utilities(_name="dbutils.secrets", get=_secret),
        widgets=Utilities(_name="dbutils.widgets", get=value, text=widget, dropdown=widget, combobox=widget, removeAll=defaults.clear),
    )
