"""What a test needs from outside the project, and what happens where it is missing."""

import os
import resource
import shutil
import socket
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import Random

import pytest

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("CASEWRIGHT_SHARED", ROOT.parent / "shared"))


def missing(reason):
    """Skip the test; CI, which installs everything, fails it instead."""
    if os.environ.get("CASEWRIGHT_REQUIRE_PROGRAMS"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=path) or missing(f"{name} is not installed")


def shared(path):
    """A file or folder of the corpora, which hold other people's files and are not part of the project."""
    return SHARED / path if (SHARED / path).exists() else missing(f"{SHARED / path} is missing; set CASEWRIGHT_SHARED")


# Below those that outgoing connections take, so that a port stays free until its server is up.
_ports = cycle(Random().sample(range(10_000, 32_000), 22_000))


def free_port():
    while True:
        port = next(_ports)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def capped(memory_mb):
    """A `preexec_fn` that holds a child to this much memory, and to ten seconds of CPU time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20, memory_mb << 20))

    return cap
