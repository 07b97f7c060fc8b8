"""The two solutions that a replay sets side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from bpmn.diagram import Process
from bpmn.diagram.model import Constant, Message, Signal
from orchestrator.catalog.models import Kind
from orchestrator.rules import EventType, Publication, RuleFile
from orchestrator.rules.event_types import merged_types
from orchestrator.rules.rule_file import Route
from orchestrator.rules.times import DAY_US
from orchestrator.rules.topics import Call, Post
from orchestrator.solutions import Solution, sheets
from orchestrator.solutions.checks import of_kind
from orchestrator.solutions.deploying import lint_beside_live, live_versions, read_something
from orchestrator.solutions.files import is_sheet
from orchestrator.solutions.parts import Parts, read_parts


@dataclass(frozen=True)
class Side:
    """A solution's files, with those of the solutions that it uses."""

    files: Mapping[str, bytes]

    @cached_property
    def parts(self) -> Parts:
        return read_parts(Solution("", self.files))[0]

    @cached_property
    def processes(self) -> dict[str, Process]:
        return {part.artifact.key: part.definition for part in of_kind(self.parts, Kind.PROCESS)}

    @cached_property
    def rules(self) -> dict[str, RuleFile]:
        return {part.artifact.key: part.definition for part in of_kind(self.parts, Kind.RULES)}

    @cached_property
    def types(self) -> dict[str, EventType]:
        return merged_types(declared for file in self.rules.values() for declared in file.event_types.values())

    @cached_property
    def inputs(self) -> set[str]:
        return {name for name, declared in self.types.items() if not declared.is_derived}

    @cached_property
    def watched(self) -> set[str]:
        """The inputs that its rules read."""
        return {name for file in self.rules.values() if file.rule_set for name in file.rule_set.inputs}

    @cached_property
    def messaging(self) -> set[str]:
        """The inputs that send a message."""
        return {name for name, route in self.routes() if isinstance(route, Publication)} & self.inputs

    @cached_property
    def correlates(self) -> bool:
        """Whether an input may join an instance, and so start none."""
        return any(name in self.inputs and isinstance(to, Publication) and to.correlate for name, to in self.routes())

    @cached_property
    def decisive(self) -> set[str]:
        """The derived types that count as decisions: those that are published, or else all."""
        derived = self.types.keys() - self.inputs
        return derived & {name for name, _ in self.routes()} or derived

    @cached_property
    def replies(self) -> set[str]:
        return {route.reply for _, route in self.routes() if isinstance(route, Call)}

    @cached_property
    def has_deliveries(self) -> bool:
        return any(isinstance(route, Call | Post) for _, route in self.routes())

    @cached_property
    def sent(self) -> set[str]:
        """The messages and signals that it sends itself."""
        thrown = (event for each in self.processes.values() for it in each.elements.values() for event in it.throws)
        names = (event.name for event in thrown if isinstance(event, Message | Signal))
        published = {route.message for _, route in self.routes() if isinstance(route, Publication)}
        return published | {name.value for name in names if isinstance(name, Constant)}

    @cached_property
    def awaited(self) -> set[str]:
        """The messages that a running instance may wait for."""
        starts = {(key, start.element) for key, each in self.processes.items() for start in each.starts}
        waiting = (
            it for key, each in self.processes.items() for it in each.elements.values() if (key, it.id) not in starts
        )
        names = (event.name for element in waiting for event in element.catches if isinstance(event, Message))
        return {name.value for name in names if isinstance(name, Constant)}

    def routes(self) -> Iterator[tuple[str, Route]]:
        return ((name, to) for file in self.rules.values() for name, routes in file.routes.items() for to in routes)

    def reach_us(self, event_type: str) -> int | None:
        """How far back its windows read such events. None where one of any age may matter."""
        windows = [each for file in self.rules.values() for each in file.windows.values() if event_type in each.of]
        if event_type in self.watched or self.types[event_type].identity or any(window.count for window in windows):
            return None
        # A calendar's day may be longer than 24 hours.
        return max((window.reach_us + DAY_US for window in windows), default=0)


def sides_of(solution: Solution) -> tuple[Side, Side]:
    """What is live, and what would be after a deployment. Raises with the draft's errors.

    Names are global, so the live side is whatever the draft would replace, even under another solution's name.
    """
    own = {name: content for name, content in solution.files.items() if not is_sheet(name)}
    lint_beside_live(Solution(solution.name, own))
    parts, live = read_something(Solution(solution.name, own))[0], live_versions()
    owners = sorted({live[key].deployment.solution for key in parts if key in live} or {solution.name or ""})

    def staying(but_for: Parts) -> dict[str, bytes]:
        found = [sheets.staying_files(owner, but_for, live) for owner in owners]
        return {name: content for files in found for name, content in files.items() if name.split("/")[0] not in owners}

    return Side(staying({})), Side(staying(parts) | own)
