import json
from contextlib import ExitStack

import httpx
import pytest
from django.db import connection

from orchestrator.database import query
from orchestrator.processes import StartProcess, apply_one
from tests.support.diagrams import process
from tests.support.servers import wait_until


@pytest.fixture
def served(request, database, casewright, on_the_wall_clock):
    """A client of a real server, and the server's process. This process shares its database."""
    if database == "postgresql":
        casewright.env["DATABASE_URL"] = request.getfixturevalue("postgresql")
    on_the_wall_clock.deploy(process("p").service_task("work").end())
    with casewright.serving() as (url, server):
        options = {"headers": {"Authorization": f"Bearer {on_the_wall_clock.token}"}, "timeout": 30, "trust_env": False}
        with httpx.Client(base_url=f"{url}/engine-rest/", **options) as client:
            yield client, server


def polling(client, worker, timeout_ms=25_000, **filters):
    """Is entered once the server waits, as it then sends the head of its answer."""
    topics = [{"topicName": "work", "lockDuration": 60_000, **filters}]
    body = {"workerId": worker, "maxTasks": 1, "asyncResponseTimeout": timeout_ms, "topics": topics}
    return client.stream("POST", "external-task/fetchAndLock", json=body)


def answer(poll, field):
    assert poll.headers["Content-Type"] == "application/json"
    return [task[field] for task in json.loads(poll.read())]


def test_a_poll_waits_for_its_own_job_from_any_process_and_a_departed_client_gets_none(served):
    client, _ = served
    with polling(client, "gone"):
        pass
    with polling(client, "choosy", businessKey="B") as choosy, polling(client, "any") as any_job:
        # In chunks, as some clients send a body.
        client.post("process-definition/key/p/start", content=iter([b'{"businessKey"', b':"A"}']))
        assert answer(any_job, "businessKey") == ["A"]
        apply_one(StartProcess("p", business_key="B"))
        assert answer(choosy, "businessKey") == ["B"]
    with polling(client, "brief", timeout_ms=50) as brief:
        assert answer(brief, "id") == []

    assert [task["workerId"] for task in client.get("external-task").json()] == ["any", "choosy"]


def test_idle_polls_hold_no_connection_and_do_not_hold_up_a_shutdown(served):
    client, server = served
    with ExitStack() as stack:
        polls = [stack.enter_context(polling(client, f"w{n}")) for n in range(20)]
        if connection.vendor == "postgresql":
            sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
            wait_until(lambda: query(sql)[0][0] < 10, "the polls to give up their connections", 10)

        server.terminate()

        # A server that has to be killed cuts its answers short.
        assert [answer(poll, "id") for poll in polls] == [[]] * 20
    assert server.wait(20) == 0
