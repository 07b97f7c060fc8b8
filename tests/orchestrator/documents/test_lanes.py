import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from bpmn.errors import Conflict
from orchestrator import outbox
from orchestrator.documents import lanes, publishing, rights, topics
from orchestrator.events import event_types, log, log_events
from orchestrator.outbox.models import Outgoing
from orchestrator.people.actors import SYSTEM
from tests.support.documents import RULES, ids, lane, payslip, publish, revenue
from tests.support.rules import deploy_rules

PARTIES = ["kari", "ola", "acme"]
LANES = [(None, None), ("Payslip", None), (None, "kari"), ("Payslip", "kari")]


def some_document(chance, id):
    one, other = chance.choice(PARTIES), chance.choice(PARTIES)
    return chance.choice([payslip(one, other), revenue(party=one)]) | {"id": id, "time": "2024-04-01T00:00:00Z"}


def is_in(document, type, party):
    return type in (None, document["type"]) and (party is None or party in document.values())


def test_no_reader_misses_or_repeats_an_entry_while_writers_are_busy(postgresql):
    deploy_rules(RULES.decode())

    def write(writer):
        chance, committed = random.Random(writer), []
        for turn in range(15):
            batch = [some_document(chance, f"{writer}-{turn}-{n}") for n in range(chance.randint(1, 8))]
            with transaction.atomic():
                log_events(batch)
                # Others go on while this one has yet to commit, or to roll back.
                lane(limit=1)
                transaction.set_rollback(is_undone := chance.random() < 0.2)
            committed += [] if is_undone else batch
        connection.close()
        return committed

    def follow(type, party):
        seen, cursor = [], 0
        while True:
            is_over = all(writer.done() for writer in writers)
            page = lane(type, party, after=cursor, limit=7)
            seen, cursor = seen + ids(page), page.cursor
            if is_over and not page.has_more:
                connection.close()
                return seen

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, number) for number in range(4)]
        readers = [pool.submit(follow, *each) for each in LANES]
    written = [document for writer in writers for document in writer.result()]

    for each, reader in zip(LANES, readers, strict=True):
        assert sorted(reader.result()) == sorted(document["id"] for document in written if is_in(document, *each))
        assert reader.result() == ids(lane(*each, limit=1000)) != []


def test_a_lane_reads_the_same_backwards_and_a_page_of_large_documents_is_shorter(hub, monkeypatch):
    chance = random.Random(1)
    log_events(written := [some_document(chance, str(n)) for n in range(40)])
    monkeypatch.setattr(lanes, "PAGE_BYTES_MAX", 300)
    reader = rights.reader(SYSTEM)

    for each in LANES:
        pages = [lanes.older(reader, lanes.Lane(*each), limit=9)]
        while pages[-1].has_more:
            pages.append(lanes.older(reader, lanes.Lane(*each), pages[-1].cursor, limit=9))
        assert [id for page in pages for id in ids(page)][::-1] == [d["id"] for d in written if is_in(d, *each)]
        assert len(pages[0].entries) < 9
    with pytest.raises(Conflict, match="past the log's end"):
        lane(after=41)


def test_events_from_before_their_type_was_a_document_reach_a_reader_who_has_passed_them(hub):
    plain = RULES.replace(b"Tick: {fields: {shop: string}}", b"Tick: {fields: {shop: string}, identity: [shop]}")
    hub.deploy({"hub.rules.yaml": plain})
    hub.log("Tick", id="t1", shop="s", anomalies=3)
    publish(revenue())
    cursor, stale_types = lane().cursor, event_types()

    hub.deploy({"hub.rules.yaml": plain.replace(b"documents:\n", b"documents:\n  Tick: {}\n")})
    hub.log("Tick", id="t2", shop="s")
    while topics.tend_lanes():
        pass
    log.log_checked([log.check({"type": "Tick", "id": "t3", "time": hub.now, "shop": "s"}, stale_types, 2**62)])

    entries = {entry.about.id: entry for entry in lane(party="s", after=cursor).entries}
    assert {id: entry.about.number for id, entry in entries.items()} == {"t1": 1, "t2": 2, "t3": 3}
    assert entries["t1"].body["anomalies"] == 3


def test_a_topic_gets_its_whole_lane_once_and_the_outbox_holds_only_a_part(hub, monkeypatch):
    monkeypatch.setattr(topics, "WAITING_MAX", 4)
    monkeypatch.setattr(lanes, "PAGE_ENTRIES_MAX", 3)
    publishing.publish([payslip(f"e{n}", id=str(n)) for n in range(10)] + [revenue()], SYSTEM)
    hub.deploy({"hub.rules.yaml": RULES + b"lanes: {hub.pay: {type: Payslip, party: acme}}"})

    sent = []
    for _ in range(3):
        while topics.tend_lanes():
            pass
        assert Outgoing.objects.count() <= 6
        turn = outbox.take_turn("hub.pay")
        sent += [(record.key, json.loads(record.value)["id"]) for record in turn.records]
        outbox.end_turn(turn, turn.records, None)
    assert sent == [(f"e{n}", str(n)) for n in range(10)]
