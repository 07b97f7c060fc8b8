import threading
from datetime import timedelta

import pytest

from orchestrator.people.actors import SYSTEM
from orchestrator.replay import kept
from orchestrator.replay.models import Replay, ReplayExample
from orchestrator.retention.erasure import erase
from orchestrator.retention.subjects import Subject
from orchestrator.solutions.drafts import editing
from tests.support.cases import signed_in
from tests.support.drafts import address_of, designer, draft_of
from tests.support.replays import edited, players_in_threads  # noqa: F401
from tests.support.screening import SHOP, shop  # noqa: F401
from tests.support.subjects import tables_holding
from workers.replay import background

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
pytestmark = [on_sqlite, pytest.mark.usefixtures("shop")]


@pytest.fixture
def draft():
    return draft_of(edited(SHOP, ("&gt; 100", "&gt; 50")), "shop")


@pytest.fixture
def client():
    return signed_in("dee", "designer")


@pytest.fixture
def waiting(monkeypatch, players_in_threads):  # noqa: F811
    """The replays that were started, each of which runs when it is called."""

    class Held(threading.Thread):
        def start(self):
            runs.append(self.run)

    runs = []
    monkeypatch.setattr(background, "Thread", Held)
    return runs


def text_of(client, draft, page):
    return client.get(f"{address_of(draft)}/{page}").text


def test_the_result_stands_beside_publish_until_the_draft_changes(client, draft, waiting):
    client.post(f"{address_of(draft)}/replay")
    assert "Cancel" in text_of(client, draft, "replay")
    assert "is being replayed" in client.post(f"{address_of(draft)}/replay").text
    waiting.pop()()

    assert f"/receipts/instances/{ReplayExample.objects.first().root_id}" in text_of(client, draft, "replay")
    assert "2 of 4 decisions change" in (publish := text_of(client, draft, "publish")) and "Stale" not in publish

    editing.put(draft.id, SHOP, designer("dee"))
    assert "Stale" in text_of(client, draft, "publish")


def test_a_cancelled_or_forsaken_replay_leaves_no_report(client, draft, waiting, rig):
    client.post(f"{address_of(draft)}/replay")
    client.post(f"{address_of(draft)}/replay/cancel")
    waiting.pop()()
    assert (Replay.objects.get().report, "was cancelled" in text_of(client, draft, "replay")) == (None, True)

    client.post(f"{address_of(draft)}/replay")
    rig.now += kept.SILENCE_MAX + timedelta(seconds=1)
    assert "The server stopped while it ran" in text_of(client, draft, "replay")


def test_an_empty_period_is_refused_at_once(client, draft, waiting):
    refused = client.post(f"{address_of(draft)}/replay", {"end": "2020-01-01T00:00"})

    assert (refused.status_code, "nothing to replay in this period" in refused.text, waiting) == (422, True, [])


def test_erasure_reaches_a_kept_report_and_one_that_is_on_its_way(client, draft, waiting, rig):
    client.post(f"{address_of(draft)}/replay")
    waiting.pop()()
    erase(Subject("C2", frozenset({"card"})), SYSTEM)

    assert (ReplayExample.objects.count(), tables_holding('"C2"')) == (1, set())

    rig.now += timedelta(minutes=1)
    client.post(f"{address_of(draft)}/replay")
    erase(Subject("C3", frozenset({"card"})), SYSTEM)
    waiting.pop()()

    assert "Data was erased while it ran" in text_of(client, draft, "replay")
