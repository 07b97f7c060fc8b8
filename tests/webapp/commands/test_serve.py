"""The whole flow through real processes: on the embedded default, and on PostgreSQL with Celery."""

import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from urllib.parse import urlsplit

import httpx
from redis import Redis

from orchestrator.database import query
from orchestrator.events import recent_events
from orchestrator.processes import CompleteTask, apply_one
from orchestrator.processes.models import Job, Task
from tests.support.databases import new_postgresql_database
from tests.support.diagrams import process
from tests.support.instances import deploy, open_task, person
from tests.support.servers import is_listening, wait_until
from tests.support.transactions import transaction, usual_then_fraud
from workers.rig import Rig


def client_of(casewright, address):
    token = casewright("token", "robot", "--role", "service").stdout
    assert re.fullmatch(r"\S+\n", token)
    return httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token.strip()}"}, timeout=120)


def screen_and_review(client):
    *usual, fraud = client.post("/api/events?wait=true&timeout=100", json=usual_then_fraud()).json()
    assert {result["variables"]["decision"] for result in usual} == {"approve"}
    assert fraud["variables"]["decision"] in ("review", "decline")

    apply_one(CompleteTask(open_task().id, {"verdict": "fraud"}, alerts_shown=1, actor=person("ann")))

    [label] = wait_until(lambda: recent_events("FraudLabel", "terminal", "T1", limit=5), "the label")
    assert (label["transaction"], label["fraud"]) == ("fraud", True)


def test_serve_takes_a_transaction_to_its_label_and_stops_when_told(sqlite, casewright):
    casewright("deploy", "card_fraud")
    with casewright.serving() as (address, server), client_of(casewright, address) as client:
        assert httpx.get(f"{address}/healthz").status_code == 200
        screen_and_review(client)

    assert (server.returncode, is_listening(urlsplit(address).port)) == (0, False)


def test_celery_workers_on_postgresql_each_do_their_topic_and_survive_an_empty_redis(postgresql, redis_url, casewright):
    casewright.env |= {"DATABASE_URL": postgresql, "REDIS_URL": redis_url}
    casewright("deploy", "card_fraud")
    redis = Redis.from_url(redis_url)

    def topics():
        return set(Job.objects.values_list("topic", flat=True))

    with casewright.serving() as (address, _), client_of(casewright, address) as client, ExitStack() as running:
        client.post("/api/events", json=transaction("first", card="C2")).raise_for_status()
        assert (topics(), redis.llen("casewright:casewright.features")) == ({"casewright.features"}, 1)

        running.enter_context(casewright.started("worker", "--topics", "casewright.features"))
        wait_until(lambda: redis.llen("casewright:casewright.score"), "the features")
        assert topics() == {"casewright.score"}

        redis.flushall()
        running.enter_context(casewright.started("worker", "--without", "casewright.features"))
        wait_until(lambda: not topics(), "the score")

        screen_and_review(client)


def test_migrate_makes_a_home_that_is_missing(casewright):
    assert "No migrations to apply" in casewright("migrate").stdout


def test_postgresql_is_migrated_only_when_asked(postgresql_template, casewright):
    with new_postgresql_database(postgresql_template[0]) as url:
        casewright.env["DATABASE_URL"] = url
        assert "run `casewright migrate`" in casewright("deploy", "card_fraud", check=False).stderr
        casewright("migrate")
        casewright("deploy", "card_fraud")


def test_a_port_that_is_taken_is_refused(casewright):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        refused = casewright("serve", "--port", taken.getsockname()[1], check=False, timeout=60)

    assert "choose another with --port" in refused.stderr


def test_the_demo_has_cases_waiting_and_its_link_signs_in(sqlite, casewright):
    with casewright.serving("demo", stdout=subprocess.PIPE) as (_, demo), httpx.Client() as browser:
        link = next(line.strip() for line in demo.stdout if "/sign-in/" in line)
        page = browser.get(link, follow_redirects=True, timeout=60)

        waiting = Task.objects.filter(state="active")
        cases = waiting.filter(element="review")
        assert {task.element for task in waiting} == {
            "review",
            "approve_block",
            "apply",
            "assess",
            "approve",
            "investigate",
            "call_customer",
            "confirm_or_correct",
        }
        assert cases.count() >= 5
        assert cases.order_by("-priority", "id").first().instance.business_key in page.text

        demo.kill()
        wait_until(lambda: not is_listening(urlsplit(link).port), "the orphaned server to end")


def test_more_waiting_requests_than_postgresql_has_connections_are_all_answered(postgresql, casewright):
    casewright.env["DATABASE_URL"] = postgresql
    deploy(Rig(), process("p").service_task("nobody_serves_this").end())

    with casewright.serving() as (address, _), client_of(casewright, address) as client:
        path = f"{address}/api/instances?wait=true&timeout=2"
        start = partial(httpx.post, path, json={"process": "p"}, headers=client.headers, timeout=60, verify=False)
        with ThreadPoolExecutor(120) as callers:
            statuses = {reply.status_code for reply in callers.map(lambda _: start(), range(120))}
        [(connections,)] = query("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")

    assert (statuses, connections < 35) == ({202}, True)
