"""An instance's history in words, under the names that its diagram uses."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from bpmn.engine import effects
from bpmn.errors import NotFound
from bpmn.feel import Value, Variables, to_text
from orchestrator import catalog
from orchestrator.catalog.models import Version
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import history
from orchestrator.processes.models import Instance

PHRASES = {
    "AssignTask": "Assigned",
    "CancelInstance": "Cancelled",
    "ClaimTask": "Claimed",
    "CompleteJob": "Done",
    "CompleteTask": "Submitted",
    "Correlate": "Received",
    "Deliver": "Received",
    "EscalateTask": "Escalated",
    "FailJob": "Failed",
    "FireTimer": "Timer fired",
    "MigrateInstance": "Migrated",
    "MoveTimer": "Timer moved",
    "ReleaseHeld": "Received",
    "RepairInstance": "Repaired",
    "ResendMessage": "Received",
    "RetryIncident": "Retried",
    "SendMessage": "Received",
    "SendSignal": "Received",
    "SetCandidate": "Candidates changed",
    "SetJobAttempts": "Attempts set",
    "SetVariables": "Variables set",
    "SnoozeTask": "Snoozed",
    "SuspendInstance": "Suspended",
    "ThrowJobError": "Error thrown",
    "ThrowTaskError": "Error thrown",
}
MOVES = {
    "CancelElement": "Cancelled",
    "CancelToken": "Cancelled the token at",
    "StartAfter": "Started after",
    "StartBefore": "Started before",
    "StartOnFlow": "Started on the flow",
}
TOLD = {"until": "until", "groups": "offered to"}
NOBODY = "nobody"


@dataclass(frozen=True)
class Change:
    name: str
    before: Value
    after: Value


@dataclass
class Entry:
    """One command."""

    step: int
    at: datetime
    actor: str | None
    """None for the system itself."""
    phrase: str
    element: str = ""
    submitted_task: int = 0
    passed: list[str] = field(default_factory=list)
    variables: Variables = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    """Of the task, and of the variables of a whole process."""
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Story:
    instance: Instance
    steps: list[history.PastStep]
    """Of its whole tree."""

    @property
    def path(self) -> history.Path:
        return history.path_in(self.steps, self.instance.call)

    def latest(self, count: int) -> list[Entry]:
        return [self._told(step) for step in self.steps[: -count - 1 : -1]]

    @cached_property
    def _names(self) -> dict[int, dict[str, str]]:
        """By call and element. After a migration the newer name wins."""
        versions = defaultdict(list)
        for fact in (fact for step in self.steps for fact in step.facts):
            if isinstance(fact, effects.ProcessCalled):
                versions[fact.call].append(fact.version)
            elif isinstance(fact, effects.ProcessMigrated):
                versions[fact.call] += [fact.source, fact.target]
        versions[0].append((self.instance.root or self.instance).version_id)
        names = {version: self._names_in(version) for ids in versions.values() for version in set(ids)}
        return {call: dict(item for id in ids for item in names[id].items()) for call, ids in versions.items()}

    def _names_in(self, version: int) -> dict[str, str]:
        """One that it was migrated from, or has called, may have been removed. Its elements then go by their ids."""
        try:
            return element_names(version)
        except NotFound:
            return {visit.element: visit.element for visit in history.visits_in(self.steps)}

    @cached_property
    def _changes(self) -> dict[int, list[Change]]:
        """By step."""
        known: dict[tuple[int, str], Value] = {}
        changes = {}
        for step in self.steps:
            written: dict[tuple[int, str], Value] = {}
            for fact in step.facts:
                if isinstance(fact, effects.VariablesChanged) and fact.scope == fact.call:
                    written |= {(fact.call, n): fact.variables.get(n) for n in (*fact.variables, *fact.removed)}
            changes[step.id] = [
                Change(at[1], known.get(at), now) for at, now in written.items() if now != known.get(at)
            ]
            known |= written
        return changes

    def _told(self, step: history.PastStep) -> Entry:
        phrase = "Started" if step is self.steps[0] else PHRASES.get(step.action, step.action)
        entry = Entry(step.id, step.at, None if step.actor == SYSTEM.name else step.actor, phrase)
        entry.changes += self._changes[step.id]
        for fact in step.facts:
            match fact:
                case history.Noted():
                    self._add_note(entry, step.action, fact.details)
                case effects.ElementLeft(cancelled=False) if name := self._names[fact.call].get(fact.element):
                    entry.passed.append(name)
                case effects.VariablesChanged():
                    entry.variables |= fact.variables
                case effects.DecisionEvaluated():
                    entry.remarks.append(f"{fact.decision} gave {in_a_line(fact.result)[:200] or 'null'}")
                case effects.IncidentRaised():
                    entry.remarks.append(f"Incident: {fact.cause}")
                case effects.MessageSent() | effects.SignalSent():
                    entry.remarks.append(f"Sent {fact.name}")
        if entry.passed and entry.element in ("", entry.passed[0]):
            entry.element = entry.passed.pop(0)
        return entry

    def _add_note(self, entry: Entry, action: str, details: Variables) -> None:
        if element := details.get("element"):
            entry.element = self._name_of(element)
        if action == "CompleteTask":
            entry.submitted_task = details["task"]
        elif "assignee" in details and details["assignee"] != entry.actor:
            entry.phrase = f"Assigned to {details['assignee']}" if details["assignee"] else "Released"
        elif action == "SnoozeTask" and not details.get("until"):
            entry.phrase = "Woken"
        elif details.get("suspended") is False:
            entry.phrase = "Resumed"
        elif action == "MigrateInstance" and "target" in details:
            entry.changes.append(Change("version", details["source"], details["target"]))
        entry.remarks += map(self._moved, details.get("moves") or ())
        if "assignee" in details or action == "EscalateTask":
            entry.changes.append(Change("assignee", details.get("before") or NOBODY, details.get("assignee") or NOBODY))
        entry.changes += [Change(name, None, details[key]) for key, name in TOLD.items() if details.get(key)]
        entry.remarks += [details[name] for name in ("error", "reason") if details.get(name)]

    def _moved(self, move: Variables) -> str:
        place = self._name_of(move["element"]) if "element" in move else move.get("flow") or move.get("token")
        return f"{MOVES.get(move['move'], move['move'])} {place}"

    def _name_of(self, element: str) -> str:
        return next((names[element] for names in self._names.values() if element in names), element)


def in_a_line(result: Value) -> str:
    if not isinstance(result, dict):
        return to_text(result)
    return ", ".join(f"{name}: {to_text(value) or 'null'}" for name, value in result.items())


def story_of(instance: Instance) -> Story:
    return Story(instance, history.steps_of(instance.tree))


def element_names(version: int) -> dict[str, str]:
    """By id. Work that has no name goes by its id; a gateway is no news."""
    elements = catalog.process_of(catalog.current().version(version)).elements.values()
    return {element.id: element.name or element.id for element in elements if not element.kind.endswith("Gateway")}


def element_name(version: int, element: str) -> str:
    return name_in(catalog.current().version(version), element)


def name_in(version: Version, element: str) -> str:
    """For many at once, as it asks the database nothing."""
    return catalog.process_of(version).name_of(element)
