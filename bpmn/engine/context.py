"""What a step is handed by its caller."""

from typing import Protocol

from bpmn.calendars import Calendar
from bpmn.diagram import Process
from bpmn.dmn import Decision


class Catalog(Protocol):
    """Deployed definitions. `caller` is the version of the process that asks."""

    def process(self, version: int) -> Process: ...

    def find_process(self, key: str, caller: int) -> int | None: ...

    def find_decision(self, key: str, caller: int) -> Decision | None: ...

    def find_calendar(self, key: str, caller: int) -> Calendar | None: ...
