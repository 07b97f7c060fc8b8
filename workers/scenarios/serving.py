"""The main program of a helper process."""

import gc
import logging
import resource
import shutil
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import django

from bpmn.errors import InvalidFiles, Rejection

IDLE_S = 15 * 60
# A batch makes many objects that live until its end, and are not worth looking through.
GC_THRESHOLD = 50_000
MEMORY_BYTES_MAX = 3 * 2**30


def serve(pipe: Connection, folder: Path) -> None:
    django.setup()
    gc.set_threshold(GC_THRESHOLD)
    from orchestrator.processes import waking
    from workers.replay.serving import Playhouse
    from workers.scenarios.columns import as_column
    from workers.scenarios.running import run_sheets
    from workers.scenarios.theatre import Theatre
    from workers.scenarios.trying import try_out

    # Settings of the user's own may name a Redis whatever the environment says.
    waking.listeners.clear()
    theatre = Theatre(folder)
    functions: dict[str, Callable[..., Any]] = {"run_sheets": run_sheets, "try_out": try_out, "as_column": as_column}
    functions["replay"] = Playhouse().call
    while pipe.poll(IDLE_S):
        function, seconds, arguments = pipe.recv()
        theatre.allow(seconds)
        # A draft's incidents are in its report. In the server's log they would pass for real ones.
        logging.disable(logging.WARNING if function == "replay" else logging.NOTSET)
        pipe.send(outcome_of(functions[function], theatre, *arguments))


def outcome_of(function: Callable[..., Any], *arguments: object) -> tuple[str, Any]:
    try:
        return "result", function(*arguments)
    except InvalidFiles as invalid:
        return "findings", invalid.findings
    except Rejection as rejection:
        return "rejection", str(rejection)
    except MemoryError:
        return "rejection", f"this run needs more than {MEMORY_BYTES_MAX >> 30} GB of memory; make it smaller"
    except Exception:
        return "bug", traceback.format_exc()


if __name__ == "__main__":
    # Ctrl+C is for the process that started this one.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES_MAX, MEMORY_BYTES_MAX))
    try:
        with suppress(EOFError, ConnectionError):
            serve(Connection(int(sys.argv[1])), Path(sys.argv[2]))
    finally:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
