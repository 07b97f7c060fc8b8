from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orchestrator.processes import AssignTask, CancelInstance, apply
from orchestrator.processes.models import Task
from tests.support.cases import MARKUP, form_file, fraud_files, pay, properties, signed_in, task_of
from tests.support.diagrams import process, tag
from tests.support.instances import deploy, open_task, started
from tests.support.tasks import alert, deploy_desk

ODD_ALERTS = [
    "three",
    {"items": 1},
    [],
    [None, 5, MARKUP, [1], {}],
    [{"event": "soon", "score": "high", "decision": {"a": 1}}],
    [{"event": {"position": 10**40, "time": 3, "amount": "much", "items": [1]}, "score": -7}],
    [{"event": {"position": 1, "type": [1], "who": "odd", "time": date(2030, 1, 1)}, "score": True}],
    [{"event": {"position": Decimal("1.5"), "time": datetime.min.replace(tzinfo=UTC)}, "score": Decimal("1e6000")}],
    [{"score": 1, "rule": [1], "because": MARKUP, "causes": [None, MARKUP, {"items": {"a": 1}, "time": 1}]}],
    [
        {
            "reasons": [
                1,
                {"contribution": "x"},
                {"contribution": 0, "usual": [1]},
                {"contribution": -1, "value": [MARKUP]},
            ]
        }
    ],
    [
        {
            "reasons": [{"contribution": Decimal("9e6144"), "label": MARKUP, "usual": [Decimal("1e-6000"), 1]}],
            "causes": 1,
        }
    ],
    [{"event": {"amount": Decimal("9e6144")}}, {"event": {"amount": Decimal("9e6144")}, "score": Decimal("9e6144")}],
]


@pytest.fixture
def ann(rig):
    return signed_in("ann", "handler")


def submit(client, task, answers="{}", **fields):
    return client.post(f"/work/tasks/{task}/submit", {"answers": answers} | fields, headers={"HX-Request": "true"})


def test_no_shape_of_alerts_breaks_a_page(rig, ann):
    deploy(rig, process("odd").user_task("look").end())
    for alerts in ODD_ALERTS:
        for closed in ("all", 10**40):
            run = rig.start("odd", "odd", alerts=alerts, alerts_closed=closed)
            for path in (f"/work/tasks/{task_of('odd')}", "/work/"):
                response = ann.get(path, follow=True)
                assert (response.status_code, MARKUP in response.text) == (200, False), (alerts, closed)
            rig.do(CancelInstance(run.id))


def test_any_process_shows_its_variables_and_is_completed_without_a_form(rig, ann):
    run = started(rig, process("loan").user_task("check").end("done"), business_key="L1", items=[1], income=52000)
    task = task_of("L1")

    page = ann.get(f"/work/tasks/{task}").text
    assert "52000" in page and "has no form" in page and "form.js" not in page

    submit(ann, task, '{"income": 1}')
    assert (run.ended_at(), run.variables) == ("done", {"items": [1], "income": 52000})
    assert "Completed" in ann.get(f"/work/tasks/{task}").text


def test_a_task_in_a_called_process_opens_before_and_after_it_is_done(rig, ann):
    deploy(rig, process("inner").user_task("check").end())
    started(rig, process("outer").call("ask", "inner").end(), business_key="K1")
    task = task_of("K1")
    assert "K1" in ann.get(f"/work/tasks/{task}").text

    submit(ann, task)

    assert "K1" in ann.get(f"/work/tasks/{task}").text and "K1" in ann.get("/work/queues/done").text


def test_a_party_sees_only_its_form_and_what_that_reads(rig):
    greeting = {"type": "text", "text": "Dear {{customer}}"}
    rig.deploy(form_file("ask", greeting, {"type": "textfield", "key": "reply"}))
    kept = {"reply": "=reply", "seen": "=alerts_shown"}
    asking = process("ask", name="Hidden name").user_task("reply", form="ask", assignee="pat", outputs=kept).end()
    alerts = [{"event": {"amount": 98765}, "score": 1}]
    run = started(rig, asking, business_key="hidden-key", customer="Patricia", suspicion="a mule", alerts=alerts)
    pat, task = signed_in("pat", "party"), task_of("hidden-key")

    seen = pat.get(f"/work/tasks/{task}").text + pat.get("/work/queues/mine").text
    submit(pat, task, '{"reply": "It was me"}', alerts_shown=1)
    seen += pat.get(f"/work/tasks/{task}").text + pat.get("/work/queues/done").text

    assert "Patricia" in seen
    assert [secret for secret in ("hidden-key", "a mule", "Hidden name", "8,765", "98765") if secret in seen] == []
    assert (run.variables["reply"], run.variables["seen"]) == ("It was me", 0)


def test_a_missing_form_is_named_and_blocks_the_task(rig, ann):
    run = started(rig, process("loan").user_task("check", form="absent").end(), business_key="L1")

    assert "absent" in ann.get(f"/work/tasks/{task_of('L1')}").text
    assert submit(ann, task_of("L1")).status_code == 400
    assert run.waiting_at() == {"check"}


def test_the_server_refuses_what_the_form_would_not_send(rig, ann):
    refused = [
        ({"answers": "{"}, 400),
        ({"answers": "[]"}, 400),
        ({"answers": '{"verdict": "maybe"}'}, 422),
        ({"answers": '{"verdict": "fraud"}', "alerts_shown": 2}, 400),
    ]
    rig.deploy(fraud_files())
    pay(rig, "C1", 600)
    task = task_of("C1")

    assert [(fields, submit(ann, task, **fields).status_code) for fields, _ in refused] == refused
    assert task_of("C1") == task


def test_a_submit_that_gives_no_count_closes_no_alert(rig, ann):
    rig.deploy(fraud_files())
    pay(rig, "C1", 600)

    submit(ann, task_of("C1"), '{"verdict": "fraud"}')
    rig.advance(seconds=1)

    [case] = rig.runs("fraud_case")
    assert (case.variables["alerts_closed"], case.waiting_at()) == (0, {"review"})


def test_a_repeated_submit_and_next_claims_one_task(rig, ann):
    deploy(rig, process("loan").user_task("check").end())
    for subject in "abc":
        rig.start("loan", subject)
    task = task_of("a")

    assert submit(ann, task, then="next")["HX-Redirect"] == f"/work/tasks/{task_of('b')}"
    page = ann.get(submit(ann, task, then="next")["HX-Redirect"], follow=True)

    assert "submitted this task already" in page.text
    assert [task.subject for task in Task.objects.filter(assignee="ann", state="active")] == ["b"]


def test_a_score_is_never_rounded_up_to_a_threshold(rig, ann):
    started(rig, process("odd").user_task("look").end(), alerts=[{"score": 0.8999}])

    assert '"score">0.89<' in ann.get(f"/work/tasks/{open_task().id}").text


def test_a_lead_sees_a_colleagues_case_and_gets_its_form_by_taking_it_over(rig):
    started(rig, process("loan").user_task("check", due="PT4H").end(), business_key="L1")
    rig.do(AssignTask(task_of("L1"), "ann"))
    lea, case = signed_in("lea", "lead"), f"/work/tasks/{task_of('L1')}"

    page = lea.get(case).text
    assert ("Take it over" in page, "Submit and next" in page, "4 h left" in page) == (True, False, True)
    assert submit(lea, task_of("L1")).status_code == 409

    lea.post(f"{case}/assign", {"user": "lea"})
    assert "Submit and next" in lea.get(case).text


def test_the_tooltip_tells_how_one_working_day_from_friday_ends_on_monday(rig, ann):
    due = tag("zeebe:taskSchedule", dueDate="P1D") + properties(calendar="office")
    loan = process("loan").add("userTask", "check", extensions=due).end()
    rig.deploy({"loan.bpmn": loan.xml(), "office.calendar.yaml": b"zone: UTC\nhours: {mon-fri: 09:00-17:00}"})
    rig.advance(days=4, hours=6)
    rig.start("loan", "L1")

    page = ann.get(f"/work/tasks/{task_of('L1')}").text

    assert "3 d left" in page and "1 working day from Fri 11 Jan 15:00 is Mon 14 Jan 15:00" in page


def test_a_long_history_is_read_only_when_it_is_looked_at(rig):
    deploy_desk(rig)
    apply([alert("C1") for _ in range(30)])
    ann, case = signed_in("ann", "handler", ["fraud"]), f"/work/tasks/{open_task().id}"
    ann.get(case)

    with CaptureQueriesContext(connection) as queries:
        page = ann.get(case).text

    assert [query for query in queries if '"facts"' in query["sql"]] == []
    assert len(queries) <= 15
    assert 'name="alerts_shown" value="30"' in page and "Alert 30," not in page
    assert "Alert 30," in ann.get(f"{case}/history").text
