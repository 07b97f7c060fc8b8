from random import Random

import pytest
from playwright.sync_api import expect

from orchestrator import clock
from orchestrator.documents import drafts
from orchestrator.events import log_events
from orchestrator.examples.tax_simulator import history
from orchestrator.people.accounts import ensure_user
from tests.support.browser import check_page
from tests.support.documents import RULES, as_party, lane, payslip, publish, revenue
from tests.support.rules import deploy_rules
from tests.support.servers import wait_until
from workers.rig import Rig

MARKED = {
    "lines": [{"text": "Wages", "amount": 450}, {"text": "<script>alert(1)</script>", "amount": 50}],
    "anomalies": [{"field": "lines[2].amount", "message": "is above the allowance"}, "came late"],
    "trail": [{"field": "pay", "note": "Confirmed by telephone", "by": "nina"}],
    "sources": {"pay": {"type": "Revenue", "id": "a1", "field": "revenue"}},
}


def test_staff_read_a_partys_documents_and_the_party_corrects_its_own(visit):
    deploy_rules(RULES.decode())
    publish(revenue(500, "acme", id="a1"))
    publish(payslip(id="p1", pay=450, lines=MARKED["lines"][:1]), as_party("acme"))
    publish(payslip(id="p2", corrects="p1", phase="checked", **MARKED))
    publish(revenue(100, id="k1"))

    page = visit("nina", "designer")
    page.get_by_role("link", name="Documents").click()
    check_page(page, "documents-latest")
    page.get_by_role("link", name="kari").first.click()
    expect(page.get_by_role("article")).to_have_count(2)
    expect(page.get_by_role("row", name="Lines[2].amount")).to_contain_text("is above the allowance")
    expect(page.get_by_role("row", name="Pay 500")).to_contain_text("Confirmed by telephone")
    check_page(page, "documents-party")
    page.get_by_role("link", name="what changed").click()
    expect(page.locator("del")).to_have_text(["450"])
    check_page(page, "documents-version")
    page.get_by_role("link", name="Revenue 2024-03, version 1").click()
    foreign = page.url

    page = visit("kari", "party")
    assert [page.goto(address).status for address in (foreign, "/documents/parties/acme")] == [404, 404]
    page.get_by_role("link", name="Documents").click()
    expect(page.get_by_role("row", name="Pay 500")).to_contain_text("not open to you")
    page.get_by_role("link", name="Revenue 2024-03").click()
    page.get_by_role("button", name="Correct").click()
    page.get_by_label("Revenue").fill("much")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_role("alert")).to_contain_text("must be a number")
    publish(revenue(150, corrects="k1"))
    page.get_by_label("Revenue").fill("120.50")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_role("alert")).to_contain_text("Your draft is kept")
    check_page(page, "documents-draft")
    page.get_by_label("My draft should replace version 2").check()
    page.get_by_role("button", name="Publish").click()
    expect(page.locator("del, ins")).to_have_text(["150", "120.5"])


@pytest.mark.slow
def test_a_low_earner_corrects_a_month_in_its_task_and_sees_no_finding(visit):
    Rig().deploy("tax_monitoring")
    log_events(history(Random(1), clock.now(), "kari"))

    page = visit("kari", "party")
    task = page.get_by_role("link", name="Confirm or correct your revenue")
    reload_until(page, task)
    task.click()
    page.get_by_label("No, I will correct them").check()
    page.get_by_label("Revenue").last.fill("123456")
    check_page(page, "documents-question")
    assert "average" not in page.content()
    page.get_by_role("button", name="Submit").click()
    page.wait_for_url(lambda url: "/tasks/" not in url)
    page.goto("/documents/parties/kari?type=RevenueReport")
    reload_until(page, page.get_by_role("link", name="what changed"))

    expect(page.get_by_role("row", name="Revenue 123456")).to_contain_text("Corrected when asked")
    seen = {entry.about.type for entry in lane(by=as_party("kari")).entries}
    assert seen == {"Party", "RevenueReport", "IncomeStatement", "TaxReturn", "Assessment"}


def reload_until(page, wanted):
    wait_until(lambda: page.reload() and wanted.count(), "the server's workers")


def test_a_draft_whose_type_is_closed_can_still_be_discarded(sqlite, client):
    deploy_rules(RULES.decode())
    address = f"/documents/drafts/{drafts.start({'type': 'Revenue'}, as_party('kari')).id}"
    deploy_rules(RULES.decode().replace("documents:", "documents:\n  Revenue: {parties_may: nothing}"))
    client.force_login(ensure_user("kari", ["party"]))

    assert "can only be discarded" in client.get(address).content.decode()
    client.post(address, {"discard": ""})
    assert drafts.of_owner(as_party("kari")) == []
