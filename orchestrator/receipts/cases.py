"""The cases that a decision led to, and what each person decided in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Q

from bpmn.engine.effects import VariablesChanged
from bpmn.feel import Value, Variables, to_text
from bpmn.forms.form import dig
from orchestrator import catalog
from orchestrator.cases.answers import Answer, answers_to, as_offered, label_of, outcome_question
from orchestrator.cases.case import sees_cases
from orchestrator.cases.related import doors_to, ending_of
from orchestrator.people.actors import Actor
from orchestrator.processes import history
from orchestrator.processes.alerts import Alert, alerts_in, number
from orchestrator.processes.models import Instance, State, Task
from orchestrator.processes.tasks import deployed_form
from orchestrator.receipts.acts import Act, acts_in
from orchestrator.receipts.parts import position_in

CANDIDATES_MAX = 5


@dataclass(frozen=True)
class Decided:
    """One completed task."""

    by: str
    at: datetime
    task: str
    answers: list[Answer]


@dataclass(frozen=True)
class Tree:
    """A root instance with all that it called, as one reader may see it."""

    instance: Instance
    reader: Actor

    @cached_property
    def steps(self) -> list[history.PastStep]:
        return history.steps_of(self.instance.id)

    @cached_property
    def acts(self) -> list[Act]:
        return list(acts_in(self.instance, self.steps))

    @cached_property
    def tasks(self) -> dict[int, Task]:
        found = Task.objects.filter(root=self.instance).select_related("instance").defer("instance__snapshot")
        return {task.id: task for task in found.order_by("id")}

    @cached_property
    def door(self) -> int | None:
        """A task through which the reader may open it as a case."""
        return doors_to([self.instance.id], self.reader).get(self.instance.id) if sees_cases(self.reader) else None

    @property
    def is_closed_to_reader(self) -> bool:
        """They then learn who chose which outcome, and nothing that anyone typed."""
        return bool(self.tasks) and not self.door and not self.reader.is_trusted

    @property
    def ending(self) -> str:
        return ending_of(self.instance, catalog.current())

    def arrival_of(self, position: int | None, sent: list[Variables]) -> int | None:
        """The step at which the event, or a message with one of those sets of variables, reached it."""
        for step in self.steps:
            written: Variables = {}
            for fact in step.facts:
                if isinstance(fact, VariablesChanged):
                    written = fact.variables | written
            holders = [written, *(value for value in written.values() if isinstance(value, dict))]
            has_event = position is not None and position in map(position_in, holders)
            if has_event or any(variables and variables.items() <= written.items() for variables in sent):
                return step.id
        return None

    def decided(self, act: Act) -> Decided:
        task = self.tasks.get(act.task or 0)
        form = task and deployed_form(catalog.current(), task)
        if not self.is_closed_to_reader:
            answers = answers_to(form, act.given) if form else [Answer(*pair) for pair in act.given.items()]
        elif form and (question := outcome_question(form)) and question[1].settings.get("values"):
            answers = [Answer(label_of(question[1]), as_offered(question[1], dig(act.given, question[0])))]
        else:
            answers = []
        return Decided((task and task.completed_by) or act.step.actor, act.at, act.name, answers)


@dataclass(frozen=True)
class CaseOutcome:
    tree: Tree
    arrival: int = 0
    """The step from which it knew of the decision."""
    position: int | None = None
    """Of the event whose alert is meant; None for the whole case."""

    @cached_property
    def alerts(self) -> list[Alert]:
        """Those that have an event, and so a receipt of their own."""
        known = history.variables_in(self.tree.steps)
        found = alerts_in({each.name: each.value for each in known if each.scope == 0})
        return [alert for alert in found.all if alert.position] if found else []

    @cached_property
    def alert(self) -> Alert | None:
        return next((alert for alert in self.alerts if alert.position == self.position), None)

    @cached_property
    def decisions(self) -> list[Decided]:
        return [self.tree.decided(act) for act in self._covering() if act.step.id >= self.arrival]

    @property
    def waiting(self) -> list[Task]:
        settled = self.alert and self.alert.closed
        return [] if settled else [task for task in self.tree.tasks.values() if task.state == State.ACTIVE]

    def _covering(self) -> Iterator[Act]:
        """A verdict covers only the alerts that its handler was shown, and an approval only that verdict's."""
        shown: Value = None
        for act in self.tree.acts:
            if act.kind == "task":
                shown = (act.seen | act.given).get("alerts_shown", shown)
                closed, last = number(act.seen.get("alerts_closed")) or 0, number(shown)
                if self.alert is None or (closed < self.alert.number and (last is None or self.alert.number <= last)):
                    yield act


def candidates(key: Value, since: datetime | None) -> list[Instance]:
    """The root instances that a message with this key may have started or joined."""
    if not (text := to_text(key)):
        return []
    found = Instance.objects.filter(business_key=text, root=None).defer("snapshot")
    if since is None:
        return list(found.order_by("-id")[: CANDIDATES_MAX * 4])
    return list(found.filter(Q(ended_at=None) | Q(ended_at__gte=since)).order_by("id")[:CANDIDATES_MAX])
