import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from bpmn.errors import Conflict, NotFound
from orchestrator.cases import queues, working
from orchestrator.cases.case import open_case
from orchestrator.cases.queues import Queue
from orchestrator.people.actors import Role
from orchestrator.processes import ClaimTask, StartProcess, apply
from tests.support.cases import task_of
from tests.support.diagrams import process
from tests.support.instances import at_once, deploy, person

ANN, BOB, ADMIN = person("ann"), person("bob", groups=["legal"]), person("root", Role.ADMIN)


@pytest.fixture
def rig(rig):
    deploy(rig, process("claim").user_task("review", priority="=priority").end())
    return rig


def subjects(queue, actor, search="", page=1):
    return [case.subject for case in queues.read_page(queue, actor, search, page).cases]


def start_many(count):
    apply([StartProcess("claim", {"priority": 50}, f"c{n}") for n in range(count)])


def test_the_highest_priority_comes_first_and_then_the_oldest(rig):
    for subject, priority in [("low", 10), ("old", 90), ("new", 90)]:
        rig.start("claim", subject, priority=priority)

    assert subjects(Queue.AVAILABLE, ANN) == ["old", "new", "low"]
    assert working.take_next(ANN) == task_of("old")


def test_a_task_moves_from_available_to_mine_to_done(rig):
    start_many(2)
    task = working.take_next(ANN)
    assert queues.counts_for(ANN) == {"mine": 1, "available": 1, "done": 0}
    assert queues.counts_for(BOB) == {"mine": 0, "available": 1, "done": 0}
    assert subjects(Queue.OTHERS, ADMIN) == ["c0"]

    working.submit(task, ANN, {})

    assert queues.counts_for(ANN) == {"mine": 0, "available": 1, "done": 1}
    assert subjects(Queue.DONE, ANN) == ["c0"]


def test_a_case_is_seen_only_through_a_task_that_one_may_work(rig):
    deploy(rig, process("suit").user_task("advise", groups="legal").end())
    rig.start("suit", "s1")

    assert (subjects(Queue.AVAILABLE, ANN), working.take_next(ANN)) == ([], None)
    with pytest.raises(NotFound):
        open_case(task_of("s1"), ANN)
    assert open_case(task_of("s1"), BOB).subject == "s1"


def test_search_ignores_case_and_takes_wildcards_as_text(rig):
    for subject in ("AB-100%", "ab-1000", "cd"):
        rig.start("claim", subject, priority=1)

    assert subjects(Queue.AVAILABLE, ANN, "Ab-") == ["AB-100%", "ab-1000"]
    assert subjects(Queue.AVAILABLE, ANN, "100%") == ["AB-100%"]
    assert working.take_next(ANN, "cd") == task_of("cd")


def test_a_party_cannot_find_out_the_subject_by_searching(rig):
    deploy(rig, process("ask").user_task("answer", assignee="pat").end())
    rig.start("ask", "secret")
    pat = person("pat", Role.PARTY)

    assert queues.counts_for(pat, "sec") == queues.counts_for(pat, "other") == {"mine": 1, "done": 0}


def test_a_page_takes_the_same_queries_however_many_rows_it_has(rig):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert all(case.subject and case.variables for case in queues.read_page(Queue.AVAILABLE, ANN).cases)
        return len(captured)

    start_many(1)
    for_one = queries()
    start_many(60)

    assert queries() == for_one
    assert len(subjects(Queue.AVAILABLE, ANN, page=2)) == len(subjects(Queue.AVAILABLE, ANN, page=99)) == 11


def test_ten_people_taking_next_get_ten_tasks(rig):
    start_many(10)

    taken = at_once(*(lambda n=n: working.take_next(person(f"user{n}")) for n in range(10)))

    assert sorted(taken) == sorted(task_of(f"c{n}") for n in range(10))


@pytest.mark.parametrize("actor", [ANN, ADMIN])
def test_a_double_submit_counts_once(rig, actor):
    start_many(1)
    task = task_of("c0")

    assert sorted(at_once(*[lambda: working.submit(task, actor, {})] * 2)) == [False, True]


@pytest.mark.parametrize("actor", [ANN, ADMIN])
def test_a_task_that_a_colleague_took_meanwhile_is_refused(rig, actor):
    start_many(1)
    rig.do(ClaimTask(task_of("c0"), actor=BOB))

    with pytest.raises(Conflict, match="bob"):
        working.submit(task_of("c0"), actor, {})


def test_ones_own_tasks_come_before_new_ones(rig):
    start_many(3)
    rig.do(ClaimTask(task_of("c2"), actor=ANN))

    assert working.next_for(ANN) == task_of("c2")
    assert working.next_for(BOB) == task_of("c0")
