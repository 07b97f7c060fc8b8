from orchestrator import clock
from orchestrator.events.models import Event
from orchestrator.monitors.models import Partition
from orchestrator.rules.times import to_us
from orchestrator.streams.models import SetAside
from tests.support.rules import deploy_rules
from tests.support.servers import wait_until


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
