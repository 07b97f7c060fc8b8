"""The stories of a designer and an admin, in Chromium against the real server."""

import pytest
from playwright.sync_api import expect

from orchestrator.processes import AssignTask, apply_one
from orchestrator.solutions import deploy, from_files
from tests.support.browser import check_page, serious_findings
from tests.support.cases import fraud_files, pay_live, task_of


@pytest.fixture(autouse=True)
def example(sqlite):
    deploy(from_files(fraud_files(), "card_fraud"))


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
    stopped = pay_live("first", "C1", 20)

    admin.get_by_role("link", name="Operate").click()
    admin.get_by_role("link", name="Incidents", exact=True).click()
    admin.get_by_role("link", name="typo is not defined").click()
    admin.get_by_role("link", name=str(stopped.id), exact=True).click()
    expect(admin.locator(".djs-shape.failed")).to_have_attribute("data-element-id", "decide")

    upload(dee, "card_decision.dmn", files["card_decision.dmn"])
    expect(dee.get_by_role("row", name="Approve, review or decline Decision 3")).to_be_visible()
    admin.get_by_role("button", name="Retry").click()
    expect(admin.get_by_role("heading", level=1)).to_contain_text("Completed")
    expect(admin.locator(".djs-shape.taken[data-element-id=approved]")).to_be_visible()
    expect(admin.locator(".djs-label", has_text="<i>Passed")).to_be_visible()

    pay_live("second", "C1", 600)
    admin.goto("/operate/instances?business_key=C1")
    admin.locator(".row-link").click()
    apply_one(AssignTask(task_of("C1"), "bob"))
    expect(admin.get_by_label("Why it waits").get_by_text("bob has the task")).to_be_visible()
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
