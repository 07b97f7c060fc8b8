"""What has happened on a stage so far, read back from what was stored."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import QuerySet

from bpmn.engine import effects
from bpmn.feel import Variables
from orchestrator.events import stored
from orchestrator.events.models import Event
from orchestrator.processes import history, models
from orchestrator.processes.decisions import evaluations_of
from orchestrator.processes.instances import last_variables
from orchestrator.processes.models.instances import Wait
from workers.scenarios.names import listed
from workers.scenarios.results import Decided
from workers.scenarios.script import Place
from workers.scenarios.stage import Stage

W = TypeVar("W", bound=Wait)


def place_of(wait: Wait) -> Place:
    return Place(wait.instance.process, wait.element)


class Scene:
    def __init__(self, stage: Stage, narrowed: bool = True) -> None:
        self.stage = stage
        self.looking_at = stage.looking_at if narrowed else None

    @cached_property
    def everything(self) -> dict[tuple[int, int], models.Instance]:
        """By root and call, the oldest first."""
        return {(instance.tree, instance.call): instance for instance in models.Instance.objects.order_by("id")}

    @cached_property
    def instances(self) -> list[models.Instance]:
        """All that are looked at."""
        if self.looking_at is None:
            return list(self.everything.values())
        process, key = self.looking_at
        return self.with_called(
            each for each in self.everything.values() if each.process == process and key in (None, each.business_key)
        )

    @cached_property
    def newest(self) -> list[models.Instance]:
        """The newest of each process, with all that it has called."""
        ids = {instance.id for instance in self.instances}
        return self.with_called({each.process: each for each in self.instances if each.caller_id not in ids}.values())

    def with_called(self, instances: Iterable[models.Instance]) -> list[models.Instance]:
        ids = {instance.id for instance in instances}
        for instance in self.everything.values():
            if instance.caller_id in ids:
                ids.add(instance.id)
        return [instance for instance in self.everything.values() if instance.id in ids]

    @cached_property
    def steps(self) -> dict[int, list[history.PastStep]]:
        return {root: history.steps_of(root) for root, call in self.everything if not call}

    def facts(
        self, kind: type[effects.ElementEntered | effects.DecisionEvaluated], among: list[models.Instance]
    ) -> Iterator[tuple[int, models.Instance, Any]]:
        """In order, each after the id of its step and its instance."""
        ids = {instance.id for instance in among}
        steps = sorted((step.id, root, step) for root, steps in self.steps.items() for step in steps)
        for id, root, step in steps:
            for fact in step.facts:
                if isinstance(fact, kind) and (instance := self.everything[root, fact.call]).id in ids:
                    yield id, instance, fact

    def path(self, among: list[models.Instance]) -> list[Place]:
        entered = self.facts(effects.ElementEntered, among)
        return [Place(instance.process, fact.element) for _, instance, fact in entered if not fact.body]

    def reached(self) -> set[Place]:
        """Also a loop that had no items."""
        return {
            Place(each.process, fact.element) for _, each, fact in self.facts(effects.ElementEntered, self.instances)
        }

    def waiting(self) -> tuple[list[Place], list[Place]]:
        """Where tokens wait, and the subprocesses and calls around those."""
        ids = {instance.id for instance in self.instances}
        inner: dict[Place, None] = {}
        outer: dict[Place, None] = {}
        for root, steps in self.steps.items():
            active = [visit for visit in history.visits_in(steps) if not visit.left_at]
            around = {token for visit in active for token in (visit.scope, visit.call)}
            for visit in active:
                if (instance := self.everything[root, visit.call]).id in ids:
                    (outer if visit.token in around else inner)[Place(instance.process, visit.element)] = None
        return list(inner), list(outer)

    def variables_of(self, instance: models.Instance) -> Variables:
        return last_variables(self.everything[instance.tree, 0].snapshot or "", instance.tree, instance.call)

    def variables(self) -> Variables:
        """Of a name that several have, the caller's counts before the called one's, and then the latest to move."""
        order = sorted(self.newest, key=lambda each: (not each.call, self.steps[each.tree][-1].id, -each.id))
        return {name: value for instance in order for name, value in self.variables_of(instance).items()}

    def decisions(self) -> list[Decided]:
        """In order, each after those that it required."""
        made = [
            (step, Decided(decision.key, tuple(evaluation.rules), evaluation.result))
            for step, _, fact in self.facts(effects.DecisionEvaluated, self.instances)
            for decision, evaluation in evaluations_of(fact)
        ]
        return [decided for _, decided in sorted([*made, *self.stage.decided_alone], key=lambda pair: pair[0])]

    def events(self) -> list[Variables]:
        logged = stored.at_positions(list(Event.objects.values_list("position", flat=True)))
        types = self.stage.script.event_types
        declared = sorted((event for event in logged if event.type in types), key=lambda event: event.position)
        return [event.as_variables(types[event.type].zone) for event in declared]

    def waits(self, found: QuerySet[W]) -> list[W]:
        ids = {instance.id for instance in self.instances}
        return [wait for wait in found.select_related("instance", "root").order_by("id") if wait.instance_id in ids]

    def tasks(self) -> list[models.Task]:
        return self.waits(models.Task.objects.filter(state=models.State.ACTIVE))

    def jobs(self) -> list[models.Job]:
        return self.waits(models.Job.objects.exclude(available_at=None))

    def incidents(self) -> list[models.Incident]:
        return self.waits(models.Incident.objects.filter(resolved_at=None))

    def whereabouts(self) -> str:
        """For a message about what was not found."""
        if incidents := self.incidents():
            return f"{self.named([place_of(incidents[0])])} has an incident: {incidents[0].cause}"
        if waiting := self.waiting()[0]:
            return f"it waits at {self.named(waiting)}"
        ends = [Place(each.process, each.end_element) for each in self.newest if each.end_element and not each.call]
        return f"it has ended at {self.named(ends)}" if ends else "no process has started"

    def named(self, places: Iterable[Place], between: str = ", ") -> str:
        return listed(map(self.stage.script.name_of, places), between)
