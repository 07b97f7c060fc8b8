"""Recorded starts and answers, given to the draft's instances at the time at which they came."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from heapq import heappop, heappush
from itertools import count

from orchestrator import processes
from orchestrator.database import query
from orchestrator.people.actors import SYSTEM, Actor
from orchestrator.processes import models
from orchestrator.replay import acts
from orchestrator.replay.acts import Answer, Start
from orchestrator.replay.outcomes import twin_name
from orchestrator.replay.tape import LAG_US, Stretch
from orchestrator.rules.times import DEFAULT_ZONE, END_US, local_to_us
from workers.replay.fitting import WORKER, Running, Wait, command_for

# A worker that answered this fast does so at once, which lets the events around it stay in one batch.
QUICK_US = 1_000_000

WAITS = {
    acts.JOB: ("orchestrator_job", "w.element", "w.topic", ""),
    acts.TASK: ("orchestrator_task", "w.element", "''", "AND w.ended_at IS NULL"),
    acts.MESSAGE: ("orchestrator_subscription", "w.name", "''", ""),
}


class StandIns:
    def __init__(self, starts: Mapping[str, Collection[str]], own_topics: Collection[str]) -> None:
        """`starts` has the start events of each of the draft's processes."""
        self.starts, self.own_topics = starts, own_topics
        self.agenda: list[tuple[int, int, Start | Answer]] = []
        self.order = count()
        self.offered: dict[str, list[Answer]] = defaultdict(list)
        """By the root's name, those whose time has come and that nothing has taken."""
        self.touched: set[str] = set()
        self.origins: dict[int, int] = {}
        self.roots: dict[str, int] = {}
        """Of the recorded starts: the live id by the draft's, and the draft's by name."""
        self.refused: list[tuple[Start, str]] = []
        self.seen = dict.fromkeys(WAITS, 0)

    def expect(self, stretch: Stretch) -> None:
        for act in stretch.acts:
            if isinstance(act, Answer) and act.kind == acts.JOB and act.took_us <= QUICK_US:
                self.offered[act.name].append(act)
                self.touched.add(act.name)
            else:
                heappush(self.agenda, (act.at_us, next(self.order), act))

    @property
    def next_us(self) -> int:
        return self.agenda[0][0] if self.agenda else END_US

    def names(self) -> set[str]:
        """Of the roots that may yet get an answer."""
        return self.offered.keys() | {act.name for _, _, act in self.agenda if isinstance(act, Answer)}

    def come(self, answers_by_us: int, starts_by_us: int) -> None:
        """Those that are next, in their order."""
        starts = []
        while self.agenda and self.next_us <= (starts_by_us if isinstance(self.agenda[0][2], Start) else answers_by_us):
            if isinstance(act := heappop(self.agenda)[2], Start):
                starts.append(act)
            else:
                self.offered[act.name].append(act)
                self.touched.add(act.name)
        for start, placed in zip(starts, processes.apply(list(map(self.command_to, starts))), strict=True):
            if isinstance(placed, Exception):
                self.refused.append((start, str(placed)))
            elif placed.started:
                self.origins[placed.instance], self.roots[f"#{start.root}"] = start.root, placed.instance
                self.touched.add(f"#{start.root}")

    def command_to(self, start: Start) -> processes.Command:
        actor = Actor(start.actor, SYSTEM.roles)
        if start.address:
            return processes.SendMessage(*start.address, start.variables, business_key=start.business_key, actor=actor)
        element = start.element if start.element in self.starts.get(start.process, ()) else None
        return processes.StartProcess(start.process, start.variables, start.business_key, element=element, actor=actor)

    def forget(self, roots: Iterable[int]) -> None:
        for root in roots:
            if live := self.origins.pop(root, None):
                del self.roots[f"#{live}"]
                self.offered.pop(f"#{live}", None)

    def forget_before(self, now_us: int) -> None:
        """What belongs to live instances that have long ended, and have no twin here."""
        over = [name for name, each in self.offered.items() if (each[-1].until_us or END_US) < now_us - 2 * LAG_US]
        for name in set(over) - self.running(over).keys():
            del self.offered[name]

    def give(self) -> bool:
        """One answer to each instance that has a wait for it. Says whether there was any."""
        if self.offered:
            self.touched.update(self.newly_waiting())
        names, self.touched = self.touched & self.offered.keys(), set()
        running = self.running(names)
        waits = self.waits_of([root.id for root in running.values()])
        given = [(name, found) for name, root in running.items() if (found := self.match(name, root, waits[root.id]))]
        if not given:
            return False
        commands = sorted((command for _, command in given), key=lambda command: type(command).__name__)
        jobs = [command.id for command in commands if isinstance(command, processes.commands.OnJob)]
        models.Job.objects.filter(id__in=jobs).update(worker=WORKER)
        # One that the draft refuses, as for four-eyes, is no answer to it. Its wait stays.
        processes.apply(commands)
        self.touched.update(name for name, _ in given)
        return True

    def newly_waiting(self) -> Iterator[str]:
        for kind, (table, _, topic, _) in WAITS.items():
            sql = f"""SELECT w.id, r.id, r.process, r.business_key, {topic} FROM {table} w
                      JOIN orchestrator_instance r ON r.id = w.root_id WHERE w.id > %s ORDER BY w.id"""
            for id, root, process, key, its_topic in query(sql, self.seen[kind]):
                self.seen[kind] = id
                if its_topic not in self.own_topics:
                    yield self.name_of(root, process, key)

    def running(self, names: Collection[str]) -> dict[str, Running]:
        """Of several roots with one name, no answer can be told to be whose."""
        ids = [self.roots[name] for name in names if name in self.roots]
        keys = [key for name in names if (key := name.partition(" ")[2])]
        sql = "SELECT id, started_at, snapshot, process, business_key FROM orchestrator_instance WHERE state = 'active'"
        found: dict[str, dict[int, Running]] = defaultdict(dict)
        for column, values in (("id", ids), ("business_key", keys)):
            for id, at, snapshot, process, key in (
                query(f"{sql} AND call = 0 AND {column} = ANY(%s)", values) if values else ()
            ):
                found[self.name_of(id, process, key)][id] = Running(id, local_to_us(at, DEFAULT_ZONE), snapshot)
        return {name: roots.popitem()[1] for name, roots in found.items() if len(roots) == 1 and name in names}

    def name_of(self, root: int, process: str, business_key: str) -> str:
        return twin_name(self.origins.get(root), process, business_key)

    def waits_of(self, roots: list[int]) -> dict[int, list[Wait]]:
        waits = defaultdict(list)
        for kind, (table, to, topic, is_open) in WAITS.items() if roots else ():
            sql = f"SELECT w.root_id, {to}, w.id, w.token, {topic} FROM {table} w WHERE w.root_id = ANY(%s) {is_open}"
            for root, *wait in query(f"{sql} ORDER BY w.id", roots):
                waits[root].append(Wait(kind, *wait))
        return waits

    def match(self, name: str, root: Running, waits: list[Wait]) -> processes.Command | None:
        """The oldest answer that fits, which is then used up."""
        answers = self.offered[name]
        for at, answer in enumerate(answers):
            # It was for an earlier instance with the same key.
            if root.id not in self.origins and (answer.until_us or END_US) + LAG_US < root.started_us:
                continue
            if command := command_for(answer, root, waits):
                del answers[at]
                if not answers:
                    del self.offered[name]
                return command
        return None
