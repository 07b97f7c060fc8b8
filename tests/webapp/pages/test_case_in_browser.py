"""A handler's day on the case page, in Chromium against the real server."""

import base64
from hashlib import sha256

import pytest
from django.conf import settings
from playwright.sync_api import expect

from orchestrator.cases import notes, working
from orchestrator.cases.drafts import Saving, save_draft
from orchestrator.cases.models import Draft
from orchestrator.events import recent_events
from orchestrator.people.accounts import ensure_user
from orchestrator.processes import AssignTask, SetVariables, apply_one
from orchestrator.processes.models import Task
from orchestrator.solutions import deploy, from_files
from tests.support.browser import check_page
from tests.support.cases import MARKUP, assessment, form_file, fraud_files, pay_live, task_of
from tests.support.diagrams import process
from tests.support.instances import person, started
from tests.support.servers import wait_until

DOT = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


@pytest.fixture
def cards(sqlite):
    deploy(from_files(fraud_files(), "card_fraud"))


@pytest.fixture
def loan(rig):
    rig.deploy(assessment())
    return rig.start("assessment", "L1", limit=1000, loan={"sum": 900, "purpose": MARKUP}, lines=[{"item": "Car"}])


def labels(card):
    return {label["transaction"]: label["fraud"] for label in recent_events("FraudLabel", "card", card, limit=9)}


def ready(page):
    expect(page.get_by_role("button", name="Submit").first).to_be_enabled()
    return page


def leave_by(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_ten_cases_are_worked_by_keyboard_alone(cards, visit):
    for n in range(10):
        pay_live(f"tx{n}", f"C{n}", 890 - 30 * n)
    page = visit("ann", "handler")
    leave_by(page, "n")

    for n in range(10):
        expect(ready(page).get_by_role("heading", level=1)).to_have_text(f"Card C{n}")
        if n == 3:
            page.keyboard.press("c")
            page.keyboard.type("a case of 2 cards")
            page.keyboard.press("Control+Enter")
            expect(page.locator("#notes")).to_contain_text("a case of 2 cards")
        page.keyboard.press("1" if n % 3 == 0 else "2")
        if n == 6:
            page.keyboard.press("Tab")
            page.keyboard.type("sent 2 times")
        leave_by(page, "Control+Enter")

    assert [wait_until(lambda n=n: labels(f"C{n}"), "a label") for n in range(10)] == [
        {f"tx{n}": n % 3 == 0} for n in range(10)
    ]
    assert Task.objects.filter(completed_by="ann").count() == 10
    page.goto(f"/work/tasks/{Task.objects.get(subject='C6').id}#tab=history")
    expect(page.get_by_role("tabpanel")).to_contain_text("Note: sent 2 times")


def test_an_alert_that_joins_an_open_page_is_seen_before_any_verdict(cards, visit):
    pay_live("usual", "C1", 20)
    pay_live("first", "C1", 600, terminal=MARKUP)
    page = visit("ann", "handler", timezone_id="Asia/Tokyo")
    page.goto(f"/work/tasks/{task_of('C1')}")
    ready(page).keyboard.press("a")
    expect(page.locator("#assignment")).to_contain_text("ann")
    expect(page.locator("tr.flagged td")).to_have_text(["7 Jan 2030, 18:00", MARKUP, "600.00", "Alert 1"])
    expect(page.locator("#reasons tbody tr")).to_have_count(5)
    page.get_by_text("All features").click()
    expect(page.get_by_role("row", name="Card's transactions in a day 2", exact=True)).to_be_visible()
    check_page(page, "case")

    page.get_by_label("Note", exact=True).first.fill(MARKUP)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Field is required.")).to_be_visible()
    page.get_by_label("Genuine").check()
    pay_live("second", "C1", 950)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#refusal")).to_contain_text("This case has new evidence")
    page.keyboard.press("e")
    expect(page.get_by_role("region", name="New since")).to_contain_text("Alert 2")
    page.get_by_label("Show the reasons of alert 1").check()
    expect(page.locator("#reasons")).to_contain_text("reasons of alert 1")
    page.get_by_role("tab", name="Process").click()
    expect(page.locator(".djs-shape.active")).to_have_attribute("data-element-id", "review")
    check_page(page, "case-news")

    with page.expect_navigation():
        page.get_by_role("button", name="Submit and next").dblclick()
    assert wait_until(lambda: labels("C1"), "the labels") == {"first": False, "second": False}


def test_whatever_refuses_an_answer_leaves_it_in_the_form(visit, loan):
    page, task = visit("ann", "handler"), task_of("L1")
    leave_by(page, "n")
    ready(page).keyboard.press("1")
    page.get_by_label("Sum").fill("950")
    page.keyboard.press("Enter")
    page.get_by_label("Why").fill("A long story")
    submit = page.get_by_role("button", name="Submit", exact=True)

    apply_one(SetVariables(loan.id, {"limit": 500}))
    submit.click()
    expect(page.locator(".fjs-has-errors")).to_contain_text("Enter 500 or less.")
    expect(page.get_by_label("Sum")).to_be_focused()
    check_page(page, "case-invalid")

    page.get_by_label("Sum").fill("400")
    apply_one(AssignTask(task, "bob", actor=person("root", "admin")))
    submit.click()
    expect(page.locator("#refusal")).to_contain_text("assigned to bob")
    expect(page.get_by_label("Why")).to_have_value("A long story")

    apply_one(AssignTask(task, "ann"))
    cookies = page.context.cookies()
    page.context.clear_cookies(name=settings.SESSION_COOKIE_NAME)
    submit.click()
    expect(page.locator("#notices")).to_contain_text("You are signed out")

    page.context.add_cookies(cookies)
    with page.expect_navigation():
        submit.click()
    assert [loan.variables[name] for name in ("outcome", "why")] == ["grant", "A long story"]
    page.goto(f"/work/tasks/{task}")
    expect(page.locator("#timeline")).to_contain_text("assigned to bob by root")


def test_a_draft_outlasts_a_conflict_a_reload_and_a_new_assignee(visit, loan):
    ensure_user("bob", ["handler"])
    page, task = visit("ann", "handler"), task_of("L1")
    page.goto(f"/work/tasks/{task}")
    ready(page)
    save_draft(task, person("bob"), Saving({"why": "Bob's view", "loan": {"sum": 900}}, "other", 1))

    page.get_by_label("Why").fill("Ann's view")
    expect(page.locator("#draft")).to_contain_text("bob saved other answers")
    expect(page.locator("#draft li")).to_have_text(["Why: Bob's view"])
    check_page(page, "case-conflict")
    page.get_by_role("button", name="Keep mine").click()
    expect(page.locator("#draft")).to_have_text("Draft saved")

    page.get_by_label("Sum").fill("5000")
    page.goto("/work/")
    wait_until(lambda: "5000" in Draft.objects.get().answers, "the save on leaving")
    page.goto(f"/work/tasks/{task}")
    ready(page).keyboard.press("r")
    page.keyboard.type("nobody\n")
    expect(page.get_by_role("dialog")).to_contain_text("may not work this task")
    page.get_by_label("Give it to").fill("bob")
    leave_by(page, "Enter")

    bob = visit("bob", "handler")
    bob.goto(f"/work/tasks/{task}")
    expect(ready(bob).get_by_label("Why")).to_have_value("Ann's view")
    expect(bob.get_by_label("Sum")).to_have_value("5000")
    expect(bob.locator("#draft")).to_contain_text("Draft by ann")
    bob.keyboard.press("s")
    check_page(bob, "case-snooze")
    leave_by(bob, "Enter")
    assert Task.objects.get(id=task).snoozed_until is not None


def test_a_checker_sees_the_proposal_adds_evidence_and_is_stopped_by_that_of_others(visit, loan, tmp_path):
    working.submit(assessed := task_of("L1"), person("ann"), {"outcome": "grant", "why": "Sound"})
    page = visit("bob", "handler")
    page.goto(f"/work/tasks/{task_of('L1')}#tab=files")
    expect(page.get_by_role("region", name="Proposal by ann")).to_contain_text("Outcome: Grant")

    (tmp_path / "id.gif").write_bytes(DOT)
    (tmp_path / "page.html").write_text("<script>alert(1)</script>")
    with (tmp_path / "film.mp4").open("wb") as film:
        film.truncate(settings.LIMITS.attachment_bytes + 1)
    page.get_by_label("Attach files").set_input_files([tmp_path / n for n in ("film.mp4", "id.gif", "page.html")])
    expect(page.locator("#upload-refusal")).to_contain_text("film.mp4 is larger than the 50 MB")
    expect(page.locator("#file-list li")).to_contain_text(["page.html", sha256(DOT).hexdigest()])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download page.html").click()
    assert download.value.suggested_filename == "page.html"
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_alt_text("id.gif")).to_have_js_property("naturalWidth", 1)
    page.keyboard.press("Escape")

    page.keyboard.press("c")
    page.keyboard.type("Rang him")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Correct").click()
    expect(page.get_by_role("textbox", name="Note")).to_have_value("Rang him")
    page.get_by_role("textbox", name="Note").fill(MARKUP)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#notes li p")).to_have_text([MARKUP])
    expect(page.locator("#show-news")).to_have_count(0)
    check_page(page, "case-files")

    notes.add_note(assessed, person("ann"), "Second thoughts")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#refusal")).to_contain_text("new evidence")
    page.keyboard.press("e")
    expect(page.get_by_role("region", name="New since")).to_contain_text("Second thoughts")
    page.get_by_role("tab", name="Files").press("ArrowLeft")
    expect(page.get_by_role("tabpanel")).to_contain_text("id.gif · previewed by bob")
    check_page(page, "case-timeline")
    leave_by(page, "Control+Enter")
    assert loan.ended_at() == "done"


def test_a_party_fills_in_its_form_where_values_stay_text(visit, rig):
    rig.deploy(
        form_file(
            "ask", {"type": "text", "text": "For {{name}}"}, {"type": "textfield", "key": "reply", "label": "Reply"}
        )
    )
    run = started(rig, process("asking").user_task("ask", form="ask", assignee="pat").end(), name="<b>Kim</b> [a](/b)")
    page = visit("pat", "party")
    page.keyboard.press("j")
    leave_by(page, "Enter")
    expect(ready(page).locator("task-form")).to_contain_text("For <b>Kim</b> [a](/b)")
    page.get_by_label("Reply").fill("It was me")
    expect(page.locator("#draft")).to_have_text("Draft saved")
    check_page(page, "party")

    leave_by(page, "Control+Enter")
    assert run.variables["reply"] == "It was me"
