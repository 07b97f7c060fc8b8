"""One instance's new facts, turned into counts, a path, its open stays and its searchable variables.

It reads the stored form of the facts, as making their objects would cost more than all the rest.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from bpmn.engine.effects import ProcessMigrated
from bpmn.feel import Variables
from bpmn.feel.codec import TAG
from orchestrator.processes.history import WITH_VALUES
from orchestrator.reports.models import Measure
from orchestrator.reports.periods import MINUTE_MS
from orchestrator.reports.tallies import Additions, band_of
from orchestrator.reports.terms import digest

STARTED, COMPLETED, CANCELLED = Measure.STARTED.value, Measure.COMPLETED.value, Measure.CANCELLED.value
ENTERED, LEFT, INTERRUPTED = Measure.ENTERED.value, Measure.LEFT.value, Measure.INTERRUPTED.value
TAKEN, CYCLE, PATH = Measure.TAKEN.value, Measure.CYCLE.value, Measure.PATH.value
MIGRATED = WITH_VALUES[ProcessMigrated]


@lru_cache(maxsize=1024)
def path_row(process: str, reached: tuple[str, ...]) -> tuple[int, str, str]:
    elements = f" {' '.join(reached)} "
    return digest(process + elements), process, elements


@dataclass(slots=True)
class Progress:
    """A trace, while it is read further."""

    instance: int
    process: str
    version: int
    is_called: bool
    started_ms: int = 0
    last_step: int = 0
    is_new: bool = True
    has_begun: bool = False
    ended_ms: int | None = None
    cycle_ms: int | None = None
    reached: dict[str, None] = field(default_factory=dict)
    stays: dict[int, tuple[int, str, int]] = field(default_factory=dict)
    """By token: the version, the element, and since when."""
    changed: Variables = field(default_factory=dict)

    @property
    def path(self) -> tuple[int, str, str]:
        return path_row(self.process, tuple(self.reached))

    def begin(self, version: int, at_ms: int, additions: Additions) -> None:
        self.version, self.started_ms, self.has_begun = version, at_ms, True
        additions.sheets[version, at_ms // MINUTE_MS][STARTED, ""].append(0)


def read_facts(facts: list[list[Any]], at_ms: int, calls: dict[int, Progress], additions: Additions) -> None:
    """`calls` holds the instances of one tree."""
    call, progress = None, None
    for fact in facts:
        letter = fact[0]
        if letter == "n":
            continue
        if fact[1] != call:
            call = fact[1]
            if progress := calls.get(call):
                sheet = additions.sheets[progress.version, at_ms // MINUTE_MS]
        if progress is None:
            # It was called, and has been removed with its deployment.
            continue
        if letter == "e":
            _, _, token, element, _, is_body = fact
            progress.reached[element] = None
            # Of a loop or multi-instance, each item counts.
            if not is_body:
                progress.stays[token] = progress.version, element, at_ms
                sheet[ENTERED, element].append(0)
        elif letter == "l":
            if stay := progress.stays.pop(fact[2], None):
                sheet[INTERRUPTED if fact[4] else LEFT, stay[1]].append(max(at_ms - stay[2], 0))
        elif letter == "f":
            sheet[TAKEN, fact[2]].append(0)
        elif letter == "v":
            _, _, scope, variables, removed = fact
            if scope == call:
                progress.changed.update(variables[TAG][1:] if TAG in variables else variables)
                for name in removed:
                    progress.changed[name] = []
        elif letter == "x":
            progress.ended_ms, lasted_ms = at_ms, max(at_ms - progress.started_ms, 0)
            sheet[CANCELLED if fact[2] is None else COMPLETED, ""].append(lasted_ms)
            if fact[2] is not None:
                progress.cycle_ms = lasted_ms
                sheet[CYCLE, str(band_of(lasted_ms))].append(lasted_ms)
                sheet[PATH, str(progress.path[0])].append(lasted_ms)
        elif letter == "c":
            progress.begin(fact[3], at_ms, additions)
            call = None
        elif letter == MIGRATED:
            migrate(progress, fact[3], dict(fact[4]))
            call = None


def migrate(progress: Progress, target: int, moved: dict[int, str]) -> None:
    """A stay goes on under its new name, and counts for the version that it ends in."""
    progress.version = target
    for token, (_, element, since_ms) in progress.stays.items():
        progress.stays[token] = target, moved.get(token, element), since_ms
        progress.reached[moved.get(token, element)] = None
