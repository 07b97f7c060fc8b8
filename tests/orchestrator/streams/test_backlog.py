from dataclasses import replace

import pytest

from orchestrator import outbox
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.processes import FailJob, apply, leases
from orchestrator.processes.models import Instance
from orchestrator.streams import backlog
from orchestrator.streams.receiving import reply_topics
from tests.support.servers import wait_until
from workers.runner import LEASE


@pytest.fixture(autouse=True)
def small_limit(settings):
    settings.LIMITS = replace(settings.LIMITS, backlog=2)


def test_past_the_limit_the_api_answers_429_and_names_the_topic_until_it_drains(rig, client):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(ensure_user('robot', ['service']))}"
    runs = [rig.send("Screen") for _ in range(3)]
    bodies = {"events": {"id": 1, "type": "Refund", "time": "2027-01-04"}, "instances": {"process": "order"}}

    for path, body in (bodies | {"messages": {"name": "Placed"}}).items():
        reply = client.post(f"/api/{path}", body, "application/json")
        assert (reply.status_code, reply["Retry-After"]) == (429, "2")
        assert "3 jobs of the topic outside" in reply.json()["error"]
    reply = client.post("/engine-rest/process-definition/key/order/start", {}, "application/json")
    assert (reply.status_code, reply["Retry-After"]) == (429, "2")
    assert (Instance.objects.count(), client.get(f"/api/instances/{runs[0].id}").status_code) == (3, 202)

    runs[0].complete("look")
    wait_until(lambda: client.post("/api/events", bodies["events"], "application/json").status_code == 200, "room")


def test_incidents_and_instances_that_wait_for_a_reply_are_no_backlog(rig):
    for number in range(3):
        rig.send("Screen")
        rig.send("Placed", str(number))
    apply([FailJob(job.id, "w", error="no", attempts_left=0) for job in leases.claim("outside", "w", 3, LEASE)])

    assert backlog.count().excess is None


def test_records_that_do_not_go_out_are_a_backlog_and_counting_stops_past_the_limit(rig, settings):
    outbox.append([("alerts", None, "1")] * 50)

    settings.KAFKA_SERVERS = []
    assert backlog.count().excess is None
    settings.KAFKA_SERVERS = ["127.0.0.1:9092"]
    assert "at least 3 records for the Kafka topic alerts" in backlog.count().excess


def test_only_a_topic_that_starts_nothing_is_one_of_replies(rig):
    assert reply_topics() == {"payments"}
