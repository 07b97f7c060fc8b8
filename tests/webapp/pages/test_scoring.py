import duckdb
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from orchestrator.learning import runs
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.scoring.cards import Card
from orchestrator.scoring.profiles import Profile
from orchestrator.scoring.versions import live_version
from tests.support.browser import check_page
from tests.support.cases import MARKUP, fraud_files, pay, signed_in, task_of
from tests.support.h2o import require_h2o
from tests.support.shop import Shop, model

RISK = "/scoring/models/risk"


@pytest.fixture
def shop(rig):
    return Shop(rig)


@pytest.fixture
def analyst(rig):
    return signed_in("dora", "designer")


def after(client, path, **data):
    return client.post(path, data, follow=True).text


def upload(client, content):
    return after(client, "/scoring/upload", model="risk", file=SimpleUploadedFile("better.zip", content))


def test_a_version_is_uploaded_tried_promoted_and_rolled_back(shop, analyst):
    assert "Added as version 2" in upload(analyst, model(50))
    assert "version 2 already" in upload(analyst, model(50))
    assert "put version 2 in shadow" in after(analyst, f"{RISK}/versions/2/shadow")
    shop.pay_all([20, 70, 170])
    assert "on the 3 events that both scored" in analyst.get(f"{RISK}/versions/2").text
    assert "Decides 2.5%" in after(analyst, f"{RISK}/versions/2/share", percent=2.5)

    after(analyst, f"{RISK}/versions/2/promote")
    assert live_version("risk").number == 2
    after(analyst, f"{RISK}/roll-back", seen=2)
    assert "look again" in after(analyst, f"{RISK}/roll-back", seen=2)
    assert live_version("risk").number == 1


def test_a_bad_file_and_a_model_that_does_not_fit_are_told_and_the_live_one_stays(shop, analyst):
    assert "Not added" in upload(analyst, b"no zip")
    assert "cannot run yet" in upload(analyst, model(50, [MARKUP]))
    assert "stays live" in after(analyst, f"{RISK}/versions/2/promote")
    assert MARKUP not in analyst.get(f"{RISK}/versions/2").text
    assert live_version("risk").number == 1


def test_the_page_says_that_labels_are_lacking_and_what_was_never_missing_in_training(shop, analyst):
    shop.register(50, ["age"], Card(inputs={"age": Profile([5, 5], 0, [40.0])}))
    after(analyst, f"{RISK}/versions/2/promote")
    shop.pay_all([20, 70])

    text = analyst.get(f"{RISK}/versions/2").text

    assert "None of these scores is known to be fraud" in text
    assert "never trained to miss: age (2 times)" in text
    assert "under 40" in analyst.get(f"{RISK}/versions/2/input?name=age").text


def test_the_page_says_before_the_click_that_java_is_lacking(shop, analyst, monkeypatch):
    require_h2o()
    assert 'data-opens="train">' in analyst.get(RISK).text
    monkeypatch.setenv("PATH", "")
    text = analyst.get(RISK).text
    assert 'data-opens="train" disabled' in text and "Training needs Java" in text


def test_training_shows_its_progress_its_failure_and_can_be_cancelled(shop, analyst):
    assert "Waiting for the scheduler" in after(analyst, f"{RISK}/train", algorithm="drf", gap=7, ignore="age")
    run = runs.claim_run()
    assert run.changes == {"algorithm": "drf", "gap": "P7D", "ignore": ["age"]}
    runs.report_on(run, stage="Fitting", progress=0.4)
    assert "40%" in analyst.get(f"{RISK}/training").text
    runs.fail(run, "too few labels")
    assert "Too few labels." in analyst.get(RISK).text

    after(analyst, f"{RISK}/train")
    assert "Cancelled" in after(analyst, f"/scoring/runs/{run.id + 1}/cancel")


def test_the_training_set_downloads_or_says_why_it_is_empty(shop, analyst, tmp_path):
    ids = shop.pay_all([20, 170])
    assert "would be empty" in analyst.get(f"{RISK}/training-set?served=true", follow=True).text
    for id, fraud in zip(ids, [False, True], strict=True):
        shop.label(id, fraud)

    answer = analyst.get(f"{RISK}/training-set?served=true")

    (file := tmp_path / "set.parquet").write_bytes(answer.getvalue())
    assert "risk-training-set.parquet" in answer["Content-Disposition"]
    assert duckdb.read_parquet(str(file)).select("amount, label").fetchall() == [(20, False), (170, True)]


@pytest.mark.parametrize("query", ["first=9999-12-31", "threshold=nan", "last=x"])
def test_an_edited_address_is_refused_by_name(shop, analyst, query):
    answer = analyst.get(f"{RISK}/versions/1?{query}")

    assert answer.status_code == 400
    assert query.split("=")[0] in answer.text.lower()


def test_a_receipt_is_reached_by_id_through_the_api_and_only_through_ones_own_case(rig, analyst):
    rig.deploy(fraud_files())
    id, task = pay(rig, "CARD-1", 600, MARKUP).variables["event"]["id"], task_of("CARD-1")
    ann, bob, address = signed_in("ann", "handler"), signed_in("bob", "handler"), f"/receipts/tasks/{task}/alerts/1"
    assert address in ann.get(f"/work/tasks/{task}").text
    ann.post(f"/work/tasks/{task}/claim")
    token = {"Authorization": f"Bearer {issue_token(ensure_user('robot', ['service']))}"}

    text = analyst.get(f"/receipts/?id={id}", follow=True).text
    document = analyst.get(f"/api/receipts?event={id}&recompute=true", headers=token).json()

    assert "Sent for review" in text
    assert MARKUP not in text
    assert document["recomputed"]["state"] == "matches"
    assert ann.get(f"{address}?recompute=1&format=json").json() == document
    assert bob.get(address).status_code in (403, 404, 409)
    assert analyst.get("/api/receipts?event=other", headers=token).status_code == 404


@pytest.mark.slow
def test_the_slider_leads_to_the_scores_behind_it_and_to_a_receipt(shop, visit):
    for id, fraud in zip(shop.pay_all([20, 30, 170, 180]), [False, True, True, False], strict=True):
        shop.label(id, fraud)
    shop.settle()
    page = visit("dora", "designer")
    page.goto(f"{RISK}/versions/1")
    check_page(page, "scoring-version")
    expect(page.locator("[data-reading]").first).to_have_text("2.0")

    page.get_by_role("slider").press("Home")

    expect(page.locator("[data-reading]").first).to_have_text("4.0")
    assert page.url.endswith("threshold=0")
    page.get_by_role("link", name="The latest such scores").click()
    page.get_by_role("link", name="p1").click()
    page.get_by_role("link", name="Recompute").click()
    expect(page.get_by_role("heading", name="Recomputed from the log")).to_contain_text("Matches")
    check_page(page, "receipt")
