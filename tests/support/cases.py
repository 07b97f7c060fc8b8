"""Cases for the tests of queues and pages."""

import json
import re
from datetime import UTC, datetime
from itertools import count

from django.test import Client

from orchestrator.events import log_events
from orchestrator.people.accounts import ensure_user
from orchestrator.processes.models import Instance, Task
from orchestrator.solutions import find_solution
from orchestrator.solutions.files import is_sheet
from tests.support.diagrams import process, tag
from tests.support.servers import wait_until
from workers import drain

MARKUP = '<img src=x onerror="alert(1)">{{ 7*7 }}</script>'
_ids = count(1)


def fraud_files():
    """The example, deciding by amount so that a test knows what it raises: review from 500, decline from 900."""
    files = {name: content for name, content in find_solution("card_fraud").files.items() if not is_sheet(name)}
    assert b"<text>score</text>" in files["card_decision.dmn"]
    files["card_decision.dmn"] = files["card_decision.dmn"].replace(b">score<", b">event.amount / 1000<")
    return files


def pay(rig, card, amount, terminal="T1"):
    rig.advance(minutes=1)
    return rig.log("CardTransaction", id=f"tx-{next(_ids)}", card=card, terminal=terminal, amount=amount)


def pay_live(id, card, amount, terminal="T1"):
    """Beside a running server. Returns the instance that screened it."""
    time = datetime(2030, 1, 7, 9, tzinfo=UTC)
    event = {"type": "CardTransaction", "id": id, "time": time, "card": card, "terminal": terminal, "amount": amount}
    [logged] = log_events([event])
    drain()
    screening = Instance.objects.filter(event=logged.position)
    wait_until(lambda: not screening.filter(jobs__isnull=False).exists(), "the decision")
    return screening.get()


def task_of(subject):
    return Task.objects.get(state="active", root__business_key=subject).id


def form_file(key, *components):
    return {f"{key}.form": json.dumps({"id": key, "type": "default", "components": components}).encode()}


def signed_in(name, role, groups=(), **options):
    client = Client(SERVER_NAME="localhost", **options)
    client.force_login(ensure_user(name, [role], groups))
    return client


def properties(**values):
    return tag(
        "zeebe:properties", "".join(tag("zeebe:property", name=f"casewright:{n}", value=v) for n, v in values.items())
    )


def with_properties(process, **values):
    """Its file, with `casewright:` properties on the process."""
    extensions = tag("extensionElements", properties(**values)).encode()
    return {f"{process.key}.bpmn": re.sub(rb"<process [^>]*>", lambda start: start[0] + extensions, process.xml())}


def assessment(**declared):
    """A process with no fraud in it: `assess` has a form, and `approve` needs other eyes."""
    options = [{"label": "Grant", "value": "grant"}, {"label": "Refuse", "value": "refuse"}]
    form = form_file(
        "assess",
        {"type": "select", "key": "outcome", "label": "Outcome", "values": options, "validate": {"required": True}},
        {"type": "number", "key": "loan.sum", "label": "Sum", "validate": {"max": "=limit"}},
        {"type": "textfield", "key": "loan.purpose", "label": "Purpose", "readonly": True},
        {"type": "textarea", "key": "why", "label": "Why"},
    )
    flow = process("assessment").user_task("assess", name="Assess", form="assess")
    flow.add("userTask", "approve", name="Approve", extensions=properties(fourEyes="assess")).end(
        "done", name="Decided"
    )
    return form | (with_properties(flow, **declared) if declared else {"assessment.bpmn": flow.xml()})
