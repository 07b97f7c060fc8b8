"""Instances with their steps, from which the history of activities and variables is worked out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q
from django.db.models.functions import Coalesce

from bpmn.diagram.model import Element, Process
from bpmn.engine.effects import ProcessMigrated
from bpmn.feel import Variables
from orchestrator.catalog import process_of
from orchestrator.catalog.models import Version
from orchestrator.processes import history
from orchestrator.processes.declared import types_in
from orchestrator.processes.models import Instance, Task
from webapp.engine_rest import ids
from webapp.engine_rest.instructions import BODY
from webapp.engine_rest.listing import ROWS_AT_ONCE
from webapp.engine_rest.routes import Json


class Tree:
    """A root instance and all that it calls, read once for all of them. Visits and variables are grouped by call."""

    def __init__(self, root: int) -> None:
        self.root = root
        self.steps = history.steps_of(root)

    @cached_property
    def visits(self) -> dict[int, dict[int, history.Visit]]:
        found: dict[int, dict[int, history.Visit]] = {}
        for visit in history.visits_in(self.steps):
            found.setdefault(visit.call, {})[visit.token] = visit
        return found

    @cached_property
    def variables(self) -> dict[int, list[history.PastVariable]]:
        found: dict[int, list[history.PastVariable]] = {}
        for variable in history.variables_in(self.steps):
            found.setdefault(variable.call, []).append(variable)
        return found

    @cached_property
    def tasks(self) -> dict[int, Task]:
        return {task.token: task for task in Task.objects.filter(root=self.root).order_by("id")}

    @cached_property
    def called(self) -> dict[int, int]:
        return dict(Instance.objects.filter(root=self.root).order_by("id").values_list("call", "id"))

    @cached_property
    def types(self) -> Variables:
        return types_in([self.root])[self.root]


@dataclass(frozen=True)
class Past:
    instance: Instance
    tree: Tree

    @property
    def visits(self) -> dict[int, history.Visit]:
        return self.tree.visits.get(self.instance.call, {})

    @cached_property
    def place(self) -> Json:
        return {
            "processInstanceId": str(self.instance.id),
            "rootProcessInstanceId": str(self.tree.root),
            "processDefinitionId": ids.of_version(self.instance.version),
            "processDefinitionKey": self.instance.process,
            "tenantId": None,
            "removalTime": None,
        }

    @cached_property
    def _diagrams(self) -> list[Process]:
        """The newest first. One that it was migrated from may have been removed since."""
        facts = (fact for step in reversed(self.tree.steps) for fact in step.facts)
        earlier = [f.source for f in facts if isinstance(f, ProcessMigrated) and f.call == self.instance.call]
        kept = Version.objects.in_bulk(earlier)
        return [process_of(each) for each in (self.instance.version, *filter(None, map(kept.get, earlier)))]

    def element(self, id: str) -> Element:
        return next(
            (each.elements[id] for each in self._diagrams if id in each.elements), Element(id, "", "task", None)
        )

    def activity_instance(self, token: int) -> str:
        """The process's own is named as the instance is."""
        visit = self.visits.get(token)
        return ids.activity_instance(activity_of(visit), self.instance.id, token) if visit else str(self.instance.id)

    def task_id(self, token: int) -> str | None:
        return str(self.tree.tasks[token].id) if token in self.tree.tasks else None


def activity_of(visit: history.Visit) -> str:
    return visit.element + BODY if visit.body else visit.element


def pasts(wanted: Q) -> Iterator[Past]:
    instances = Instance.objects.filter(wanted).select_related("version").defer("snapshot")
    tree = None
    for instance in instances.order_by(Coalesce("root", "id"), "id").iterator(ROWS_AT_ONCE):
        if tree is None or tree.root != instance.tree:
            tree = Tree(instance.tree)
        yield Past(instance, tree)


def of_instance(id: str) -> Q:
    """The instance that the id of an execution, an activity instance or a variable names, after its last colon."""
    return Q(id=ids.instance_and_token(id.rpartition(":")[2])[0])
