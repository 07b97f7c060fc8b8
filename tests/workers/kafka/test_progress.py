from datetime import timedelta
from threading import Event as Flag

import pytest

from orchestrator import clock
from orchestrator.events.models import Event
from orchestrator.monitors.models import Partition
from orchestrator.repair import lags
from orchestrator.rules.times import to_us
from orchestrator.streams.models import SetAside
from tests.support.rules import deploy_rules
from tests.support.servers import wait_until
from workers.kafka import consuming

pytestmark = pytest.mark.slow


def test_a_partition_counts_as_read_once_its_events_are_stored_or_set_aside(sqlite, broker, bridging):
    topic = broker.new_topic()
    rules = "events: {Pay: {fields: {card: string}}}\nrules: {Any: {each: Pay, emit: {}}}\n"
    deploy_rules(rules + f"consume: {{{topic}: {{event: Pay}}}}")
    broker.send(topic, [*({"card": f"C{n}"} for n in range(50)), {"card": "C1", "time": "2199-01-01"}], key="card")
    read = Partition.objects.filter(topic=topic, read_until_us__gte=to_us(clock.now()))

    with bridging(broker):
        wait_until(lambda: read.count() == 4, "every partition to be read")
        assert Event.objects.count() == 50
        assert "would move the rules' clock" in SetAside.objects.get().reason


def test_the_bridge_stores_how_far_it_is_behind_also_while_it_is_paused(sqlite, broker, bridging, monkeypatch):
    topic, resumed = broker.new_topic(partitions=1), Flag()
    deploy_rules(f"events: {{Pay: {{fields: {{card: string}}}}}}\nconsume: {{{topic}: {{event: Pay}}}}")
    # Tansu says that a partition ends after the first record of its last batch, so that batch has only one.
    for cards in (range(49), [49]):
        broker.send(topic, [{"card": f"C{n}"} for n in cards])
    monkeypatch.setattr(consuming, "MEASURE_LAG_EVERY", timedelta())
    monkeypatch.setattr(consuming.Intake, "is_overloaded", lambda self: not resumed.is_set())

    with bridging(broker):
        wait_until(lambda: [each.behind for each in lags.inbound()] == [50], "the lag to be stored")
        resumed.set()
        wait_until(lambda: [each.behind for each in lags.inbound()] == [0], "the bridge to catch up")
        assert Event.objects.count() == 50
