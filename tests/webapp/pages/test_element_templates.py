import json
import subprocess
from datetime import timedelta

import pytest

from bpmn.diagram.human_work import PROPERTIES
from orchestrator.processes.models import Task
from orchestrator.solutions import Solution, deploy
from orchestrator.solutions.drafts import editing
from tests.support.diagrams import process, timer
from tests.support.drafts import draft_of
from tests.support.programs import ROOT, require_program
from tests.support.studio import check_editor, opened, settled, shape
from webapp.design.element_templates import SETTINGS, TOPICS, templates_for
from workers.handlers import load_handlers

pytestmark = pytest.mark.slow

VALIDATE = """
import { readFileSync } from "node:fs";
import { validate, validateZeebe } from "@bpmn-io/element-templates-validator";
const [seven, eight] = JSON.parse(readFileSync(0));
const results = [...seven.map(validate), ...eight.map(validateZeebe)];
console.log(JSON.stringify(results.filter(({ valid }) => !valid).map(({ object }) => object.name)));
"""
OFFICE = b"zone: UTC\nhours:\n  mon-fri: 09:00-17:00\n"
EXPECTED = {
    "features": {"feature_set": "cards", "event": {"card": "C1"}},
    "score": {"model": "fraud", "features": {"count": 2}},
    "explain": {"model_version": 3, "features": {"count": 2}},
    "emit": {"events": [{"type": "Seen"}]},
    "kafka": {"kafka": {"topic": "orders", "value": 900}},
    "http": {"request": {"method": "GET", "url": "https://bank.example/cards", "body": 900}},
    "mail": {"mail": {"to": "ada@example.org", "subject": "Hello"}},
    "celery": {"call": {"task": "billing.charge", "args": [900]}},
}
TYPED = {
    "features": {"Feature set": "cards"},
    "score": {"Model": "fraud"},
    "explain": {},
    "emit": {"Events": '[{type: "Seen"}]'},
    "task": {
        "Calendar": "office",
        "Escalate to": "leads",
        "Four-eyes with": "triage",
        "Four-eyes only if": "amount > 100",
        "False positive if": "amount < 5",
    },
    "timer": {"Calendar": "office"},
    "rows": {"Row amount": "amount * 2"},
}
TYPED_IN = {
    8: {
        "kafka": {"Kafka topic": "orders", "Value": "amount"},
        "http": {"URL": "https://bank.example/cards", "Body": "amount"},
        "mail": {"To": "ada@example.org", "Subject": "Hello"},
        "celery": {"Task": "billing.charge", "Arguments": "[amount]"},
    },
    7: {
        "kafka": {"Kafka": '{topic: "orders", value: amount}'},
        "http": {"Request": '{method: "GET", url: "https://bank.example/cards", body: amount}'},
        "mail": {"Mail": '{to: "ada@example.org", subject: "Hello"}'},
        "celery": {"Call": '{task: "billing.charge", args: [amount]}'},
    },
}


def test_every_built_in_topic_and_task_property_has_a_template():
    assert {f"casewright.{each.name}" for each in TOPICS} == {t for t in load_handlers() if t.startswith("casewright.")}
    assert {field.name for field in SETTINGS[0].fields} == set(PROPERTIES)


def test_the_templates_fit_the_schemas_of_camunda_modeler():
    broken = {"name": "Broken", "properties": [{"binding": {"type": "unknown"}}]}
    given = json.dumps([[*templates_for(camunda), templates_for(camunda)[0] | broken] for camunda in (7, 8)])
    command = [require_program("node"), "--input-type=module", "--eval", VALIDATE]

    invalid = subprocess.check_output(command, input=given, text=True, cwd=ROOT / "webapp/frontend")

    assert json.loads(invalid) == ["Broken", "Broken"]


def bare_diagram(camunda):
    drawn = process("all")
    for topic in TOPICS:
        drawn.task(topic.name)
    drawn.catch("timer", timer("P1D")).add("userTask", "triage")
    if camunda == 8:
        return drawn.user_task("task", due="P1D").end().xml()
    return drawn.add("userTask", "task", attributes={"camunda:dueDate": "P1D"}).end().xml()


@pytest.mark.parametrize("camunda", [7, 8])
def test_a_diagram_filled_in_through_each_template_does_what_they_say(rig, visit, camunda):
    draft = draft_of({"all.bpmn": bare_diagram(camunda), "office.calendar.yaml": OFFICE})
    page = opened(visit("dee", "designer"), draft, "all.bpmn")
    typed = TYPED | TYPED_IN[camunda]
    for id in ["rows", *(id for id in typed if id != "rows")]:
        if id != "rows":
            shape(page, id).dispatch_event("click")
        page.locator(".bio-properties-panel-select-template-button").click()
        page.locator(f"[data-template^='casewright.{id}']").click()
        for label, text in typed[id].items():
            entry = page.locator("[data-entry-id^=custom-entry]", has=page.get_by_text(label, exact=True))
            entry.get_by_role("textbox").fill(text)
            entry.get_by_role("textbox").blur()
    settled(page)
    check_editor(page, f"studio-template-{camunda}")

    deploy(Solution("all", editing.contents(draft)))
    given = {}
    for name, expected in EXPECTED.items():
        rig.serve(
            f"casewright.{name}",
            lambda job, keys=expected: given.update({job.element: {k: job.variables[k] for k in keys}}),
        )
    rig.advance(days=4)  # to a Friday
    # No variable of the process may steer a call.
    others = {"request": {"credential": "bank"}, "mail": {"text": "Secret"}}
    run = rig.start("all", amount=900, event={"card": "C1"}, features={"count": 2}, model_version=3, **others)
    assert given == EXPECTED
    rig.advance(days=2)
    assert run.waiting_at() == {"timer"}
    rig.advance(days=1)
    run.complete("triage")
    task = Task.objects.get(element="task")
    assert (task.four_eyes, task.escalate_to, task.due - rig.now) == ("triage", '["leads"]', timedelta(days=1))
    assert ("office" in task.due_explained, task.amount) == (True, 1800)
