"""A case, seen through one of its tasks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from bpmn import engine
from bpmn.errors import NotFound
from bpmn.feel import Variables
from bpmn.forms import Form
from orchestrator import catalog, clock
from orchestrator.cases.models import Attachment, Note
from orchestrator.catalog.models import Version
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import access, tasks
from orchestrator.processes.alerts import Alert, Alerts, alerts_in
from orchestrator.processes.models import Instance, State, Step, Task

SHOWN_AS_ALERTS = ("alert", "alerts", "alerts_closed", "alerts_shown")


def sees_cases(actor: Actor) -> bool:
    """A party sees only the forms that it is asked to fill in."""
    return actor.has(Role.HANDLER, Role.LEAD)


class Mark(NamedTuple):
    """How far a case had come when it was read: `Task.evidence`, and the ids of its last step, note and file."""

    evidence: int = 0
    step: int = 0
    note: int = 0
    file: int = 0

    def __str__(self) -> str:
        return ".".join(map(str, self))


@dataclass(frozen=True)
class Case:
    task: Task
    mark: Mark

    @property
    def is_open(self) -> bool:
        return self.task.state == State.ACTIVE

    @property
    def is_snoozed(self) -> bool:
        return self.task.snoozed_until is not None and self.task.snoozed_until > clock.now()

    @property
    def subject(self) -> str:
        return str(self.task.instance.business_key or self.task.root.business_key)

    @property
    def title(self) -> str:
        return self.subject or f"Case {self.task.root_id}"

    @property
    def step(self) -> str:
        return self.task.name or self.task.element

    @cached_property
    def deployed(self) -> catalog.Catalog:
        return catalog.current()

    @property
    def version(self) -> Version:
        return self.deployed.version(self.task.instance.version_id)

    @cached_property
    def variables(self) -> Variables:
        # A task's own variables end with it.
        return engine.variables(self.task.root.snapshot or "", self.task.token if self.is_open else 0)

    @cached_property
    def alerts(self) -> Alerts | None:
        return alerts_in(self.variables)

    @property
    def main_alert(self) -> Alert | None:
        """A case without alerts may hold a score and its reasons among its own variables."""
        if self.alerts:
            return self.alerts.strongest
        own = Alert(0, {"because": self.task.reason} | self.variables, closed=False)
        return own if own.reasons or own.because else None

    @property
    def other_variables(self) -> Variables:
        hidden = SHOWN_AS_ALERTS if self.alerts else ()
        return {name: value for name, value in self.variables.items() if name not in hidden}

    @cached_property
    def form(self) -> Form | None:
        return tasks.form_of_task(self.deployed, self.task)

    @property
    def form_variables(self) -> Variables:
        if self.form is None:
            return {}
        return self.form.with_defaults({n: value for n, value in self.variables.items() if n in self.form.reads})


MARK = ("evidence", "last_step", "last_note", "last_file")


def marked(task: int, actor: Actor) -> QuerySet[Task]:
    def last(rows: QuerySet[Step] | QuerySet[Note] | QuerySet[Attachment]) -> Coalesce:
        # By both columns of the index, or a planner may walk the whole table backwards by id.
        latest = rows.filter(root__gte=OuterRef("root"), root__lte=OuterRef("root")).order_by("-root_id", "-id")
        return Coalesce(Subquery(latest.values("id")[:1]), 0, output_field=Task._meta.pk)

    ids = (last(model.objects.all()) for model in (Step, Note, Attachment))
    return access.visible_to(actor).filter(id=task).annotate(**dict(zip(MARK[1:], ids, strict=True)))


def open_case(task: int, actor: Actor) -> Case:
    """Raises, with what became of the task if the actor could have had it."""
    # In one statement, so that the task, its variables and the mark are of the same moment.
    found = marked(task, actor).select_related("root", "instance").defer("instance__snapshot")
    while not (opened := found.first()):
        # This returns only if the task has just come back to them.
        tasks.workable(task, actor)
    return Case(opened, Mark(*(getattr(opened, name) for name in MARK)))


def mark_of(task: int, actor: Actor) -> Mark | None:
    """Without reading the case. None if the actor may not see it."""
    return next((Mark(*row) for row in marked(task, actor).values_list(*MARK)), None)


def lock_case(task: int, actor: Actor) -> int:
    """For a transaction that adds to a case which the actor sees. Returns the root instance."""
    root = Instance.objects.filter(id__in=Task.objects.filter(id=task).values("root"))
    locked = list(root.select_for_update().values_list("id", flat=True))
    if not access.visible_to(actor).filter(id=task).exists():
        tasks.workable(task, actor)
    if not locked:
        raise NotFound("this case has been erased")
    return int(locked[0])
