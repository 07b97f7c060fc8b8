from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection

from bpmn.errors import Conflict, Forbidden, NotFound, Rejection
from bpmn.feel import loads
from orchestrator import clock
from orchestrator.documents import drafts, rights, versions
from orchestrator.documents.models import DocumentDraft
from orchestrator.events import log_events
from orchestrator.events.models import Filing
from orchestrator.people.actors import SYSTEM
from orchestrator.retention import erasure, expiring, policies
from orchestrator.retention.subjects import Subject
from tests.support.documents import RULES, as_party, ids, lane, payslip, publish, revenue
from tests.support.rules import deploy_rules

KARI, ACME, OLA = map(as_party, ["kari", "acme", "ola"])


def read(type, id, by=SYSTEM):
    return versions.as_json(versions.find(rights.reader(by), type, id))


def test_a_published_version_never_changes_and_a_correction_is_the_next(hub):
    first = publish(revenue(100, id="r1", note="as filed"))
    hub.advance(hours=1)
    assert publish(revenue(100, id="r1", note="as filed")).repeated

    for changed in (revenue(200, id="r1", note="as filed"), revenue(100, id="r1", note="other"), revenue(200)):
        with pytest.raises(Conflict, match="never changes"):
            publish(changed)
    with pytest.raises(Rejection, match="never be in force"):
        publish(revenue(200, corrects="r1", time=hub.now - timedelta(days=1)))
    with pytest.raises(Rejection, match="same party and month"):
        publish(revenue(200, corrects="r1", month="2024-04-01"))

    second = publish(revenue(200, corrects="r1"))
    assert (first.version, second.version, read("Revenue", "r1")["body"]["revenue"]) == (1, 2, 100)


def test_of_corrections_at_once_one_is_published_and_the_others_keep_their_drafts(database):
    deploy_rules(RULES.decode())
    publish(revenue(100, id="r1"))
    started = [drafts.start({"type": "Revenue", "corrects": "r1", "revenue": n}, KARI).id for n in range(3)]
    together = Barrier(5)

    def correct(way):
        together.wait()
        try:
            if way in started:
                return drafts.publish(way, KARI)
            return log_events([revenue(7, id=way, time=clock.now(), corrects="r1")])[0]
        except Conflict as conflict:
            return conflict
        finally:
            connection.close()

    with ThreadPoolExecutor(5) as pool:
        results = dict(zip(ways := [*started, "e1", "e2"], pool.map(correct, ways), strict=True))

    [winner] = [way for way, result in results.items() if not isinstance(result, Conflict)]
    assert ids(lane("Revenue")) == ["r1", winner]
    assert all(winner in str(result) for way, result in results.items() if way != winner)
    assert {draft.id for draft in drafts.of_owner(KARI)} == set(started) - {winner}


def test_a_plain_event_overtakes_a_draft_which_can_then_follow_it(hub):
    draft = drafts.start(revenue(300), KARI)
    batch = [revenue(1, id="a"), revenue(2, id="b"), revenue(3, id="c", corrects="a"), revenue(4, id="d", corrects="b")]
    results = log_events([event | {"time": hub.now} for event in batch])
    assert [isinstance(result, Conflict) for result in results] == [False, False, True, False]

    with pytest.raises(Conflict, match="draft is kept"):
        drafts.publish(draft.id, KARI)
    drafts.change(draft.id, {"corrects": "d"}, KARI)
    assert (drafts.publish(draft.id, KARI).version, drafts.publish(draft.id, KARI).repeated) == (4, True)


def test_a_draft_is_its_owners_alone_and_may_be_incomplete(hub):
    draft = drafts.start({"type": "Revenue", "revenue": "much"}, KARI)
    assert "month" in str(drafts.problem(draft, KARI))

    for other in (OLA, SYSTEM):
        assert drafts.of_owner(other) == []
        for attempt in (drafts.find, drafts.publish, drafts.discard, lambda id, by: drafts.change(id, {}, by)):
            with pytest.raises(NotFound):
                attempt(draft.id, other)
    drafts.change(draft.id, {"month": "2024-03-01", "revenue": 5}, KARI, revision=1)
    with pytest.raises(Conflict, match="saved again"):
        drafts.change(draft.id, {"revenue": 6}, KARI, revision=1)
    assert ids(lane()) == []

    drafts.publish(draft.id, KARI)
    assert (read("Revenue", draft.id)["published_by"], drafts.of_owner(KARI)) == ("kari", [])


def test_a_party_reads_and_publishes_only_its_own(hub):
    publish(payslip(id="p1"), ACME)
    publish(revenue(666, id="k1", time="2020-01-01T00:00:00Z"), KARI)
    publish(revenue(party="ola", id="o1"), OLA)
    hub.settle()

    assert [ids(lane(by=who)) for who in (KARI, ACME, OLA)] == [["p1", "k1"], ["p1"], ["o1"]]
    assert (len(ids(lane(party="kari"))), read("Revenue", "k1")["time"]) == (3, hub.now)
    refused = [
        revenue(party="ola", corrects="o1"),
        revenue(corrects="o1"),
        payslip(corrects="p1"),
        revenue(month="2024-05-01", anomalies=["all is well"]),
        payslip("ola", "kari", phase="checked"),
        {"type": "Licence", "party": "kari", "trade": "surgeon"},
    ]
    for document in refused:
        with pytest.raises(Forbidden):
            publish(document, KARI)
    with pytest.raises(Conflict, match="is taken"):
        publish(revenue(id="o1"), KARI)
    with pytest.raises(Rejection, match="no published Revenue o1"):
        publish(revenue(month="2024-05-01", sources={"revenue": {"type": "Revenue", "id": "o1"}}), KARI)
    with pytest.raises(NotFound):
        lane(party="ola", by=KARI)
    for attempt in (lambda: read("Revenue", "o1", KARI), lambda: drafts.start(revenue(corrects="o1"), KARI)):
        with pytest.raises(NotFound):
            attempt()


def test_a_rule_publishes_a_document_whose_field_names_the_version_it_came_from(hub):
    publish(revenue(5, id="r1"))
    publish(revenue(-500, id="r2", corrects="r1"))
    hub.settle()

    [loss] = map(versions.as_json, lane("Loss").entries)
    assert (loss["header"]["reported_by"], loss["header"]["period"]["name"]) == (None, "2024-03")
    assert loss["anomalies"] == [{"field": "revenue", "message": "is negative"}, {"message": "ask"}]
    assert loss["sources"] == {"revenue": [{"type": "Revenue", "id": "r2", "version": 2, "field": None}]}


def test_a_correction_keeps_the_sources_of_what_it_leaves_and_hides_those_of_others(hub):
    publish(revenue(party="ola", id="o1"))
    own, other = {"type": "Payslip", "id": publish(payslip()).id}, {"type": "Revenue", "id": "o1"}
    publish(revenue(id="k1", rival=1, sources={"month": own, "revenue": own, "rival": other}))

    assert read("Revenue", "k1", KARI)["sources"]["rival"][0]["id"] is None
    draft = drafts.start({"type": "Revenue", "corrects": "k1", "revenue": 7}, KARI)
    assert loads(draft.fields)["sources"] == {"month": [own]}


def test_erasing_a_party_takes_its_documents_and_drafts_and_leaves_the_rest(hub):
    publish(revenue(id="k1"), KARI)
    publish(payslip(id="p1"), ACME)
    publish(revenue(party="ola", id="o1"))
    drafts.start(revenue(), KARI)
    drafts.start(payslip(year=2025), ACME)
    kept = drafts.start(payslip("ola"), ACME)
    cursor = lane().cursor

    done = erasure.erase(Subject("kari"), SYSTEM)

    assert (done.deleted, done.blotted) == ({"events": 2, "document drafts": 2}, {})
    assert (ids(lane()), ids(lane(party="acme")), Filing.objects.count()) == (["o1"], [], 1)
    assert [draft.id for draft in DocumentDraft.objects.all()] == [kept.id]
    publish(payslip("ola", id="p2"))
    assert ids(lane(after=cursor)) == ["p2"]


def test_retention_takes_old_versions_and_drafts_and_the_rest_keep_their_numbers(hub):
    publish(payslip(id="p1"))
    drafts.start(payslip(year=2025), ACME)
    hub.advance(days=20)
    publish(payslip(id="p2", corrects="p1"))
    fresh = drafts.start(payslip(year=2026), ACME)

    policies.set_period("event", "Payslip", 10, SYSTEM)
    while expiring.expire():
        pass

    assert (ids(lane()), Filing.objects.count(), [d.id for d in drafts.of_owner(ACME)]) == (["p2"], 1, [fresh.id])
    assert publish(payslip(corrects="p2")).version == 3


def test_any_day_of_a_month_stands_for_the_same_document(hub):
    publish(revenue(id="first"))

    with pytest.raises(Conflict, match="published already"):
        publish(revenue(month="2024-03-31"))
    assert publish(revenue(month="2024-03-31", corrects="first")).version == 2


def test_a_type_can_hold_plain_events_to_naming_what_they_correct(hub):
    hub.deploy({"hub.rules.yaml": RULES.replace(b"documents:", b"documents:\n  Revenue: {corrects: required}")})

    sent = [revenue(id="a"), revenue(id="b"), revenue(id="c", corrects="a"), revenue(id="d", corrects="a")]
    results = log_events([each | {"time": hub.now} for each in sent])

    assert [isinstance(result, Conflict) for result in results] == [False, True, False, True]
