import json
import re

import pytest
from playwright.sync_api import expect

from orchestrator import catalog
from orchestrator.audit.log import entries
from orchestrator.solutions import Solution, deploy, find_solution
from orchestrator.solutions.drafts import editing
from orchestrator.solutions.drafts.differences import changes_between
from orchestrator.solutions.drafts.models import SolutionDraft
from tests.support.browser import check_page
from tests.support.diagrams import process
from tests.support.drafts import address_of, draft_of
from tests.support.studio import check_editor, opened, press, rename, saving, settled, shape

pytestmark = pytest.mark.slow

CLAIM = process("claim").user_task("review", name="Review").end("done").xml()


def test_a_process_is_drawn_checked_and_published(rig, visit):
    page = visit("dee", "designer")
    page.get_by_label("A new process").fill("Expense claim")
    press(page, "Draw")
    shape(page, "expense_claim_start").click()
    page.locator("[data-action='append.append-task']").click()
    page.keyboard.type("Pay it?")
    page.keyboard.press("Enter")
    page.locator("[data-action='replace']").click()
    page.locator("[data-id='replace-with-service-task']").click()
    page.keyboard.press("Escape")
    expect(page.locator(".pin")).to_have_attribute("aria-label", re.compile("topic"))
    check_editor(page, "studio-bpmn")
    page.locator("[data-action='append.end-event']").click()
    page.get_by_role("link", name="Review and publish").click()
    page.get_by_label("Why").fill("The first version")
    press(page, "Publish")

    expect(page.locator("#notices")).to_contain_text("Published")
    [version] = catalog.live("process")
    assert (b'name="Pay it?"' in version.content(), b"endEvent" in version.content()) == (True, True)
    assert len(rig.start("expense_claim").waiting_at()) == 1
    assert [(each.actor, each.reason) for each in entries(action="Publish")] == [("dee", "The first version")]
    check_page(page, "studio-solution")
    page.goto("/design/")
    check_page(page, "studio-solutions")


def test_a_table_a_form_and_a_calendar_are_edited_and_the_rest_stays_as_it_was(visit):
    files = find_solution("card_fraud").files
    deploy(Solution("card_fraud", files))
    page = visit("dee", "designer")
    press(page, "Edit in a draft")
    expect(page.get_by_text("The draft can run").or_(page.get_by_text("Warnings do not"))).to_be_visible()
    check_page(page, "studio-draft")
    draft = SolutionDraft.objects.get()

    opened(page, draft, "card_decision.dmn")
    with saving(page):
        page.locator("td", has_text='"approve"').click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text('"accept"')
    settled(page)
    check_editor(page, "studio-table")
    press(page, "Requirements")
    expect(shape(page, "card_decision")).to_be_visible()
    check_editor(page, "studio-requirements")

    opened(page, draft, "fraud_review.form")
    page.locator(".fjs-element[data-id=verdict]").click()
    with saving(page):
        page.get_by_label("Field label").fill("Your verdict")
        page.get_by_label("Field label").blur()
    check_editor(page, "studio-form")

    opened(page, draft, "fraud_desk.calendar.yaml")
    page.locator(".cm-content").click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text("colour: blue\n")
    expect(page.locator("#findings")).to_contain_text("colour")
    check_editor(page, "studio-text")
    with saving(page):
        press(page, "Undo")

    opened(page, draft, "card_fraud.bpmn")
    shape(page, "score_transaction").click()
    opened(page, draft, "fraud_case.bpmn")
    page.get_by_role("link", name="Review and publish").click()
    expect(page.locator(".changes").first).to_contain_text('"approve" → "accept"')
    expect(page.locator(".changes").last).to_contain_text("Verdict → Your verdict")
    changed = dict(editing.contents(draft).items() - files.items())
    assert changed.keys() == {"card_decision.dmn", "fraud_review.form"}
    assert json.loads(changed["fraud_review.form"])["id"] == "fraud_review"


def test_of_two_editors_the_later_is_told_who_changed_what_and_keeps_their_work(visit):
    deploy(Solution("claims", {"claim.bpmn": CLAIM}))
    draft = draft_of({"claim.bpmn": CLAIM})
    dee, ben = (opened(visit(name, "designer"), draft, "claim.bpmn") for name in ("dee", "ben"))
    with saving(dee):
        rename(dee, "review", "Check")
    with saving(ben):
        rename(ben, "done", "Paid")

    expect(ben.locator("#news")).to_contain_text(re.compile("dee changed claim.bpmn.*kept aside.*Review → Check", re.S))
    assert b"Paid" not in editing.contents(draft)["claim.bpmn"]
    check_editor(ben, "studio-conflict")
    press(ben, "Keep mine")
    expect(ben.locator("#news")).to_be_empty()
    assert b"Paid" in editing.contents(draft)["claim.bpmn"]
    assert [b"Check" in each.content for each in editing.put_aside(draft)] == [True]
    expect(dee.locator("#news")).to_contain_text("ben changed claim.bpmn")

    ben.get_by_role("link", name="Review and publish").click()
    expect(ben.locator(".djs-shape.changed")).to_have_count(2)
    check_page(ben, "studio-publish")
    ben.get_by_role("link", name="Overview").click()
    check_page(ben, "studio-aside")


def test_what_is_typed_after_a_session_has_ended_outlasts_the_page(visit):
    draft = draft_of({"claim.bpmn": CLAIM})
    page = opened(visit("dee", "designer"), draft, "claim.bpmn")
    cookies = page.context.cookies()
    page.context.clear_cookies(name="casewright_session")
    rename(page, "review", "Check")
    expect(page.locator("#saving")).to_contain_text("You are signed out")
    page.reload()
    assert editing.contents(draft) == {"claim.bpmn": CLAIM}

    page.context.add_cookies(cookies)
    page.goto(address_of(draft, "claim.bpmn"))
    expect(shape(page, "review")).to_contain_text("Check")
    assert b'name="Check"' in editing.contents(draft)["claim.bpmn"]


def test_a_dropped_folder_is_tried_and_the_run_saved_as_a_scenario(visit, tmp_path):
    form = {
        "id": "review",
        "type": "default",
        "components": [{"type": "textfield", "key": "verdict", "label": "Verdict"}],
    }
    diagram = process("claim").user_task("review", name="Review", form="review").end("done")
    folder = tmp_path / "claims"
    (folder / "forms").mkdir(parents=True)
    (folder / "claim.bpmn").write_bytes(diagram.xml())
    (folder / "forms/review.form").write_text(json.dumps(form))
    (folder / "notes.txt").write_text("Not a part of it")
    page = visit("dee", "designer")
    page.get_by_label("Choose a folder").set_input_files(folder)
    press(page, "Open as a draft")

    page.get_by_role("link", name="Try").click()
    page.get_by_label("Variables").fill("amount = 900")
    press(page, "Start")
    expect(shape(page, "review")).to_have_class(re.compile("active"))
    page.get_by_label("Time to let pass").fill("2 days")
    press(page, "Wait")
    expect(page.locator("h1")).to_contain_text("Wed 9 Jan 2030")
    page.get_by_label("Verdict").fill("pay")
    check_page(page, "studio-try")
    press(page, "Complete")
    expect(page.get_by_text("Completed at done")).to_be_visible()
    press(page, "Save as a scenario")
    page.get_by_label("Scenario name").fill("A claim is paid")
    press(page, "Save")

    expect(page.locator("h1")).to_contain_text("1 passed")
    expect(page.locator(".coverage")).to_contain_text("3 of 3 elements")
    check_page(page, "studio-scenarios")
    files = editing.contents(SolutionDraft.objects.get(solution="claims"))
    assert files.keys() == {"claim.bpmn", "forms/review.form", "tried.scenarios.csv"}
    assert all(row in files["tried.scenarios.csv"] for row in (b"with amount,900", b"Wait,2 days", b"with verdict,pay"))


def test_an_edit_keeps_what_another_tool_wrote(visit):
    spaces = 'xmlns:flowable="http://flowable.org/bpmn" xmlns:acme="urn:acme" '
    own = '<flowable:taskListener event="create" class="org.acme.Tell"/><acme:note level="3">Kept</acme:note>'
    drawn = process("claim").add(
        "userTask", "review", name="Prüfung", extensions=own, attributes={"flowable:assignee": "ann"}
    )
    xml = drawn.end("done").xml().decode().replace("<definitions ", f"<definitions {spaces}")
    draft = draft_of({"claim.bpmn": f'<?xml version="1.0" encoding="ISO-8859-1"?>{xml}'.encode("latin-1")})
    page = opened(visit("dee", "designer"), draft, "claim.bpmn")
    with saving(page):
        rename(page, "done", "Paid")

    [file] = changes_between({"claim.bpmn": xml.encode()}, editing.contents(draft))
    assert [(each.id, each.facts) for each in file.changes] == [("done", [("name", "", "Paid")])]
    assert b"<acme:note" in file.after
