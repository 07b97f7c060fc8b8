from dataclasses import replace
from datetime import timedelta

import pytest

from bpmn.errors import NotFound
from orchestrator.audit.log import entries
from orchestrator.people.actors import Role
from orchestrator.processes import (
    CompleteJob,
    DiscardMessage,
    FailJob,
    ResendMessage,
    apply,
    fetching,
    leases,
    standing,
)
from orchestrator.repair import topics
from orchestrator.repair.messages import payload_of, unplaced
from orchestrator.repair.switches import pause_topic
from tests.support.diagrams import message, process
from tests.support.instances import deploy, person, started

ADA = person("ada", Role.ADMIN)
LEASE = timedelta(hours=1)


def why(run):
    return standing.reasons_of(run.stored())[0].text


def payment():
    return process("p").user_task("first").catch("wait", message("paid")).end("done")


def test_an_expired_message_is_kept_and_can_be_sent_again(rig):
    deploy(rig, payment())
    run = rig.start("p", "42")
    rig.send("paid", "42", amount=7)
    rig.advance(hours=2)
    run.complete("first")
    [expired] = unplaced(expired=True, key="42")

    assert (payload_of(expired), why(run).endswith("expired before it listened")) == ({"amount": 7}, True)
    rig.do(ResendMessage(expired.id, expired=True, reason="it came early", actor=ADA))

    assert (run.ended_at(), run.variables, list(unplaced(expired=True))) == ("done", {"amount": 7}, [])
    assert entries(action="ResendMessage").get().reason == "it came early"
    with pytest.raises(NotFound):
        rig.do(ResendMessage(expired.id, expired=True, actor=ADA))


@pytest.mark.parametrize("hours", [0, 2])
def test_a_held_or_expired_message_is_resent_under_a_corrected_key(rig, hours):
    deploy(rig, payment())
    run = rig.start("p", "042")
    rig.send("paid", "42", amount=7)
    rig.advance(hours=hours)
    [wrong] = unplaced(expired=bool(hours))

    rig.do(ResendMessage(wrong.id, bool(hours), key="042", actor=ADA))
    assert ([each.key for each in unplaced()], list(unplaced(expired=True))) == (["042"], [])
    run.complete("first")

    assert (run.ended_at(), run.variables) == ("done", {"amount": 7})
    details = entries(action="ResendMessage").get().details
    assert (details["old_key"], details["new_key"]) == ("42", "042")


def test_a_key_that_nearly_matches_is_pointed_out_until_its_message_is_forgotten(rig):
    deploy(rig, payment())
    run = rig.start("p", "042")
    run.complete("first")
    rig.send("paid", "402")
    rig.send("paid", "42")

    rig.advance(days=1)
    assert why(run) == "A message “paid” came with the key “42”, and this waits for “042”"
    rig.advance(days=7)
    assert why(run) == "Listens for the message “paid” with the key “042”"


def test_a_held_message_that_is_refused_says_so_and_discarding_it_frees_its_key(rig, settings):
    settings.LIMITS = replace(settings.LIMITS, variables_bytes=2000)
    deploy(rig, payment())
    run = rig.start("p", "42", notes="x" * 1200)
    rig.send("paid", "42", scan="y" * 1200)
    rig.send("paid", "42", amount=7)
    run.complete("first")
    [blocking] = unplaced(blocking=True)

    assert "2,000 bytes at most" in blocking.problem and blocking.problem in why(run)
    rig.do(DiscardMessage(blocking.id, actor=ADA))

    assert (run.ended_at(), run.variables["amount"], list(unplaced())) == ("done", 7, [])


def test_a_paused_topic_hands_no_job_to_any_kind_of_worker(rig):
    pause_topic("work", True, ADA, "the bank is down")
    rig.serve("work", lambda job: None)
    run = started(rig, process("p").service_task("work").end("done"))

    assert leases.claim("work", "w", 1, LEASE) == []
    assert fetching.fetch("w", [fetching.Wish("work", LEASE)], 1, "id") == []
    assert why(run) == "The topic work is paused"
    pause_topic("work", False, ADA)
    rig.advance(seconds=1)

    assert run.ended_at() == "done"


def test_a_topic_shows_its_depth_errors_speed_and_silence(rig):
    deploy(rig, process("p").service_task("block-card").end())
    runs = [rig.start("p") for _ in range(6)]
    assert why(runs[-1]) == "No worker for block-card has ever asked for a job"
    began, jobs = rig.now, leases.claim("block-card", "w", 4, LEASE)
    rig.now += timedelta(seconds=2)
    apply([CompleteJob(jobs[0].id, "w"), FailJob(jobs[1].id, "w", error="no", delay=LEASE)])
    apply([CompleteJob(job.id, "w") for job in jobs[2:]])
    rig.now += timedelta(minutes=14)

    [topic] = topics.health()

    assert (topic.depth, topic.later, topic.oldest, topic.polled_at) == (2, 1, began, began)
    assert (topic.reports, topic.error_rate, topic.is_unserved) == (4, 0.25, True)
    assert 2 <= topic.p95_s < 2.4
    assert why(runs[-1]) == "No worker has asked for block-card for 14 minutes"
