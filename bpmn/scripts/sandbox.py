"""Monty, a Python interpreter that runs in processes of its own, and has no way to a file or the network."""

import atexit
import ctypes
import os
import threading
import time
from datetime import datetime
from typing import TYPE_CHECKING, Any

from bpmn.feel import ExpressionError

if TYPE_CHECKING:
    from pydantic_monty import Monty

TIME_S_MAX = 1
MEMORY_BYTES_MAX = 128 * 1024 * 1024
# The limit is on CPU time, so that a busy machine fails no script. This one is for a sandbox that hangs.
WALL_TIME_S_MAX = 30
PRINTED_BYTES_MAX = 1024 * 1024
SLOW_S = 0.25
STEPS_PER_RUN = 20
STEPS_PER_SLOW_S = 20_000
TOO_SLOW = f"it ran for more than {TIME_S_MAX} s; give it less to do, or move the work to a worker"
TOO_LARGE = f"it needs more than {MEMORY_BYTES_MAX >> 20} MB of memory; give it less to do"


class Failure(ExpressionError):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Effort(threading.local):
    """What this thread's scripts have cost, in the engine's steps, so that a loop of them is stopped early too."""

    steps = 0

    def take(self) -> int:
        taken, self.steps = self.steps, 0
        return taken


effort = Effort()
# By process id: a forked child must neither use nor close its parent's pipes.
_pools: dict[int, "Monty"] = {}


def run(prelude: str, code: str, inputs: dict[str, Any], now: datetime, seed: str) -> Any:
    """The value of the code's last line. Its clock stands at `now`, and its random numbers follow from `seed`."""
    from bpmn.scripts import relay

    is_forked = bool(_pools) and os.getpid() not in _pools
    began = time.monotonic()
    try:
        return (relay.run if is_forked else run_here)(prelude, code, inputs, now, seed)
    finally:
        taken = time.monotonic() - began
        effort.steps += STEPS_PER_RUN + (int(min(taken, TIME_S_MAX) * STEPS_PER_SLOW_S) if taken > SLOW_S else 0)


def run_here(prelude: str, code: str, inputs: dict[str, Any], now: datetime, seed: str) -> Any:
    import pydantic_monty as monty

    try:
        with _pool().checkout(
            limits={"max_feed_duration_secs": TIME_S_MAX, "max_memory": MEMORY_BYTES_MAX, "max_recursion_depth": 300},
            os_policy={"datetime": now, "timezone": "utc", "sleep": "zero", "random_start": {"seed": seed}},
        ) as session:
            session.feed_run(prelude)
            return session.feed_run(code, inputs=inputs, print_callback=monty.CollectString(PRINTED_BYTES_MAX))
    except monty.MontyCrashedError as error:
        raise Failure(TOO_SLOW if error.timed_out else f"the sandbox stopped: {error}") from None
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
        lines = [frame.line for frame in error.traceback() if frame.filename == "<python-input-1>"]
        cause = error.display("type-msg")[:500]
        known = {"TimeoutError": TOO_SLOW, "MemoryError": TOO_LARGE}
        raise Failure(known.get(cause.partition(":")[0], cause), lines[-1] if lines else None) from None
    except (monty.MontyError, ValueError, TypeError, OverflowError, RecursionError, RuntimeError) as error:
        raise Failure(f"a value cannot cross to or from the sandbox: {str(error)[:200]}") from None


def _pool() -> "Monty":
    from pydantic_monty import Monty

    process = os.getpid()
    if process not in _pools:
        pool = Monty(
            min_processes=0,
            request_timeout=WALL_TIME_S_MAX,
            execution_clock="cpu" if os.uname().sysname == "Linux" else "wall",
        ).__enter__()
        # Of two threads that came at once, one gives its pool up.
        if _pools.setdefault(process, pool) is not pool:
            pool.__exit__()
    return _pools[process]


def _never_free() -> None:
    """A child that frees its parent's pool, as it would on its way out, leaves the parent hanging at its own exit."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_pools))


os.register_at_fork(after_in_child=_never_free)


@atexit.register
def _close() -> None:
    if pool := _pools.pop(os.getpid(), None):
        pool.__exit__()
