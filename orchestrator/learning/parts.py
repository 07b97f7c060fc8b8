"""Recomputing on several cores. Each process takes a stretch of time, and first reads what its windows look back on."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np
from django.db import connection

from bpmn.errors import Rejection
from orchestrator.database.switching import using
from orchestrator.learning.labels import Integers
from orchestrator.learning.recipes import Recipe
from orchestrator.learning.recomputing import Block, recompute
from orchestrator.rules import read_rules

# Below this, starting a process and filling its windows costs more than it saves.
ROWS_PER_PART_MIN = 100_000
# Each holds its own windows in memory.
PARTS_MAX = 4
PROGRAM = f"import django; django.setup(); from {__name__} import serve; serve()"


def parts_for(rows: int) -> int:
    return max(1, min(rows // ROWS_PER_PART_MIN, os.cpu_count() or 1, PARTS_MAX))


def recompute_in_parts(recipe: Recipe, positions: Integers, times_us: Integers, parts: int) -> Iterator[Block]:
    if parts == 1:
        yield from recompute(recipe.features, positions, times_us)
        return
    with ExitStack() as stack:
        stretches = np.array_split(np.argsort(times_us, kind="stable"), parts)
        rows_of = {start_part(stack): np.sort(rows) for rows in stretches}
        try:
            for pipe, rows in rows_of.items():
                rules = recipe.file, recipe.content, recipe.features.name
                pipe.send((connection.settings_dict, *rules, positions[rows], times_us[rows]))
            while rows_of:
                pipe = wait(list(rows_of))[0]  # type: ignore[assignment]
                if block := pipe.recv():
                    yield replace(block, rows=rows_of[pipe][block.rows])
                    rows_of[pipe] = rows_of.pop(pipe)  # to the back of the queue
                else:
                    del rows_of[pipe]
        except (EOFError, OSError):
            raise Rejection("a process that computed features stopped, as one does that runs out of memory") from None


def start_part(stack: ExitStack) -> "Connection[Any, Any]":
    pipe, its_end = Pipe()
    with its_end:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", PROGRAM, str(its_end.fileno())],
            env={"DJANGO_SETTINGS_MODULE": "webapp.settings", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            pass_fds=[its_end.fileno()],
            process_group=0,
        )
    stack.enter_context(pipe)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return pipe


def serve() -> None:
    """If the process that started this one is killed, the next block finds nobody to take it."""
    gc.disable()  # series and features hold no cycles, and looking through them takes a tenth of the time
    pipe: Connection[Any, Any] = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        database, file, content, name, positions, times_us = pipe.recv()
        with using(database):
            for block in recompute(read_rules(file, content).feature_sets[name], positions, times_us):
                pipe.send(block)
        pipe.send(None)
