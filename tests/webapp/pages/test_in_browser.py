"""The stories of a handler, a designer and an admin, in Chromium against the real server."""

from datetime import UTC, datetime

import pytest
from django.conf import settings
from playwright.sync_api import expect

from orchestrator.events import log_events, recent_events
from orchestrator.processes import AssignTask, SetVariables, apply_one
from orchestrator.processes.models import Instance, Task
from orchestrator.solutions import deploy, from_files
from tests.support.browser import check_page, serious_findings
from tests.support.cases import MARKUP, form_file, fraud_files, task_of
from tests.support.diagrams import process
from tests.support.instances import started
from tests.support.servers import wait_until
from workers import drain


@pytest.fixture(autouse=True)
def example(sqlite):
    deploy(from_files(fraud_files(), "card_fraud"))


def pay(id, card, amount, terminal="T1"):
    """Returns the instance that screened it."""
    time = datetime(2030, 1, 7, 9, tzinfo=UTC)
    event = {"type": "CardTransaction", "id": id, "time": time, "card": card, "terminal": terminal, "amount": amount}
    [logged] = log_events([event])
    drain()
    screening = Instance.objects.filter(event=logged.position)
    wait_until(lambda: not screening.filter(jobs__isnull=False).exists(), "the decision")
    return screening.get()


def labels(card):
    return {label["transaction"]: label["fraud"] for label in recent_events("FraudLabel", "card", card, limit=9)}


def test_a_handler_works_cases_as_alerts_keep_coming(visit):
    pay("usual", "C1", 20)
    pay("first", "C1", 600, terminal=MARKUP)
    page = visit("ann", "handler", timezone_id="Asia/Tokyo")
    pay("other", MARKUP, 700)
    page.get_by_role("link", name="Show 1 new").wait_for()
    expect(page.locator(".row-link")).to_have_text(["C1"])

    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Claim").click()
    expect(page.locator("#assignment")).to_contain_text("ann")
    expect(page.get_by_role("region", name="Recent activity").locator("tbody tr")).to_have_count(2)
    expect(page.locator("tr.flagged td")).to_have_text(["7 Jan 2030, 18:00", MARKUP, "600.00", "1"])
    expect(page.get_by_role("row", name="Card's transactions in a day 2")).to_be_visible()
    expect(page.locator(".djs-shape.active")).to_have_attribute("data-element-id", "review")
    expect(page.locator(".bjs-powered-by")).to_be_visible()

    page.get_by_label("Note").fill(MARKUP)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Field is required.")).to_be_visible()

    pay("second", "C1", 950)
    page.get_by_role("button", name="Show 1 new alert").click()
    page.get_by_label("Show the features of alert 2").check()
    expect(page.get_by_role("row", name="Amount 950", exact=True)).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value(MARKUP)

    pay("unseen", "C1", 800)
    page.get_by_label("Fraud", exact=True).check()
    with page.expect_navigation():
        page.get_by_role("button", name="Submit and next").dblclick()
    assert wait_until(lambda: labels("C1"), "the labels") == {"first": True, "second": True}
    assert Task.objects.filter(state="active", assignee="ann").count() == 1

    page.goto("/work/queues/done")
    page.get_by_role("link", name="C1").click()
    expect(page.locator("#timeline")).to_contain_text(f"Note: {MARKUP}")


def test_whatever_refuses_an_answer_leaves_it_in_the_form(visit, rig):
    rig.deploy(
        form_file(
            "offer",
            {"type": "text", "text": "For {{customer}}"},
            {"type": "number", "key": "sum", "label": "Sum", "validate": {"max": "=limit"}},
            {"type": "textarea", "key": "why", "label": "Why"},
        )
    )
    loan = process("loan").user_task("decide", form="offer").end("done")
    run = started(rig, loan, business_key="L1", customer="<b>Kim</b> [a](/b)", limit=1000)
    page = visit("ann", "handler")
    page.keyboard.press("n")
    expect(page.get_by_text("This diagram has no layout")).to_be_visible()
    expect(page.locator("task-form")).to_contain_text("For <b>Kim</b> [a](/b)")
    page.get_by_label("Sum").fill("900")
    page.keyboard.press("Enter")
    page.get_by_label("Why").fill("A long story")
    submit = page.get_by_role("button", name="Submit", exact=True)

    apply_one(SetVariables(run.id, {"limit": 500}))
    submit.click()
    expect(page.locator(".fjs-has-errors")).to_contain_text("Enter 500 or less.")
    expect(page.get_by_label("Sum")).to_be_focused()

    page.get_by_label("Sum").fill("400")
    apply_one(AssignTask(task_of("L1"), "bob"))
    submit.click()
    expect(page.locator("#refusal")).to_contain_text("assigned to bob")

    apply_one(AssignTask(task_of("L1"), "ann"))
    cookies = page.context.cookies()
    page.context.clear_cookies(name=settings.SESSION_COOKIE_NAME)
    submit.click()
    expect(page.locator("#notices")).to_contain_text("You are signed out")

    page.context.add_cookies(cookies)
    with page.expect_navigation():
        submit.click()
    assert (run.ended_at(), run.variables["sum"], run.variables["why"]) == ("done", 400, "A long story")


def upload(page, name, content):
    page.get_by_label("Files to deploy").set_input_files({"name": name, "mimeType": "text/xml", "buffer": content})
    page.get_by_role("button", name="Check and deploy").click()


def test_a_designer_changes_the_flow_and_an_admin_retries_what_it_broke(visit):
    files, dee, admin = fraud_files(), visit("dee", "designer"), visit("root", "admin")
    upload(dee, "card_fraud.bpmn", files["card_fraud.bpmn"].replace(b'=decision = "approve"', b"=decision = "))
    expect(dee.get_by_role("alert")).to_contain_text("Nothing was stored")
    expect(dee.locator("tbody td")).to_contain_text(["card_fraud.bpmn", "approve"])

    renamed = files["card_fraud.bpmn"].replace(b'name="Approved"', b'name="&lt;i&gt;Passed"')
    upload(dee, "card_fraud.bpmn", renamed)
    dee.get_by_role("link", name="Card fraud screening").click()
    expect(dee.get_by_role("heading", level=1)).to_contain_text("Version 2, live")
    expect(dee.locator(".djs-label", has_text="<i>Passed")).to_be_visible()

    dee.goto("/design/")
    upload(dee, "card_decision.dmn", files["card_decision.dmn"].replace(b"event.amount", b"typo"))
    expect(dee.get_by_role("heading", level=1)).to_have_text("Deployed")
    stopped = pay("first", "C1", 20)

    admin.get_by_role("link", name="Operate").click()
    admin.get_by_role("link", name="Incidents").click()
    admin.get_by_role("link", name="typo is not defined").click()
    admin.get_by_role("link", name=str(stopped.id), exact=True).click()
    expect(admin.locator(".djs-shape.failed")).to_have_attribute("data-element-id", "decide")

    upload(dee, "card_decision.dmn", files["card_decision.dmn"])
    expect(dee.get_by_role("row", name="Approve, review or decline Decision 3")).to_be_visible()
    admin.get_by_role("button", name="Retry").click()
    expect(admin.get_by_role("heading", level=1)).to_contain_text("Completed")
    expect(admin.locator(".djs-shape.taken[data-element-id=approved]")).to_be_visible()
    expect(admin.locator(".djs-label", has_text="<i>Passed")).to_be_visible()

    pay("second", "C1", 600)
    admin.goto("/operate/instances?business_key=C1")
    admin.locator(".row-link").click()
    apply_one(AssignTask(task_of("C1"), "bob"))
    expect(admin.get_by_text("bob has the task")).to_be_visible()
    admin.get_by_role("button", name="Cancel…").click()
    admin.get_by_role("button", name="Cancel the instance").click()
    expect(admin.get_by_role("heading", level=1)).to_contain_text("Cancelled")


def test_the_help_lists_the_keys_of_the_page_and_axe_notices_a_fault(visit):
    page = visit("ann", "handler")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("nTake next")
    check_page(page, "help")

    page.keyboard.press("Escape")
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert [finding.split(": ")[:2] for finding in serious_findings(page)] == [
        ["dark", "button-name"],
        ["light", "button-name"],
    ]
