"""What people have decided: in this case, and in earlier ones about its subject."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from bpmn.errors import Rejection
from bpmn.feel import Value
from bpmn.forms.fields import CHECKS, Field
from bpmn.forms.form import dig
from orchestrator import catalog
from orchestrator.cases.case import Case
from orchestrator.people.actors import Actor
from orchestrator.processes import access, listing
from orchestrator.processes.models import Instance, State, Task
from orchestrator.processes.narration import Entry, Story, story_of
from orchestrator.processes.tasks import form_of_task

EARLIER_SHOWN = 5
ENTRIES_SHOWN = 100


@dataclass(frozen=True)
class Answer:
    label: str
    value: Value
    is_choice: bool


def answers_in(entry: Entry, task: Task) -> list[Answer]:
    # Rejection: an API completed the task, though its form is not deployed.
    with suppress(Rejection):
        if form := form_of_task(catalog.current(), task):
            return list(answers_to(form.fields, entry.variables))
    return []


def answers_to(fields: tuple[Field, ...], given: Value) -> Iterator[Answer]:
    for field in fields:
        value = dig(given, field.path)
        if field.type == "group":
            yield from answers_to(field.children, value)
        elif (field.type in CHECKS or field.type == "dynamiclist") and value not in (None, "", []):
            label = field.settings.get("label")
            is_plain = isinstance(label, str) and label and "label" not in field.expressions and "{{" not in label
            name = str(label) if is_plain else ".".join(field.path)
            yield Answer(name, as_offered(field, value), field.type in ("radio", "select"))


def as_offered(field: Field, value: Value) -> Value:
    options = field.settings.get("values")
    for option in options if isinstance(options, list) else ():
        if isinstance(option, dict) and option.get("value") == value:
            return option.get("label", value)
    return value


def timeline_of(story: Story) -> list[tuple[Entry, list[Answer]]]:
    """The latest first."""
    entries = story.latest(ENTRIES_SHOWN)
    submitted = [entry.submitted_task for entry in entries if entry.submitted_task]
    tasks = Task.objects.select_related("instance").defer("instance__snapshot").in_bulk(submitted)
    return [(e, answers_in(e, tasks[e.submitted_task]) if e.submitted_task in tasks else []) for e in entries]


@dataclass(frozen=True)
class Earlier:
    instance: Instance
    choices: list[Answer]
    """Of its last form. Free text stays with those who may open the case."""
    decided_by: str | None
    task: int | None
    """Through which the actor may open it."""


def earlier_cases(case: Case, actor: Actor) -> list[Earlier]:
    root = case.task.root
    if not root.business_key:
        return []
    wanted = listing.Filter(process=root.process, business_key=root.business_key, before=root.id)
    return [summary(instance, actor) for instance in listing.matching(wanted)[:EARLIER_SHOWN]]


def summary(instance: Instance, actor: Actor) -> Earlier:
    tasks = list(Task.objects.filter(root=instance.tree, state=State.COMPLETED).select_related("instance"))
    last = max(tasks, key=lambda task: task.ended_at or task.created_at, default=None)
    entries = story_of(instance).latest(ENTRIES_SHOWN) if last else []
    answers = next((answers_in(entry, last) for entry in entries if last and entry.submitted_task == last.id), [])
    visible = access.visible_to(actor).filter(root=instance.tree).values_list("id", flat=True)
    choices = [answer for answer in answers if answer.is_choice]
    return Earlier(instance, choices, last.completed_by if last else None, max(visible, default=None))
