"""What the period's events turned out to be, as far as is known today. No replayed decision sees any of it."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet

from bpmn import engine
from bpmn.feel import loads, to_text
from orchestrator.learning.labels import EARLY_US, scan
from orchestrator.processes.alerts import alerts_in
from orchestrator.processes.models import Instance
from orchestrator.processes.models.tasks import Verdict
from orchestrator.replay.acts import alert_name
from orchestrator.replay.ledger import Ledger
from orchestrator.replay.period import Period, moment
from orchestrator.replay.sides import Side
from orchestrator.rules import EventType
from orchestrator.rules.times import BEGINNING_US, END_US

CASES_AT_ONCE = 200


def read_labels(ledger: Ledger, types: Sequence[EventType], period: Period, on_chunk: Callable[[], None]) -> None:
    roles = {declared.name: declared.labelling for declared in types if declared.labelling}
    for _, chunk in scan("type, time_us, fields", list(roles), period.earliest_us - EARLY_US, END_US):
        labels = ((roles[name], time_us, loads(text)) for name, time_us, text in chunk)
        ledger.add_truth(
            (f"{role.event_type} {to_text(fields.get(role.id_field))}", time_us, bool(fields[role.outcome_field]))
            for role, time_us, fields in labels
            if fields.get(role.outcome_field) in (0, 1)
        )
        on_chunk()


def read_verdicts(ledger: Ledger, live: Side, period: Period) -> None:
    """They judge alerts, also those that no label can name. A label overrules them."""
    verdicts: QuerySet[Any] = Verdict.objects.filter(at__gte=moment(period.began_us), root__process__in=live.processes)
    last = 0
    while roots := list(verdicts.filter(root__gt=last).order_by("root").values_list("root", flat=True)[:CASES_AT_ONCE]):
        snapshots = Instance.objects.filter(id__in=roots).values_list("id", "snapshot")
        cases = {id: alerts_in(engine.variables(snapshot or "")) for id, snapshot in snapshots}
        ledger.add_truth(
            (alert_name(alert), BEGINNING_US, not is_false)
            for root, number, is_false in verdicts.filter(root__in=roots).values_list("root", "alert", "false_positive")
            if (alerts := cases.get(root)) and (alert := alerts.numbered(number))
        )
        last = roots[-1]
