"""The live rule files, as an analyst sees them."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.db.models import Max

from bpmn.errors import NotFound
from orchestrator import catalog, clock, monitors
from orchestrator.catalog.models import Kind, Version
from orchestrator.events import rules_of
from orchestrator.events.models import Event
from orchestrator.monitors.models import Monitor
from orchestrator.rules import Publication, RuleFile
from orchestrator.rules.derivations import Row
from orchestrator.rules.document import Entry, read_document, unknown
from orchestrator.rules.rule_file import Route
from orchestrator.rules.times import BEGINNING_US, from_us, to_us
from orchestrator.rules.topics import Post, Production


@dataclass(frozen=True)
class Progress:
    position: int
    lag: int
    """How many positions of the log lie ahead of it."""
    clock: datetime | None
    holder: str | None
    """None while no monitor runs."""
    error: str | None


@dataclass(frozen=True)
class LiveFile:
    """Made for one request: it reads its monitor's state once."""

    version: Version

    @property
    def name(self) -> str:
        return self.version.key

    @cached_property
    def rules(self) -> RuleFile:
        return rules_of(self.version)

    @cached_property
    def monitor(self) -> Monitor | None:
        return Monitor.objects.filter(key=self.name).first() if self.rules.rule_set else None

    @cached_property
    def log_end(self) -> int:
        return monitors.log_end()

    @cached_property
    def now_us(self) -> int:
        """The monitor's clock. Without one, the time of the latest event, so that loaded history can be looked at."""
        if self.monitor and self.monitor.clock_us > BEGINNING_US:
            return self.monitor.clock_us
        logged = (Event.objects.filter(type=name).aggregate(last=Max("time_us")) for name in self.rules.event_types)
        return max((found["last"] for found in logged if found["last"] is not None), default=to_us(clock.now()))

    @property
    def now(self) -> datetime:
        return self.time(self.now_us)

    @property
    def zone(self) -> ZoneInfo:
        return next(iter(self.rules.event_types.values())).zone

    def time(self, time_us: int) -> datetime:
        return from_us(time_us, self.zone)

    @property
    def progress(self) -> Progress | None:
        if (monitor := self.monitor) is None:
            return None
        is_held = monitor.held_until is not None and monitor.held_until > clock.now()
        return Progress(
            monitor.position,
            max(self.log_end - monitor.position, 0),
            self.now if monitor.clock_us > BEGINNING_US else None,
            monitor.holder if is_held else None,
            monitor.error,
        )

    @cached_property
    def situations(self) -> dict[str, tuple[Row, ...]]:
        """The published ones first, and then from the end of the file, as a rule tends to follow those that it uses."""
        rules = self.rules.rule_set.rules if self.rules.rule_set else {}
        return dict(sorted(rules.items(), key=lambda rule: (rule[0] not in self.rules.routes, -rule[1][0].line)))

    def rows_of(self, situation: str) -> tuple[Row, ...]:
        if situation not in self.situations:
            raise NotFound(unknown("rule", situation, self.situations))
        return self.situations[situation]

    def destinations(self, event_type: str) -> list[str]:
        """Where its events go, in words."""
        return [destination(route) for route in self.rules.routes.get(event_type, ())]

    def seconds_in(self, rule: str) -> float:
        """That its monitors have spent on it."""
        return float(self.monitor.figures.get(rule, {}).get("seconds", 0)) if self.monitor else 0

    @cached_property
    def document(self) -> dict[str, Entry]:
        return read_document(self.version.content()).entries()

    @cached_property
    def entity_kinds(self) -> dict[str, list[str]]:
        """By what a key is made of, the types of event that can be found by it. The one with most comes first."""
        kinds: dict[str, list[str]] = {}
        for event_type, by in sorted(self.rules.lookups):
            # A set of tags is no entity; the Measures page finds those.
            if by and not by.startswith("index_of_tags("):
                kinds.setdefault(by, []).append(event_type)
        return dict(sorted(kinds.items(), key=lambda kind: -len(kind[1])))

    def entity_kind(self, by: str | None) -> str:
        if (by := by or next(iter(self.entity_kinds), "")) not in self.entity_kinds:
            raise NotFound(unknown("kind of entity", by, self.entity_kinds))
        return by


def destination(route: Route) -> str:
    match route:
        case Publication(message):
            return f"the process that takes the message “{message}”"
        case Production(topic):
            return f"the Kafka topic “{topic}”"
        case Post(url):
            return f"a URL at {urlsplit(url).hostname}"
    return f"the data provider “{route.provider}”"


def live_files() -> list[LiveFile]:
    """Those with rules first."""
    files = [file for file in map(LiveFile, catalog.live(Kind.RULES)) if file.rules.event_types]
    return sorted(files, key=lambda file: not file.situations)


def find_file(name: str) -> LiveFile:
    files = {file.name: file for file in live_files()}
    if name not in files:
        raise NotFound(unknown("rule file", name, files))
    return files[name]
