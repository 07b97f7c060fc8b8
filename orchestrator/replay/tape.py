"""The stored period, read once and in order, a stretch at a time."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

from django.db.models import Max, Min, Q
from msgspec import Struct

from bpmn.feel import dumps, loads
from orchestrator import catalog
from orchestrator.database import query
from orchestrator.events.models import Quiet
from orchestrator.monitors.models import Monitor
from orchestrator.processes.models import Instance
from orchestrator.replay.acts import Answer, Recollection, Start, is_automatic
from orchestrator.replay.outcomes import Outcome, Root, outcomes_of, roots_in, twin_name
from orchestrator.replay.period import Period, moment
from orchestrator.replay.sides import Side
from orchestrator.rules.batches import CLOCK
from orchestrator.rules.times import BEGINNING_US, END_US, to_us

STRETCH = 4000
# How long after its cause something may begin, when workers are behind.
LAG_US = 3600 * 10**6


class Recorded(NamedTuple):
    position: int
    type: str
    id: str
    time_us: int
    fields: str
    logged_us: int
    is_quiet: bool = False
    """It only fills windows."""
    is_echo: bool = False
    """A process emitted it, or a provider gave it as its reply."""
    needs_cause: bool = False
    """What caused it is replayed, so it is logged only if that causes it again."""
    is_reply: bool = False


class Stretch(Struct):
    events: list[Recorded]
    acts: list[Start | Answer] = []
    cases: list[tuple[str, int, int | None]] = []
    """The name of each live instance that holds a key, and when it began and ended."""
    until_us: int = BEGINNING_US
    """All that happened before this time has been read by now."""
    earliest_us: int = BEGINNING_US
    """No event that may ask for features, here or later, has an earlier time."""


class Tape:
    """`on_outcomes` is given what came of the live instances, as they are read."""

    def __init__(
        self,
        live: Side,
        draft: Side,
        period: Period,
        own_topics: Collection[str],
        on_outcomes: Callable[[Iterator[Outcome]], None],
    ) -> None:
        self.live, self.draft, self.period = live, draft, period
        self.own_topics, self.on_outcomes = own_topics, on_outcomes
        self.types = draft.inputs | (set() if period.is_recorded else live.inputs)
        self.pages = self.running_in_period()
        self.read_ahead: list[Root] = []
        self.is_automatic = cache(self._is_automatic)

    def warm_up(self) -> Iterator[Stretch]:
        """The events before the period that its windows may hold, and all from which the rules have their state."""
        since: dict[str, int] = {}
        for side in (self.draft,) if self.period.is_recorded else (self.draft, self.live):
            for name in side.inputs:
                if (reach_us := side.reach_us(name)) != 0:
                    since_us = BEGINNING_US if reach_us is None else self.period.earliest_us - reach_us
                    since[name] = min(since.get(name, END_US), since_us)
        sql = "SELECT min(position) FROM orchestrator_event WHERE type = %s AND time_us >= %s"
        first = min(filter(None, (query(sql, *each)[0][0] for each in since.items())), default=self.period.first)
        for events in self.events(first, self.period.first - 1, since.keys()):
            # By the time of their load the rules tell whether a timer that these events set is history too.
            yield Stretch(
                [
                    Recorded(*each[:5], each.logged_us if each.is_quiet and self.period.is_recorded else 0, True)
                    for each in events
                    if each.type == CLOCK or each.time_us >= since[each.type]
                ]
            )

    def stretches(self) -> Iterator[Stretch]:
        period = self.period
        sql = f"""SELECT max(position), min(time_us) FROM orchestrator_event WHERE position >= %s AND position <= %s
                  AND type = ANY(%s) AND time_us IS NOT NULL GROUP BY position / {STRETCH}"""
        earliest = query(sql, period.first, period.last, list(self.draft.messaging | self.live.messaging))
        for events in self.events(period.first, period.last, self.types):
            if not period.is_recorded:
                events = [
                    each._replace(is_quiet=False, logged_us=each.time_us if period.is_history else each.logged_us)
                    for each in events
                ]
            until_us = max(each.logged_us for each in events)
            yield from self.instances(until_us)
            coming = (time_us for position, time_us in earliest if position >= events[0].position)
            yield Stretch(events, until_us=until_us, earliest_us=min(coming, default=BEGINNING_US))
        yield from self.instances(END_US)
        clocks = Monitor.objects.filter(key__in=self.live.rules).values_list("clock_us", flat=True)
        if (clock_us := min(max(clocks, default=BEGINNING_US), period.to_us)) > BEGINNING_US:
            yield Stretch([Recorded(period.last, CLOCK, "", clock_us, dumps({}), 0)])

    def events(self, first: int, last: int, types: Collection[str]) -> Iterator[list[Recorded]]:
        sql = """SELECT position, type, event_id, time_us, fields, logged_us, emitter FROM orchestrator_event
                 WHERE position >= %s AND position <= %s AND type || '' = ANY(%s) ORDER BY position"""
        for low in range(first, last + 1, STRETCH):
            high = min(low + STRETCH - 1, last)
            rows = [row for row in query(sql, low, high, [*types, CLOCK]) if row[3] is not None]
            rows = [row for row in rows if row[1] != CLOCK or loads(row[4])["rules"] in self.live.rules]
            loaded = Quiet.objects.filter(last__gte=low, first__lte=high).values_list("first", "last")
            quiet = {at for start, end in loaded for at in range(max(start, low), min(end, high) + 1)}
            replayed, replies = self.replayed({row[6] for row in rows if row[6]}), self.live.replies
            events = []
            for position, kind, id, time_us, fields, logged_us, emitter in rows:
                is_quiet, is_reply = position in quiet, kind in replies and not emitter
                echo = is_reply or bool(emitter), emitter in replayed or (is_reply and not is_quiet), is_reply
                events.append(Recorded(position, kind, id, time_us, fields, logged_us, is_quiet, *echo))
            if events:
                yield events

    def replayed(self, instances: set[int]) -> set[int]:
        """Those that began in the period. What any other emits would have come with the draft too."""
        sql = """SELECT i.id FROM orchestrator_instance i
                 JOIN orchestrator_instance r ON r.id = coalesce(i.root_id, i.id)
                 WHERE i.id = ANY(%s) AND r.process = ANY(%s) AND r.started_at >= %s"""
        found = query(sql, list(instances), list(self.live.processes), moment(self.period.began_us))
        return {id for (id,) in found}

    def instances(self, until_us: int) -> Iterator[Stretch]:
        """Those that have begun by then, and have not been given yet."""
        period = self.period
        end_us = min(until_us, max(period.ended_us, period.to_us) + LAG_US, period.now_us)
        while page := self.read_ahead or next(self.pages, []):
            due = next((at for at, root in enumerate(page) if to_us(root.started_at) > end_us), len(page))
            roots, self.read_ahead = page[:due], page[due:]
            if not roots:
                return
            yield self.recalled(roots, to_us(roots[-1].started_at) if until_us == END_US else BEGINNING_US)

    def running_in_period(self) -> Iterator[list[Root]]:
        """By ranges of ids, so that no plan can make a page cost more than its size."""
        period, of_live = self.period, Instance.objects.filter(process__in=self.live.processes)
        if period.from_us > BEGINNING_US:
            of_live = of_live.filter(Q(ended_at=None) | Q(ended_at__gte=moment(min(period.began_us, period.from_us))))
        of_live = of_live.exclude(start_key=None, event__isnull=False, event__lt=period.first)
        ends = of_live.aggregate(first=Min("id"), last=Max("id"))
        for first in range(ends["first"], ends["last"] + 1, STRETCH) if ends["first"] else ():
            if page := roots_in(of_live.filter(id__gte=first, id__lt=first + STRETCH)):
                yield page

    def recalled(self, roots: list[Root], until_us: int) -> Stretch:
        stretch, origins, counted = Stretch([], [], [], until_us), {}, []
        for root in roots:
            if root.event and self.is_automatic(root.version_id):
                counted.append(root)
                continue
            recollection = Recollection(root, self.live.sent, self.own_topics)
            if start := recollection.start():
                if not self.period.holds(start.at_us):
                    continue
                origins[root.id] = root.id
                stretch.acts.append(start)
            counted.append(root)
            name = twin_name(origins.get(root.id), root.process, root.business_key)
            stretch.acts += [each for each in recollection.answers(name) if start or each.at_us >= self.period.began_us]
            if root.start_key:
                stretch.cases.append((name, to_us(root.started_at), to_us(root.ended_at) if root.ended_at else None))
        if self.period.is_recorded:
            self.on_outcomes(outcomes_of(counted, origins, self.period))
        return stretch

    def _is_automatic(self, version: int) -> bool:
        return is_automatic(catalog.process_of(catalog.current().version(version)), self.own_topics)
