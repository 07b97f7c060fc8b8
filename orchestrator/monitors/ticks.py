"""Wall time, which moves a monitor's clock only through a record in the log, and only when no event is on its way."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Min

from bpmn.feel import dumps
from orchestrator import clock
from orchestrator.database import insert_rows, look_up, transactional
from orchestrator.events import log, rules_of
from orchestrator.events.declared import live_rules
from orchestrator.events.models import OpenLoad
from orchestrator.monitors.models import Monitor, Partition
from orchestrator.monitors.takeovers import reign
from orchestrator.rules import Event, EventType
from orchestrator.rules.batches import CLOCK
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.times import BEGINNING_US, DEFAULT_ZONE, END_US, from_us, to_us
from orchestrator.rules.topics import EventTopic

# The clock stays this far behind, for events that are on their way.
GRACE = timedelta(seconds=5)
# Stands for the partitions of a topic that the broker does not have.
NO_PARTITION = -1


def wall_time_us(monitor: Monitor, rules: RuleSet) -> int:
    """The time up to which no event can be missing."""
    settled = clock.now() - GRACE
    if monitor.fed_at > settled or OpenLoad.objects.exists():
        return BEGINNING_US
    return min([to_us(settled), *topics_read_until_us(rules)])


def exact_time_us(monitor: Monitor, rules: RuleSet) -> int:
    """For a test's clock, on which nothing is ever on its way."""
    return to_us(clock.now())


def topics_with(types: set[str]) -> set[str]:
    consumed = (pair for file in live_rules() for pair in file.consumed.items())
    return {topic for topic, of in consumed if isinstance(of, EventTopic) and not types.isdisjoint(of.types)}


def topics_for_rules() -> set[str]:
    return topics_with({name for file in live_rules() if file.rule_set for name in file.rule_set.inputs})


def topics_read_until_us(rules: RuleSet) -> Iterator[int]:
    for topic in topics_with(rules.inputs):
        first = Partition.objects.filter(topic=topic).aggregate(first=Min("read_until_us"))["first"]
        if first is not None or settings.KAFKA_SERVERS:
            yield BEGINNING_US if first is None else first


@transactional
def note_read(partitions: Mapping[tuple[str, int], datetime | None]) -> None:
    """By topic and number: when each last held nothing that is not stored. None for one that others read."""
    rows = [(*partition, to_us(until) if until else BEGINNING_US) for partition, until in sorted(partitions.items())]
    later = "excluded.read_until_us > orchestrator_partition.read_until_us"
    update = f"ON CONFLICT (topic, number) DO UPDATE SET read_until_us = excluded.read_until_us WHERE {later}"
    insert_rows(Partition, ("topic", "number", "read_until_us"), rows, update)
    existing = {topic for topic, number in partitions if number != NO_PARTITION}
    Partition.objects.filter(topic__in=existing, number=NO_PARTITION).delete()


def log_time(monitor: Monitor, time_us: int) -> None:
    event = Event(CLOCK, f"{monitor.id} {monitor.position} {time_us}", time_us, {"rules": monitor.key})
    log.append([log.Checked(EventType(CLOCK, {}), event, dumps(event.fields), None)], {}, {})


def rules_for(monitor: Monitor) -> RuleSet | None:
    version, _ = reign(monitor)
    return rules_of(version).rule_set if version else None


def next_due_us(monitor: Monitor, rules: RuleSet) -> int:
    if monitor.clock_us == BEGINNING_US:
        # The first event sets the clock, as it may be history. A file with only schedules will get none.
        due = [END_US if rules.inputs else BEGINNING_US]
    else:
        due = [known.schedule.next_us(monitor.clock_us) for known in rules.types.values() if known.schedule]
    [(first,)] = look_up("SELECT min(due_us) FROM orchestrator_pendingtimer WHERE monitor_id = %s", monitor.id)
    return min([*due, END_US if first is None else first])


def coming_after(now: datetime) -> Iterator[datetime]:
    """For each monitor, the moment at which its clock will have passed its next timer."""
    for monitor in Monitor.objects.all():
        if (rules := rules_for(monitor)) and to_us(now) <= (due_us := next_due_us(monitor, rules)) < END_US:
            yield from_us(due_us + 1, DEFAULT_ZONE).astimezone(now.tzinfo)
