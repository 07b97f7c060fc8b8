import random
from datetime import UTC, datetime

import pytest
from django.db import DataError, OperationalError, connection, transaction

from orchestrator.database import delete_rows, execute, insert_rows, look_up, prepared, query, together, update_rows
from orchestrator.database.transactions import is_outage
from orchestrator.processes import StartProcess, apply
from orchestrator.processes.models import Job
from orchestrator.processes.models.links import Link
from orchestrator.reports.following import catch_up
from tests.support.databases import using_url
from tests.support.diagrams import process
from tests.support.instances import deploy
from workers.rig import running_rig

LINK = ("root_id", "name", "value")
PIECES = ["$", "$$", "'", '"', "\\", "\n", "\t", "\x01", "{", "}", ",", " ", "NULL", "null", "%s", "$1", ";", "é", "😀"]


def awkward_texts(count):
    chance = random.Random(1)
    return ["", *PIECES, *("".join(chance.choices(PIECES, k=chance.randint(2, 6))) for _ in range(count))]


def values():
    return list(Link.objects.order_by("root_id").values_list("value", flat=True))


@pytest.mark.parametrize("at_once", [1, 2, 1000])
def test_any_text_is_written_found_changed_and_deleted_as_it_is(database, at_once):
    texts = awkward_texts(150)

    def in_parts(write, columns, rows):
        for first in range(0, len(rows), at_once):
            write(Link, columns, rows[first : first + at_once])

    in_parts(insert_rows, LINK, [(root, "n", text) for root, text in enumerate(texts)])
    assert values() == texts
    sql = "SELECT value FROM orchestrator_link WHERE name = %s AND value = ANY(%s)"
    assert {value for (value,) in look_up(sql, "n", texts[::2])} == set(texts[::2])

    ids = list(Link.objects.order_by("-root_id").values_list("id", flat=True))
    in_parts(update_rows, ("value",), list(zip(texts, ids, strict=True)))
    assert values() == texts[::-1]

    in_parts(delete_rows, ("root_id", "value"), [*list(enumerate(texts[::-1]))[1:], (0, "another")])
    assert values() == [texts[-1]]


@pytest.mark.parametrize("count", [1, 3])
def test_times_truth_values_and_nulls_keep_their_meaning(database, count):
    now = datetime(2027, 1, 4, 10, 0, 0, 123456, tzinfo=UTC)
    columns = ("root_id", "instance_id", "token", "element", "topic", "created_at", "suspended", "worker")

    insert_rows(Job, columns, [(2**40, 1, token, "e", "t", now, True, None) for token in range(count)])

    assert set(Job.objects.values_list("root_id", "created_at", "suspended", "worker")) == {(2**40, now, True, None)}


@pytest.mark.parametrize("count", [1, 3])
def test_a_nul_is_refused_and_cuts_nothing_short(postgresql, count):
    with pytest.raises(DataError):
        insert_rows(Link, LINK, [(root, "n", "a\0b") for root in range(count)])

    assert values() == []


def test_prepared_writes_are_undone_with_their_transaction_and_work_again_after_it(postgresql):
    with transaction.atomic():
        insert_rows(Link, LINK, [(1, "n", "undone")])
        transaction.set_rollback(True)
    with pytest.raises(KeyError), together():
        insert_rows(Link, LINK, [(2, "n", "never sent")])
        raise KeyError

    insert_rows(Link, LINK, [(3, "n", "kept")])

    assert values() == ["kept"]


def test_a_look_up_sees_the_changes_that_were_gathered_before_it(database):
    with together():
        insert_rows(Link, LINK, [(1, "n", "a")])
        assert look_up("SELECT value FROM orchestrator_link WHERE root_id = %s", 1) == [("a",)]


def test_what_is_planned_on_an_empty_table_does_not_scan_it_once_it_has_grown(postgresql, monkeypatch):
    monkeypatch.setattr(prepared, "PLANS_KEPT_S", 3600)
    scans = "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'orchestrator_link'"
    execute("VACUUM ANALYZE orchestrator_link")

    with transaction.atomic():
        before = query(scans)
        for roots in ([1, 2], range(3, 1000)):
            delete_rows(Link, ("root_id", "name"), [(root, "n") for root in roots])
            update_rows(Link, ("value",), [("v", root) for root in roots])
            insert_rows(Link, LINK, [(root, "n", "v") for root in roots])

        assert query(scans) == before
        assert query("SHOW enable_seqscan") == [("on",)]


def test_behind_a_pooler_a_process_runs_and_nothing_is_kept_on_the_connection(postgresql):
    with using_url(f"{postgresql}?disable_server_side_cursors=true"), running_rig() as rig:
        rig.serve("work", lambda job: {"text": "$1 '; \\"})
        deploy(rig, process("p").service_task("work").end("done"))
        apply([StartProcess("p")] * 3)
        run = rig.start("p")
        catch_up()

        assert (run.ended_at(), run.variables, Job.objects.count()) == ("done", {"text": "$1 '; \\"}, 0)
        assert query("SELECT name FROM pg_prepared_statements") == []


def test_a_lost_connection_is_an_outage_and_the_next_one_prepares_again(postgresql):
    with pytest.raises(OperationalError) as raised:
        look_up("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(10)")
    connection.close()

    assert is_outage(raised.value)
    assert look_up("SELECT %s::int", 1) == [(1,)]
