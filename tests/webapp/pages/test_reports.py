import html
import re
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from playwright.sync_api import expect

from orchestrator.retention.models import Policy
from tests.support.browser import check_page
from tests.support.cases import MARKUP, fraud_files, pay, signed_in
from tests.support.diagrams import after, process
from tests.support.instances import deploy
from tests.support.subjects import tables_holding

CLAIM = (
    process("claim", name="Claim")
    .user_task("review", name="Review the claim", on_timeout=after("P2D", "late").end("escalated", name="Escalated"))
    .user_task("pay", name=f"Pay {MARKUP}")
    .end("paid", name="Paid")
)


@pytest.fixture
def claims(rig):
    """Three weeks of them, up to now."""
    random, rig.now = Random(3), datetime.now(UTC) - timedelta(days=21)
    deploy(rig, CLAIM)
    runs = []
    for day in range(20):
        runs += [rig.start("claim", f"K-{day}-{number}") for number in range(random.randint(1, 4))]
        for _ in range(2):
            rig.advance(hours=12)
            for run in runs[-8:]:
                if (waiting := run.waiting_at()) and random.random() < 0.35:
                    run.complete(waiting.pop())
    rig.now = datetime.now(UTC)


def test_the_numbers_of_a_report_open_the_instances_behind_them(claims):
    admin = signed_in("root", "admin")
    text = admin.get("/operate/reports?process=claim").text
    assert MARKUP not in text

    links = re.findall(r'href="(/operate/instances\?[^"]*(?:path=|at=)[^"]*)">(\d+)<', text)
    assert len(links) >= 3
    for address, count in links:
        assert admin.get(html.unescape(address)).text.count('class="row-link"') == int(count)


def test_the_event_log_is_streamed_and_a_wrong_address_is_explained(rig):
    deploy(rig, CLAIM)
    rig.start("claim", "K-1")
    admin = signed_in("root", "admin")

    answer = admin.get("/operate/reports/event-log.csv?process=claim")
    assert answer["Content-Disposition"] == 'attachment; filename="claim-log.csv"'
    assert b"".join(answer.streaming_content).count(b"K-1") == 2
    assert admin.get("/operate/reports/event-log.csv?process=gone").status_code == 404
    assert admin.get("/operate/reports?since=2030-02-01&until=2030-01-01").status_code == 400
    assert admin.get("/operate/reports?since=0001-01-01&until=9999-12-31T23:59").status_code == 400
    assert "Nothing ran" not in admin.get("/operate/reports?since=2029-12-01").text


def test_an_admin_reads_a_report_sets_a_period_and_erases_a_subject(claims, rig, visit):
    rig.deploy(fraud_files())
    pay(rig, "Card-Zq77", 600)
    page = visit("root", "admin")
    page.get_by_role("link", name="Operate").click()
    page.get_by_role("link", name="Reports").click()
    page.get_by_label("Process").select_option("claim")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("region", name="Where time goes")).to_contain_text("Review the claim")
    check_page(page, "report")

    page.get_by_role("link", name="Retention").click()
    page.get_by_label("Days to keep CardTransaction").fill("10")
    page.keyboard.press("Enter")
    expect(page.get_by_text("These windows read older events")).to_contain_text("card_30d (30 days)")
    check_page(page, "retention-period")
    assert not Policy.objects.exists()
    page.get_by_label("Cut these windows short").check()
    page.get_by_role("button", name="Set the period").click()
    expect(page.get_by_text("Cuts short")).to_be_visible()
    check_page(page, "retention")

    page.get_by_label("Subject", exact=True).fill("Card-Zq77")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Cancel 1 running instance").check()
    page.get_by_label("Reason").fill("Request 12")
    check_page(page, "erasure-preview")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The subject is erased")
    assert tables_holding("Card-Zq77") == set()
