"""Open tasks follow their case: their priority, what a queue shows of them, new evidence, and four-eyes."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from math import isfinite
from operator import attrgetter

from django.db.models import F

from bpmn import engine
from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import Constant, Formula
from bpmn.diagram.task_rows import RowFacts
from bpmn.engine.readings import as_count
from bpmn.engine.specs.base import FAULTS
from bpmn.feel import NOW, Value, Variables, dumps, to_text
from orchestrator import catalog
from orchestrator.database import update_rows
from orchestrator.processes import task_four_eyes as four_eyes
from orchestrator.processes.alerts import alerts_in, number
from orchestrator.processes.models import Task

TEXT_LENGTH_MAX = 200
FOLLOWING = (
    *("priority", "process", "subject", "score", "amount", "reason", "alert_count", "alert_total", "columns", "words"),
    *("evidence", "snoozed_until", "four_eyes", "barred", "audience", "personal", "assignee", "assigned_by"),
)
following = attrgetter(*FOLLOWING)


def follow_cases(
    snapshots: Mapping[int, str], begun: Collection[tuple[int, int]], messaged: Collection[int], now: datetime
) -> None:
    """`snapshots` are of the roots that have changed, `begun` the roots and tokens of the tasks that are new."""
    tasks = Task.objects.filter(root__in=snapshots, ended_at=None).annotate(
        version=F("instance__version"), own_key=F("instance__business_key"), root_key=F("root__business_key")
    )
    definitions, done, changed = catalog.current(), four_eyes.completions_in(snapshots), []
    checked = {root for root, completions in done.items() if any(each.four_eyes for each in completions)}
    for task in tasks.order_by("root"):
        before, alerts_before = following(task), task.alert_total
        process = catalog.process_of(definitions.version(task.version))
        scope = engine.variables(snapshots[task.root_id], task.token) | {NOW: now}
        task.process, task.subject = process.key, task.own_key or task.root_key
        copy_facts(task, process.row, scope)
        if isinstance(work := process.elements[task.element].work, HumanWork):
            # A constant cannot have changed, and a listener may have overruled it.
            priority = None if isinstance(work.priority, Constant) else as_count(value_of(work.priority, scope))
            task.priority = task.priority if priority is None else priority
            task.four_eyes = four_eyes.in_force(task, work, scope)
        if task.four_eyes or task.root_id in checked:
            four_eyes.bar(task, four_eyes.barred_from(task, done[task.root_id]))
        if (task.root_id, task.token) not in begun and (task.alert_total > alerts_before or task.root_id in messaged):
            task.evidence, task.snoozed_until = task.evidence + 1, task.snoozed_until and min(task.snoozed_until, now)
        if following(task) != before:
            changed.append((*following(task), task.id))
    update_rows(Task, FOLLOWING, changed)


def copy_facts(task: Task, declared: RowFacts, scope: Variables) -> None:
    alerts = alerts_in(scope)

    def fact(formula: Formula | None, of_alerts: str) -> Value:
        with suppress(ArithmeticError):
            return value_of(formula, scope) if formula else getattr(alerts, of_alerts, None)

    task.score, task.amount = as_float(fact(declared.score, "score")), as_float(fact(declared.amount, "amount"))
    task.reason = as_text(fact(declared.reason, "top_reason"))
    task.alert_count, task.alert_total = (len(alerts.at_stake), len(alerts.items)) if alerts else (None, 0)
    columns = {label: as_cell(value_of(formula, scope)) for label, formula in declared.columns.items()}
    task.columns = dumps(columns)
    task.words = "\n".join([task.subject, *map(as_text, columns.values())]).casefold()


def value_of(formula: Formula | None, scope: Variables) -> Value:
    """What is only shown must not stop a case."""
    with suppress(*FAULTS):
        return formula(scope) if formula else None


def as_float(value: Value) -> float | None:
    with suppress(OverflowError):
        if (found := number(value)) is not None and isfinite(found):
            return float(found)
    return None


def as_text(value: Value) -> str:
    text = ", ".join(map(to_text, value[:TEXT_LENGTH_MAX])) if isinstance(value, list) else to_text(value)
    return text[:TEXT_LENGTH_MAX].replace("\0", "").encode(errors="replace").decode()


def as_cell(value: Value) -> Value:
    """Numbers and times stay what they are, so that a page can format them."""
    is_plain = value is None or isinstance(value, bool | datetime) or as_float(value) is not None
    return value if is_plain else as_text(value)
