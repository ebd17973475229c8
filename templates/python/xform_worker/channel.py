"""The conversation with xform: lines of JSON over two pipes."""

from __future__ import annotations

import importlib
import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any

from xform_worker import failure

END_OF_OUTPUT = b"\0end of job\0\n"


class Channel:
    """The worker's ends of the pipes."""

    def __init__(self) -> None:
        # Copies are not inherited by child processes, and a model that closes low numbers spares them.
        self._requests = os.fdopen(os.dup(3), "rb")
        self._answers = os.fdopen(os.dup(4), "wb")
        self._output = os.dup(1)
        os.closerange(3, 5)
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._jobs: list[Job] = []

    @property
    def job(self) -> Job:
        """The innermost job that is running."""
        return self._jobs[-1]

    def serve(self) -> None:
        """Performs jobs until xform ends."""
        while True:
            self._perform(self._receive())

    def ask(self, service: str, arguments: dict[str, Any]) -> Any:
        """Returns xform's answer. Meanwhile xform may need a job done."""
        if os.getpid() != self._process:
            raise RuntimeError("only the model's own process can read the database")
        with self._lock:
            self._send({"ask": service, "with": arguments})
            while "handler" in (message := self._receive()):
                self._perform(message)
        if "refusal" not in message:
            return message["answer"]
        if message["halt"]:
            raise failure.Halt
        raise failure.RefusedError(message["refusal"], message["number"])

    def _perform(self, request: dict[str, Any]) -> None:
        job = Job(self, request["folder"])
        self._jobs.append(job)
        end: dict[str, Any]
        try:
            module, _, function = request["handler"].rpartition(".")
            handler = getattr(importlib.import_module("xform_worker." + module), function)
            end = {"result": handler(job, **(request["with"] or {}))}
        except BaseException as error:  # sys.exit() in a model is a failure like any other
            end = {"failed": failure.describe(error)}
        self._jobs.pop()
        if os.getpid() != self._process:
            os._exit(0)
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os.write(self._output, END_OF_OUTPUT)
        self._send({**end, "spent": job.spent})

    def _send(self, message: dict[str, Any]) -> None:
        self._answers.write(json.dumps(message).encode() + b"\n")
        self._answers.flush()

    def _receive(self) -> dict[str, Any]:
        line = self._requests.readline()
        if not line:
            os._exit(0)
        message: dict[str, Any] = json.loads(line)
        return message


class Job:
    """One piece of work, with a folder for its files."""

    def __init__(self, channel: Channel, folder: str) -> None:
        self.channel = channel
        self.spent = False
        """Set where the process is not fit for another job."""
        self._folder = folder
        self._numbers = iter(range(sys.maxsize))

    def ask(self, service: str, **arguments: Any) -> Any:
        """Returns the answer of one of xform's services."""
        return self.channel.ask(service, arguments)

    def new_file(self) -> str:
        """Returns the path for a Parquet file."""
        return os.path.join(self._folder, f"{next(self._numbers)}.parquet")
