"""What the benchmarks share: throw-away installations, and how they measure and report."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TypeVar

import django
from django.core.management import call_command

from benchmarks import verdict
from tests.support import servers

T = TypeVar("T")

CASEWRIGHT = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]


@contextmanager
def scratch_home(database_url: str = "") -> Iterator[Path]:
    """An empty installation, on SQLite by default. It sets Django up, so a process can do this once."""
    with TemporaryDirectory() as home:
        os.environ.update(CASEWRIGHT_HOME=home, DATABASE_URL=database_url, REDIS_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
        django.setup()
        from orchestrator.database import prepare

        if database_url:
            call_command("migrate", verbosity=0)
        prepare()
        yield Path(home)


@contextmanager
def no_server() -> Iterator[str]:
    yield ""


@contextmanager
def postgresql() -> Iterator[str]:
    with servers.postgresql(durable=True) as server:
        yield f"{server.url}/postgres"


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(what: str, figure: float, least: float | None = None, most: float | None = None) -> None:
    target = f", target at least {least:,}: {verdict(figure >= least)}" if least else ""
    target += f", target at most {most:,}: {verdict(figure <= most)}" if most else ""
    print(f"{what}: {figure:,.{0 if figure > 100 else 2}f}{target}", flush=True)


def cpu_seconds_of(command: Sequence[str | Path], output: IO[bytes] | None = None) -> float:
    before_s = childrens_cpu_s()
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return childrens_cpu_s() - before_s


def childrens_cpu_s() -> float:
    """Of those that have ended."""
    return os.times().children_user + os.times().children_system


def peak_mb(usage: resource.struct_rusage | None = None) -> float:
    """By default this process's."""
    return (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
