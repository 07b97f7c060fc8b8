"""The recorded cases, real clients and the load driver, each against `casewright serve`."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.programs import shared


@contextmanager
def serving(casewright):
    """Yields a function that runs one of the shared programs against the server, and returns its last line."""
    token = casewright("token", "ada", "--role", "admin").stdout.strip()
    with casewright.serving() as (url, _):

        def run(program, *arguments):
            command = [sys.executable, shared(program), f"{url}/engine-rest", "--token", token, *map(str, arguments)]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout[:5000] + done.stderr
            return done.stdout.splitlines()[-1]

        yield run


@pytest.fixture
def on_postgresql(casewright, postgresql):
    casewright.env["DATABASE_URL"] = postgresql
    with serving(casewright) as run:
        yield run


@pytest.fixture
def on_sqlite(casewright):
    with serving(casewright) as run:
        yield run


def passed(last_line):
    assert last_line.endswith(" passed, 0 failed")
    return int(last_line.split()[0])


@pytest.mark.parametrize("file", ["generated", "camunda-tests"])
def test_every_recorded_case_passes(on_sqlite, file):
    assert passed(on_sqlite("traces/replay.py", shared(f"traces/{file}.jsonl.gz"), "--jobs", 2)) > 400


def test_a_sample_of_the_recorded_cases_passes_on_postgresql(on_postgresql):
    cases = shared("traces/generated.jsonl.gz")

    assert passed(on_postgresql("traces/replay.py", cases, "--only", "dev-0??7.*", "--jobs", 3)) > 30


@pytest.mark.parametrize("server", ["on_sqlite", "on_postgresql"])
def test_the_python_clients_and_the_load_driver_work(request, server):
    run = request.getfixturevalue(server)

    assert passed(run("tools/clients_check.py")) > 10
    assert json.loads(run("tools/rest_load.py", "--instances", 200))["instances"] == 200
