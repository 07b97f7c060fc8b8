"""Against a broker on a real socket."""

import json
from collections import defaultdict
from dataclasses import replace

import pytest
from django.db import OperationalError

from orchestrator import outbox
from orchestrator.events.models import Event
from orchestrator.outbox.models import Outgoing, Outlet
from orchestrator.processes.models import HeldMessage
from orchestrator.streams import set_aside
from tests.support.kafka import own_broker
from tests.support.rules import deploy_rules
from tests.support.servers import wait_until
from workers.kafka import consuming
from workers.kafka.clients import ID_HEADER

pytestmark = pytest.mark.slow


def relay(source, target=None):
    """Deploys a rule file that logs a topic's records, and may publish them again."""
    publish = f"publish: {{Pay: {{topic: {target}, key: card}}}}" if target else ""
    deploy_rules(f"events: {{Pay: {{fields: {{card: string}}}}}}\nconsume: {{{source}: {{event: Pay}}}}\n{publish}")


def payments(numbers):
    return [{"card": f"C{n % 7}", "n": n} for n in numbers]


def logged(count):
    wait_until(lambda: Event.objects.count() >= count, f"{count} events")
    assert Event.objects.count() == count


def by_card(payments):
    numbers = defaultdict(list)
    for payment in payments:
        numbers[payment["card"]].append(payment["n"])
    return numbers


def first_deliveries(broker, topic):
    wait_until(lambda: not Outgoing.objects.exists(), "the outbox to empty")
    records = broker.read(topic)
    assert all(record.key.decode() == json.loads(record.value)["card"] for record in records)
    return {dict(record.headers)[ID_HEADER]: json.loads(record.value) for record in records}.values()


def test_two_bridges_log_each_record_once_and_publish_in_order(database, broker, bridging):
    source, target = broker.new_topic(), broker.new_topic()
    relay(source, target)
    broker.send(source, [b"not JSON", *payments(range(300))], key="card")

    with bridging(broker), bridging(broker):
        logged(300)
        assert by_card(first_deliveries(broker, target)) == by_card(payments(range(300)))
        assert wait_until(set_aside.waiting().first, "the bad record").text == "not JSON"


def test_another_group_reading_everything_again_adds_nothing(sqlite, broker, bridging, settings):
    relay(topic := broker.new_topic())
    for compression in ("gzip", "snappy", "lz4", "zstd"):
        broker.send(topic, [b"{", *payments(range(20))], compression_type=compression)

    for _ in range(2):
        settings.KAFKA_GROUP += "-again"
        with bridging(broker):
            wait_until(lambda: broker.committed(topic, settings.KAFKA_GROUP) == 84, "the offsets")

    assert (Event.objects.count(), set_aside.waiting().count()) == (80, 4)


def test_no_offset_is_committed_until_the_database_has_the_record(sqlite, broker, bridging, settings, monkeypatch):
    relay(topic := broker.new_topic())
    broker.send(topic, payments(range(10)))
    tries = []

    def fail(records):
        tries.append(records)
        raise OperationalError("the database is away")

    with monkeypatch.context() as patch, bridging(broker):
        patch.setattr(consuming, "receive", fail)
        wait_until(lambda: len(tries) > 1, "a second try")
    assert broker.committed(topic, settings.KAFKA_GROUP) == 0

    with bridging(broker):
        logged(10)


def test_a_new_deployment_s_topic_is_read_without_a_restart(sqlite, broker, bridging):
    with bridging(broker):
        for count in (1, 2):
            relay(topic := broker.new_topic())
            broker.send(topic, payments([count]))
            logged(count)


def test_past_the_backlog_limit_only_replies_are_read(sqlite, broker, bridging, settings, caplog):
    settings.LIMITS = replace(settings.LIMITS, backlog=1)
    work, replies = broker.new_topic(), broker.new_topic()
    deploy_rules(f"events: {{Pay: {{}}}}\nconsume: {{{work}: {{event: Pay}}, {replies}: {{message: Done}}}}")
    outbox.append([("stuck", None, "1")] * 2)
    Outlet.objects.create(topic="stuck", available_at="2200-01-01T00:00Z")
    broker.send(work, payments(range(5)))

    with bridging(broker):
        for count in (1, 2):
            broker.send(replies, [{}])
            wait_until(lambda count=count: HeldMessage.objects.count() == count, "the reply")
        assert (Event.objects.count(), "records for the Kafka topic stuck" in caplog.text) == (0, True)

        Outgoing.objects.all().delete()
        logged(5)


def test_it_carries_on_in_order_after_the_broker_was_cut_off(sqlite, bridging):
    with own_broker(behind_line=True) as broker, bridging(broker):
        relay(source := broker.new_topic(), target := broker.new_topic())
        broker.send(source, payments(range(200)), key="card")
        logged(200)
        broker.line.cut()
        outbox.append((target, payment["card"], json.dumps(payment)) for payment in payments(range(200, 300)))
        wait_until(outbox.errors, "sending to fail")

        broker.line.mend()
        broker.send(source, payments(range(300, 400)), key="card")

        logged(300)
        assert by_card(first_deliveries(broker, target)) == by_card(payments(range(400)))


def test_a_killed_bridge_is_taken_over_and_a_stopped_one_drains(postgresql, broker, casewright):
    casewright.env |= broker.environment() | {"DATABASE_URL": postgresql}
    relay(source := broker.new_topic(), target := broker.new_topic())
    with casewright.started("kafka") as killed:
        broker.send(source, payments(range(500)), key="card")
        wait_until(Event.objects.exists, "the first events")
        killed.kill()
    broker.send(source, payments(range(500, 600)), key="card")

    with casewright.started("kafka") as heir:
        logged(600)
        assert by_card(first_deliveries(broker, target)) == by_card(payments(range(600)))

    assert (heir.returncode, broker.committed(source, casewright.env["CASEWRIGHT_KAFKA_GROUP"])) == (0, 600)


@pytest.mark.parametrize(
    ("environment", "advice"),
    [({}, "set KAFKA_BOOTSTRAP_SERVERS"), ({"KAFKA_BOOTSTRAP_SERVERS": "127.0.0.1:port"}, "host:port")],
)
def test_the_command_says_what_it_needs(casewright, environment, advice):
    casewright.env |= environment

    assert advice in casewright("kafka", check=False, timeout=60).stderr


def test_a_record_that_the_client_finds_too_large_is_set_aside_and_the_next_goes_out(sqlite, broker, bridging):
    topic = broker.new_topic(1)
    outbox.append([(topic, "key", "x" * 2**22), (topic, "key", "next")])

    with bridging(broker):
        wait_until(set_aside.waiting().exists, "the refusal", 10)
        assert [record.value for record in broker.read(topic, 1)] == [b"next"]
