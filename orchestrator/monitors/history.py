"""The log in the order of its events' own times, as one monitor has seen it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import groupby

from bpmn.feel import loads
from orchestrator.database import query
from orchestrator.events import stored
from orchestrator.monitors.models import Monitor
from orchestrator.rules import Event
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.evaluator import SHIFT
from orchestrator.rules.times import BEGINNING_US

WITHIN = "e.type = %s AND e.time_us > %s AND e.time_us <= %s"


@dataclass(frozen=True)
class History:
    monitor: Monitor
    rules: RuleSet
    log_end: int
    """What the file has derived counts up to here; all else only up to the monitor's position."""
    until_us: int

    def count(self, types: Collection[str]) -> int:
        sql = f"SELECT count(*) FROM orchestrator_event e WHERE {WITHIN} AND e.position + 0 <= %s"
        return sum(query(sql, name, BEGINNING_US, self.until_us, self._last(name))[0][0] for name in types)

    def instants(self, types: Collection[str]) -> Iterator[list[Event]]:
        """The events of each time together, in the order in which the monitor had them."""
        entries = merge(*(self._of(name) for name in types), key=lambda entry: entry[:2])
        for _, alike in groupby(entries, key=lambda entry: entry[0]):
            yield [event for _, _, event in alike]

    def _last(self, name: str) -> int:
        return self.log_end if self.rules.types[name].is_derived else self.monitor.position

    def _of(self, name: str) -> Iterator[tuple[int, int, Event]]:
        """A chunk ends with an instant, as the index knows no order within one."""
        edge = f"SELECT e.time_us FROM orchestrator_event e WHERE {WITHIN} ORDER BY e.time_us LIMIT 1 OFFSET %s"
        chunk = f"""SELECT e.time_us, e.position, e.event_id, e.fields,
            (SELECT d.place FROM orchestrator_derivation d WHERE d.position = e.position AND d.monitor_id + 0 = %s)
            FROM orchestrator_event e WHERE {WITHIN} AND e.position + 0 <= %s"""
        after_us = BEGINNING_US
        while after_us < self.until_us:
            [(last_us,)] = query(edge, name, after_us, self.until_us, stored.CHUNK) or [(self.until_us,)]
            rows = query(chunk, self.monitor.id, name, after_us, last_us, self._last(name))
            for time_us, position, id_, fields, place in sorted(rows, key=lambda r: (r[0], r[4] or r[1] << SHIFT)):
                yield time_us, place or position << SHIFT, Event(name, id_, time_us, loads(fields), position)
            after_us = last_us
