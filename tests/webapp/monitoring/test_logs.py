import json
import logging
import re
import subprocess
import sys
from contextlib import ExitStack
from datetime import timedelta

import httpx
import pytest
from django.test import Client

from orchestrator.database import execute
from orchestrator.people.accounts import ensure_user, issue_token, sign_in_path
from orchestrator.processes.models import Incident, Job
from tests.support.diagrams import process
from tests.support.instances import deploy
from tests.support.servers import wait_until
from webapp.monitoring.logs import Json, Lines
from workers.rig import Rig

MARKER = "4111-marker-1111"

# The engine is given a bug too, as a real one cannot be kept for a test.
HANDLERS = """
from bpmn import engine
from workers import handler

@handler("fails")
def fail(job):
    try:
        int(job.variables["card"])
    except ValueError as error:
        raise LookupError(job.variables["card"]) from error

@handler("crashes")
def crash(job):
    return {"poison": job.variables["card"]}

step = engine.Stepper.step

def step_with_a_bug(self, order):
    float(getattr(order, "variables", {}).get("poison", 0))
    return step(self, order)

engine.Stepper.step = step_with_a_bug
"""


@pytest.mark.parametrize("runner", ["embedded", "celery"])
def test_failures_name_their_instance_but_no_value(request, casewright, tmp_path, runner):
    casewright.env |= {"CASEWRIGHT_LOG_FORMAT": "json", "CASEWRIGHT_HANDLERS": "faulty", "PYTHONPATH": str(tmp_path)}
    if runner == "celery":
        casewright.env["DATABASE_URL"] = request.getfixturevalue("postgresql")
        casewright.env["REDIS_URL"] = request.getfixturevalue("redis_url")
    else:
        request.getfixturevalue("sqlite")
    (tmp_path / "faulty.py").write_text(HANDLERS)
    deploy(
        Rig(),
        process("handler").service_task("call", "fails", retries=1).end(),
        process("expression").exclusive("choose").when("=card").end().at("choose").otherwise().end("no"),
        process("crash").service_task("finish", "crashes").end(),
    )
    headers = {"Authorization": f"Bearer {issue_token(ensure_user('robot', ['service']))}"}
    starts = [{"process": key, "variables": {"card": MARKER}} for key in ("handler", "expression", "crash")]

    with (tmp_path / "log").open("a") as log, ExitStack() as running:
        if runner == "celery":
            running.enter_context(casewright.started("worker", stderr=log, stdout=subprocess.DEVNULL))
        address, _ = running.enter_context(casewright.serving(stderr=log))
        answers = httpx.post(f"{address}/api/instances", json=starts, headers=headers, timeout=60).json()
        wait_until(lambda: Incident.objects.count() == 3, "the incidents")

    text = (tmp_path / "log").read_text()
    entries = [json.loads(line) for line in text.splitlines()]
    failed, stopped, crashed = (
        {e["message"]: e for e in entries if e.get("instance") == a["instance"]} for a in answers
    )
    assert all(MARKER in incident.cause for incident in Incident.objects.all())
    assert MARKER not in text
    job = {"job": Job.objects.get(topic="fails").id, "topic": "fails", "element": "call"}
    for message in ("a handler raised an exception", "a job failed", "an incident was raised"):
        assert job.items() <= failed[message].items()
    raised = failed["a handler raised an exception"]
    assert (raised["error"], raised["stack"][0].endswith("faulty.py:10 in fail")) == ("LookupError", True)
    assert "caused by ValueError" in raised["stack"]
    assert stopped["an incident was raised"]["element"] == "choose"
    assert {"error": "ValueError", "topic": "crashes"}.items() <= crashed["CompleteJob crashed"].items()


@pytest.mark.parametrize("formatter", [Json, Lines])
def test_a_crashing_request_is_logged_by_its_route_without_its_code_or_token(sqlite, caplog, formatter):
    caplog.handler.setFormatter(formatter())
    user = ensure_user("robot", ["service"])
    link, token = sign_in_path(user, timedelta(hours=1)), issue_token(user)
    client = Client(
        SERVER_NAME="localhost", raise_request_exception=False, headers={"Authorization": f"Bearer {token}"}
    )
    execute("ALTER TABLE orchestrator_user RENAME TO elsewhere")

    page, api = client.get(link), client.get("/api/instances/7")

    assert (page.status_code, api.status_code, "its log" in api.json()["error"]) == (500, 500, True)
    assert ("/sign-in/<str:code>" in caplog.text, "OperationalError (SQLITE_ERROR)" in caplog.text) == (True, True)
    assert [secret for secret in (link.rpartition("/")[2], token, "no such table") if secret in caplog.text] == []


@pytest.mark.parametrize("formatter", [Json, Lines])
def test_an_exception_that_is_passed_as_text_is_only_named(caplog, formatter):
    caplog.handler.setFormatter(formatter())
    error = KeyError(MARKER)

    logging.getLogger("any").error("gave up: %s", error, extra={"data": MARKER})
    logging.getLogger("any").error(error)
    logging.getLogger("celery.app.trace").error("Task raised %(exc)s", {"exc": repr(error)}, exc_info=error)

    assert ("gave up: KeyError" in caplog.text, MARKER in caplog.text) == (True, False)


def test_a_thread_or_process_that_crashes_does_so_in_the_log(casewright):
    code = f"""
import threading, webapp.wsgi, webapp.monitoring.watching
webapp.monitoring.watching.be_watched()
thread = threading.Thread(target=int, args=["{MARKER}"])
thread.start(), thread.join(), int("{MARKER}")
"""
    log = subprocess.run([sys.executable, "-c", code], env=casewright.env, capture_output=True, text=True).stderr

    assert re.findall(r'CRITICAL .*: (.*) crashed error="ValueError"', log) == ["a thread", "the process"]
    assert MARKER not in log
