"""What lies behind a case's alerts: the model's inputs, and the subject's events."""

from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from statistics import median_low

from bpmn.errors import NotFound
from bpmn.feel import Value, Variables, to_text
from orchestrator import catalog, events
from orchestrator.cases.case import Case
from orchestrator.catalog.models import ModelVersion
from orchestrator.processes.alerts import ENVELOPE, Alert, Number, number
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import Instance
from orchestrator.scoring.reasons import labels_for

EVENTS_SHOWN = 40
COLUMNS_MAX = 5
TYPES_MAX = 3


@dataclass(frozen=True)
class Screening:
    features: list[tuple[str, Value]]
    """Each under its readable label, and the model's inputs first."""
    model_version: str


def screening_of(alert: Alert) -> Screening | None:
    if alert.position is None:
        return None
    for instance in sorted(Instance.objects.filter(event=alert.position), key=lambda instance: instance.id):
        variables = variables_of(instance)
        if isinstance(features := variables.get("features"), dict):
            labels = labels_for(features, instance.revision)
            inputs = inputs_of(model := to_text(variables.get("model_version")))
            names = sorted(features, key=lambda name: name not in inputs)
            return Screening([(labels.get(name, name), features[name]) for name in names], model)
    return None


def inputs_of(model_version: str) -> tuple[str, ...]:
    versions = {version.name: version for version in ModelVersion.objects.defer("card")}
    return catalog.model_of(versions[model_version]).inputs if model_version in versions else ()


def subject_field(case: Case) -> str | None:
    """The field of the alerts' events that holds the subject.

    A card and a terminal may have the same number, so one that the case also has as a variable is preferred.
    """
    found = [alert.event for alert in case.alerts.shown if alert.event] if case.alerts else []
    names = [name for name in found[-1] if name not in ENVELOPE] if found and case.subject else []
    holding = [name for name in names if all(to_text(event.get(name)) == case.subject for event in found)]
    return max(holding, key=lambda name: to_text(case.variables.get(name)) == case.subject, default=None)


def columns_of(found: list[Variables], subject: str | None) -> list[str]:
    """The fields worth a column, besides the time and the amount."""
    names = dict.fromkeys(name for event in found for name in event)
    return [name for name in names if name not in (*ENVELOPE, subject, "amount")][:COLUMNS_MAX]


@dataclass(frozen=True)
class Logged:
    event: Variables
    alert: Alert | None

    @property
    def amount(self) -> Number | None:
        return number(self.event.get("amount"))


@dataclass(frozen=True)
class Activity:
    events: list[Logged]
    columns: list[str]
    is_latest: bool
    """Else so much has happened since the last alert that the list ends there."""

    @property
    def highest_amount(self) -> Number | None:
        return max((logged.amount for logged in self.events if logged.amount is not None), default=None)

    @property
    def usual_amount(self) -> Number | None:
        """The median of those that raised no alert."""
        amounts = [logged.amount for logged in self.events if logged.amount is not None and not logged.alert]
        return median_low(amounts) if amounts else None

    @property
    def since(self) -> Value:
        return self.events[-1].event["time"] if self.events else None


def activity_of(case: Case) -> Activity | None:
    """The subject's recent events, of the types that lie behind its last alert."""
    field = subject_field(case)
    alerts = {alert.position: alert for alert in case.alerts.shown if alert.position} if case.alerts else {}
    if field is None or not alerts:
        return None
    last = max(alerts)
    own_type = to_text(alerts[last].event.get("type"))

    def type_of(cause: Variables) -> str:
        return to_text(cause.get("type") or own_type)

    # A rule's alert holds the event that the rule derived. What the subject did is in its causes.
    types = sorted({*map(type_of, alerts[last].causes)} or {own_type})[:TYPES_MAX]
    found = latest_events(types, field, case.subject)
    is_latest = any(event["position"] <= last for event in found)
    if not (found := found if is_latest else latest_events(types, field, case.subject, last)):
        return None
    triggers = {(type_of(c), to_text(c.get("id"))): a for a in reversed(alerts.values()) for c in a.causes}
    logged = [Logged(e, alerts.get(e["position"]) or triggers.get((e["type"], e["id"]))) for e in found]
    return Activity(logged, ["type"] * (len(types) > 1) + columns_of(found, field), is_latest)


def latest_events(types: list[str], field: str, value: str, until: int | None = None) -> list[Variables]:
    found = []
    for each in types:
        # NotFound: the log has no index by that field.
        with suppress(NotFound):
            found += events.recent_events(each, field, value, limit=EVENTS_SHOWN, until=until)
    return sorted(found, key=itemgetter("time", "position"), reverse=True)[:EVENTS_SHOWN]
