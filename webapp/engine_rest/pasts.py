"""Instances with their steps, from which the history of activities and variables is worked out."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from bpmn.diagram.model import Element, Process
from bpmn.engine.effects import ProcessMigrated
from bpmn.feel import Variables
from orchestrator.catalog import process_of
from orchestrator.catalog.models import Version
from orchestrator.processes import history
from orchestrator.processes.declared import types_in
from orchestrator.processes.mentions import may_mention
from orchestrator.processes.models import Instance, Step, Task
from webapp.engine_rest import ids
from webapp.engine_rest.instructions import BODY
from webapp.engine_rest.listing import ROWS_AT_ONCE
from webapp.engine_rest.routes import Json


class Forest:
    """The rows of many root instances, by root. A table is read once for all of them, when one first needs it."""

    def __init__(self, roots: Collection[int]) -> None:
        self.roots = roots

    def _by_root(self, rows: QuerySet[Any]) -> dict[int, list[Any]]:
        found = defaultdict(list)
        for row in rows.filter(root__in=self.roots).order_by("root", "id"):
            found[row.root_id].append(row)
        return found

    @cached_property
    def steps(self) -> dict[int, list[Step]]:
        return self._by_root(Step.objects.all())

    @cached_property
    def tasks(self) -> dict[int, list[Task]]:
        return self._by_root(Task.objects.only("root", "token", "assignee"))

    @cached_property
    def called(self) -> dict[int, list[Instance]]:
        return self._by_root(Instance.objects.only("root", "call"))

    @cached_property
    def types(self) -> dict[int, Variables]:
        return types_in(self.roots)


class Tree:
    """A root instance and all that it calls, read once for all of them. Visits and variables are grouped by call."""

    def __init__(self, root: int, forest: Forest) -> None:
        self.root, self._forest = root, forest
        self.steps = history.read_steps(forest.steps[root])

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
        return {task.token: task for task in self._forest.tasks[self.root]}

    @cached_property
    def called(self) -> dict[int, int]:
        return {instance.call: instance.id for instance in self._forest.called[self.root]}

    @cached_property
    def types(self) -> Variables:
        return self._forest.types[self.root]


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
    """Oldest first. Not through a cursor, for which PostgreSQL would find them all before it gave the first."""
    instances = Instance.objects.filter(wanted).select_related("version").defer("snapshot").order_by("id")
    last, trees = 0, dict[int, Tree]()
    while batch := list(instances.filter(id__gt=last)[:ROWS_AT_ONCE]):
        roots = {instance.tree for instance in batch}
        # A root that calls thousands is still read once.
        trees = {root: tree for root, tree in trees.items() if root in roots}
        forest = Forest(roots - trees.keys())
        for instance in batch:
            if instance.tree not in trees:
                trees[instance.tree] = Tree(instance.tree, forest)
            yield Past(instance, trees[instance.tree])
        if len(batch) < ROWS_AT_ONCE:
            return
        last = batch[-1].id


def mentioning(*values: object, as_ending: bool = False) -> Q:
    """Leaves out instances whose history cannot hold all these names and values."""
    steps = Step.objects.filter(root=Coalesce(OuterRef("root"), OuterRef("id")))
    return Q(*(Exists(steps.filter(test)) for value in values if (test := may_mention("facts", value, as_ending))))


def of_instance(id: str) -> Q:
    """The instance that the id of an execution, an activity instance or a variable names, after its last colon."""
    return Q(id=ids.instance_and_token(id.rpartition(":")[2])[0])
