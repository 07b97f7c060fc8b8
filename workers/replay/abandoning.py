"""Cases that only the draft has. Nobody has answered them, and left open they would swallow each later alert."""

from collections.abc import Mapping
from heapq import heappop, heappush

from orchestrator.database import query
from orchestrator.replay.outcomes import twin_name
from orchestrator.replay.tape import Stretch
from orchestrator.rules.times import END_US


class Abandoning:
    """`open_us` says how long each kind of task usually stays open. One that nobody has ever done stays for good."""

    def __init__(self, open_us: Mapping[str, int]) -> None:
        self.open_us = open_us
        self.live: dict[str, list[tuple[int, int]]] = {}
        """By name, from when to when a live case was open."""
        self.checks: list[tuple[int, int, int, str]] = []
        self.seen = 0

    def expect(self, stretch: Stretch) -> None:
        for name, since_us, until_us in stretch.cases:
            self.live.setdefault(name, []).append((since_us, until_us or END_US))

    @property
    def next_us(self) -> int:
        return self.checks[0][0] if self.checks else END_US

    def watch(self, now_us: int, origins: Mapping[int, int]) -> None:
        sql = """SELECT t.id, r.id, i.process || ' ' || t.element, r.process, r.business_key
                 FROM orchestrator_task t JOIN orchestrator_instance i ON i.id = t.instance_id
                 JOIN orchestrator_instance r ON r.id = t.root_id
                 WHERE t.id > %s AND r.start_key || '' IS NOT NULL ORDER BY t.id"""
        for task, root, place, process, key in query(sql, self.seen) if self.open_us else ():
            self.seen = task
            if place in self.open_us:
                twin = twin_name(origins.get(root), process, key)
                heappush(self.checks, (now_us + self.open_us[place] + 1, task, root, twin))

    def due(self, now_us: int) -> list[int]:
        """The roots whose task has been open for its usual time, and whose key has no open live case."""
        due = {}
        while self.next_us <= now_us:
            _, task, root, name = heappop(self.checks)
            until_us = max((until for since, until in self.live.get(name, ()) if since <= now_us), default=0)
            if until_us < now_us:
                due[task] = root
            elif until_us < END_US:
                heappush(self.checks, (until_us + 1, task, root, name))
        sql = "SELECT DISTINCT root_id FROM orchestrator_task WHERE id = ANY(%s) AND ended_at IS NULL"
        return [root for (root,) in query(sql, list(due))] if due else []

    def forget_before(self, now_us: int) -> None:
        self.live = {name: spans for name, spans in self.live.items() if spans[-1][1] >= now_us}
