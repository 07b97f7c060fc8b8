"""Nobody checks their own work. Call these under the case's lock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from bpmn.diagram import Process
from bpmn.diagram.human_work import HumanWork
from bpmn.engine.readings import holds
from bpmn.engine.specs.base import FAULTS
from bpmn.feel import Variables
from orchestrator.processes.models import State, Task
from orchestrator.processes.task_audiences import EMPTY, LEADS, Audience, folded, read_audience, stored


class Completion(NamedTuple):
    element: str
    four_eyes: str
    ended_at: datetime
    caller: str | None
    assignee: str | None


def completions_in(roots: Collection[int]) -> dict[int, list[Completion]]:
    done = Task.objects.filter(root__in=roots, state=State.COMPLETED)
    rows: Iterable[Any] = done.values_list("root", "element", "four_eyes", "ended_at", "completed_by", "assignee")
    found = defaultdict(list)
    for root, *row in rows:
        found[root].append(Completion(*row))
    return found


def in_force(task: Task, work: HumanWork, scope: Variables) -> str:
    """A condition that has held once stays in force, as does one that cannot be judged. A migration only adds."""
    named = task.four_eyes.split()
    try:
        applies = bool(named) or work.four_eyes_if is None or holds(work.four_eyes_if, scope)
    except FAULTS:
        applies = True
    return " ".join(dict.fromkeys([*named, *work.four_eyes])) if applies else ""


def barred_from(task: Task, done: list[Completion]) -> frozenset[str]:
    """Also those who checked it before it was done, as a parallel branch allows.

    A checker who sends work back may be the one to redo it, though, and is then barred from the next check.
    """
    named = task.four_eyes.split()
    is_redone = any(each.element == task.element for each in done)
    clashing = (
        each
        for each in done
        if each.element in named
        or (task.element in each.four_eyes.split() and (not is_redone or each.ended_at > task.created_at))
    )
    return frozenset(folded(name) for each in clashing for name in (each.caller, each.assignee) if name)


def bar(task: Task, users: frozenset[str]) -> None:
    """Changes the task, and leaves the saving to the caller."""
    if (barred := Audience(users)).id != task.barred:
        task.barred = stored(barred)
    if task.assignee and folded(task.assignee) in users:
        if task.personal and task.audience == EMPTY:
            task.audience = stored(Audience(groups=frozenset({LEADS})))
        task.assignee, task.assigned_by, task.personal = None, None, False


def is_barred(user: str, task: Task) -> bool:
    return folded(user) in read_audience(task.barred).users


def checked_by(task: Task) -> list[Task]:
    """The completed tasks that a four-eyes task checks, latest first."""
    done = Task.objects.filter(root=task.root_id, state=State.COMPLETED, element__in=task.four_eyes.split())
    return list(done.exclude(id=task.id).order_by("-ended_at", "-id"))


def lost_track(instance: int, source: Process, target: Process, mapping: Mapping[str, str]) -> Iterator[str]:
    """Where a migration would forget who did a task, because its check names it by a new id that is not mapped."""
    before, after = ({id for id in named_in(process) if id in process.elements} for process in (source, target))
    unmapped, new = before - mapping.keys() - after, after - {*mapping.values()} - before
    if unmapped and new:
        done = Task.objects.filter(instance=instance, state=State.COMPLETED, element__in=unmapped)
        for id in sorted(set(done.values_list("element", flat=True))):
            yield f"four-eyes would forget who completed {id}; map {id} to {' or '.join(sorted(new))}"


def named_in(process: Process) -> set[str]:
    works = (element.work for element in process.elements.values())
    return {id for work in works if isinstance(work, HumanWork) for id in work.four_eyes}
