"""The side table through which windows and the case page find events by a field."""

from collections import defaultdict
from collections.abc import Iterable

from orchestrator.database import delete_rows, insert_rows, look_up, query, transactional
from orchestrator.events import stored
from orchestrator.events.models import Key, Lookup
from orchestrator.rules import Event, RuleFile
from orchestrator.rules.times import DAY_US

COLUMNS = ("day", "digest", "time_us", "position")


def insert_keys(events: Iterable[Event], lookups: Iterable[tuple[str, str]]) -> None:
    insert_rows(Key, COLUMNS, keys_of(events, lookups))


def delete_keys(events: Iterable[Event]) -> None:
    delete_rows(Key, COLUMNS, keys_of(events, query("SELECT type, field FROM orchestrator_lookup")))


def keys_of(events: Iterable[Event], lookups: Iterable[tuple[str, str]]) -> list[tuple[int, int, int, int]]:
    fields = defaultdict(list)
    for event_type, field in lookups:
        fields[event_type].append(field)
    return [
        (event.time_us // DAY_US, stored.digest(event.type, field, key), event.time_us, event.position)
        for event in events
        for field in fields[event.type]
        for key in event.keys(field)
    ]


def index_keys(rules: RuleFile) -> None:
    """Make the whole log findable by the fields that this file goes by. It carries on where it was interrupted."""
    for event_type, field in sorted(
        rules.lookups - set(look_up("SELECT type, field FROM orchestrator_lookup WHERE unindexed = 0"))
    ):
        while index_some(event_type, field):
            pass


@transactional
def index_some(event_type: str, field: str) -> bool:
    """Returns whether there is more. Writers wait for one chunk only, unless the caller has a transaction open."""
    position = stored.lock_log().position
    lookup, _ = Lookup.objects.get_or_create(type=event_type, field=field, defaults={"unindexed": position})
    rest = max(lookup.unindexed - stored.CHUNK, 0)
    insert_keys([event for event, _ in stored.between(rest, lookup.unindexed, [event_type])], [(event_type, field)])
    Lookup.objects.filter(id=lookup.id).update(unindexed=rest)
    return rest > 0
