"""Cases that an event rule raised."""

import re

import pytest
from django.utils.html import strip_tags
from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.cases import MARKUP, signed_in, task_of
from tests.support.diagrams import message, process, started_by

RULES = b"""
events:
  CashDeposit: {fields: {account: string, branch: string, amount: number}}
windows:
  large: {of: LargeDeposit, by: account, last: P10D}
  deposits: {of: CashDeposit, by: account, last: P10D}
rules:
  LargeDeposit:
    each: CashDeposit
    when: event.amount >= 9000
    emit: {account: event.account}
  FrequentLargeDeposits:
    each: LargeDeposit
    when: count(large) >= 3
    because: Three large deposits in ten days
    emit: {account: event.account}
publish:
  FrequentLargeDeposits: {message: Alert, correlate: account}
"""


@pytest.fixture
def deposit(rig):
    alerted = message("Alert", "=account")
    case = process("watch", alerted, outputs={"account": "=event.account", "alerts": "=[alert]"})
    joining = started_by(alerted, interrupting=False).script("add", "=append(alerts, alert)", "alerts").end()
    case.user_task("look").end().event_subprocess("more", joining)
    rig.deploy({"watch.bpmn": case.xml(), "watch.rules.yaml": RULES})

    def deposit(*amounts, branch="Mill Street"):
        for amount in amounts:
            rig.advance(hours=1)
            rig.log("CashDeposit", id=f"d{amount}", account="A1", branch=branch, amount=amount)

    return deposit


def test_a_pattern_is_told_with_the_events_that_matched_and_marks_them_among_the_others(deposit, visit):
    deposit(9100, 40, 9200)
    deposit(9300, branch=MARKUP)
    page = visit("ann", "handler")
    page.goto(f"/work/tasks/{task_of('A1')}")
    check_page(page, "case-pattern")

    expect(page.locator(".pattern")).to_contain_text("Frequent large deposits. Three large deposits in ten days")
    expect(page.locator("#why")).not_to_contain_text(re.compile("Score|Decision|features"))
    matched = page.get_by_role("list", name="Events that matched").get_by_role("listitem")
    expect(matched).to_contain_text(["9100", "9200", MARKUP])
    expect(page.locator("#activity tbody tr")).to_contain_text(["9,300.00", "9,200.00", "40.00", "9,100.00"])
    expect(page.locator("#activity .flagged")).to_contain_text(["9,300.00", "9,200.00", "9,100.00"])

    deposit(*range(9001, 9011))
    page.reload()
    page.get_by_role("tab", name="Timeline").click()
    expect(page.locator("#timeline")).to_contain_text("Alert 11")
    page.get_by_role("tab", name="Process").click()
    expect(page.locator('#live-diagram [data-element-id="look"]')).to_be_visible()


def test_of_many_patterns_only_the_chosen_one_lists_its_events(deposit):
    deposit(*range(9001, 9009))
    ann, case = signed_in("ann", "handler"), f"/work/tasks/{task_of('A1')}"

    def listed(path):
        lists = re.findall(r'<ul class="causes.*?</ul>', ann.get(path).text, re.DOTALL)
        return [re.findall(r"Amount (\d+)", strip_tags(each)) for each in lists]

    assert "Event position" not in ann.get(case).text
    assert listed(case) == [["9001", "9002", "9003"]]
    assert listed(f"{case}/alerts/2") == [["9001", "9002", "9003", "9004"]]
