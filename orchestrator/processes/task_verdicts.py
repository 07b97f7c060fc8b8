"""How alerts turned out, kept for the false-positive rates."""

from datetime import datetime

from bpmn.diagram.human_work import HumanWork
from bpmn.feel import Variables
from orchestrator.processes.alerts import alerts_in, number
from orchestrator.processes.models import Task
from orchestrator.processes.models.tasks import Verdict
from orchestrator.processes.task_rows import as_text, value_of


def record_verdicts(task: Task, work: HumanWork, scope: Variables, now: datetime) -> None:
    """`scope` holds the task's answers."""
    alerts, false_positive = alerts_in(scope), value_of(work.false_positive, scope)
    if alerts is None or not isinstance(false_positive, bool):
        return
    shown = number(scope.get("alerts_shown"))
    verdicts = [
        Verdict(
            root_id=task.root_id,
            alert=alert.number,
            task=task,
            at=now,
            rule=as_text(alert.rule),
            model_version=as_text(alert.model_version),
            false_positive=false_positive,
        )
        for alert in alerts.at_stake
        if shown is None or alert.number <= shown
    ]
    replaced = ["task", "at", "false_positive"]
    Verdict.objects.bulk_create(
        verdicts, update_conflicts=True, unique_fields=["root", "alert"], update_fields=replaced
    )
