"""A case, seen through one of its tasks."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from bpmn import engine
from bpmn.feel import Variables
from bpmn.forms import Form
from orchestrator import catalog
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import access, tasks
from orchestrator.processes.alerts import Alerts, alerts_in
from orchestrator.processes.models import State, Task

SHOWN_AS_ALERTS = ("alert", "alerts", "alerts_closed", "alerts_shown")


def sees_cases(actor: Actor) -> bool:
    """A party sees only the forms that it is asked to fill in."""
    return actor.has(Role.HANDLER, Role.LEAD)


@dataclass(frozen=True)
class Case:
    task: Task

    @property
    def is_open(self) -> bool:
        return self.task.state == State.ACTIVE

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
    def variables(self) -> Variables:
        # A task's own variables end with it.
        return engine.variables(self.task.root.snapshot or "", self.task.token if self.is_open else 0)

    @cached_property
    def alerts(self) -> Alerts | None:
        return alerts_in(self.variables)

    @property
    def other_variables(self) -> Variables:
        hidden = SHOWN_AS_ALERTS if self.alerts else ()
        return {name: value for name, value in self.variables.items() if name not in hidden}

    @cached_property
    def form(self) -> Form | None:
        return tasks.form_of_task(catalog.current(), self.task)

    @property
    def form_variables(self) -> Variables:
        reads = self.form.reads if self.form else ()
        return {name: value for name, value in self.variables.items() if name in reads}


def cases_of(found: QuerySet[Task]) -> list[Case]:
    """In one statement, so that each task and its variables are of the same moment."""
    return [Case(task) for task in found.select_related("root", "instance").defer("instance__snapshot")]


def open_case(task: int, actor: Actor) -> Case:
    """Raises, with what became of the task if the actor could have had it."""
    while not (found := cases_of(access.visible_to(actor).filter(id=task))):
        # This returns only if the task has just come back to them.
        tasks.workable(task, actor)
    return found[0]
