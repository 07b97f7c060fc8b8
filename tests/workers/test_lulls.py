from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection

from orchestrator.events.models import Quiet
from orchestrator.processes import StartProcess, apply, leases
from orchestrator.processes.due import is_due_by
from tests.support.diagrams import process, timer
from tests.support.instances import deploy
from workers.lulls import Lulled

HOUR_S = 3600


def commit_elsewhere():
    def commit():
        Quiet.objects.create(first=1, last=1)
        connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(commit).result()


def test_a_lull_lasts_until_another_connection_commits(sqlite):
    turns = []
    lulled = Lulled(lambda: turns.append(1), HOUR_S)
    lulled(), lulled()
    assert len(turns) == 1

    commit_elsewhere()
    lulled(), lulled()

    assert len(turns) == 2


def test_postgresql_tells_of_a_commit_too(postgresql):
    turns = []
    lulled = Lulled(lambda: turns.append(1), HOUR_S)
    lulled()

    commit_elsewhere()
    lulled()

    assert len(turns) == 2


def test_there_is_no_lull_after_work_or_before_something_is_due(sqlite):
    turns = []
    for lulled in (Lulled(lambda: [turns.append(1)], HOUR_S), Lulled(lambda: turns.append(1), HOUR_S, lambda _: True)):
        lulled(), lulled()

    assert len(turns) == 4


def test_timers_and_the_ends_of_leases_are_seen_coming(rig):
    deploy(rig, process("p").catch("pause", timer("PT1M")).end())
    deploy(rig, process("q").service_task("a").end())
    apply([StartProcess("p"), StartProcess("q")])
    rig.now += timedelta(seconds=5)
    assert [is_due_by(rig.now + timedelta(seconds=s)) for s in (50, 60)] == [False, True]

    leases.claim("a", "worker", 1, timedelta(seconds=10))

    assert [is_due_by(rig.now + timedelta(seconds=s)) for s in (9, 10)] == [False, True]
