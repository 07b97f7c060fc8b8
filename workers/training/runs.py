"""Training runs, each in a process of its own that yields the processor to decisions.

The process ends with the scheduler that started it, and the run is then started again.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from subprocess import PIPE
from threading import Thread, main_thread
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import DatabaseError, connection
from msgspec import to_builtins

from bpmn.errors import Rejection
from orchestrator import clock
from orchestrator.database import transactional
from orchestrator.learning import runs
from orchestrator.learning.models import TrainingRun
from orchestrator.people.actors import Actor, Role

if TYPE_CHECKING:
    from workers.training.from_log import Trained

logger = logging.getLogger(__name__)

REPORT_EVERY_S = 1
NICENESS = 10
PROGRAM = f"import django; django.setup(); from {__name__} import main; main()"


def start_next_run() -> bool:
    """A chore of the scheduler's."""
    if run := runs.claim_run():
        Thread(target=supervise, args=[run], name="training", daemon=True).start()
    return run is not None


def supervise(run: TrainingRun) -> None:
    command = [sys.executable, "-P", "-c", f"import os; os.nice({NICENESS}); {PROGRAM}", str(run.id), str(run.attempts)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        # A group of its own keeps Ctrl-C from it, which would look like a failure.
        with subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True, process_group=0) as process:
            Thread(target=follow, args=[process.stdout, run], daemon=True).start()
            while process.poll() is None and is_still_wanted(run):
                time.sleep(REPORT_EVERY_S)
            process.terminate()
            process.wait()
        runs.fail(run, f"its process ended with status {process.returncode}, as it does when it runs out of memory")
    except OSError as error:
        runs.fail(run, f"its process could not be started: {error}")
    finally:
        connection.close()


def follow(lines: Iterable[str], run: TrainingRun) -> None:
    with suppress(ValueError):  # the pipe was closed
        for line in lines:
            with suppress(ValueError):  # a library printed something
                run.stage, run.progress = json.loads(line)


def is_still_wanted(run: TrainingRun) -> bool:
    """The scheduler writes the progress: a process that waits for the processor should not hold the database."""
    try:
        return runs.report_on(run, stage=run.stage, progress=run.progress)
    except DatabaseError:
        connection.close()
        return True


def main() -> None:
    run = runs.find_run(int(sys.argv[1]))
    run.attempts = int(sys.argv[2])
    signal.signal(signal.SIGTERM, stop)
    Thread(target=stop_with_the_scheduler, daemon=True).start()
    try:
        carry_out(run)
    except SystemExit:
        runs.put_back(run)


def stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second must not cut the cleaning up short
    sys.exit()


def stop_with_the_scheduler() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.pthread_kill(main_thread().ident or 0, signal.SIGTERM)


def carry_out(run: TrainingRun) -> None:
    # The scheduler imports this module, and needs neither numpy nor H2O.
    from orchestrator.learning.labels import Period
    from orchestrator.learning.recipes import deployed_recipe
    from workers.training.from_log import train_on_log

    def note(stage: str, share: float) -> None:
        try:
            os.write(sys.stdout.fileno(), f"{json.dumps([stage, share])}\n".encode())
        except BrokenPipeError:
            stop()

    try:
        recipe = deployed_recipe(run.model).changed(run.changes)
        finish(run, train_on_log(recipe, Period(), cluster=settings.H2O_URL, progress=note))
    except Rejection as rejection:
        runs.fail(run, str(rejection))
    except Exception as error:
        logger.exception("the training run %s crashed", run.id)
        runs.fail(run, f"it crashed, and the scheduler's log says where: {type(error).__name__}")


@transactional
def finish(run: TrainingRun, trained: "Trained") -> None:
    """One that was cancelled at the last moment registers nothing."""
    if runs.report_on(run):
        version = trained.register(run.model, Actor(run.started_by, frozenset({Role.DESIGNER})))
        outcome = {"version": version.number, "report": to_builtins(trained.report), "ended_at": clock.now()}
        runs.report_on(run, state=TrainingRun.State.FINISHED, stage="Finished", progress=1, **outcome)
