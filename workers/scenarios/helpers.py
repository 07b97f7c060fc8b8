"""Helper processes. A run in one shares no database, cache, metric or worker with the server, and can be killed."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing import Pipe
from threading import BoundedSemaphore
from typing import Any

from bpmn.errors import InvalidFiles, Rejection, TooLarge

HELPERS_MAX = 2
# For starting, and for a run to notice by itself that its time is up, which lets it say where it was.
GRACE_S = 20
OUTSIDE = ("DATABASE_URL", "REDIS_URL", "KAFKA_", "CASEWRIGHT_", "PROMETHEUS_")


class Helper:
    """It ends when it has been idle for long, or when this process does."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="casewright-scenarios-")
        self.pipe, its_end = Pipe()
        environment = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(("CASEWRIGHT_LIMIT_", "CASEWRIGHT_HANDLERS")) or not name.startswith(OUTSIDE)
        }
        with its_end:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "workers.scenarios.serving", str(its_end.fileno()), self.folder],
                env=environment | {"CASEWRIGHT_HOME": self.folder, "PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[its_end.fileno()],
            )

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.pipe.close()
        shutil.rmtree(self.folder, ignore_errors=True)


idle: list[Helper] = []
turns = BoundedSemaphore(HELPERS_MAX)


def disown() -> None:
    """A forked child that shared a helper would get its parent's answers, and keep it alive after the parent."""
    global turns
    turns = BoundedSemaphore(HELPERS_MAX)
    while idle:
        idle.pop().pipe.close()


os.register_at_fork(after_in_child=disown)


def ask(function: str, seconds: int, *arguments: object) -> Any:
    if not turns.acquire(timeout=seconds + GRACE_S):
        raise Rejection("other scenarios are being run; try again in a minute")
    try:
        kind, answer = answer_to((function, seconds, arguments), seconds)
    finally:
        turns.release()
    return result_in(kind, answer)


def result_in(kind: str, answer: Any) -> Any:
    match kind:
        case "findings":
            raise InvalidFiles(answer)
        case "rejection":
            raise Rejection(answer)
        case "bug":
            raise RuntimeError(f"in the helper process:\n{answer}")
    return answer


def answer_to(request: object, seconds: int) -> tuple[str, Any]:
    helper = take_helper()
    try:
        helper.pipe.send(request)
        if not helper.pipe.poll(seconds + GRACE_S):
            raise TooLarge(out_of_time(seconds))
        answer: tuple[str, Any] = helper.pipe.recv()
    except BaseException as error:
        helper.stop()
        if isinstance(error, EOFError | OSError):
            raise Rejection("the run of the scenarios stopped, as it does when it runs out of memory") from None
        raise
    idle.append(helper)
    return answer


def start_helper() -> None:
    """Ahead of its use, so that it gets ready while this process does."""
    idle.append(Helper())


def take_helper() -> Helper:
    with suppress(IndexError):
        while True:
            helper = idle.pop()
            # One that has ended is known by its pipe, which is then at its end.
            if not helper.pipe.poll():
                return helper
            helper.stop()
    return Helper()


def out_of_time(seconds: int) -> str:
    return f"the scenarios take more than the limit of {seconds} seconds (CASEWRIGHT_LIMIT_SCENARIO_SECONDS)"
