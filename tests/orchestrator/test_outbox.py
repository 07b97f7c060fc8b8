from random import Random

import pytest

from orchestrator import outbox
from orchestrator.events import log_events
from orchestrator.processes import StartProcess, apply, leases
from orchestrator.processes.models import Job
from tests.support.diagrams import process
from tests.support.instances import at_once, deploy, started
from tests.support.records import outgoing
from workers.handlers import Handler, load_handlers
from workers.rig import Rig
from workers.runner import LEASE, Runner

TOPIC = "casewright.kafka"
RULES = b"events: {Pay: {fields: {card: string}}}\npublish: {Pay: {topic: out, key: card}}"


def publishing(record='={topic: "out", key: 7, value: n}'):
    return process("tell").service_task("send", TOPIC, inputs={"kafka": record}).end("sent")


def test_an_event_goes_out_once_and_history_does_not(rig):
    rig.deploy({"a.rules.yaml": RULES})
    event = {"id": "1", "type": "Pay", "time": "2027-01-04T10:00:00Z", "card": "C1", "note": [1]}

    log_events([event, event, event | {"id": "refused", "card": None}])
    log_events([event | {"id": "old"}], publish=False)

    assert outgoing() == [("out", "C1", event)]


def test_a_task_publishes_and_carries_on(rig):
    run = started(rig, publishing(), n={"a": 0.1})

    assert (run.ended_at(), outgoing()) == ("sent", [("out", "7", {"a": 0.1})])


@pytest.mark.parametrize(
    ("record", "complaint"),
    [("={value: 1}", "missing required field `topic`"), ('={topic: "a b", value: 1}', "a Kafka topic's name")],
)
def test_a_task_with_a_bad_record_is_an_incident_and_publishes_nothing(rig, record, complaint):
    [incident] = started(rig, publishing(record)).incidents()

    assert (complaint in incident.cause, outgoing()) == (True, [])


def test_the_jobs_of_a_worker_that_hangs_are_not_overtaken_nor_published_twice(rig):
    deploy(rig, publishing())
    apply([StartProcess("tell", {"n": n}) for n in range(5)])
    hanging = leases.claim(TOPIC, "hanging", 2, LEASE)

    Runner(rig.handlers[TOPIC]).run_batch()
    rig.handlers[TOPIC].function(hanging)

    assert [value for *_, value in outgoing()] == list(range(5))


def test_several_workers_keep_the_order(database):
    deploy(Rig(), publishing())
    apply([StartProcess("tell", {"n": n}) for n in range(150)])

    def work(size):
        runner = Runner(Handler(TOPIC, load_handlers()[TOPIC].function, size))
        while runner.run_batch():
            pass

    at_once(*(lambda size=size: work(size) for size in Random(1).sample(range(1, 12), 4)))

    assert ([value for *_, value in outgoing()], Job.objects.count()) == (list(range(150)), 0)


def test_one_sender_has_a_topic_at_a_time_and_a_dead_one_loses_it(rig):
    outbox.append([("a", "k", "1"), ("a", "k", "2"), ("b", "k", "3")])
    dead = outbox.take_turn("a")
    assert (outbox.take_turn("a"), outbox.topics_to_send()) == (None, ["b"])

    rig.advance(seconds=10)
    heir = outbox.take_turn("a")
    outbox.end_turn(dead, dead.records[:1])

    assert (heir.records, outbox.take_turn("a")) == (dead.records, None)
    outbox.end_turn(heir, [])
    assert outbox.take_turn("a").records == dead.records[1:]
