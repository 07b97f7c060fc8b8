import html
import re
from datetime import UTC, datetime, timedelta
from itertools import combinations
from random import Random

import pytest
from playwright.sync_api import expect

from orchestrator import monitors, solutions
from orchestrator.events import Logged, log_events
from orchestrator.rules import read_rules
from orchestrator.rules.functions import distance
from orchestrator.situations.graph import parts_below
from tests.support.bank import RULES, Bank
from tests.support.browser import check_page
from tests.support.cases import MARKUP, signed_in
from tests.support.programs import ROOT
from tests.support.servers import wait_until
from webapp.events import diagram
from webapp.events.maps import map_of

SHEET = b"Scenario,Large\nEvent,Deposit\nwith account,A\nwith amount,1000\nExpect event,LargeDeposit\n"


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.content.decode())).split())


def send(*events):
    """To the server's own monitor. Each is a type, its age in hours, and its fields."""
    now, start = datetime.now(UTC), monitors.log_end()
    sent = [
        {"type": type, "id": f"e{start + n}", "time": now - timedelta(hours=age), **fields}
        for n, (type, age, fields) in enumerate(sorted(events, key=lambda event: -event[1]))
    ]
    assert all(isinstance(result, Logged) for result in log_events(sent))
    wait_until(lambda: not monitors.behind(monitors.log_end()), "the monitor")


def deposit(account, age, amount):
    return "CashDeposit", age, {"account": account, "amount": amount, "customer_threshold": 10_000}


def test_an_analyst_looks_up_an_account_lowers_a_threshold_and_sees_the_next_event_fire(visit):
    solutions.deploy(solutions.find_solution("suspicious_account"))
    random = Random(1)
    others = [
        deposit(f"NO-{random.randint(4001, 4006)}", random.uniform(2, 900), random.randint(5, 140) * 100)
        for _ in range(50)
    ]
    abroad = "TransferAbroad", 30, {"account": "NO-4711", "amount": 9000}
    send(*others, abroad, deposit("NO-4711", 150, 12_000), deposit("NO-4711", 90, 800), deposit("NO-4711", 50, 15_500))
    page = visit("ana", "designer")
    page.get_by_role("link", name="Events", exact=True).click()
    check_page(page, "events-situations")

    page.get_by_label("Find an entity").fill("4711")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="NO-4711")).to_be_visible()
    check_page(page, "events-entities")
    page.get_by_role("link", name="NO-4711").click()
    frequent = page.locator("summary", has_text="Frequent large cash deposits").filter(has_text="Not met")
    expect(frequent).to_contain_text(re.compile(r"2 of 3 large cash deposits .* the first leaves the window on \w+day"))
    frequent.click()
    check_page(page, "events-account")

    page.get_by_role("link", name="Parameters").click()
    field = page.get_by_label("Large deposits", exact=True)
    field.fill("two")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("must be a number")
    field.fill("2")
    page.get_by_label("Reason for changing Large deposits").fill("Asked for by the audit")
    field.press("Enter", timeout=120_000)
    expect(page.get_by_text("Version 2 is live")).to_be_visible()
    check_page(page, "events-parameters")

    send(deposit("NO-5000", 1, 11_000), deposit("NO-5000", 0, 20_000))
    page.get_by_role("link", name="Situations").click()
    page.get_by_role("link", name="Suspicious account").click()
    page.get_by_role("row", name="NO-5000").get_by_text("Caused by 2 events").click()
    check_page(page, "events-situation")
    page.get_by_role("link", name="Rule: Frequent large cash deposits").click()
    expect(page.get_by_text("There have been at least 2 large cash deposits in the last 10 days")).to_be_visible()
    page.get_by_role("link", name="Window: large_10d").click()
    check_page(page, "events-glossary")


def test_a_customer_has_a_state_a_map_and_summaries(visit):
    solutions.deploy(solutions.find_solution("loyalty"))
    random = Random(4)

    def purchase(age, amount):
        place = {"lat": round(random.gauss(59.92, 0.02), 4), "lon": round(random.gauss(10.75, 0.06), 4)}
        return (
            "Purchase",
            age,
            {"customer": "kari", "location": place, "items": [{"amount": amount}] * random.randint(1, 4)},
        )

    person = {
        "customer": "kari",
        "first_name": "Kari",
        "last_name": "Lie",
        "dob": "1980-05-17",
        "address": {"city": "Oslo"},
    }
    home = "Geocoded", 1999, {"customer": "kari", "location": [59.91, 10.75]}
    purchases = [purchase(random.uniform(1, 1500), random.randint(8, 45)) for _ in range(14)]
    send(("Registration", 2000, person), home, purchase(1600, 120), *purchases, purchase(0, 9))
    page = visit("ana", "designer")

    page.goto("/events/loyalty/entity?key=kari")
    page.locator("summary", has_text="Status changed").first.click()
    expect(page.get_by_role("img", name=re.compile("A map of 1[78] located events"))).to_be_visible()
    expect(page.locator("summary", has_text="Daily spend alert").first).not_to_contain_text("missing")
    check_page(page, "events-customer")
    page.get_by_role("link", name="Summaries over any period").click()
    page.get_by_role("combobox", name="By").select_option("month")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", name="16 events, by month")).to_be_visible()
    check_page(page, "events-period")
    page.goto("/events/loyalty/situations/StatusChanged")
    check_page(page, "events-table")
    page.get_by_role("link", name="Monitor").click()
    check_page(page, "events-monitor")


def test_events_that_were_set_aside_are_retried_with_the_mended_rule_or_dismissed(rig):
    bank = Bank(
        rig,
        RULES.replace(
            "{account: event.account, amount: event.amount}", "{account: event.account, amount: event.place}"
        ).replace("  Transfer: {f", "  LargeDeposit: {fields: {account: string, amount: any}}\n  Transfer: {f"),
    )
    bank.deposit("A", 2000)
    bank.deposit("B", 2000)
    analyst = signed_in("ana", "designer")
    page = analyst.get("/events/bank/monitor")
    _, of_b, of_a = re.findall(r'name="ids" value="(.*?)"', page.content.decode())
    assert "2 set aside" in text_of(page)
    assert "was set aside" in text_of(analyst.get("/events/bank/entity?key=A"))

    Bank(rig)
    analyst.post("/events/bank/set-aside", {"ids": of_a, "action": "retry"})
    analyst.post("/events/bank/set-aside", {"ids": of_b, "action": "dismiss"})
    rig.settle()

    assert [event["account"] for event in rig.events("LargeDeposit")] == ["A"]
    assert "Nothing is set aside" in text_of(analyst.get("/events/bank/monitor"))


def test_a_change_that_a_sheet_stops_says_so_and_keeps_what_was_typed(rig):
    bank = Bank(rig, **{"bank.scenarios.csv": SHEET})
    change = {"parameter": "large", "value": "1234", "version": 1}

    refused = signed_in("ana", "designer").post("/events/bank/parameters", change)

    assert (refused.status_code, bank.file.version.number) == (400, 1)
    assert "A scenario sheet fails with large at 1234" in text_of(refused) and "bank.scenarios.csv" in text_of(refused)
    assert b'value="1234"' in refused.content


def test_every_page_opens_with_and_without_events_and_users_text_stays_text(rig):
    analyst = signed_in("ana", "designer")
    assert "No rule file is deployed" in text_of(analyst.get("/events/"))
    bank = Bank(rig, RULES.replace("Large deposit,", f"'{MARKUP}',"))
    paths = ["situations", "situations/Frequent", "glossary", "monitor", "parameters", "entities"]
    assert {analyst.get(f"/events/bank/{path}", {"key": "A"}).status_code for path in paths} == {200}

    for _ in range(3):
        bank.deposit(MARKUP, 2000)

    for path in [*paths, "entity"]:
        page = analyst.get(f"/events/bank/{path}", {"key": MARKUP, "q": MARKUP})
        assert (page.status_code, b"<img src=x" in page.content) == (200, False), path


def test_a_file_with_no_rules_still_shows_its_entities(rig):
    Bank(rig, RULES[: RULES.index("  large_10d")] + "  deposits_3d: {of: Deposit, by: account, last: P3D}").deposit(
        "A", 12
    )
    analyst = signed_in("ana", "designer")

    assert "Amount: 12" in text_of(analyst.get("/events/bank/entity?key=A"))
    assert {analyst.get(f"/events/bank/{path}").status_code for path in ("situations", "monitor", "glossary")} == {200}


@pytest.mark.parametrize("example", ["suspicious_account", "loyalty"])
def test_no_two_boxes_of_a_diagram_overlap_and_every_link_is_drawn(example):
    rules = read_rules(example, (ROOT / f"orchestrator/examples/{example}/{example}.rules.yaml").read_bytes())
    for situation in rules.rule_set.rules:
        parts = parts_below(rules, situation)

        drawn = diagram.draw(parts)

        assert len(drawn.lines) == sum(len(part.rests_on) for part in parts.values())
        assert all(a.y != b.y or a.x + a.width < b.x or b.x + b.width < a.x for a, b in combinations(drawn.boxes, 2))
        assert all(0 <= box.x <= drawn.width - box.width for box in drawn.boxes)


@pytest.mark.parametrize("ends", [[(60, 10), (60, 11)], [(-17, 179), (-17, -179)], [(1, 5), (2, 5)]])
def test_the_scale_of_a_map_measures_the_distance_between_its_pins(ends):
    points = [{"lat": lat, "lon": lon} for lat, lon in ends]

    drawn = map_of([{"type": "Seen", "time": datetime.now(UTC), "shop": {"at": point}} for point in points], 640)

    (x1, y1), (x2, y2) = (map(int, re.match(r"M(\d+) (\d+)", pin.path).groups()) for pin in drawn.pins)
    km_per_pixel = int(drawn.scale[1].removesuffix(" km")) / drawn.scale[0]
    assert (abs(x1 - x2) + abs(y1 - y2)) * km_per_pixel == pytest.approx(float(distance(*points)), rel=0.02)
