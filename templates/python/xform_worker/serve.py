"""The start of a worker."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import signal
import sys
from contextlib import suppress

from xform_worker import sources
from xform_worker.channel import Channel


def main() -> None:
    """Imports what the first job is likely to need, and then takes jobs."""
    settings = json.loads(sys.argv.pop())
    channel = Channel()
    stack = os.open(settings["stack"], os.O_WRONLY | os.O_CREAT, 0o600)
    faulthandler.enable(stack)
    faulthandler.register(signal.SIGUSR1, stack, chain=True)
    sources.never_cache(settings["project"])
    for module in settings["preload"] or []:
        with suppress(Exception):  # the job that needs it reports the fault
            importlib.import_module(module)
    channel.serve()
