"""The moments of a history at which something was computed or decided, each with the variables that it saw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bpmn.diagram.model import Constant, Element, Job
from bpmn.engine import effects
from bpmn.errors import NotFound
from bpmn.feel import Value, Variables
from orchestrator import catalog
from orchestrator.catalog.models import Deployment, Version
from orchestrator.processes.history import Noted, PastStep
from orchestrator.processes.models import Instance
from orchestrator.scoring import EXPLAIN_TOPIC, FEATURES_TOPIC, SCORE_TOPIC

Kind = Literal["features", "score", "reasons", "decision", "task", "job"]
BUILT_IN: dict[Value, Kind] = {FEATURES_TOPIC: "features", SCORE_TOPIC: "score", EXPLAIN_TOPIC: "reasons"}


@dataclass(frozen=True, eq=False)
class Act:
    kind: Kind
    step: PastStep
    version: Version | None
    """Of its process, unless that has been removed."""
    revision: int
    element: Element | None
    name: str
    seen: Variables
    given: Variables
    decision: effects.DecisionEvaluated | None = None

    @property
    def at(self) -> datetime:
        return self.step.at

    @property
    def task(self) -> int | None:
        return next((fact.details.get("task") for fact in self.step.facts if isinstance(fact, Noted)), None)


class Scopes:
    """The variables of a tree of instances, as its facts go by."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}
        self._own: dict[tuple[int, int], Variables] = defaultdict(dict)

    def take(self, fact: object) -> None:
        if isinstance(fact, effects.ElementEntered):
            self._parents[fact.token] = fact.scope
        elif isinstance(fact, effects.VariablesChanged):
            own = self._own[fact.call, fact.scope]
            own.update(fact.variables)
            for name in fact.removed:
                own.pop(name, None)

    def visible(self, call: int, token: int, headers: Variables | None = None) -> Variables:
        found = (headers or {}) | self._own[call, token]
        while token != call:
            token = self._parents.get(token, call)
            found = self._own[call, token] | found
        return found


def acts_in(root: Instance, steps: list[PastStep]) -> Iterator[Act]:
    """Of the whole tree, in order."""
    scopes, deployed = Scopes(), catalog.current()
    migrations = [(step, fact) for step in steps for fact in step.facts if isinstance(fact, effects.ProcessMigrated)]
    versions = {0: next((fact.source for _, fact in migrations if fact.call == 0), root.version_id)}
    # A migration moves the instance's revision, so an earlier one is told by the clock.
    revisions = [revision_at(at) for at in [root.started_at, *(step.at for step, _ in migrations)][:-1]]
    revisions.append(root.revision)

    def place(call: int, id: str) -> tuple[Version | None, int, Element | None, str]:
        try:
            version = deployed.version(versions[call])
        except NotFound:
            return None, revisions[0], None, id
        element = catalog.process_of(version).elements.get(id)
        return version, revisions[0], element, (element and element.name) or id

    for step in steps:
        if done := completed_in(step):
            left, given = done
            version, revision, element, name = place(left.call, left.element)
            job = element.work if element and isinstance(element.work, Job) else None
            seen = scopes.visible(left.call, left.token, job.headers if job else None)
            topic = job.topic.value if job and isinstance(job.topic, Constant) else None
            kind = "task" if step.action == "CompleteTask" else BUILT_IN.get(topic, "job")
            yield Act(kind, step, version, revision, element, name, seen, given)
        for fact in step.facts:
            scopes.take(fact)
            if isinstance(fact, effects.ProcessCalled):
                versions[fact.call] = fact.version
            elif isinstance(fact, effects.ProcessMigrated):
                versions[fact.call], revisions = fact.target, revisions[1:]
            elif isinstance(fact, effects.DecisionEvaluated):
                seen = scopes.visible(fact.call, fact.token)
                yield Act("decision", step, *place(fact.call, fact.element), seen, {}, fact)


def completed_in(step: PastStep) -> tuple[effects.ElementLeft, Variables] | None:
    """The job or task that a step completed, and what that gave, before any mapping could overwrite it."""
    given: Variables = {}
    for fact in step.facts if step.action in ("CompleteJob", "CompleteTask") else ():
        if isinstance(fact, effects.VariablesChanged):
            given |= {name: value for name, value in fact.variables.items() if name not in given}
        elif isinstance(fact, effects.ElementLeft) and not fact.cancelled:
            return fact, given
    return None


def revision_at(moment: datetime) -> int:
    return Deployment.objects.filter(deployed_at__lte=moment).order_by("id").values_list("id", flat=True).last() or 0
