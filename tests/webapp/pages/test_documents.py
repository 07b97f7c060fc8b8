from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.documents import RULES, as_party, payslip, publish, revenue
from tests.support.rules import deploy_rules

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
