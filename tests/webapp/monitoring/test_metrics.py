import socket

import httpx
import pytest
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from bpmn.errors import Rejection
from orchestrator.outbox.models import Outgoing
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.processes import StartProcess, apply, leases
from orchestrator.streams.models import SetAside
from orchestrator.streams.receiving import receive
from tests.support.diagrams import process, timer
from tests.support.instances import deploy
from tests.support.programs import free_port
from tests.support.records import record
from tests.support.servers import is_listening, wait_until
from tests.support.transactions import transaction
from workers import BpmnError, drain
from workers.rig import Rig
from workers.runner import LEASE


def samples(text):
    """By name, without the prefix, and the labels' values."""
    families = text_string_to_metric_families(text)
    return {(s.name.removeprefix("casewright_"), *s.labels.values()): s.value for f in families for s in f.samples}


@pytest.fixture
def client(database):
    token = issue_token(ensure_user("prometheus", ["service"]))
    return Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})


def test_the_gauges_tell_what_waits_and_for_how_long(rig, client):
    odd = 'a "topic"\\'
    deploy(
        rig,
        process("job").service_task("call", odd).end(),
        process("task").user_task("look", due="=due").end(),
        process("timer").catch("pause", timer("PT1M")).end(),
        process("stop").exclusive("choose").when("=missing").end().at("choose").otherwise().end("no"),
        process("done").end(),
    )
    rig.deploy("card_fraud")
    client.post("/api/events", transaction("t"), "application/json")
    apply([StartProcess(key) for key in ("job", "job", "job", "timer", "stop", "done")])
    apply([StartProcess("task", {"due": rig.now + LEASE * times}) for times in (1, 100)])
    client.post("/api/messages", {"name": "early"}, "application/json")
    leases.claim(odd, "someone", 1, LEASE * 100)
    Outgoing.objects.create(topic="out", created_at=rig.now)
    for outcome in (None, SetAside.Outcome.DISCARDED):
        SetAside.objects.create(
            fingerprint=str(outcome), topic="in", time=rig.now, set_aside_at=rig.now, outcome=outcome
        )
    rig.now += LEASE * 6

    found = samples(client.get("/metrics").text)

    expected = {
        ("jobs", odd): 3,
        ("jobs_ready", odd): 2,
        ("oldest_ready_job_age_seconds", odd): 90,
        ("active_instances", "job"): 3,
        ("active_instances", "done"): 0,
        ("open_incidents", "stop"): 1,
        ("open_incidents", "job"): 0,
        ("open_tasks", "task"): 2,
        ("overdue_tasks", "task"): 1,
        ("late_timers",): 1,
        ("timer_delay_seconds",): 30,
        ("outgoing_records", "out"): 1,
        ("oldest_outgoing_record_age_seconds", "out"): 90,
        ("set_aside_records", "in"): 1,
        ("held_messages",): 1,
        ("event_log_position",): 1,
    }
    assert {name: found.get(name) for name in expected} == expected


def test_jobs_are_counted_by_outcome_and_requests_by_route(rig, client):
    def work(job):
        return {"ok": None, "no": Rejection("no"), "error": BpmnError("E"), "bad": {"x": "y" * 2**23}}[job.business_key]

    rig.serve("counted", work)
    deploy(rig, process("p").service_task("work", "counted").end())
    before = samples(client.get("/metrics").text)

    for key in ("ok", "ok", "no", "error", "bad"):
        rig.start("p", key)
    for number in (77, 78):
        client.get(f"/api/instances/{number}")
        client.generic(f"ODD{number}", f"/nowhere/{number}")

    risen = {name: value - before.get(name, 0) for name, value in samples(client.get("/metrics").text).items()}
    outcomes = {name[1]: value for name, value in risen.items() if name[0] == "jobs_handled_total" and value}
    assert outcomes == {"completed": 2, "failed": 1, "bpmn_error": 1, "refused": 1}
    assert (risen["batch_seconds_count", "counted"], risen["commits_total",] >= 10) == (5, True)
    assert risen["http_requests_total", "GET", "/api/instances/<id>", "404"] == 2
    assert risen["http_requests_total", "other", "other", "404"] == 2


@pytest.mark.parametrize("command", ["worker", "scheduler"])
def test_a_process_without_pages_serves_its_own_counters_on_a_port(sqlite, casewright, command):
    deploy(Rig(), process("p").catch("pause", timer("PT0S")).end())
    apply([StartProcess("p")])
    port = casewright.env["CASEWRIGHT_METRICS_PORT"] = str(free_port())

    with casewright.started(command):
        wait_until(lambda: is_listening(int(port)), "the metrics")
        wait_until(lambda: samples(httpx.get(f"http://127.0.0.1:{port}/metrics").text)["commits_total",], "a commit")


@pytest.mark.parametrize("command", ["scheduler", "serve"])
def test_a_metrics_port_that_is_taken_is_named(sqlite, casewright, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        casewright.env["CASEWRIGHT_METRICS_PORT"] = str(taken.getsockname()[1])
        refused = casewright(command, *(["--port", free_port()] if command == "serve" else []), check=False, timeout=60)

    assert "CASEWRIGHT_METRICS_PORT" in refused.stderr


def test_a_job_that_publishes_to_kafka_counts_as_completed(rig, client):
    rig.deploy("reactive_fraud")
    before = samples(client.get("/metrics").text)

    receive([record("card.transaction", {"id": "t1", "action": "Transaction Received"})])
    drain()

    risen = {name: value - before.get(name, 0) for name, value in samples(client.get("/metrics").text).items()}
    outcomes = {name[1:]: value for name, value in risen.items() if name[0] == "jobs_handled_total" and value}
    assert outcomes == {("completed", "casewright.kafka"): 1}
