"""Backup, restore, moving between databases, and upgrading, each as docs/operations/production.md tells it."""

import sqlite3
from contextlib import closing
from pprint import pformat
from threading import Event, Thread

import pytest
from django.db import connection

from bpmn.errors import Rejection
from orchestrator import outbox
from orchestrator.database.copying import back_up, restore, tables
from orchestrator.database.home import embedded_database
from orchestrator.database.switching import using
from orchestrator.events import log_events, recent_events
from orchestrator.events.models import Event as LoggedEvent
from orchestrator.people.accounts import actor_with_token, ensure_user, issue_token
from orchestrator.people.actors import Role
from orchestrator.people.identities import Vouched, user_vouched_for
from orchestrator.processes import SendMessage, apply_one
from orchestrator.processes.models import DeclaredType, Instance
from orchestrator.streams.receiving import receive
from tests.support.databases import new_postgresql_database, using_url
from tests.support.diagrams import after, process
from tests.support.instances import started
from tests.support.records import record
from tests.support.transactions import transaction, usual_then_fraud
from workers import drain
from workers.rig import running_rig


def everything():
    """PostgreSQL keeps the keys of JSON in an order of its own, and `pformat` sorts them."""
    return {model: sorted(map(pformat, model.objects.values_list())) for model in tables() if model.__name__ != "Blob"}


def fill_the_rarer_tables():
    receive([record("card.payment", b"\xff\0 not JSON")])
    outbox.append([("labels", "C1", "{}"), ("labels", None, "{}")])
    outbox.end_turn(outbox.take_turn("labels"), [], "the broker is away")
    user_vouched_for(Vouched("https://login.example", "1", "ann", [Role.HANDLER], ["fraud"]))
    DeclaredType.objects.create(root=Instance.objects.first(), name="amount", declaration='{"type": "Long"}')
    apply_one(SendMessage("Early", "key", {}, "m-1"))


def url_of(request, database):
    return request.getfixturevalue("postgresql") if database == "postgresql" else ""


@pytest.fixture(params=["sqlite", "postgresql"])
def target(request, tmp_path):
    """The environment of a new installation, and a way to look into it."""
    if request.param == "sqlite":
        home = tmp_path / "new"
        yield {"CASEWRIGHT_HOME": str(home), "DATABASE_URL": ""}, using(embedded_database(home / "casewright.sqlite3"))
    else:
        with new_postgresql_database(*request.getfixturevalue("postgresql_template")) as url:
            yield {"DATABASE_URL": url}, using_url(url)


def test_a_backup_restores_whole_into_either_database_and_work_goes_on(request, database, rig, target, casewright):
    rig.deploy("card_fraud")
    log_events(usual_then_fraud())
    drain()
    log_events([transaction("under-way", card="C2")])
    token = issue_token(ensure_user("robot", ["service"], ["fraud"]))
    fill_the_rarer_tables()
    before, file = everything(), casewright.home.parent / "backup.sqlite3"
    casewright.env["DATABASE_URL"] = url_of(request, database)
    environment, restored = target

    casewright("backup", file)
    casewright.env |= environment
    casewright("restore", file)

    with restored, running_rig() as rig:
        assert (everything(), actor_with_token(token).groups) == (before, {"fraud"})
        rig.runs("fraud_case")[0].complete("review", verdict="fraud")
        new = rig.log("CardTransaction", **transaction("new"))
        assert (new.variables["features"]["count_30d"], rig.runs("card_fraud")[-2].ended_at()) == (29, "approved")
        assert len(recent_events("FraudLabel", "terminal", "T1", limit=9)) == 1
    assert "is in use" in casewright("restore", file, check=False).stderr


def test_a_backup_under_load_is_of_one_moment(rig, tmp_path):
    rig.deploy("card_fraud")
    stop = Event()

    def load():
        for number in iter(lambda: None if stop.is_set() else LoggedEvent.objects.count(), None):
            log_events([transaction(number)])
        connection.close()

    (writer := Thread(target=load)).start()
    try:
        back_up(tmp_path / "backup")
    finally:
        stop.set()
        writer.join()

    with using(embedded_database(tmp_path / "backup")):
        counts = LoggedEvent.objects.count(), Instance.objects.count()
    assert 0 < counts[0] == counts[1] < Instance.objects.count()


def test_an_upgrade_migrates_and_waiting_instances_go_on(postgresql, casewright, tmp_path):
    casewright.env["DATABASE_URL"] = postgresql
    with running_rig() as rig:
        claim = started(rig, process("claim").user_task("review", on_timeout=after("PT4H").end("late")).end())
        # The database of an earlier release is one that lacks a migration.
        casewright("migrate", "sessions", "zero")
        assert "run `casewright migrate`" in casewright("scheduler", check=False, timeout=60).stderr

        casewright("migrate")
        casewright("token", "robot", "--role", "service")
        rig.advance(hours=4)

        assert claim.ended_at() == "late"


def test_data_from_a_later_release_is_refused_and_so_is_a_file_that_is_no_backup(sqlite, casewright, tmp_path):
    back_up(later := tmp_path / "later")
    with closing(sqlite3.connect(later)) as file, file:
        file.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('orchestrator', '9999_x', '2099-01-01')"
        )
    (junk := tmp_path / "junk").write_text("not a database, and long enough to be looked at" * 10)

    with pytest.raises(Rejection, match="later release"):
        restore(later)
    with pytest.raises(Rejection, match="not a database"):
        restore(junk)
    with pytest.raises(Rejection, match="exists"):
        back_up(junk)
