"""Events on their way to a URL or a data provider: rows that commit with the event, and go once it has arrived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from msgspec import json

from orchestrator import clock
from orchestrator.database import execute, insert_rows, look_up, query, transactional
from orchestrator.events import stored
from orchestrator.events.models import Delivery
from orchestrator.rules import Event
from orchestrator.rules.rule_file import Route
from orchestrator.rules.topics import Call, Post

LEASE = timedelta(seconds=30)
ATTEMPTS_MAX = 12
RETRY_DELAY_S_MAX = 900
# Patterns for stored routes.
ALL, POSTS, CALLS = "%", '{"url":%', '{"provider":%'


@dataclass(frozen=True)
class Attempt:
    id: int
    number: int
    route: Post | Call
    event: Event


def add(events: Sequence[Event], routes: Mapping[str, Sequence[Route]]) -> None:
    """Within the transaction that logs them."""
    ways = {name: [json.encode(to).decode() for to in routes[name] if isinstance(to, Post | Call)] for name in routes}
    if any(ways.values()):
        rows = [(event.position, way, 0, clock.now()) for event in events for way in ways.get(event.type, ())]
        insert_rows(Delivery, ("position", "route", "attempts", "available_at"), rows)


def route_in(text: str) -> Post | Call:
    return json.decode(text, type=Post) if "url" in json.decode(text) else json.decode(text, type=Call)


def is_any_due(kind: str = ALL) -> bool:
    sql = "SELECT 1 FROM orchestrator_delivery WHERE available_at <= %s AND route LIKE %s LIMIT 1"
    return bool(look_up(sql, clock.now(), kind))


@transactional
def claim(limit: int, kind: str = ALL) -> list[Attempt]:
    """One whose event has been erased is dropped."""
    now = clock.now()
    sql = """SELECT id, attempts, route, position FROM orchestrator_delivery WHERE available_at <= %s
        AND route LIKE %s ORDER BY available_at, id LIMIT %s FOR UPDATE SKIP LOCKED"""
    rows = query(sql, now, kind, limit)
    events = {event.position: event for event in stored.at_positions({position for *_, position in rows})}
    Delivery.objects.filter(id__in=[id for id, *_, position in rows if position not in events]).delete()
    sql = "UPDATE orchestrator_delivery SET attempts = attempts + 1, available_at = %s WHERE id = ANY(%s)"
    execute(sql, now + LEASE, [id for id, *_ in rows])
    return [Attempt(id, n + 1, route_in(route), events[at]) for id, n, route, at in rows if at in events]


def end(attempt: Attempt) -> bool:
    """False if another worker has taken it since."""
    return bool(Delivery.objects.filter(id=attempt.id, attempts=attempt.number).delete()[0])


def try_later(attempt: Attempt, error: str) -> None:
    later = clock.now() + timedelta(seconds=min(2**attempt.number, RETRY_DELAY_S_MAX))
    Delivery.objects.filter(id=attempt.id, attempts=attempt.number).update(available_at=later, error=error)


def untried_targets(last: int) -> list[str]:
    """The URLs and providers whose first answer about an event up to that position is awaited."""
    waiting = Delivery.objects.filter(position__lte=last, error=None).values_list("route", flat=True).distinct()
    return sorted({to.url if isinstance(to, Post) else to.provider for to in map(route_in, waiting)})
