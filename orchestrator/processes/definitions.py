"""The catalog, as the engine sees it."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from bpmn.calendars import Calendar
from bpmn.diagram import Process
from bpmn.dmn import Decision
from bpmn.engine.tokens import Fault
from orchestrator.catalog import Catalog, calendar_of, decision_of, process_of
from orchestrator.catalog.models import Kind


@dataclass(frozen=True)
class Definitions:
    catalog: Catalog
    started_at_revision: int
    suspended_versions: Callable[[], Container[int]] = frozenset

    def process(self, version: int) -> Process:
        return process_of(self.catalog.version(version))

    def find_process(self, key: str, caller: int) -> int | None:
        version = self.catalog.used_by(caller, self.started_at_revision, Kind.PROCESS, key)
        if version and version.id in self.suspended_versions():
            raise Fault(f"the process {key} is suspended; resume it and retry")
        return version.id if version else None

    def find_decision(self, key: str, caller: int) -> Decision | None:
        version = self.catalog.used_by(caller, self.started_at_revision, Kind.DECISION, key)
        return decision_of(version) if version else None

    def find_calendar(self, key: str, caller: int) -> Calendar | None:
        version = self.catalog.used_by(caller, self.started_at_revision, Kind.CALENDAR, key)
        return calendar_of(version) if version else None
