import pytest

from orchestrator.audit.log import entries
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.people.actors import SYSTEM
from orchestrator.solutions import sheets
from orchestrator.solutions.tuning import set_parameter
from tests.support.bank import RULES, Bank
from workers.rig import running_rig


@pytest.fixture
def bank(sqlite, client):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(ensure_user('ana', ['designer']))}"
    with running_rig() as rig:
        yield Bank(rig)


@pytest.fixture
def get(client):
    return lambda path: client.get(f"/api/rules{path}").json()


@pytest.fixture
def put(client):
    return lambda name, **body: client.put(f"/api/rules/bank/parameters/{name}", body, "application/json")


def test_an_entity_has_its_windows_state_timers_and_reasons(bank, get):
    bank.deposit("a/b c", 1500.1)
    bank.deposit("a/b c", 1500.2)

    entity = get("/bank/entity?key=a/b%20c")

    assert entity["windows"]["large_10d"]["figures"]["amount"]["sum"] == 3000.3
    assert (entity["state"]["activity"]["id"], entity["state"]["tier"]) == ("d2", None)
    assert [(timer["rule"], timer["would_fire"]) for timer in entity["timers"]] == [
        ("Dormant", False),
        ("Dormant", True),
    ]
    assert entity["situations"]["Frequent"]["why"].startswith("2 of 3 large deposits")
    assert get("/bank/aggregates")["windows"]["all_this_week"]["count"] == 2
    assert get("")[0]["monitor"]["lag"] == 0


def test_derived_events_come_with_their_causes_and_a_cursor_that_resumes(bank, get):
    bank.deposit("A", 2000)
    bank.deposit("A", 2000)
    before = get("/bank/events?type=Frequent")
    bank.deposit("A", 2000)

    after = get(f"/bank/events?type=Frequent&after={before['next']}")

    [firing] = after["events"]
    assert (before["events"], firing["because"]) == ([], "3 large deposits in ten days")
    assert sorted(cause["id"] for cause in firing["causes"]) == ["d1", "d2", "d3"]
    assert get(f"/bank/events?after={after['next']}") == {"events": [], "next": after["next"], "has_more": False}


def test_a_changed_parameter_is_an_audited_version_that_applies_to_the_next_event(bank, put):
    bank.deposit("A", 600)

    changed = put("large", value=500, version=1, reason="New policy").json()
    bank.deposit("A", 600)

    assert (changed["version"], changed["parameters"]["large"]["value"]) == (2, 500)
    assert bank.file.version.content().decode() == RULES.replace("1000", "500")
    assert len(bank.rig.events("LargeDeposit")) == 1
    [entry] = entries(action="SetParameter")
    assert (entry.actor, entry.reason, entry.details["before"], entry.details["after"]) == (
        "ana",
        "New policy",
        "1000",
        "500",
    )
    assert put("large", value="500.0", version=2).json()["version"] == 2
    assert put("needed", value=2, version=1).status_code == 409


def test_a_version_deployed_while_the_sheets_run_is_not_overwritten(bank, put, monkeypatch):
    def meanwhile(*_):
        monkeypatch.undo()
        set_parameter("bank", "needed", "5", 1, SYSTEM)

    monkeypatch.setattr(sheets, "examine", meanwhile)

    assert put("large", value=1, version=1).status_code == 409
    assert bank.file.version.content().decode() == RULES.replace("needed: 3", "needed: 5")


def test_mistakes_are_named(bank, client, put):
    replies = {
        (400, "must be a number"): put("large", value="a lot", version=1),
        (400, "needs a value"): put("large", value=None, version=1),
        (400, "must be a length"): put("quiet", value="0 days", version=1),
        (404, "did you mean `large`"): put("larg", value=1, version=1),
        (404, "did you mean `bank`"): client.get("/api/rules/bnk/parameters"),
        (404, "no event has the account"): client.get("/api/rules/bank/entity?key=%00"),
        (404, "use one of account"): client.get("/api/rules/bank/entity?key=A&by=x"),
        (404, "unknown derived event"): client.get("/api/rules/bank/events?type=Transfer"),
        (400, "needs a `key`"): client.get("/api/measures/bank/history"),
        (400, "before `to`"): client.get("/api/measures/bank/history?key=A&from=2030-01-02&to=2030-01-01"),
    }

    for (status, words), reply in replies.items():
        assert (reply.status_code, words in reply.json()["error"]) == (status, True), reply.json()
    assert bank.file.version.number == 1
