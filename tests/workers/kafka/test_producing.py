"""Refusals that the test broker never makes, from a stand-in for the client."""

from threading import Event

from kafka.errors import MessageSizeTooLargeError, NotEnoughReplicasError
from kafka.future import Future

from orchestrator import outbox
from orchestrator.people.actors import SYSTEM
from orchestrator.streams import set_aside
from tests.support.records import outgoing
from workers.kafka.producing import Sender


class Producer:
    def __init__(self, errors):
        self.errors, self.delivered = errors, []

    def send(self, topic, value, *details):
        if error := self.errors.get(int(value)):
            return Future().failure(error)
        self.delivered.append(int(value))
        return Future().success(None)

    def flush(self, timeout):
        pass

    close = partitions_for = flush


def send_with(errors):
    sender = Sender(Event())
    producer = sender.producer = Producer(errors)
    sender.step()
    return producer.delivered


def test_a_record_that_fails_holds_back_the_later_ones_of_its_key(rig):
    outbox.append([("t", "a", "1"), ("t", "a", "2"), ("t", "b", "3"), ("t", "a", "4")])

    assert send_with({2: NotEnoughReplicasError()}) == [1, 3]
    assert ("NotEnoughReplicas" in outbox.errors()["t"], outbox.topics_to_send()) == (True, [])

    rig.advance(seconds=3)
    assert (send_with({}), outgoing(), outbox.errors()) == ([2, 4], [], {})


def test_a_record_that_the_broker_will_never_take_is_set_aside_and_can_be_resent(rig):
    outbox.append([("t", "a", "1"), ("t", "b", "2"), ("t", "a", "3")])

    assert (send_with({1: MessageSizeTooLargeError()}), outgoing()) == ([2, 3], [])

    refused = set_aside.waiting().get()
    set_aside.resend(refused.id, SYSTEM)
    assert (outgoing(), outbox.take_turn("t").records[0].record_id) == ([("t", "a", 1)], refused.record_id)
