import csv
import io
from datetime import UTC, datetime
from random import Random

import pytest
from playwright.sync_api import expect

from orchestrator import monitors, solutions
from orchestrator.events import log_events
from orchestrator.examples import stock_simulator
from orchestrator.people.accounts import ensure_user, issue_token
from tests.support.browser import check_page
from tests.support.cases import MARKUP
from tests.support.measures import deploy, send, tick
from tests.support.servers import wait_until


@pytest.fixture
def analyst(client, rig):
    user = ensure_user("ana", ["designer"])
    client.force_login(user)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(user)}"
    return client


def test_an_analyst_finds_a_stock_by_its_alias_tries_a_formula_and_exports_it(visit):
    solutions.deploy(solutions.find_solution("stock_measures"))
    log_events(stock_simulator.history(Random(1), datetime(2024, 5, 31, tzinfo=UTC)))
    wait_until(lambda: not monitors.behind(monitors.log_end()), "the monitor")
    page = visit("ana", "designer")
    page.get_by_role("link", name="Measures", exact=True).click()
    page.get_by_label("Tags or aliases").fill("aapl")
    page.get_by_label("Place").fill("new york")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row")).to_have_count(1 + 8)
    check_page(page, "measures-search")

    page.get_by_role("link", name="Apple", exact=True).click()
    formula = page.get_by_label("Try a formula")
    formula.fill("prise.mean")
    formula.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did you mean `price`")
    formula.fill('price.mean / tagged("Technology").price.mean')
    page.get_by_role("combobox", name="By").select_option("day")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", name="120 events, by day")).to_be_visible()
    expect(page.get_by_role("region", name="Formula")).to_be_visible()
    check_page(page, "measures-measure")

    with page.expect_download() as export:
        page.get_by_role("link", name="Export CSV").click()
    rows = list(csv.DictReader(io.StringIO(export.value.path().read_text("utf-8-sig"))))
    assert (len(rows), {row["count"] for row in rows}, all(row["formula"] for row in rows)) == (30, {"4"}, True)


def test_the_api_finds_an_index_and_gives_its_exact_figures(rig, analyst):
    deploy(rig)
    send(rig, tick(1, ["Apple", "a, b"], "1000000000000.01", locations="Oslo"), tick(2, ["AAPL"], "1000000000000.02"))

    found = analyst.get("/api/measures", {"q": "aapl", "place": "oslo", "limit": 1}).json()
    [pair] = analyst.get("/api/measures", {"q": "aapl", "offset": 1}).json()["indexes"]
    apple = analyst.get("/api/measures/market/ticks", {"key": "aapl", "every": "year"})

    assert ([hit["label"] for hit in found["indexes"]], found["has_more"]) == (["Apple"], True)
    assert b'"mean":1000000000000.015' in apple.content
    assert apple.json()["buckets"][0]["start"].startswith("2024-01-01T00:00:00")
    assert analyst.get("/api/measures/market/ticks", {"key": pair["key"]}).json()["count"] == 1


def test_tags_stay_text_on_pages_and_in_spreadsheets(rig, analyst):
    deploy(rig)
    send(rig, tick(1, [MARKUP], 1), tick(2, ["=1+1"], 1))

    pages = analyst.get("/measures/"), analyst.get("/measures/market/ticks", {"key": MARKUP, "formula": MARKUP})
    export = analyst.get("/api/measures/market/ticks", {"key": "=1+1", "format": "csv"})

    assert [(b"&lt;img" in page.content, MARKUP.encode() in page.content) for page in pages] == [(True, False)] * 2
    assert b"\n'=1+1," in export.content


@pytest.mark.parametrize("path", ["/measures/", "/api/measures"])
@pytest.mark.parametrize("query", ["near=north", "from=soon", "km=nan", "offset=-1"])
def test_a_bad_search_is_refused(rig, analyst, path, query):
    deploy(rig)

    assert analyst.get(f"{path}?{query}").status_code == 400
