"""Diagrams with rules for their tasks, and a desk full of cases."""

from decimal import Decimal

from orchestrator.people.accounts import ensure_user
from orchestrator.processes import SendMessage
from tests.support.cases import form_file, properties
from tests.support.diagrams import message, process, started_by, tag

OFFICE = b"zone: Europe/Berlin\nhours:\n  mon-fri: 09:00-17:00\nholidays: DE-BY\n"
VERDICT = {
    "type": "radio",
    "key": "verdict",
    "label": "Verdict",
    "validate": {"required": True},
    "values": [{"label": "Genuine", "value": "genuine"}, {"label": "Fraud", "value": "fraud"}],
}


def task(diagram, id, *, rules=None, assignee=None, groups=None, due=None, follow_up=None, **options):
    extensions = (
        tag("zeebe:formDefinition", formId=options.pop("form", None))
        + tag("zeebe:priorityDefinition", priority=options.pop("priority", None))
        + tag("zeebe:assignmentDefinition", assignee=assignee, candidateGroups=groups)
        + tag("zeebe:taskSchedule", dueDate=due, followUpDate=follow_up)
        + properties(**rules or {})
    )
    return diagram.add("userTask", id, extensions=extensions, **options)


def files_of(diagram, **values):
    """With properties on the process."""
    head, start, rest = diagram.xml().decode().partition("<startEvent")
    return {f"{diagram.key}.bpmn": (head + tag("extensionElements", properties(**values)) + start + rest).encode()}


def staff(name, role="handler", groups=("fraud",)):
    return ensure_user(name, [role], groups).actor


def deploy_desk(rig):
    """Alerts join a case by card. A verdict of fraud needs approval."""
    alerted = message("Alert", "=card")
    desk = process("desk", alerted, name="Fraud desk", outputs={"card": "=card", "alerts": "=[alert]", "due": "=due"})
    judging = {"falsePositive": '=verdict = "genuine"', "escalateTo": "seniors"}
    urgency = "=floor(100 * max(alerts.score))"
    task(desk, "triage", name="Triage", form="verdict", groups="fraud", due="=due", priority=urgency, rules=judging)
    desk.exclusive("is_fraud").when('=verdict = "fraud"')
    checking = {"fourEyes": "triage", "calendar": "office"}
    task(desk, "approve", name="Approve the block", groups="fraud", due="P1D", rules=checking).end("blocked")
    desk.at("is_fraud").otherwise().end("cleared")
    joining = started_by(alerted, interrupting=False).script("add", "=append(alerts, alert)", "alerts").end()
    desk.event_subprocess("more", joining)
    note = {"type": "textarea", "key": "note", "label": "Note"}
    columns = {"column:Country": "=alerts[1].event.country"}
    rig.deploy(files_of(desk, **columns) | form_file("verdict", VERDICT, note) | {"office.calendar.yaml": OFFICE})


def alert(card, score="0.5", amount=100, due="PT8H", country="Germany", **more):
    content = {"event": {"amount": amount, "country": country}, "score": Decimal(score), **more}
    return SendMessage("Alert", card, {"card": card, "alert": content, "due": due})
